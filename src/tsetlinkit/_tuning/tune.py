"""`tune`: checks its arguments, runs the search, and says which trial wins."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, takewhile
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from tsetlinkit._base.errors import InputError, suggestion, warn
from tsetlinkit._base.parameters import NONE, POSITIVE, whole
from tsetlinkit._base.text import counted
from tsetlinkit._booleanize.inputs import as_table
from tsetlinkit._data.scans import labelled
from tsetlinkit._data.targets import warn_if_shuffled
from tsetlinkit._estimators.base import ClauseEstimator, with_settings
from tsetlinkit._estimators.machine import MachineEstimator
from tsetlinkit._estimators.parameters import seed_of
from tsetlinkit._tuning import search
from tsetlinkit._tuning.budget import TimeBudget
from tsetlinkit._tuning.search import FINISHED, NAMES, SearchSpace, Trial, load_optuna
from tsetlinkit._tuning.training import Fold
from tsetlinkit._tuning.validation import (
    TuningMetric,
    default_splits,
    given_splits,
    originals_in_table,
)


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


def tune(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    seconds: float | None = None,
    n_trials: int | None = None,
    fixed: str | Collection[str] = (),
    cv: Iterable[tuple[Any, Any]] | None = None,
) -> Tuning:
    """Search a machine's `n_clauses`, `T`, `s` and `max_literals` for the least held-out loss.

    The estimator's own settings are tried first, and stay unless others are clearly better. It is
    left as it is, and no model is fitted: `tune(...).estimator.fit(X, y)` does that.

    Parameters
    ----------
    sample_weight : array or str, default=None
        As in `fit`. It weighs the rows that are trained on and those that are held out.
    seconds : float, default=None
        The time for the whole call; if X is a scan, from when its sample has been read.
    n_trials : int, default=None
        How many settings to try. With this limit alone, a `random_state` gives one result.
    fixed : str or list of str, default=()
        Those of the four that keep the estimator's value.
    cv : pairs of arrays, default=None
        The positions of the training rows and the held-out rows of each split, as from
        `GroupKFold().split(X, y, groups)`. None gives shuffled folds of at most 20,000 rows, in
        which the copies of a row stay together.

    Returns
    -------
    An object with the `settings`, an unfitted `estimator` that has them, and a frame of `trials`.
    """
    _check_limits(seconds, n_trials)
    _check_estimator(estimator)
    fixed = _checked_names(fixed)
    time, seed = TimeBudget(seconds or math.inf), seed_of(estimator.random_state)
    load_optuna()
    if source := labelled(X, y, sample_weight):
        if cv is not None:
            raise InputError("A scan is tuned on a sample of its rows. Leave cv out.")
        X, y, sample_weight = source.sample()
        time = TimeBudget(time.seconds)  # a pass over a large file could use it all up

    warn_if_shuffled(X, y, sample_weight)
    model, table = with_settings(estimator, {"random_state": seed}), as_table(X)
    metric = TuningMetric.read(model, y, table.shape[0], sample_weight)
    if cv is None:
        splits = default_splits(
            metric.task, metric.y, seed, partial(originals_in_table, table, metric.y)
        )
    else:
        splits = given_splits(cv, table.shape[0])
    in_time = takewhile(lambda _: time.left > 0, splits)
    folds = [Fold.of(model, table, metric, split) for split in in_time]
    trials = []
    if len(folds) == len(splits):
        found = islice(search.trials(folds, SearchSpace(folds, fixed), time, seed), n_trials)
        trials = list(_with_bar(found, n_trials) if estimator.verbose else found)

    settings = {name: getattr(estimator, name) for name in NAMES}
    if trials and trials[0].outcome == FINISHED:
        best = winner(trials)
        settings, summary = dict(best.settings), _summary(trials, best, metric.name)
    else:
        summary = "No trial ended in time, so the first settings stay."
        warn(
            f"Nothing was tuned, as even one trial takes more than {seconds:g} seconds. "
            "Allow more time, or tune with fewer rows, epochs or clauses."
        )
    settings = {name: np.asarray(value).item() for name, value in settings.items()}
    tuned = with_settings(estimator, settings)
    return Tuning(settings, tuned, _table_of(trials, folds), summary)


def _check_limits(seconds: float | None, n_trials: int | None) -> None:
    (POSITIVE | NONE).check("seconds", seconds)
    (whole(1, 2**31) | NONE).check("n_trials", n_trials)
    if seconds is None and n_trials is None:
        raise InputError("The search needs a limit. Pass seconds, n_trials or both.")


def _check_estimator(estimator: Any) -> None:
    if isinstance(estimator, MachineEstimator):
        estimator._checked_parameters()
    elif isinstance(estimator, ClauseEstimator):
        raise InputError(
            f"A {type(estimator).__name__} has no n_clauses, T, s or max_literals to tune. Compare "
            "values of max_rules with GridSearchCV, or tune a machine such as TsetlinClassifier."
        )
    elif isinstance(estimator, type):
        raise InputError(f"tune takes an estimator, not a class. Pass {estimator.__name__}().")
    else:
        raise InputError(
            f"A {type(estimator).__name__} cannot be tuned. Pass one machine of tsetlinkit: from a "
            "composite each member in turn, from a Pipeline its last step with the transformed X."
        )


def _checked_names(fixed: Any) -> set[str]:
    is_several = isinstance(fixed, list | tuple | set | frozenset)
    names = list(fixed) if is_several else [fixed]
    for name in names:
        if not isinstance(name, str) or name not in NAMES:
            raise InputError(
                f"fixed must name settings whose values are on the estimator, not {name!r}. "
                f"{suggestion(str(name), NAMES)}"
            )
    if set(names) == set(NAMES):
        raise InputError("All four settings are fixed, so there is nothing to tune. Free one.")
    return set(names)


def _with_bar(trials: Iterator[Trial], n_trials: int | None) -> Iterator[Trial]:
    least = math.inf
    with tqdm(desc="Tuning", unit=" trials", total=n_trials) as bar:
        for trial in trials:
            if trial.outcome == FINISHED:
                least = min(least, trial.loss)
                bar.set_postfix_str(f"least loss {least:.4g}", refresh=False)
            bar.update()
            yield trial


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


def _table_of(trials: list[Trial], folds: list[Fold]) -> pd.DataFrame:
    rows = [
        (*folds[0].in_effect(one.settings).values(), one.n_epochs, one.loss, one.outcome)
        for one in trials
    ]
    table = pd.DataFrame(rows, columns=[*NAMES, "epochs", "loss", "outcome"])
    return table.astype({"max_literals": "Int64"})


def _summary(trials: list[Trial], best: Trial, metric: str) -> str:
    n_stopped = sum(trial.outcome != FINISHED for trial in trials)
    count = f"{counted(len(trials), 'trial')} ({n_stopped} stopped early)"
    if best is trials[0]:
        return f"In {count}, nothing clearly beat the first settings, so they stay."
    return f"In {count}, the held-out {metric} fell from {trials[0].loss:.4g} to {best.loss:.4g}."
