"""Smaller models for inference only."""
