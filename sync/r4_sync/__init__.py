"""Feeds and provider packages in, embedded entry packages out."""
