"""Refusing a row of totals, which would be learned as one enormous example."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from tsetlinkit._base.errors import InputError
from tsetlinkit._tables.grid import Grid, filled
from tsetlinkit._tables.numbers import parse_number

_LABEL = re.compile(
    r"(?:grand |sub)?total[es]?|sum(?:me|a|ma)?|gesamt(?:summe)?|totaal|razem|итого|合计|合計",
    re.IGNORECASE,
)


class Totals:
    """Sums the columns of a table, block after block, to judge its last row."""

    def __init__(self) -> None:
        self._n_rows = 0
        self._ending = Grid([], [])
        self._sums: defaultdict[str, _Sum] = defaultdict(_Sum)

    def add(self, block: Grid, arrays: Mapping[str, Any]) -> None:
        self._n_rows += len(block.rows)
        rows = [*self._ending.rows, *block.rows[-2:]][-2:]
        self._ending = replace(block, rows=rows, lines=block.lines[-1:])
        for name, array in arrays.items():
            if array.dtype.kind in "if":
                self._sums[name].add(array)

    def refuse(self, blocks: Iterable[Grid]) -> None:
        """Goes through the blocks again only if the last row has a label such as "Total"."""
        if self._n_rows < 3 or not filled(self._ending.rows[-1]):
            return
        before, (label, *rest) = map(filled, self._ending.rows)
        sums = [one for one in self._sums.values() if np.isfinite(one.last)]
        has_gaps = len(rest) + 1 < len(before)
        if _LABEL.fullmatch(label.rstrip(": ")):
            is_bare = has_gaps and bool(rest) and all(map(parse_number, rest))
            is_total = is_bare or any(one.ends_in_sum(2) for one in sums)
            rows = (row for block in blocks for row in block.rows)
            earlier = islice(rows, self._n_rows - 1)
            is_total = is_total and not any(label in filled(row) for row in earlier)
        else:
            # Without a label it takes more than the chance of one short column.
            enough = len(sums) > 1 or (len(sums) == 1 and has_gaps)
            is_total = enough and all(one.ends_in_sum(4) for one in sums)
        if is_total:
            place = self._ending.place(-1)
            raise InputError(f"{place} looks like a row of totals, not data. Remove it.")


@dataclass
class _Sum:
    """Of all the values before the last."""

    total: float = 0.0
    n_terms: int = 0
    last: float = 0.0

    def add(self, array: Any) -> None:
        terms = np.concatenate([[self.last], array[:-1]])
        terms = terms[np.isfinite(terms) & (terms != 0)]
        with np.errstate(all="ignore"):
            self.total += float(terms.sum())
        self.n_terms += len(terms)
        self.last = float(array[-1])

    def ends_in_sum(self, fewest_terms: int) -> bool:
        is_sum = abs(self.total - self.last) <= 1e-4 * abs(self.last)
        return self.n_terms >= fewest_terms and self.last != 0 and is_sum
