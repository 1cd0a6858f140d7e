"""The reference data, and targets. The peers' environment imports this too: NumPy only."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
DATA = HERE.parents[1] / "shared" / "data"


@dataclass(frozen=True)
class Target:
    what: str
    measured: float
    at_least: float = -np.inf
    at_most: float = np.inf

    @property
    def met(self) -> bool:
        return self.at_least <= self.measured <= self.at_most

    def __str__(self) -> str:
        bound, limit = (
            ("least", self.at_least) if self.at_most == np.inf else ("most", self.at_most)
        )
        goal = f"at {bound} {limit:.4g}"
        return f"{'met' if self.met else 'MISSED':7}{self.what}: {self.measured:.4g} ({goal})"


def mnist(part: str) -> tuple[np.ndarray, np.ndarray]:
    """`part` is "train" or "test"."""
    with np.load(DATA / "mnist_binarized.npz") as file:
        return np.unpackbits(file[f"x_{part}"], axis=1, count=784), file[f"y_{part}"]


def bits_and_labels(name: str) -> tuple[np.ndarray, np.ndarray]:
    rows = np.loadtxt(DATA / name, dtype=np.uint8)
    return rows[:, :-1], rows[:, -1]
