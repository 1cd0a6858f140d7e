"""Models as plain data, with no learning and no input handling."""
