"""The cells of a file before anything is known about headers or types."""

from dataclasses import dataclass, field

# Tuples, because the garbage collector would go through lists again and again.
Row = tuple[str, ...]


@dataclass
class Grid:
    rows: list[Row]
    # Where each row starts in the file, counted from 1, and what the file calls such a place.
    lines: list[int]
    line_word: str = "line"
    # The format makes the point in a number like 1.234 a decimal point, unless cells disagree.
    favours_point: bool = False
    # By column, the cells that a workbook stores as numbers: no decimal mark applies to them.
    stored_numbers: dict[int, set[str]] = field(default_factory=dict)

    def place(self, row: int) -> str:
        return f"{self.line_word} {self.lines[row]}"


def is_blank(row: Row) -> bool:
    return not any(map(str.strip, row))


def filled(row: Row) -> list[str]:
    """The cells of a row that hold something."""
    return [cell for cell in map(str.strip, row) if cell]
