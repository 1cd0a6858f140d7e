"""Summaries for a person at a terminal."""

import textwrap
from collections.abc import Sequence

from tsetlinkit._base.text import printable

WIDTH = 100
_MOST_LINES = 40


def print_aligned(rows: Sequence[Sequence[object]]) -> None:
    cells = [[printable(cell) for cell in row] for row in rows[:_MOST_LINES]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for *first, last in cells:
        lead = "  " + "".join(
            f"{cell:{width}}  " for cell, width in zip(first, widths, strict=False)
        )
        room = max(WIDTH - len(lead), WIDTH // 3)
        print(lead + f"\n{' ' * len(lead)}".join(textwrap.wrap(last, room, break_on_hyphens=False)))
    if len(rows) > _MOST_LINES:
        print(f"  and {len(rows) - _MOST_LINES} more")
