"""Writing JSON Lines and CSV, and making CSV safe to open in a spreadsheet."""

import json
import re

import pandas as pd

from tsetlinkit._tables.numbers import PLAIN

# A sign on its own is a label, and spreadsheets show it as one.
_FORMULA = re.compile(r"\s*(?:[=@\uff1d\uff20]|[+\-\uff0b\uff0d].)|[\t\r]", re.DOTALL)


def csv_bytes(frame: pd.DataFrame, *, header: bool = True) -> bytes:
    """The frame as UTF-8 CSV without its index. Lines end in LF."""
    # The csv module quotes a cell for a CR only if lines end in one.
    pieces = frame.to_csv(index=False, header=header, lineterminator="\r\n").split('"')
    pieces[::2] = [unquoted.replace("\r\n", "\n") for unquoted in pieces[::2]]
    return '"'.join(pieces).encode("utf-8", "replace")


def json_lines(frame: pd.DataFrame) -> bytes:
    """An object for each row, in ASCII. Floats keep all their digits, unlike in `to_json`."""
    cells = frame.astype(object).where(frame.notna(), None)
    return "".join(f"{json.dumps(row)}\n" for row in cells.to_dict("records")).encode()


def unguarded(cell: str) -> str:
    """Without the ' that `without_formulas` may have put before it."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def without_formulas(frame: pd.DataFrame, *, header: bool = True) -> tuple[pd.DataFrame, int]:
    """A ' before each text that a spreadsheet would run, and how many those are."""
    safe, n_changed = frame.copy(deep=False), 0

    def inert(cell: object) -> object:
        nonlocal n_changed
        if not isinstance(cell, str) or not _FORMULA.match(cell) or PLAIN.fullmatch(cell):
            return cell
        n_changed += 1
        return "'" + cell

    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufcmM":
            cells = [inert(cell) for cell in frame.iloc[:, position].tolist()]
            safe.isetitem(position, pd.Series(cells, index=frame.index, dtype=object))
    if header:
        safe.columns = pd.Index([inert(name) for name in frame.columns], dtype=object)
    return safe, n_changed
