"""Thousands of articles to those worth fetching."""
