"""The claims of the two papers, checked by computation."""
