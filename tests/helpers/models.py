"""Comparing whole models."""

import hashlib
import tempfile
from pathlib import Path


def file_digest(model):
    """Its file holds all of a model: states, weights, history, calibration and parameters."""
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model"))
        return hashlib.sha256(Path(folder, "model").read_bytes()).hexdigest()
