"""A trained model as rules in the words of its table."""
