"""Results as plain values and plain text."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tsetlinkit._base.text import printable
from tsetlinkit._rules.rules import exponent


def as_plain(value: Any) -> Any:
    """What strict JSON can hold. NaN and infinity become None."""
    if isinstance(value, np.generic | np.ndarray | pd.Series):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): as_plain(own) for key, own in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        in_order = value if isinstance(value, Sequence) else sorted(value, key=str)
        return list(map(as_plain, in_order))
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else " ".join(repr(value).split())


def figure_text(value: float | None) -> str:
    """With at least three significant digits."""
    if value is None:
        return ""
    if not -7 < exponent(value) < 15:
        return f"{value:.3g}"
    return f"{value:z,.{max(0, 2 - exponent(value)) if value else 0}f}"


def aligned(rows: Sequence[Sequence[object]], *, n_texts: int) -> list[str]:
    """Indented lines. Figures stand to the right, between the first `n_texts` columns and a last
    one of text."""
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    sides = ["<" if at < n_texts or at == len(widths) - 1 else ">" for at in range(len(widths))]
    return [
        "".join(f"  {c:{side}{w}}" for c, side, w in zip(row, sides, widths, strict=True)).rstrip()
        for row in cells
    ]
