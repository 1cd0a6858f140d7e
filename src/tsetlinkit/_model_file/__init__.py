"""Writing and reading model files, with every saved key spelled out."""
