"""The checksummed container in which models and checkpoints are stored."""
