"""What the search sees: features, terms on them, and binned rows in chunks and partitions."""

import math
import operator
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache, partial, reduce
from itertools import islice
from typing import Any, NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from tsetlinkit._base import stream
from tsetlinkit._base.bits import Floats, RaggedArray, Words, pack, unpack
from tsetlinkit._base.partitions import LocalPartitions, Partitions, Result
from tsetlinkit._engines.base import get_engine
from tsetlinkit._model.columns import ONE_BIT_KINDS, Column, first_bits

_CHUNK_ROWS, _CHUNK_CELLS = 1 << 14, 1 << 24
_MOST_ALIKE = 64
_MOST_REMEMBERED = 1 << 22
"""Outputs of rules, in one chunk."""
_libraries = cache(ThreadpoolController)


class RuleTerm(NamedTuple):
    """A condition on one feature: `low < value <= high`, or that it is among `listed`."""

    feature: int
    low: float = -math.inf
    high: float = math.inf
    listed: tuple[int, ...] = ()
    """Positions among the categories."""
    negated: bool = False
    """Of `listed`."""
    fraction: float = 0.0
    """How far a missing value meets it: the fraction of the other values that do."""
    is_line: bool = False
    """It is met in part between `low` and `high`, and in full above. It is a rule by itself."""

    @property
    def is_range(self) -> bool:
        """Whether it has two ends, as a line has too."""
        return -math.inf < self.low and self.high < math.inf

    def opposite(self) -> "RuleTerm":
        """Of any term but a range."""
        fraction = round(1 - self.fraction, 2)
        if self.listed:
            return self._replace(negated=not self.negated, fraction=fraction)
        if self.high == math.inf:
            return RuleTerm(self.feature, high=self.low, fraction=fraction)
        return RuleTerm(self.feature, low=self.high, fraction=fraction)


Conjunction = tuple[RuleTerm, ...]
"""Sorted, with at most one term on a feature. The empty one holds on every row."""


def is_line(rule: Conjunction) -> bool:
    return bool(rule) and rule[0].is_line


def are_lines(rules: Sequence[Conjunction]) -> NDArray[np.bool_]:
    return np.array(list(map(is_line, rules)), dtype=bool)


class Features:
    """First those with a value: numbers and categories. Then the flags, which are single bits.

    A histogram has a cell for each bin or category of a value, and one where it is missing; then
    a cell for each flag; then one that no row is in, and last one that every row is in.
    """

    def __init__(self, columns: Sequence[Column], movable: Collection[str] = ()) -> None:
        """The thresholds of the `movable` input columns are only where the search starts."""
        self.columns = columns
        firsts = first_bits(columns)
        valued, flags = [], []
        for at, column in enumerate(columns):
            if _has_value(column, movable):
                valued.append(at)
            elif column.n_value_bits:
                flags.append((at, firsts[at], False))
            if column.has_missing:
                flags.append((at, firsts[at] + column.n_value_bits, True))
        self.n_valued, self.n_flags = len(valued), len(flags)
        self.column_of = np.array([*valued, *(at for at, _, _ in flags)], dtype=np.intp)
        self.flag_bits = np.array([bit for _, bit, _ in flags], dtype=np.intp)
        self.is_missing_flag = np.array(
            [False] * len(valued) + [flag[2] for flag in flags], dtype=bool
        )
        """The flags `is missing`."""
        self.names = [columns[at].name for at in self.column_of.tolist()]
        missing_flags = {self.names[at]: at for at in np.flatnonzero(self.is_missing_flag).tolist()}
        self.missing_flag_of = np.where(
            self.is_missing_flag, -1, [missing_flags.get(name, -1) for name in self.names]
        )
        """The flag that says that a feature is missing, or -1."""

        own = [columns[at] for at in valued]
        self.is_set = np.zeros(len(self), dtype=bool)
        self.is_set[: len(own)] = [c.kind == "category" and not c.ordered for c in own]
        self.is_movable = np.zeros(len(self), dtype=bool)
        self.is_movable[: len(own)] = [c.kind == "number" and c.name in movable for c in own]
        self.may_slope = self.is_movable.copy()
        self.may_slope[: len(own)] &= np.array([c.can_have_lines for c in own], dtype=bool)
        self.cuts = list(map(_cuts, own))
        sizes = [len(cuts) + 2 for cuts in self.cuts] + [1] * len(flags)
        self.first_cells = np.concatenate([[0], np.cumsum(sizes)]).astype(np.intp)
        self.n_cells = int(self.first_cells[-1]) + 2
        self.missing_cells = np.where(
            self.missing_flag_of < 0, self.n_cells - 2, self.first_cells[self.missing_flag_of]
        )
        self.missing_cells[: len(own)] = self.first_cells[1 : len(own) + 1] - 1

    def __len__(self) -> int:
        return len(self.column_of)

    def column(self, feature: int) -> Column:
        return self.columns[self.column_of[feature]]

    def rounded(self, feature: int, cuts: Floats | float) -> Floats:
        """As the floats of the column hold them."""
        with np.errstate(over="ignore"):
            return np.asarray(cuts, f"float{self.column(feature).precision}").astype(np.float64)


