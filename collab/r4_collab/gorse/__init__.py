"""Gorse's REST API over `Service`, so that its client libraries work unchanged."""
