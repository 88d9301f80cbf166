"""Streaming matrix factorisation, with and without Kafka."""
