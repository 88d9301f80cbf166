"""Subscriptions and history from another feed reader."""
