"""Address to raw page."""
