"""From a frame, an array or a sparse matrix to bits. Start at booleanizer.py."""
