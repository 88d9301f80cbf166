"""What the Google Reader API needs of the store. `web.streams` has its routes."""
