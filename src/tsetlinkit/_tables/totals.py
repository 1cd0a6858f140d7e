"""Refusing a row of totals, which would be learned as one enormous example."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from tsetlinkit._base.errors import InputError
from tsetlinkit._tables.grid import Grid, filled
from tsetlinkit._tables.numbers import parse_number

_LABEL = re.compile(
    r"(?:grand |sub)?total[es]?|sum(?:me|a|ma)?|gesamt(?:summe)?|totaal|razem|итого|合计|合計",
    re.IGNORECASE,
)


def refuse_totals(table: Grid, arrays: Iterable[Any]) -> None:
    last = table.rows[-1]
    if len(table.rows) < 3 or not filled(last):
        return
    numeric = [array for array in arrays if array.dtype.kind in "if" and np.isfinite(array[-1])]
    label, *rest = filled(last)
    has_gaps = len(rest) + 1 < len(filled(table.rows[-2]))
    if _LABEL.fullmatch(label.rstrip(": ")):
        is_category = any(label in filled(row) for row in table.rows[:-1])
        is_bare = has_gaps and bool(rest) and all(map(parse_number, rest))
        is_total = not is_category and (is_bare or any(_ends_in_sum(array, 2) for array in numeric))
    else:
        # Without a label it takes more than the chance of one short column.
        enough = len(numeric) > 1 or (len(numeric) == 1 and has_gaps)
        is_total = enough and all(_ends_in_sum(array, 4) for array in numeric)
    if is_total:
        raise InputError(f"{table.place(-1)} looks like a row of totals, not data. Remove it.")


def _ends_in_sum(array: Any, fewest_terms: int) -> bool:
    terms = array[:-1].astype(np.float64)
    terms = terms[np.isfinite(terms) & (terms != 0)]
    with np.errstate(all="ignore"):
        is_sum = np.isclose(terms.sum(), array[-1], rtol=1e-4, atol=0)
    return len(terms) >= fewest_terms and array[-1] != 0 and bool(is_sum)
