"""Pulls feeds and ready-made entry packages from a `syncProvider`."""
