"""Features, scores, final order and reasons."""
