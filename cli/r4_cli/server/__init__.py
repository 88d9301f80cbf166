"""`r4 serve`: the knowledge API, the reader, the collaborative routes and the scheduler in one process."""
