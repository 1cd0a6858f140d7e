"""Parting rows by the values of a column."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError
from tsetlinkit._booleanize.cells import Categories, Cells, Datetimes
from tsetlinkit._booleanize.inputs import as_table
from tsetlinkit._data.profile import round_cuts
from tsetlinkit._model.columns import duration_text, moment_text, number_text

OTHER, EMPTY = "(other)", "(empty)"
_MOST_NAMES, _FEW_NUMBERS, _N_RANGES = 20, 12, 5


class Segments:
    """Numbers and dates in ranges, unless they are few; else the commonest values."""

    def __init__(self, name: str, sample: Any) -> None:
        self.name, self._cuts, self._names = name, tuple[float, ...](), list[str]()
        cells = self._cells(sample)
        if not isinstance(cells, Categories):
            values = self._numbers(cells)[~cells.missing()]
            if len(distinct := np.unique(values)) > _FEW_NUMBERS:
                finite = values[np.isfinite(values)]
                self._cuts = round_cuts(finite, _N_RANGES - 1, cells.value_type)
                self.labels = [*range_labels(self._cuts, cells.value_type), EMPTY]
                return
            rows = np.flatnonzero(~cells.missing())[np.unique(values, return_index=True)[1]]
            self._names = list(cells[rows].as_categories().levels) if len(distinct) else []
        else:
            counts = cells.counts_by_level()
            kept = set(sorted(counts, key=lambda level: (-counts[level], level))[:_MOST_NAMES])
            self._names = [level for level in cells.order or sorted(kept) if level in kept]
        self.labels = [*self._names, OTHER, EMPTY]

    def places(self, column: Any, n_rows: int) -> NDArray[np.intp]:
        """Each row's position in `labels`."""
        cells = self._cells(column)
        if len(missing := cells.missing()) != n_rows:
            raise InputError(
                f"X has {n_rows} rows, but by has {len(missing)} values for {self.name!r}. "
                "Give one per row."
            )
        if self._cuts:
            places = np.searchsorted(self._cuts, self._numbers(cells))
        else:
            texts, positions = cells.as_categories(), {n: at for at, n in enumerate(self._names)}
            of_levels = [positions.get(level, len(positions)) for level in texts.levels]
            places = np.array([*of_levels, 0])[texts.codes]
        return np.where(missing, len(self.labels) - 1, places)

    def _cells(self, column: Any) -> Cells:
        if np.ndim(column) != 1:
            raise InputError(
                f"by must have one value a row for {self.name!r}. Pass a column's name, a list of "
                "names, a Series, or a dict from a name to values."
            )
        return as_table(pd.Series(column).to_frame(self.name)).column(0)

    def _numbers(self, cells: Any) -> NDArray[Any]:
        if isinstance(cells, Datetimes):
            return cells.on_clock(cells.zone, self.name).astype("M8[s]").astype(np.int64)
        return np.asarray(cells.values)


def range_labels(cuts: Sequence[float], value_type: str) -> list[str]:
    """One more than there are cuts."""
    write = {"date": moment_text, "duration": duration_text}.get(value_type, number_text)
    if not (texts := list(map(write, cuts))):
        return ["any value"]
    between = (f"over {low} to {high}" for low, high in pairwise(texts))
    return [f"up to {texts[0]}", *between, f"over {texts[-1]}"]
