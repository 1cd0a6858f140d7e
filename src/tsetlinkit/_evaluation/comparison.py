"""Two models on the same rows: their rules, their decisions, and what the new one gains."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from tsetlinkit._base.bits import Floats
from tsetlinkit._base.errors import InputError, listed, warn
from tsetlinkit._base.text import aligned, counted, printable
from tsetlinkit._data.exposure import for_one_unit
from tsetlinkit._data.targets import read_weights, warn_if_shuffled
from tsetlinkit._estimators.base import check_is_ours
from tsetlinkit._evaluation.matching import RuleMatch, has_few_rules, matched_rules
from tsetlinkit._evaluation.plain import as_plain
from tsetlinkit._evaluation.rows import NamedRows
from tsetlinkit._model.metrics import LOWER_IS_BETTER, score_text
from tsetlinkit._model.task import Binary, Task
from tsetlinkit._rules.rules import Rule, percent
from tsetlinkit._rules.scored import rule_factor_text
from tsetlinkit._tables.read import Scan

_NO_GAINS = "actual/expected", "share below"
"""Neither more nor less of these is better."""
_GROUPS, _ROWS_FOR_ALL_GROUPS = (20, 100), 20_000
_MOST_CHANGES_SHOWN = 10


class Gain(NamedTuple):
    """Of one metric. A gain above 0 speaks for the new model, also where lower is better."""

    old: float
    new: float
    gain: float
    low: float
    """This and `high` are the 95% interval of the gain. They are NaN with too few rows."""
    high: float


class Change(NamedTuple):
    """The rows that the old model gives one class and the new model another."""

    old: Any
    new: Any
    rows: int
    share: float
    """Of all rows, by their weights."""


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` found. Print it, or take `to_dict()`."""

    n_rows: int
    rules: list[RuleMatch] | None
    """None if a model has too many to match. Of two classes, all weights are for `label`."""
    label: Any
    changes: list[Change] | None
    """Of classifiers, the commonest first."""
    moves: dict[str, float] | None
    """Of regressors: the `mean` of new less old, and its `median`, `95%` and `largest` size."""
    gains: dict[str, Gain]
    """By metric, the main one first. Empty without y."""

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is strict JSON: what is not known is None."""
        rules = [
            match._asdict() | {"old": self._plain(match.old), "new": self._plain(match.new)}
            for match in self.rules or ()
        ]
        return {
            "rows": self.n_rows,
            "class": self.label,
            "rules": None if self.rules is None else rules,
            "changes": None if self.changes is None else [one._asdict() for one in self.changes],
            "moves": as_plain(self.moves),
            "gains": {name: as_plain(gain._asdict()) for name, gain in self.gains.items()},
        }

    def __str__(self) -> str:
        parts = self._rule_lines(), self._prediction_lines(), self._gain_lines()
        return "\n\n".join("\n".join(map(printable, lines)) for lines in parts if lines)

    __repr__ = __str__

    def _weight(self, rule: Rule) -> float:
        is_turned = self.label is not None and rule.label != self.label
        return -rule.weight if is_turned else rule.weight

    def _plain(self, rule: Rule | None) -> dict[str, Any] | None:
        if rule is None:
            return None
        if rule.weights:
            return {"rule": str(rule), "weights": {str(k): w for k, w in rule.weights.items()}}
        factor = {} if rule.factor is None else {"factor": as_plain(rule.factor)}
        return {"rule": str(rule), "weight": self._weight(rule)} | factor

    def _weight_text(self, rule: Rule | None) -> str:
        if rule is None:
            return ""
        if rule.factor is not None:
            return rule_factor_text(rule)
        return f"{self._weight(rule):+.10g}" + f" {rule.label}" * bool(rule.weights)

    def _rule_lines(self) -> list[str]:
        if self.rules is None:
            return ["The rules are not matched, as a model has too many."]
        counts = Counter[str](match.status for match in self.rules)
        statuses = "same", "changed", "dropped", "added"
        title = "Rules: " + ", ".join(f"{counts[status]} {status}" for status in statuses)
        rows = [("", "old", "new", "")] * bool(self.rules)
        for status, *pair, overlap in sorted(
            self.rules, key=lambda one: statuses.index(one.status)
        ):
            weights = list(map(self._weight_text, pair))
            text = " -> ".join(dict.fromkeys(str(rule) for rule in pair if rule))
            note = f"   ({overlap:.0%} overlap)" if status == "changed" else ""
            rows.append((status, weights[0], weights[1], text + note))
        of = "" if self.label is None else f". The weights are log-odds of {self.label}"
        return [f"{title}{of}.", *aligned(rows)]

    def _prediction_lines(self) -> list[str]:
        rows = counted(self.n_rows, "row", ",")
        if self.moves is not None:
            mean, median, most, largest = self.moves.values()
            return [
                f"On {rows}, predictions moved by {mean:+.4g} on average. Half moved by at most "
                f"{median:.4g}, 95% by at most {most:.4g}, and none by more than {largest:.4g}."
            ]
        if not (changes := self.changes):
            return [f"No decision changed on {rows}."]
        n_changed, share = sum(one.rows for one in changes), sum(one.share for one in changes)
        cells = [
            (f"{old} -> {new}", f"{n:,}", percent(part), "")
            for old, new, n, part in changes[:_MOST_CHANGES_SHOWN]
        ]
        n_more = len(changes) - len(cells)
        title = f"Decisions changed on {n_changed:,} of {rows} ({percent(share)}):"
        return [title, *aligned(cells), *[f"  and {n_more} rarer changes"] * bool(n_more)]

    def _gain_lines(self) -> list[str]:
        rows = [("", "old", "new", "gain", "95% interval")]
        for name, (old, new, gain, low, high) in self.gains.items():
            decimals = len(score_text(name, new).partition(".")[2]) + (abs(new) < 1000)
            style = f"+z.{decimals}f"
            verdict = "better" if low > 0 else "worse" if high < 0 else "no clear difference"
            interval = f"{low:{style}} to {high:{style}}  {verdict}"
            scores = f"{old:z.{decimals}f}", f"{new:z.{decimals}f}", f"{gain:{style}}"
            rows.append((name, *scores, "too few rows" if math.isnan(low) else interval))
        note = "These scores flatter a model that was trained on the same rows."
        return ["What the new model gains:", *aligned(rows), note] * bool(self.gains)


def compare(
    old: Any, new: Any, X: Any, y: Any = None, *, sample_weight: Any = None, exposure: Any = None
) -> Comparison:
    """How a new model differs from an old one on the rows of X, and with y, what it gains.

    Rules are matched by the rows that they hold on. Each model decides by its own cut-off, and
    reads its own columns of a frame. The interval of a gain is paired, and holds for rows that
    neither model was trained on. As in `evaluate`, y, `sample_weight` and `exposure` are values,
    or the names of columns of X.
    """
    check_comparable(old, new)
    if isinstance(X, Scan):
        raise InputError("compare holds its rows in memory. Pass read_table(path), or a sample.")
    rows = NamedRows(X, new)
    exposure = None if y is None else rows.exposure(exposure)
    given = {"y": y, "sample_weight": sample_weight, "exposure": exposure}
    rows.check(given.items())
    warn_if_shuffled(X, **given)
    [(before, _)], [(after, (y, weights, units))] = (
        one.chunks_with(list(given.values())) for one in (NamedRows(X, old), rows)
    )
    encoded = None if y is None else new._model.task.encode(y)
    return compared((old, before), (new, after), encoded, weights, units)


def check_comparable(old: Any, new: Any) -> None:
    for model in old, new:
        check_is_ours(model, "compared")
    tasks = old._model.task, new._model.task
    if any(task.is_multilabel for task in tasks):
        raise InputError("Models of several labels a row cannot be compared. Score each by itself.")
    before, after = (listed(task.classes.tolist(), 12) or "a quantity" for task in tasks)
    if tasks[0].classes.tolist() != tasks[1].classes.tolist():
        raise InputError(
            f"The old model predicts {before}, and the new one {after}. Give two of one target."
        )
    if len({task.exposure is None for task in tasks}) > 1:
        raise InputError(
            "One model predicts for a unit of exposure, and the other for a whole row. Fit both "
            "with the exposure."
        )
    for what, (first, second) in {
        "target": [task.name for task in tasks],
        "exposure": [task.exposure for task in tasks],
    }.items():
        if first and second and first != second:  # a column may only have been renamed
            warn(
                f"The old model has the {what} {first!r}, and the new one {second!r}. Unless those "
                "are the same thing, the comparison means nothing."
            )


def compared(
    old: tuple[Any, Any],
    new: tuple[Any, Any],
    y: NDArray[Any] | None,
    sample_weight: Any,
    exposure: Any,
) -> Comparison:
    """Each is an estimator and the rows as it reads them. y is encoded."""
    models = [estimator._model for estimator, _ in (old, new)]
    sums = [estimator._sums(X) for estimator, X in (old, new)]
    before, after = (one.predict_encoded(own) for one, own in zip(models, sums, strict=True))
    task, weights = models[1].task, read_weights(sample_weight, n_rows := len(after))
    is_small = has_few_rules(old[0]) and has_few_rules(new[0])
    gains = {}
    if y is not None:
        if task.is_regression:
            predictions = [before, after]
        else:
            predictions = [one.predict_proba(own) for one, own in zip(models, sums, strict=True)]
        tasks = _scored_as([one.task for one in models], predictions)
        gains = _gains(tasks, predictions, *_per_unit(task, y, weights, exposure))
    return Comparison(
        n_rows,
        matched_rules(old, new, n_rows) if is_small else None,
        task.classes.tolist()[task.positive] if isinstance(task, Binary) else None,
        None if task.is_regression else _changes(task, before, after, weights),
        _moves(after - before, weights) if task.is_regression else None,
        gains,
    )


def _per_unit(task: Task, y: NDArray[Any], weights: Floats, exposure: Any) -> tuple[Any, Floats]:
    if len(y) != len(weights):
        raise InputError(f"X has {len(weights)} rows but y has {len(y)}. Give one per row.")
    return for_one_unit(task, y, weights, exposure)


def _scored_as(tasks: Sequence[Task], predictions: Sequence[Floats]) -> list[Task]:
    """Both by the new model's loss or costs, but each with its own cut-off."""
    old, new = tasks
    if isinstance(old, Binary) and isinstance(new, Binary):
        return [replace(task, costs=new.costs or old.costs) for task in (old, new)]
    has_no_deviance = new.link == "log" and predictions[0].min() <= 0
    return [old if has_no_deviance else new] * 2


