"""Whether new rows are like the old, judged without their labels."""

import math
from collections.abc import Iterable, Sequence
from copy import deepcopy
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import chdtrc, xlogy

from tsetlinkit._base.bits import Floats
from tsetlinkit._base.errors import InputError, diverted
from tsetlinkit._base.parameters import real
from tsetlinkit._base.text import aligned, counted, printable
from tsetlinkit._base.version import __version__
from tsetlinkit._booleanize.inputs import Table
from tsetlinkit._data.profile import (
    N_BINS,
    Input,
    Inputs,
    cells_of,
    decisions,
    ends_of,
    equal_groups,
    histogram_of,
    predicted,
)
from tsetlinkit._estimators.base import check_is_ours
from tsetlinkit._evaluation.baseline import CURE, Baseline, baseline_of
from tsetlinkit._evaluation.plain import as_plain, figure_text
from tsetlinkit._evaluation.rows import NamedRows
from tsetlinkit._evaluation.segments import EMPTY, OTHER, range_labels
from tsetlinkit._model.model import Model
from tsetlinkit._model.profile import Histogram, Predictions
from tsetlinkit._model.task import Binary
from tsetlinkit._rules.rules import outcome_text, percent

LIMIT = 0.2
_LEGAL_LIMIT = real("from 0 up", lambda limit: 0 <= limit < math.inf)
_FALSE_ALARMS = 0.001
"""The chance that any of the tests of one table fails, if nothing has changed."""
_SHARES = "empty", "unseen", "out_of_range"
_COLUMNS_PRINTED = 20


class Drift:
    """How far the inputs and the score have moved. Print it, or take `to_dict()`."""

    def __init__(self, found: dict[str, Any]) -> None:
        self._found = found

    @property
    def has_drifted(self) -> bool:
        """Whether the score or a column that the rules read has moved."""
        return bool(self._found["has_drifted"])

    def to_dict(self) -> dict[str, Any]:
        """Everything, as values that strict JSON can hold. What is unknown is None."""
        return deepcopy(self._found)

    def to_frame(self) -> pd.DataFrame:
        """A row for each input column, the most changed first."""
        fields = "column", "is_read", "psi", "chance", "p_value", "has_moved"
        shares = [(name, when) for name in _SHARES for when in ("then", "now")]
        rows = [
            [*(one[name] for name in fields), *((one[name] or {}).get(at) for name, at in shares)]
            for one in self._found["columns"]
        ]
        return pd.DataFrame(rows, columns=[*fields, *map("_".join, shares)])

    def __repr__(self) -> str:
        header, *rows = drift_rows(self._found)
        lines = [verdict(self._found), *aligned([header, *rows[:_COLUMNS_PRINTED]], n_texts=2)]
        if len(rows) > _COLUMNS_PRINTED:
            lines.append(f"  and {len(rows) - _COLUMNS_PRINTED} more, which moved less")
        return "\n".join(map(printable, [*lines, *score_lines(self._found), *self._found["notes"]]))

    def _repr_html_(self) -> str:
        header, *rows = drift_rows(self._found)
        table = pd.DataFrame([list(map(printable, row)) for row in rows], columns=header)
        texts = verdict(self._found), *score_lines(self._found), *self._found["notes"]
        lead = "".join(f"<p>{escape(printable(text))}</p>" for text in texts)
        with pd.option_context("display.max_colwidth", None):
            content = lead + table.to_html(index=False)
        return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'


def drift(model: Any, X: Any, reference: Any = None, *, limit: float = LIMIT) -> Drift:
    """Compare new rows with those of training, column by column and in the model's score.

    Parameters
    ----------
    model : a fitted rule model or machine
    X : table, records or scan
        The new rows. They need no labels, and columns that the model lacks are ignored.
    reference : table, records or scan, optional
        The rows to compare with. By default, the profile that the model keeps of its training.
    limit : float, default=0.2
        Something has moved if its population stability index (PSI), less what chance adds to it in
        samples of these sizes, is above this, and the difference is too large to be chance.
    """
    check_is_ours(model, "checked for drift")
    then = None if reference is None else NamedRows(reference, model).sample()
    tables = (table for table, _ in NamedRows(X, model).chunks())
    return drift_of(model, tables, then, limit)


