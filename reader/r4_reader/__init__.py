"""Web pages, the outgoing feed and history import."""
