"""`r4 demo`: a model-written sample of feeds, served on loopback and read by the real stages."""
