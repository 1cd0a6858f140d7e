"""Reasons to doubt a score, each as one line that names the cure."""

import re
import shlex
import warnings
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tsetlinkit._assessment.baselines import GUESS, LINEAR, as_numbers
from tsetlinkit._assessment.folds import sample
from tsetlinkit._assessment.validation import MODEL, Validation

_FEWEST_ROWS = 30
_MOST_ROWS = 2000
_FEWEST_ERRORS = 10
_DISTINCT = 0.98
_ERROR_LEFT = 0.02
_TIE = 0.002
_DEVIATIONS = 1.5
_SCALE = 1e6
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|uuid|index|no|nr))$|[a-z](Id|ID)$|^(?i:id)[\W_]")


def about_columns(
    X: pd.DataFrame, truth: NDArray[Any], free_text: Collection[str], seed: int
) -> list[str]:
    """Whole-numbered `truth` is classes."""
    if len(X) < _FEWEST_ROWS:
        return []
    rows = np.random.default_rng(seed).permutation(sample(len(X), _MOST_ROWS, seed))
    found = []
    for name, cells in X.items():
        cure = f"leave it out with --ignore {shlex.quote(name)}."
        if name not in free_text and _is_id(cells):
            found.append(
                f"Column {name!r} looks like an ID: its values hardly repeat. Rules on it "
                f"will not hold for new rows, so {cure}"
            )
        elif _gives_away(cells.iloc[rows], truth[rows]):
            found.append(
                f"Column {name!r} gives the target away: alone, it predicts it almost perfectly. "
                f"If it is not known at the time of a prediction, {cure}"
            )
    return found


def about_failures(validation: Validation) -> list[str]:
    if not (failures := validation.failures):
        return []
    return [
        f"On {len(failures)} of the folds the model failed and a constant guess was scored "
        f"in its place. {failures[0]}"
    ]


def about_scores(validation: Validation, constraints: str, *, has_rules: bool) -> list[str]:
    """`constraints` are the flags that bind the model but not the baselines."""
    measure = validation.measure
    if measure == "RMSE":  # no fold's answers vary, so there is nothing to tell models apart by
        return []
    ours, linear, guess = (validation.scores[name][measure].mean for name in (MODEL, LINEAR, GUESS))
    # On noise, a linear model is ahead of a model without rules half of the time.
    luck = _DEVIATIONS * np.nan_to_num(validation.scores[LINEAR][measure].deviation)
    if not has_rules and linear <= guess + _TIE + luck:
        return []
    if max(ours, linear) <= guess + _TIE:
        cure = f"Check {constraints}. If that is right, it" if constraints else "It"
        return [
            f"The model does no better than a constant guess ({measure} {ours:z.3f} against "
            f"{guess:z.3f}). {cure} needs more rows, or columns that say more about the target."
        ]
    if linear < ours - _TIE:
        return []
    cure = ". Prefer it unless you need rules."
    if constraints:
        cure = f", but it is not bound by {constraints}. Prefer it only if you need neither rules "
        cure += "nor that constraint."
    return [
        f"A linear model does {'better' if linear > ours + _TIE else 'as well'} ({measure} "
        f"{linear:z.3f} against {ours:z.3f}){cure}"
    ]


def _is_id(cells: pd.Series) -> bool:
    filled = cells.dropna()
    if cells.dtype.kind in "bM" or len(filled) < _FEWEST_ROWS:
        return False
    numbers = as_numbers(filled)
    if (numbers is not None and (numbers % 1).any()) or filled.nunique() < _DISTINCT * len(filled):
        return False
    # Prices are whole and distinct too, but they do not fill their range.
    return bool(numbers is None or np.ptp(numbers) < 2 * len(filled) or _ID_NAME.search(cells.name))


def _gives_away(cells: pd.Series, truth: NDArray[Any]) -> bool:
    """Whether a tree on this column leaves next to none of a constant's error on unseen rows."""
    if (numbers := as_numbers(cells)) is None:
        numbers = pd.factorize(cells, sort=True)[0]
    # Trees work in single precision, and take values closer than 1e-7 as equal.
    column = (numbers * (_SCALE / (np.abs(np.nan_to_num(numbers)).max() or 1)))[:, None]
    cut = len(truth) * 2 // 3
    seen, scored = truth[:cut], truth[cut:]
    if truth.dtype.kind == "f":
        predicted = DecisionTreeRegressor().fit(column[:cut], seen).predict(column[cut:])
        return bool(np.mean((predicted - scored) ** 2) < _ERROR_LEFT * scored.var())
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        predicted = DecisionTreeClassifier().fit(column[:cut], seen).predict(column[cut:])
    if len(truth) - np.bincount(truth).max() < _FEWEST_ERRORS:
        return False
    of_constant = len(scored) - np.bincount(scored).max()
    return bool((predicted != scored).sum() < _ERROR_LEFT * of_constant)
