"""What a server does between requests. Importing it loads no heavy library."""
