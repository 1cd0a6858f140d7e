"""Choosing the bins of a `Profile`, and counting rows in them."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import Floats
from tsetlinkit._base.errors import diverted
from tsetlinkit._booleanize.cells import Categories, Cells, Numbers, like_training
from tsetlinkit._booleanize.dates import roundest_duration, roundest_moment
from tsetlinkit._booleanize.encoding import EncodingPlan, values_of
from tsetlinkit._booleanize.inputs import Table, as_table
from tsetlinkit._booleanize.numbers import as_cuts, choose_thresholds, roundest
from tsetlinkit._booleanize.summaries import ValueCounts
from tsetlinkit._engines.base import Engine
from tsetlinkit._model.columns import TWO_VALUED, Column, first_bits
from tsetlinkit._model.model import Model
from tsetlinkit._model.profile import Histogram, Predictions, Profile
from tsetlinkit._model.task import Binary
from tsetlinkit._rules.rules import exponent

MOST_COLUMNS = 200
MOST_NAMES = 20
FEWEST_ROWS = 10
"""Of a bin. With fewer, its share is mostly chance, and its ends would tell of single rows."""
N_BINS = 10
_N_GROUPS, _QUANTILES = 50, 2000

Sums = NDArray[np.int64]


class Input(NamedTuple):
    position: int
    """In X."""
    column: Column
    """The first that it gives."""
    first_bit: int
    is_read: bool


class Inputs:
    """A model's input columns, of which there may be a million."""

    def __init__(self, model: Model) -> None:
        self._model, columns = model, model.columns
        self._firsts = firsts = np.array(first_bits(columns))
        names = np.array([column.name for column in columns], dtype=object)
        self._starts = np.flatnonzero(np.concatenate([[True], names[1:] != names[:-1], [True]]))
        """Where the columns of each begin; and last, how many there are in all."""
        bits = model.rule_clauses.literals.items % firsts[-1]
        owners = np.searchsorted(firsts[self._starts], bits, side="right") - 1
        self._uses = np.bincount(owners, minlength=len(self._starts) - 1)

    def __getitem__(self, at: int) -> Input:
        start = self._starts[at]
        return Input(at, self._model.columns[start], int(self._firsts[start]), bool(self._uses[at]))

    def watched(self) -> list[Input]:
        """All; or of a wide table, those that the rules read most."""
        uses, places = self._uses, np.arange(len(self._uses))
        if len(uses) > MOST_COLUMNS:
            read = np.flatnonzero(uses)
            places = np.sort(read[np.argsort(-uses[read], kind="stable")[:MOST_COLUMNS]])
        return [self[at] for at in places.tolist()]

    def sums_of_sparse(self, matrix: Any, engine: Engine) -> Sums:
        """From only the columns that are read, which saves a pass in Python over all others."""
        model, firsts, starts = self._model, self._firsts, self._starts
        read = np.union1d(np.flatnonzero(self._uses), [0])
        places = np.concatenate([np.arange(starts[at], starts[at + 1]) for at in read])
        bits = np.concatenate([np.arange(firsts[at], firsts[at + 1]) for at in places])
        numbers = np.zeros(2 * firsts[-1], np.int32)
        numbers[np.append(bits, bits + firsts[-1])] = np.arange(2 * len(bits))
        columns = tuple(model.columns[at] for at in places)
        narrow = replace(model, inputs=columns, rule_clauses=model.rule_clauses.renumbered(numbers))
        return engine.class_sums(
            narrow.clauses, EncodingPlan(columns).encode(as_table(matrix[:, read]))
        )


def profile_of(estimator: Any, table: Table) -> Profile | None:
    """None for images. The order of the rows makes no difference."""
    model: Model = estimator._model
    if model.image:
        return None
    inputs, columns = Inputs(model), {}
    with diverted(lambda _: None):  # these rows are the baseline, so nothing in them is news
        if table.is_sparse and table.shape[1] == estimator.n_features_in_ > MOST_COLUMNS:
            sums = inputs.sums_of_sparse(table.matrix, estimator._engine())
        else:
            sums = estimator._sums(table)
        for one, cells in zip(watched := inputs.watched(), cells_of(table, watched), strict=True):
            columns[one.position] = histogram_of(one.column, cells)
    return Profile(columns, None if model.task.is_multilabel else _predictions(model, sums))


def cells_of(table: Table, inputs: Sequence[Input]) -> Iterator[Cells]:
    """With the types of training."""
    if table.is_sparse:  # a column of CSR costs a pass over all entries
        matrix = table.matrix[:, [one.position for one in inputs]].T.tocsr()
        for start, end in zip(matrix.indptr, matrix.indptr[1:], strict=False):
            values = np.zeros(table.shape[0], matrix.dtype)
            values[matrix.indices[start:end]] = matrix.data[start:end]
            yield Numbers(values)
    else:
        yield from (like_training(one.column, table.column(one.position)) for one in inputs)


def histogram_of(column: Column, cells: Cells, bins: Histogram | None = None) -> Histogram:
    """The cells in these bins, or in bins that suit them."""
    if column.kind == "category":
        found = _by_name(column, cells, bins)
    else:
        found = _by_range(column, _numbers(column, cells), bins)
    n_cells = len(cells.codes if isinstance(cells, Categories) else cells.values)
    n_empty = n_cells - sum(found.counts)
    return replace(found, counts=(*found.counts, n_empty))


def ends_of(column: Column) -> tuple[float, float] | None:
    """Of a number in training, if they are known."""
    return (0.0, 1.0) if column.kind in TWO_VALUED else column.range and column.range[:2]


def predicted(model: Model, sums: Sums) -> Floats:
    """As `Predictions` holds them."""
    if isinstance(model.task, Binary):
        return model.predict_proba(sums)[:, 1]
    return model.predict_encoded(sums).astype(np.float64)


