"""What was measured on a model: its rules' support and stability, and what shrinking did."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Shrinkage:
    """The last three need validation rows, and the scores their answers."""

    clauses_before: int
    clauses_after: int
    literals_before: int
    literals_after: int
    bytes_before: int
    """Of the tables in the exported C. An export already leaves out what changes no score."""
    bytes_after: int
    score_before: float | None = None
    """The accuracy, or in regression R²."""
    score_after: float | None = None
    changed: float | None = None
    """The share of the rows whose prediction differs."""

    def __str__(self) -> str:
        lines = [
            ("", "before", "after"),
            ("clauses", f"{self.clauses_before:,}", f"{self.clauses_after:,}"),
            ("literals", f"{self.literals_before:,}", f"{self.literals_after:,}"),
            ("bytes in C", f"{self.bytes_before:,}", f"{self.bytes_after:,}"),
        ]
        if self.score_before is not None:
            lines.append(("score", f"{self.score_before:.4f}", f"{self.score_after:.4f}"))
        if self.changed is not None:
            lines.append(("predictions changed", "", f"{self.changed:.2%}"))
        return "\n".join(f"{what:20}{before:>12}{after:>12}" for what, before, after in lines)


@dataclass(frozen=True)
class Support:
    """How often each clause fires on some data. A last entry counts all its rows."""

    rows: NDArray[np.int64]
    """(clauses + 1,)"""
    totals: NDArray[np.float64] | None
    """(classes, clauses + 1), the weight of each class; in regression one line, the sum of y."""
    weights: NDArray[np.float64] | None = None
    """(clauses + 1,), the summed sample weights, with which `totals` are weighted too."""

    @property
    def masses(self) -> NDArray[Any]:
        """The weights, or without any the rows."""
        return self.rows if self.weights is None else self.weights

    def of(self, clause: int, line: int) -> tuple[int, float | None]:
        """The clause's rows, and their mean outcome if that is known."""
        rows, mass = int(self.rows[clause]), float(self.masses[clause])
        if not mass or self.totals is None:
            return rows, None
        return rows, float(self.totals[line, clause]) / mass

    def take(self, clauses: NDArray[np.intp]) -> "Support":
        kept = np.append(clauses, -1)
        totals = None if self.totals is None else self.totals[:, kept]
        return Support(
            self.rows[kept], totals, None if self.weights is None else self.weights[kept]
        )


@dataclass(frozen=True)
class Stability:
    """What resamples of the training rows say of each rule."""

    standard_errors: NDArray[np.float64]
    """(clauses, outputs), in the units of the score."""
    frequencies: NDArray[np.float64]
    """(clauses,), the share of the resamples that find it."""

    def take(self, clauses: NDArray[np.intp]) -> "Stability":
        return Stability(self.standard_errors[clauses], self.frequencies[clauses])