def drift_of(
    estimator: Any, tables: Iterable[Table], reference: Table | None, limit: float
) -> Drift:
    _LEGAL_LIMIT.check("limit", limit)
    if estimator._model.image:
        raise InputError("Drift is for the columns of a table, but this model takes images.")
    if (baseline := baseline_of(estimator, reference)) is None:
        raise InputError(f"This model keeps nothing of its training rows to compare with. {CURE}.")
    sums = DriftSums(estimator._model, baseline)
    news: list[Warning] = []  # such as a new category's name, which belongs in the answer
    with diverted(news.append):
        for table in tables:
            sums.add(table, estimator._sums(table))
    found = sums.result(limit)
    found["notes"] += dict.fromkeys(map(str, news))
    return Drift(found)


class DriftSums:
    def __init__(self, model: Model, baseline: Baseline) -> None:
        self._model, self._baseline, self._n_rows = model, baseline, 0
        self._then, self._past = baseline.profile.columns, baseline.profile.predictions
        inputs = Inputs(model)
        self._inputs = [inputs[at] for at in self._then]
        self._counts = {at: np.zeros(len(one.counts) + 1) for at, one in self._then.items()}
        """The last are those outside."""
        self._cuts = np.array(self._past.cuts if self._past else ())
        if model.task.n_outputs > 1:  # a class that was never predicted needs a bin too
            self._cuts = np.arange(model.task.n_outputs - 1) + 0.5
        self._groups = np.zeros(len(self._cuts) + 1)
        self._total = self._n_flagged = 0.0

    def add(self, table: Table, sums: NDArray[np.int64]) -> None:
        model, task = self._model, self._model.task
        self._n_rows += len(sums)
        for one, cells in zip(self._inputs, cells_of(table, self._inputs), strict=True):
            found = histogram_of(one.column, cells, self._then[one.position])
            self._counts[one.position] += [*found.counts, found.n_outside]
        # Records may leave out a field that no rule reads, and it has then not become empty.
        self._inputs = [one for one in self._inputs if one.column.name not in table.absent]
        if not task.is_multilabel:
            values = predicted(model, sums)
            self._groups += np.bincount(self._cuts.searchsorted(values), None, len(self._groups))
            self._total += float(values.sum())
        if isinstance(task, Binary):
            self._n_flagged += np.count_nonzero(model.predict_encoded(sums) == task.positive)

    def result(self, limit: float = LIMIT) -> dict[str, Any]:
        columns = [
            _column(one, self._then[one.position], self._counts[one.position])
            for one in self._inputs
        ]
        score = self._past and self._score(self._past)
        tested = [*columns, score] if score else columns
        for one in tested:
            is_sure = one["p_value"] < _FALSE_ALARMS / len(tested)
            one["has_moved"] = is_sure and one["psi"] - one["chance"] > limit
        columns.sort(key=lambda one: (not one["has_moved"], one["chance"] - one["psi"]))
        notes, n_inputs = list(self._baseline.notes), len(self._model.input_names)
        if len(columns) < n_inputs:
            notes.append(f"Of the {n_inputs:,} columns, {len(columns):,} are compared.")
        counts = [one.counts for one in (*self._then.values(), self._past) if one]
        found = {
            "tsetlinkit": __version__,
            "has_drifted": any(one["has_moved"] and one.get("is_read", True) for one in tested),
            "limit": limit,
            "compared_with": self._baseline.source,
            "rows": {
                "then": round(sum(counts[0])) if counts and self._baseline.is_counted else None,
                "now": self._n_rows,
            },
            "score": score,
            "columns": columns,
            "notes": notes,
        }
        return dict(as_plain(found))

    def _score(self, past: Predictions) -> dict[str, Any]:
        task, then, means = self._model.task, np.array(past.counts), np.array(past.means)
        found: dict[str, Any] = {"class": None, "mean": None, "flagged": None}
        if task.n_outputs > 1:
            then = np.bincount(means.round().astype(np.intp), then, task.n_outputs).astype(float)
            return found | compared(then, self._groups, list(map(str, task.classes)))
        mean = np.array([np.average(means, weights=then), self._total / self._n_rows])
        starts = equal_groups(then, N_BINS)
        counts = np.add.reduceat(np.array([then, self._groups]), starts, axis=1)
        cuts = self._cuts[starts[1:] - 1]
        if isinstance(task, Binary):
            flagged = np.average(decisions(task, means) == task.positive, weights=then)
            found["class"] = outcome_text(task.name, task.classes[task.positive])
            found["flagged"] = {"then": flagged, "now": self._n_flagged / self._n_rows}
            if not task.positive:
                mean, counts, cuts = 1 - mean, counts[:, ::-1], (1 - cuts[::-1]).round(14)
        found["mean"] = {"then": mean[0], "now": mean[1]}
        return found | compared(counts[0], counts[1], range_labels(cuts.tolist(), "number"))


