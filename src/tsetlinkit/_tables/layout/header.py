"""Deciding whether the first row of a table holds names or data."""

from collections.abc import Collection

from tsetlinkit._tables.cells import BOOLEANS, MISSING_IN_NUMBERS, tidy
from tsetlinkit._tables.grid import Row
from tsetlinkit._tables.numbers import parse_number

_YEARS = frozenset(map(str, range(1900, 2100)))


def is_header(row: Row, below: list[Row], wanted: Collection[str]) -> bool | None:
    """True for names, False for data, None where the row could be either."""
    if names_wanted_columns(row, wanted):
        return True
    columns = _columns(row, below)
    values = [(cell, cells) for cell, cells in columns if _is_value(cell)]
    named_like_numbers = _count_up([cell for cell, _ in values]) or _are_years_over_others(values)
    if names_number_columns(row, below):
        return True if named_like_numbers or len(values) <= len(columns) / 2 else None
    if values:
        is_alone = any(_stands_alone(cell, cells) for cell, cells in columns if not _is_value(cell))
        return None if is_alone or (named_like_numbers and row not in below) else False
    # All is text. Names don't come again in their own columns, as categories do.
    others = [other for other in below if other != row]
    recurring = sum(cell in cells for cell, cells in _columns(row, others))
    if recurring > max(1, len(columns) / 2):
        return False
    if not columns and below:
        return False
    return None if recurring or row in below else True


def names_wanted_columns(row: Row, wanted: Collection[str]) -> bool:
    names = {tidy(cell).casefold() for cell in row}
    return bool(wanted) and all(tidy(name).casefold() in names for name in wanted)


def names_number_columns(row: Row, below: list[Row]) -> bool:
    """Whether a word in the row stands above a column of numbers or Booleans."""
    return any(
        not _is_value(cell) and sum(map(_is_value, cells)) > len(cells) / 2
        for cell, cells in _columns(row, below)
    )


def _columns(row: Row, below: list[Row]) -> list[tuple[str, list[str]]]:
    """Each cell of the row with the cells under it, leaving out all that are missing."""
    return [
        (cell, _present([other[position] for other in below if position < len(other)]))
        for position, raw in enumerate(row)
        for cell in _present([raw])
    ]


def _present(cells: list[str]) -> list[str]:
    return [cell for cell in map(tidy, cells) if cell.lower() not in MISSING_IN_NUMBERS]


def _is_value(cell: str) -> bool:
    return cell.lower() in BOOLEANS or parse_number(cell) is not None


def _count_up(cells: list[str]) -> bool:
    """Whether these are the names that pandas gives to columns that have none."""
    return len(cells) > 1 and cells == [str(position) for position in range(len(cells))]


def _are_years_over_others(columns: list[tuple[str, list[str]]]) -> bool:
    return bool(columns) and all(
        cell in _YEARS and cells and _YEARS.isdisjoint(cells) for cell, cells in columns
    )


def _stands_alone(cell: str, cells: list[str]) -> bool:
    """Whether a word heads a column of a few categories without being one of them."""
    return cell not in cells and 0 < len(set(cells)) <= len(cells) / 10
