"""Which trial wins, and what `tune` returns."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from tsetlinkit._base.text import counted
from tsetlinkit._tuning.fold import Fold
from tsetlinkit._tuning.search import FINISHED, Trial
from tsetlinkit._tuning.space import NAMES


@dataclass(frozen=True, eq=False)
class Tuning:
    """What `tune` found."""

    settings: dict[str, Any]
    """`n_clauses`, `T`, `s` and `max_literals`."""
    estimator: Any = field(repr=False)
    """An unfitted copy of the estimator, with those settings."""
    trials: pd.DataFrame = field(repr=False)
    """A row for each trial in order: its settings, `epochs`, `loss` and `outcome`."""
    _summary: str = field(repr=False)

    def __str__(self) -> str:
        return f"{self._summary}\n{as_arguments(self.settings)}"


def as_arguments(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in settings.items())


def winner(trials: list[Trial]) -> Trial:
    """The best of those that beat the first by more than the standard error of the difference."""
    first = trials[0]
    better = [one for one in trials[1:] if one.outcome == FINISHED and _beats(one, first)]
    return min(better, key=lambda trial: trial.loss, default=first)


def _beats(trial: Trial, first: Trial) -> bool:
    gains = np.subtract(first.losses, trial.losses)  # type: ignore[arg-type]
    gains /= abs(gains).max() or 1  # squared errors can be too large to square again
    return len(gains) > 1 and bool(gains.mean() > gains.std(ddof=1) / math.sqrt(len(gains)))


def table_of(trials: list[Trial], folds: list[Fold]) -> pd.DataFrame:
    rows = [
        (*folds[0].in_effect(one.settings).values(), one.n_epochs, one.loss, one.outcome)
        for one in trials
    ]
    table = pd.DataFrame(rows, columns=[*NAMES, "epochs", "loss", "outcome"])
    return table.astype({"max_literals": "Int64"})


def summary(trials: list[Trial], best: Trial, metric: str) -> str:
    n_stopped = sum(trial.outcome != FINISHED for trial in trials)
    count = f"{counted(len(trials), 'trial')} ({n_stopped} stopped early)"
    if best is trials[0]:
        return f"In {count}, nothing clearly beat the first settings, so they stay."
    return f"In {count}, the held-out {metric} fell from {trials[0].loss:.4g} to {best.loss:.4g}."
