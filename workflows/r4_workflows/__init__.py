"""The flows, declared once: Hera renders them and a local runner executes them."""
