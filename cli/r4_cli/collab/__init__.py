"""The subcommands of `r4 collab`."""