def decisions(task: Binary, of_second: Floats) -> NDArray[np.intp]:
    return task.winners(np.column_stack([1 - of_second, of_second]))


def digest_of(model: Model) -> int:
    clauses, digest = model.rule_clauses, 0
    scale = [model.score_scale, model.score_offset]
    for part in (clauses.literals.items, clauses.weights, clauses.bias, scale):
        digest = zlib.crc32(np.asarray(part, "<f8").tobytes(), digest)
    return digest


def equal_groups(weights: NDArray[Any], n_groups: int) -> NDArray[np.intp]:
    """Where each group of neighbours begins. The groups weigh as nearly the same as they can."""
    middles = np.cumsum(weights) - weights / 2
    groups = np.minimum(middles * n_groups // weights.sum(), n_groups - 1)
    return np.flatnonzero(np.diff(groups, prepend=-1))


def round_cuts(values: NDArray[Any], limit: int, value_type: str) -> tuple[float, ...]:
    choose = {"date": roundest_moment, "duration": roundest_duration}.get(value_type)
    counts = ValueCounts.of(values)
    if len(counts.values) < 2:
        return ()
    return tuple(map(float, choose_thresholds(counts, limit, choose)))


def _by_name(column: Column, cells: Cells, bins: Histogram | None) -> Histogram:
    """New bins have only names that the model holds anyway."""
    named = column.named_categories
    places = values_of([replace(column, categories=(*named, None))], cells)[0]
    counts = np.bincount(places[~np.isnan(places)].astype(np.intp), minlength=len(named) + 1)
    names = bins.names if bins else tuple(named[at] for at in commonest(counts[:-1]))
    by_name = dict(zip(named, counts.tolist(), strict=False))
    own = [by_name.get(name, 0) for name in names]
    return Histogram((), names, (*own, int(counts.sum()) - sum(own)), int(counts[-1]))


def _by_range(column: Column, values: NDArray[Any], bins: Histogram | None) -> Histogram:
    cuts = bins.cuts if bins else ()
    if not bins and column.kind not in (*TWO_VALUED, "nonzero"):
        cuts = _tenths(np.sort(values), column.value_type)
    cuts = cuts if bins else cuts or (0.0,)  # else a column that hardly varied would have one bin
    low, high = ends_of(column) or (-np.inf, np.inf)
    with np.errstate(over="ignore"):
        typed = as_cuts(cuts, column.precision, values.dtype)
        if typed.dtype.kind == "f":  # as the model compares them
            values = values.astype(typed.dtype, copy=False)
        n_outside = np.count_nonzero(values < low) + np.count_nonzero(values > high)
    above = [len(values), *(int(np.count_nonzero(values > cut)) for cut in typed), 0]
    return Histogram(cuts, (), tuple(a - b for a, b in pairwise(above)), int(n_outside))


def _tenths(rising: NDArray[Any], value_type: str) -> tuple[float, ...]:
    """Round numbers near them, with enough rows between."""
    quantiles = rising[:: 1 + len(rising) // _QUANTILES]
    cuts, kept, n_passed = round_cuts(quantiles, N_BINS - 1, value_type), [], 0
    for cut, n_below in zip(cuts, rising.searchsorted(cuts, "right").tolist(), strict=True):
        if min(n_below - n_passed, len(rising) - n_below) >= FEWEST_ROWS:
            kept.append(cut)
            n_passed = n_below
    return tuple(kept)


def commonest(counts: NDArray[Any]) -> list[int]:
    """The positions of the categories that get a bin."""
    most = np.argsort(-counts, kind="stable")[:MOST_NAMES]
    return sorted(most[counts[most] >= FEWEST_ROWS].tolist())


def _numbers(column: Column, cells: Cells) -> NDArray[Any]:
    """Of the filled cells. Free text counts as its length, and a date as its seconds."""
    if column.kind == "word":
        texts = cells.as_categories().without_blanks()
        return np.array(list(map(len, texts.levels)), np.int64)[texts.codes[~texts.missing()]]
    if not isinstance(cells, Numbers):
        return values_of([column], cells)[0][~cells.missing()].astype(np.int64)
    values = np.ascontiguousarray(cells.values)
    if (missing := np.isnan(values)).any():
        values = values[~missing]
    return (values != 0).view(np.uint8) if column.kind == "nonzero" else values


def _predictions(model: Model, sums: Sums) -> Predictions | None:
    values, counts = np.unique(predicted(model, sums), return_counts=True)
    if not np.isfinite(values).all():
        return None
    task, n_groups = model.task, min(_N_GROUPS, 1 + len(sums) // FEWEST_ROWS)
    starts = equal_groups(counts, n_groups)
    if isinstance(task, Binary):  # so that the share flagged at this cut-off is exact
        starts = np.union1d(starts, np.flatnonzero(np.diff(decisions(task, values))) + 1)
    elif not task.is_regression:
        starts = np.arange(len(values))
    lows, highs = values[starts], values[np.append(starts[1:], len(values)) - 1]
    totals = np.add.reduceat(counts, starts)
    means = (np.add.reduceat(values * counts, starts) / totals).clip(lows, highs)
    if spread := values[-1] - values[0]:  # fewer digits in the file
        means = np.array([round(mean, 7 - exponent(spread)) for mean in means.tolist()])
    cuts = map(_between, highs[:-1], lows[1:])
    return Predictions(tuple(cuts), tuple(totals.tolist()), tuple(means.tolist()), digest_of(model))


def _between(low: np.float64, high: np.float64) -> float:
    """Far from both, as the last digit of a probability may differ on another computer."""
    inner = low + (high - low) / 4, high - (high - low) / 4
    return roundest(*inner) if inner[0] < inner[1] else float(low)
