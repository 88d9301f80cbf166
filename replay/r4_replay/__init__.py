"""Runs a click log through the real profile, rank and train code, in time order."""
