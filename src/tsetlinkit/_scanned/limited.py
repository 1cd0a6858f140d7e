"""A model of a few rules from a scan: one pass to choose the grid, and one to code the rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import is_classifier
from tqdm import tqdm

from tsetlinkit._booleanize.inputs import as_table, chunk_table
from tsetlinkit._booleanize.unseen import gathered_surprises
from tsetlinkit._model.target import Target
from tsetlinkit._rule_search.problem import BinnedData, BinnedRows, Features, chunk_rows
from tsetlinkit._scanned.answers import Answers
from tsetlinkit._scanned.coded import in_blocks
from tsetlinkit._scanned.labelled import LabelledScan
from tsetlinkit._scanned.records import RecordFile, Records, record_file
from tsetlinkit._training.limited_rules import Coder, constraints_of, fit_limited
from tsetlinkit._training.row_weights import Reading, WeightCensus
from tsetlinkit._training.rule_setup import GRID, RuleFit, limited_booleanizer

_SAMPLE_ROWS, _SAMPLE_CELLS = 100_000, 4_000_000
_FEW_NUMBERS = 64
_MOST_AT_AN_END, _ROWS_FOR_AN_END = 64, 32
"""The extreme rows of a column that are kept, and the rows of the sample for each of all those."""
_BY_ROW = "bins", "flags", "y", "counts", "weights", "keys"


def fit_scanned(model: Any, source: LabelledScan) -> RuleFit:
    coder = _coder(model, source)
    constraints_of(model, coder, 1)  # a mistyped name need not wait for the rows
    answers, features = Answers(are_classes=is_classifier(model)), coder.features
    nothing = np.zeros((features.n_valued, 0)), np.zeros((0, -(-features.n_flags // 64)), np.uint64)
    dtype = _records(BinnedRows.of(features, *nothing, np.zeros((3, 0)))).dtype

    def each_chunk() -> Iterator[Records]:
        with _bar("Coding", model) as bar, gathered_surprises() as surprises:
            for X, y, given in source.chunks():
                weights = coder.reading.parted(np.ones(len(X)) if given is None else given)
                coded = coder.coded(chunk_table(X, surprises))
                yield _records(BinnedRows.of(features, *coded, [answers.add(y, given), *weights]))
                bar.update(len(X))

    with record_file(dtype) as file:
        for block in in_blocks(each_chunk(), chunk_rows(features)):
            file.append(block)
        classes = positions = None
        if answers.are_classes:
            target, positions, _ = model._targets(answers.values, answers.totals)
            classes = target.classes
        data = BinnedData.here(_Stored(file, features, positions), model.n_jobs)
        return fit_limited(model, coder, data, Target(classes, source.target))


def _bar(title: str, model: Any) -> tqdm:
    return tqdm(desc=title, unit=" rows", unit_scale=True, leave=False, disable=not model.verbose)


def _coder(model: Any, source: LabelledScan) -> Coder:
    sample, census = _Sample(), None
    with _bar("Sampling", model) as bar:
        for X, _, weights in source.chunks():
            sample.add(X, np.ones(len(X)) if weights is None else weights)
            if weights is not None:
                own = WeightCensus.of(as_table(X), weights)
                census = own if census is None else census + own
            bar.update(len(X))
    reading = Reading(True) if census is None else census.reading(model.weight_type)
    X, weights = sample.thinned()
    table = reading.repeated(as_table(X), weights)
    return Coder.of(model, limited_booleanizer(model.booleanizer, table), reading)


class _Sample:
    """Rows drawn by a hash of their content, so whatever their order. Beside them, what a sample
    may miss: each column's extremes, its gaps, and two rows of each category."""

    def __init__(self) -> None:
        self._parts: list[tuple[pd.DataFrame, NDArray[np.float64], NDArray[np.uint64]]] = []
        self._too_varied: set[Any] = set()
        self._n_new = 0

    def add(self, X: pd.DataFrame, weights: NDArray[np.float64]) -> None:
        lots = pd.util.hash_pandas_object(X, index=False, categorize=False)
        copies = lots.groupby(lots.to_numpy()).cumcount().to_numpy(np.uint64)
        self._parts.append((X, weights, pd.util.hash_array(lots.to_numpy() + copies)))
        self._n_new += len(X)
        if self._n_new > 2 * self._size(X):
            self.thinned()

    def thinned(self) -> tuple[pd.DataFrame, NDArray[np.float64]]:
        frames, *others = zip(*self._parts, strict=True)
        weights, lots = map(np.concatenate, others)
        order = np.argsort(lots, kind="stable")
        X = pd.concat(frames).take(order)
        wanted = np.arange(len(X)) < self._size(X)
        depth = min(max(1, self._size(X) // (_ROWS_FOR_AN_END * X.shape[1])), _MOST_AT_AN_END)
        for name, cells in X.items() if not wanted.all() else ():
            wanted[self._telling(name, cells, depth)] = True
        X = X[wanted]
        X.attrs = frames[-1].attrs
        self._parts, self._n_new = [(X, weights[order[wanted]], lots[order[wanted]])], 0
        return X, self._parts[0][1]

    def _size(self, X: pd.DataFrame) -> int:
        return max(1, min(_SAMPLE_ROWS, _SAMPLE_CELLS // X.shape[1]))

    def _telling(self, name: Any, cells: pd.Series, depth: int) -> list[int]:
        is_number, gaps = cells.dtype.kind in "biufM", cells.isna().to_numpy()
        places = [int(gaps.argmax())]
        if is_number and not gaps.all():
            filled = cells.reset_index(drop=True).dropna()
            places += [*filled.nsmallest(depth).index, *filled.nlargest(depth).index]
        if name not in self._too_varied:
            codes, levels = pd.factorize(cells)
            if len(levels) > (_FEW_NUMBERS if is_number else GRID.max_categories):
                self._too_varied.add(name)
            else:
                places += np.flatnonzero(pd.Series(codes).groupby(codes).cumcount() < 2).tolist()
        return places


def _records(rows: BinnedRows) -> Records:
    arrays = {"values": rows.values.T} | {name: getattr(rows, name) for name in _BY_ROW}
    records = np.empty(len(rows), [(name, a.dtype, a.shape[1:]) for name, a in arrays.items()])
    for name, array in arrays.items():
        records[name] = array
    return records


@dataclass(frozen=True)
class _Stored:
    """The chunks in a file."""

    file: RecordFile
    features: Features
    positions: NDArray[np.intp] | None
    """In the classes, of each group of `Answers`."""

    def __iter__(self) -> Iterator[BinnedRows]:
        step = chunk_rows(self.features)
        for first in range(0, len(self.file), step):
            records = self.file.read([(first, min(first + step, len(self.file)))])
            arrays: dict[str, Any] = {name: records[name].copy() for name in _BY_ROW}
            if self.positions is not None:
                arrays["y"] = self.positions[arrays["y"].astype(np.intp)] * 1.0
            yield BinnedRows(self.features, records["values"].T, *arrays.values())
