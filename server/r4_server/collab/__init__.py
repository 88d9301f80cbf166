"""The collaborative side of `r4 serve`, which is all of `r4 collab serve`."""
