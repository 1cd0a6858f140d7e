"""The `tsetlin` command: arguments and printing only."""
