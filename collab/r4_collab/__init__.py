"""The event log and the batch models over it."""
