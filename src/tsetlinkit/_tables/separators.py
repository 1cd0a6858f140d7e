"""Finding the character that separates the cells of a text."""

import re
from collections import Counter

from tsetlinkit._base.errors import InputError
from tsetlinkit._tables.cells import MISSING_IN_NUMBERS, shown, tidy
from tsetlinkit._tables.numbers import parse_number

# In order of preference: commas turn up inside cells far more often than the others.
_CANDIDATES = "\t;|,"
_QUOTED = re.compile(r'(?<![^\t;|, \n])"(?:[^"]|"")*+"')
_QUOTED_WHOLE = re.compile(r'"[^\W\d][^\n,;]*+([,;]).*"\n".*\1')
SAMPLE_LINES = 200
NO_SEPARATOR = "\x1f"


def find_separator(head: str, decimal: str | None) -> str:
    """From the first lines. A space stands for any run of blanks."""
    separator = _separator(head, decimal) if head.strip() else None
    if separator is None and _QUOTED_WHOLE.match(head):
        raise InputError(
            "whole lines are in quotes, as when a spreadsheet saves a table that it did not "
            'split. Split it there or, if it is one column, give separator="," (--separator ,).'
        )
    return separator or NO_SEPARATOR


def _separator(head: str, decimal: str | None) -> str | None:
    head = _QUOTED.sub('""', head).strip("\n")
    lines = [line for line in head.split("\n") if line.strip()]
    if re.fullmatch('""( +"")+', lines[0]):  # as R's write.table begins
        return " "
    best = max(_CANDIDATES, key=lambda candidate: _lines_that_agree(lines, candidate))
    if best == "," and _is_column_of_numbers(lines, decimal):
        if decimal is None and head.startswith(lines[0] + "\n\n"):
            raise InputError(
                f"{shown(lines[1])} may be one number under a name, or two under a title. "
                'Give decimal="," (--decimal ,) or separator="," (--separator ,).'
            )
        return None
    last_block = head.rpartition("\n\n")[2].split("\n")
    if (
        best in lines[0]
        or sum(best in line for line in lines) > len(lines) / 2
        or _lines_that_agree(last_block, best) == len(last_block) > 1
    ):
        return best
    return " " if _is_spaced(lines) else None


def _lines_that_agree(lines: list[str], separator: str) -> int:
    counts = Counter(line.count(separator) for line in lines if separator in line)
    return max(counts.values(), default=0)


def _is_column_of_numbers(lines: list[str], decimal: str | None) -> bool:
    """Whether the commas are decimal or thousands marks, as under a lone name."""
    if not any("," in line for line in lines):
        return False
    if "," in lines[0] and not (decimal == "," and parse_number(tidy(lines[0]))):
        return False
    cells = [tidy(line) for line in lines[1:]]
    return all(parse_number(cell) or cell.lower() in MISSING_IN_NUMBERS for cell in cells)


def _is_spaced(lines: list[str]) -> bool:
    """Whether spaces separate columns rather than the words of one text column."""
    rows = [line.split() for line in lines if not line.startswith("#")]
    if not rows or len(rows[0]) < 2 or (len(lines) > 1 and _is_spaced_number(lines[1:])):
        return False
    width = len(rows[0]) + (set(map(len, rows[1:])) == {len(rows[0]) + 1})  # with row names
    same_width = [row for row in rows if len(row) == width]
    cells = [cell for row in same_width[1:] or same_width for cell in row]
    numbers = sum(parse_number(cell) is not None for cell in cells)
    if len(same_width) == len(rows):
        return numbers >= len(cells) / len(rows[0]) * 0.8
    return len(same_width) > len(rows) / 2 and numbers > len(cells) / 2


def _is_spaced_number(lines: list[str]) -> bool:
    """Whether each line is one number with its unit, such as 12 kg."""
    numbers = [parse_number(tidy(line)) for line in lines]
    return all(number and number.unit for number in numbers)
