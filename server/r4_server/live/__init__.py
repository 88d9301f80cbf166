"""Ranks a list again as soon as its reader acts, with rank's own code and straight from the store."""
