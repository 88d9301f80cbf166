"""The r4 command, the server's assembly and the demo."""