def _has_value(column: Column, movable: Collection[str]) -> bool:
    if column.kind == "word" or not column.n_value_bits:
        return False
    if column.kind in ONE_BIT_KINDS:
        return column.has_missing
    is_one_bit = len(column.thresholds) == 1 and column.name not in movable
    return not is_one_bit or column.has_missing


def _cuts(column: Column) -> Floats:
    """A category's value is its position."""
    if column.kind == "category":
        return np.arange(len(column.named_categories) - column.ordered, dtype=np.float64)
    return np.array(column.thresholds or (0.0,), dtype=np.float64)


@dataclass(frozen=True)
class BinnedRows:
    features: Features
    values: Floats
    """(features with a value, rows), NaN where missing."""
    bins: NDArray[np.unsignedinteger[Any]]
    """(rows, features with a value)"""
    flags: Words
    y: Floats
    """The positions of classes, or the regression target."""
    counts: Floats
    """How many rows each stands for."""
    weights: Floats
    """Relative weights, of each of those."""
    keys: stream.Keys
    """A hash of the features."""
    memo: dict[Any, Any] | None = field(default=None, compare=False)
    """What was worked out before, where the rows are few and often asked."""

    @classmethod
    def of(
        cls, features: Features, values: Floats, flags: Words, labels: Iterable[NDArray[Any]]
    ) -> Self:
        """`labels` are y, the counts and the weights."""
        n_bins = max(map(len, features.cuts), default=0) + 1
        bins = np.empty(values.shape, dtype=np.min_scalar_type(n_bins))
        keys = np.zeros(len(flags), dtype=np.uint64)
        for at, (own, cuts) in enumerate(zip(values, features.cuts, strict=True)):
            missing = np.isnan(own)
            bins[at] = np.searchsorted(features.rounded(at, cuts), own) + missing
            keys = stream.derive(keys, np.where(missing, np.inf, own + 0.0).view(np.uint64))
        keys = stream.derive(keys, 0, *flags.T)
        y, counts, weights = (np.asarray(one, dtype=np.float64) for one in labels)
        return cls(features, values, bins.T.copy(), flags, y, counts, weights, keys)

    @classmethod
    def joined(cls, parts: Sequence["BinnedRows"]) -> "BinnedRows":
        if len(parts) == 1:
            return parts[0]
        values = np.hstack([part.values for part in parts])
        by_row = zip(*(part._by_row() for part in parts), strict=True)
        others: list[Any] = list(map(np.concatenate, by_row))
        return cls(parts[0].features, values, *others)

    def __reduce__(self) -> tuple[Any, ...]:
        memo = None if self.memo is None else dict[Any, Any]()
        return BinnedRows, (self.features, self.values, *self._by_row(), memo)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Any) -> "BinnedRows":
        values = np.ascontiguousarray(self.values[:, rows])
        return BinnedRows(self.features, values, *(array[rows] for array in self._by_row()))

    def distinct(self) -> Iterator["BinnedRows"]:
        """In chunks, with equal rows as one, and in an order that depends on the rows alone."""
        order = np.argsort(self.keys)
        if (self.keys[order[1:]] == self.keys[order[:-1]]).any():
            order = np.lexsort((self.weights, self.y, self.keys))
        alike = (np.diff(one[order]) == 0 for one in (self.keys, self.y, self.weights))
        firsts = np.flatnonzero(np.append(True, ~reduce(operator.and_, alike)))[: len(self)]
        counts, step = np.add.reduceat(self.counts[order], firsts), chunk_rows(self.features)
        for at in range(0, len(firsts), step):
            yield replace(self[order[firsts[at : at + step]]], counts=counts[at : at + step])

    def outputs(self, rules: Sequence[Conjunction], dtype: type = np.float64) -> NDArray[Any]:
        """(rules, rows): 1 where a rule holds, 0 where it fails, between on a slope or a blank."""
        known = {} if self.memo is None else self.memo.setdefault("outputs", {})
        if self.memo is not None and len(known) * len(self) > _MOST_REMEMBERED:
            known = self.memo["outputs"] = {}
        outputs: NDArray[Any] = np.empty((len(rules), len(self)), dtype)
        for own, rule in zip(outputs, rules, strict=True):
            if (output := known.get(rule)) is None:
                for term in rule:
                    if term not in known:
                        known[term] = self.meeting(term)
                output = known[rule] = reduce(operator.mul, map(known.get, rule)) if rule else 1
            own[:] = output
        return outputs

    def meeting(self, term: RuleTerm) -> NDArray[Any]:
        """How far each row meets the term."""
        features, at = self.features, term.feature
        if at >= features.n_valued:
            meets = self._flag(at) == (term.low == 0)
            missing_flag = int(features.missing_flag_of[at])
            if missing_flag < 0:
                return meets
            return np.where(self._flag(missing_flag), term.fraction, meets)
        values = self.values[at]
        if term.listed:
            by_bin = np.full(len(features.cuts[at]) + 2, term.negated)
            by_bin[list(term.listed)] = not term.negated
            meets = by_bin[self.bins[:, at]]
        elif term.is_line:
            meets = (values.clip(term.low, term.high) - term.low) / (term.high - term.low)
        else:
            low, high = features.rounded(at, np.array([term.low, term.high]))
            meets = (values > low) & (values <= high)
        missing = np.isnan(values)
        return np.where(missing, term.fraction, meets) if missing.any() else meets

    def cells(self) -> RaggedArray:
        """For each row, the cells of a histogram that it is in."""
        return self._memoised("cells", self._cells)

    def histograms(self, masks: NDArray[np.bool_], channels: Floats) -> Floats:
        """(channels, masks, cells)"""
        return get_engine().histograms(pack(masks), self.cells(), self.features.n_cells, channels)

    def incomplete(self) -> NDArray[np.intp]:
        """The rows that have a missing value."""
        return self._memoised("missing", self._incomplete)

    def _cells(self) -> RaggedArray:
        features, n_valued = self.features, self.features.n_valued
        dense = np.empty((len(self), n_valued + 1), dtype=np.int32)
        np.add(self.bins, features.first_cells[:n_valued].astype(np.int32), out=dense[:, :-1])
        dense[:, -1] = features.n_cells - 1
        items, lengths = dense.ravel(), np.full(len(self), n_valued + 1)
        if features.n_flags:
            rows, flags = np.nonzero(unpack(self.flags, features.n_flags))
            items = np.insert(items, rows * (n_valued + 1), flags + features.first_cells[n_valued])
            lengths += np.bincount(rows, minlength=len(self))
        return RaggedArray.of(lengths, items)

    def _incomplete(self) -> NDArray[np.intp]:
        missing_flags = pack(self.features.is_missing_flag[None, self.features.n_valued :])
        return np.flatnonzero(
            np.isnan(self.values).any(axis=0) | (self.flags & missing_flags).any(axis=1)
        )

    def _memoised(self, key: str, compute: Callable[[], Result]) -> Result:
        if self.memo is None:
            return compute()
        if key not in self.memo:
            self.memo[key] = compute()
        return cast(Result, self.memo[key])

    def _by_row(self) -> tuple[NDArray[Any], ...]:
        return self.bins, self.flags, self.y, self.counts, self.weights, self.keys

    def _flag(self, feature: int) -> NDArray[np.bool_]:
        byte, bit = divmod(feature - self.features.n_valued, 8)
        return (self.flags.view(np.uint8)[:, byte] & 1 << bit) != 0


