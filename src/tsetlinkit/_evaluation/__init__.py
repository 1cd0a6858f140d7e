"""How good a model is, and what in its table should make a person doubt the score."""
