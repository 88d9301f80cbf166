"""Speed, memory and quality, each measured beside its peer in the same run."""