def compared(then: Floats, now: Floats, labels: Sequence[str]) -> dict[str, Any]:
    """Of the counts in each bin: the PSI, what chance adds to it, and the p-value of a G-test."""
    is_used = then + now > 0
    counts = np.array([then, now], dtype=np.float64)[:, is_used]
    sizes = counts.sum(axis=1, keepdims=True)
    shares, pooled = counts / sizes, counts.sum(axis=0) / sizes.sum()
    # A bin without rows counts as half a row, unless the other side has less than that share.
    old, new = np.where(counts > 0, shares, np.minimum(0.5 / sizes, shares[::-1]))
    # A bin that the smaller sample is not expected to reach adds less noise than a whole one.
    n_bins = np.minimum(pooled * sizes.min(), 1).sum()
    g = max(0.0, 2 * xlogy(counts, shares / pooled).sum())
    used = [label for label, one in zip(labels, is_used, strict=True) if one]
    return {
        "psi": (new - old) @ np.log(new / old),
        "chance": max(n_bins - 1, 0) * (1 / sizes).sum(),
        "p_value": chdtrc(len(pooled) - 1, g) if len(pooled) > 1 else 1.0,
        "bins": [
            {"bin": label, "then": before, "now": after}
            for label, before, after in zip(used, *shares, strict=True)
        ],
    }


def _column(one: Input, past: Histogram, counts: Floats) -> dict[str, Any]:
    column, then, now = one.column, np.array(past.counts), counts[:-1]

    def shares(before: float, after: float) -> dict[str, float]:
        return {"then": before / then.sum(), "now": after / now.sum()}

    is_category, outside = column.kind == "category", shares(past.n_outside, counts[-1])
    labels = [*past.names, OTHER] if is_category else range_labels(past.cuts, column.value_type)
    if column.kind == "word":
        labels = [f"length {label}" for label in labels]
    return {
        "column": column.name,
        "is_read": one.is_read,
        "empty": shares(then[-1], now[-1]),
        "unseen": outside if is_category else None,
        "out_of_range": outside if ends_of(column) else None,
    } | compared(then, now, [*labels, EMPTY])


def verdict(found: dict[str, Any]) -> str:
    names = [one["column"] for one in found["columns"] if one["has_moved"] and one["is_read"]]
    names[5:] = [f"{len(names) - 5} more columns"] if len(names) > 6 else names[5:]
    names += ["the score"] * bool(found["score"] and found["score"]["has_moved"])
    then = "those of training" if found["compared_with"] == "training" else "the reference"
    lead = f"{counted(found['rows']['now'], 'row', ',')} against {then}"
    if names:
        return f"{lead}: drift in {', '.join(names)}."
    unread = any(one["has_moved"] for one in found["columns"])
    return f"{lead}: no drift{' in what the rules read' * unread}."


def drift_rows(found: dict[str, Any]) -> list[list[str]]:
    """A header, and a row for each column."""
    rows = [["column", "read", "PSI", "by chance", "change"]]
    for one in found["columns"]:
        changes = [f"MOVED. {_largest_change(one)}"] if one["has_moved"] else []
        for name in _SHARES:
            if (own := one[name]) and abs(own["now"] - own["then"]) >= 0.01:
                changes.append(f"{name.replace('_', ' ')}: {_then_now(own)}")
        figures = (f"{one[name]:.3f}" for name in ("psi", "chance"))
        rows.append(
            [one["column"], "yes" if one["is_read"] else "no", *figures, "; ".join(changes)]
        )
    return rows


def score_lines(found: dict[str, Any]) -> list[str]:
    if not (score := found["score"]):
        return []
    what = "The score" if score["mean"] else "The predicted class"
    lines = [f"{what} has a PSI of {score['psi']:.3f}, of which {score['chance']:.3f} by chance."]
    if score["flagged"]:
        lines.append(f"Mean probability of {score['class']}: {_then_now(score['mean'])}.")
        lines.append(f"Flagged as {score['class']}: {_then_now(score['flagged'])}.")
    elif score["mean"]:
        then, now = map(figure_text, score["mean"].values())
        lines.append(f"Mean prediction: {then} then, {now} now.")
    else:
        lines.append(f"The largest change is for {_largest_change(score)}.")
    return lines


def _largest_change(one: dict[str, Any]) -> str:
    """Of categories, the one that lost most. The others gain what a renamed one loses."""
    sign = -1 if one.get("unseen") else 1
    largest = max(one["bins"], key=lambda own: sign * (own["now"] - own["then"]))
    return f"{largest['bin']}: {_then_now(largest)}"


def _then_now(shares: dict[str, float]) -> str:
    return f"{percent(shares['then'])} then, {percent(shares['now'])} now"