def _changes(
    task: Task, before: NDArray[Any], after: NDArray[Any], weights: Floats
) -> list[Change]:
    labels, differs = task.classes.tolist(), before != after
    pairs, places = np.unique((before * len(labels) + after)[differs], return_inverse=True)
    shares = np.bincount(places, weights[differs]) / weights.sum()
    changes = [
        Change(labels[pair // len(labels)], labels[pair % len(labels)], int(n), float(share))
        for pair, n, share in zip(pairs.tolist(), np.bincount(places), shares, strict=True)
    ]
    return sorted(changes, key=lambda change: -change.share)


def _moves(moves: Floats, weights: Floats) -> dict[str, float]:
    sizes = np.quantile(abs(moves), [0.5, 0.95, 1], weights=weights, method="inverted_cdf")
    mean = float(np.average(moves, weights=weights))
    return {"mean": mean} | dict(zip(("median", "95%", "largest"), sizes.tolist(), strict=True))


def _gains(
    tasks: Sequence[Task], predictions: Sequence[Floats], y: NDArray[Any], weights: Floats
) -> dict[str, Gain]:
    """The interval is a jackknife's, which leaves out random groups of rows in turn. Unlike a
    mean of differences by row, it also serves metrics of ranks."""
    if not len(counted_rows := np.flatnonzero(weights > 0)):
        raise InputError("No row has both a weight and an exposure above 0. Give other rows.")

    def sums(rows: NDArray[np.intp]) -> list[Any]:
        found = [task.metrics() for task in tasks]
        for metrics, own in zip(found, predictions, strict=True):
            metrics.add(y[rows], own[rows], weights[rows])
        return found

    wholes = sums(counted_rows)
    old, new = (whole.values() for whole in wholes)
    names = [name for name in new if name not in _NO_GAINS and not math.isnan(new[name])]
    n_groups = min(len(counted_rows), _GROUPS[len(counted_rows) <= _ROWS_FOR_ALL_GROUPS])
    groups = np.random.default_rng(0).permutation(len(counted_rows)) % n_groups
    differences = np.full((n_groups, len(names)), math.nan)
    for group in range(n_groups if n_groups > 1 else 0):
        # Which metrics there are depends on all rows, and a variance of y on those that are left.
        pairs = zip(sums(counted_rows[groups != group]), wholes, strict=True)
        before, after = (
            own.values(None if tasks[0].is_regression else whole) for own, whole in pairs
        )
        differences[group] = [after[name] - before[name] for name in names]
    margins = stdtrit(n_groups - 1, 0.975) * np.sqrt((n_groups - 1) * differences.var(axis=0))
    gains = {}
    for name, margin in zip(names, margins.tolist(), strict=True):
        gain = float(old[name] - new[name] if name in LOWER_IS_BETTER else new[name] - old[name])
        gains[name] = Gain(float(old[name]), float(new[name]), gain, gain - margin, gain + margin)
    return gains
