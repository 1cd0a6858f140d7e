"""Model files. docs/model-file.md describes the format."""