def chunk_rows(features: Features) -> int:
    return max(
        64, min(_CHUNK_ROWS, _CHUNK_CELLS // max(features.n_flags + 8 * features.n_valued, 1))
    )


@dataclass(frozen=True)
class BinnedData:
    """All the rows. Each partition holds chunks, which can be gone through again and again."""

    partitions: Partitions[Iterable[BinnedRows]]
    n_jobs: int | None = None

    @classmethod
    def here(cls, chunks: Iterable[BinnedRows]) -> Self:
        return cls(LocalPartitions[Iterable[BinnedRows]]([chunks]))

    def total(self, function: Callable[[BinnedRows], Result]) -> Result:
        """One pass: the results of all chunks, joined by `+`."""
        return self.partitions.total(partial(_total, function, self.n_jobs))

    def sample(self, fraction: float) -> "BinnedData":
        """As many distinct rows as this fraction of each partition's rows, whatever their order."""
        return BinnedData(self.partitions.mapped(partial(_sample, fraction)), self.n_jobs)


def one_thread() -> Any:
    """The matrices are small, and threads would reorder their sums."""
    return _libraries().limit(limits=1, user_api="blas")


def _total(
    function: Callable[[BinnedRows], Result], n_jobs: int | None, chunks: Iterable[BinnedRows]
) -> Result:
    with one_thread():
        return reduce(operator.add, _results(function, get_engine(n_jobs).n_threads, chunks))


def _results(
    function: Callable[[BinnedRows], Result], n_threads: int, chunks: Iterable[BinnedRows]
) -> Iterator[Result]:
    """In order, and with few chunks at a time, since they may come from a file."""
    if n_threads == 1 or (isinstance(chunks, list) and len(chunks) == 1):
        yield from map(function, chunks)
        return
    waiting = iter(chunks)
    with ThreadPoolExecutor(n_threads) as threads:
        while batch := list(islice(waiting, 4 * n_threads)):
            yield from threads.map(function, batch)


def _sample(fraction: float, _: int, chunks: Iterable[BinnedRows]) -> list[BinnedRows]:
    """The rows with the lowest keys. Where many differ only in their target or weight, those would
    be of a few kinds alone, and as many as the table is long. Then such rows are drawn apart."""
    size = int(np.ceil(fraction * sum(map(len, chunks))))
    most_alike = max(_MOST_ALIKE, size // _MOST_ALIKE)
    rows, is_all = _lowest(chunks, operator.attrgetter("keys"), size, most_alike)
    if not is_all and (rows.keys[most_alike:] == rows.keys[:-most_alike]).any():
        rows = _lowest(chunks, _labelled_keys, size, most_alike)[0]
    return [replace(part, memo={}) for part in rows.distinct()]


def _labelled_keys(rows: BinnedRows) -> stream.Keys:
    return stream.derive(rows.keys, *(one.view(np.uint64) for one in (rows.y, rows.weights)))


def _lowest(
    chunks: Iterable[BinnedRows],
    lots_of: Callable[[BinnedRows], stream.Keys],
    size: int,
    most_ties: int,
) -> tuple[BinnedRows, bool]:
    """The distinct rows with the lowest lots, and whether they are no more than `size`."""
    kept: list[BinnedRows] = []
    highest = unbounded = np.uint64(2**64 - 1)

    def thin() -> BinnedRows:
        nonlocal highest
        rows = BinnedRows.joined(list(BinnedRows.joined(kept).distinct()))
        if len(rows) > size:
            highest = np.partition(lots_of(rows), size - 1)[size - 1]
        return rows[np.flatnonzero(lots_of(rows) <= highest)[: size + most_ties]]

    for chunk in chunks:
        kept.append(chunk[lots_of(chunk) <= highest])
        if sum(map(len, kept)) > 2 * size:
            kept = [thin()]
    return thin(), bool(highest == unbounded)
