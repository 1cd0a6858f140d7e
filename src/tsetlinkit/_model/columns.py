"""What each bit means."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Kind = Literal["number", "flag", "boolean", "nonzero", "category"]

ONE_BIT_KINDS: tuple[Kind, ...] = ("flag", "boolean", "nonzero")


@dataclass(frozen=True)
class Column:
    """A column of the table and its bits: those of its value, then `is missing` if it has gaps.

    number: `value > t` for each threshold. category: `value = c` for each category.
    flag (0/1 in training) and boolean: `value > 0`. nonzero (from a sparse matrix): `value != 0`.
    """

    name: str
    kind: Kind
    thresholds: tuple[float, ...] = ()
    categories: tuple[str | None, ...] = ()
    """A last None stands for any other value. With its bit, a clause can say `x in {a, b}`."""
    has_gaps: bool = False
    has_other_categories: bool = False
    """Training saw categories that got no bit, so a new one is no surprise."""

    @property
    def n_value_bits(self) -> int:
        return 1 if self.kind in ONE_BIT_KINDS else len(self.thresholds) + len(self.categories)

    @property
    def n_bits(self) -> int:
        return self.n_value_bits + self.has_gaps


def bit_sources(columns: Sequence[Column]) -> list[tuple[int, int]]:
    """For each bit, the position of its column and its position in that column."""
    return [(at, bit) for at, column in enumerate(columns) for bit in range(column.n_bits)]


def number_text(value: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(float(value) + 0.0).removesuffix(".0")
