"""A build's models, handed to other systems."""
