"""Fits, judges and promotes the ranking model."""
