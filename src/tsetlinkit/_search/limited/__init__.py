"""The search for a few rules. It asks the rows only for sums, so they may be anywhere."""
