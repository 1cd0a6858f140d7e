"""Writing CSV that is safe to open in a spreadsheet."""

import re

import pandas as pd

from tsetlinkit._tables.numbers import PLAIN

# A sign on its own is a label, and spreadsheets show it as one.
_FORMULA = re.compile(r"\s*(?:[=@\uff1d\uff20]|[+\-\uff0b\uff0d].)|[\t\r]", re.DOTALL)


def csv_bytes(frame: pd.DataFrame, *, header: bool = True) -> bytes:
    """The frame as UTF-8 CSV without its index; text that could run as a formula gets a '."""
    safe = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufcmM":
            cells = [_inert(cell) for cell in frame.iloc[:, position].tolist()]
            safe.isetitem(position, pd.Series(cells, index=frame.index, dtype=object))
    names = [_inert(str(name)) for name in frame.columns]
    text = safe.to_csv(index=False, header=names if header else False, lineterminator="\n")
    return text.encode("utf-8", "replace")


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    if _FORMULA.match(cell) and not PLAIN.fullmatch(cell):
        cell = "'" + cell
    # The csv module of some Python versions leaves a lone CR unquoted, which would start a row.
    return cell.replace("\r\n", "\n").replace("\r", "\n")
