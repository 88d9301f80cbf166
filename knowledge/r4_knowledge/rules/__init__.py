"""What knowledge does with its tables, whichever store holds them and whichever route asks."""
