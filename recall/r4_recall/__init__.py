"""Many articles to thousands."""
