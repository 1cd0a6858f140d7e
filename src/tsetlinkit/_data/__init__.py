"""The rows that a model learns from: in memory, in a file, or in partitions."""
