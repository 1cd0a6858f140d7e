"""Summaries for a person at a terminal."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from tsetlinkit._base.text import printable
from tsetlinkit._estimators.classifier import TsetlinClassifier

WIDTH = 100
_MOST_LINES = 40


def print_aligned(rows: Sequence[Sequence[object]]) -> None:
    cells = [[printable(cell) for cell in row] for row in rows[:_MOST_LINES]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for *first, last in cells:
        lead = "  " + "".join(
            f"{cell:{width}}  " for cell, width in zip(first, widths, strict=False)
        )
        room = max(WIDTH - len(lead), WIDTH // 3)
        print(lead + f"\n{' ' * len(lead)}".join(textwrap.wrap(last, room, break_on_hyphens=False)))
    if len(rows) > _MOST_LINES:
        print(f"  and {len(rows) - _MOST_LINES} more")


def print_scores(model: TsetlinClassifier, X: pd.DataFrame, truth: NDArray[np.intp]) -> None:
    """`truth` holds positions in the model's classes."""
    probabilities = model.predict_proba(X)
    predicted = probabilities.argmax(axis=1)
    right, counts = predicted == truth, np.bincount(truth, minlength=len(model.classes_))
    baseline = f"(always the commonest class: {counts.max() / len(truth):.3f})"
    rows: list[tuple[Any, ...]] = [("accuracy", f"{right.mean():.3f}  {baseline}")]
    if len(counts) == 2 and counts.all():
        rows.append(("ROC AUC", f"{roc_auc_score(truth, model.decision_function(X)):.3f}"))
    of_truth = np.maximum(probabilities[np.arange(len(truth)), truth], np.finfo(float).eps)
    rows.append(("log-loss", f"{abs(np.log(of_truth).mean()):.3f}"))
    for at in np.flatnonzero(counts):
        found = f"{right[truth == at].sum()} of {counts[at]} found"
        rows.append((model.classes_[at], f"{found}, {(~right[predicted == at]).sum()} false"))
    print_aligned(rows)
