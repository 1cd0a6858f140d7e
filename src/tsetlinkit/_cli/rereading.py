"""Reading a table a second time, for a column that is needed in two types."""

import io
import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from tsetlinkit._base.errors import DataWarning
from tsetlinkit._cli import files

_TYPE_OF_KIND = {
    "i": "number",
    "u": "number",
    "f": "number",
    "b": "boolean",
    "M": "date",
    "m": "duration",
}


@contextmanager
def rereadable(arguments: Namespace) -> Iterator[Namespace]:
    """The arguments to read with. A pipe gives its content once, so that is held in memory."""
    if arguments.table == "-":
        content = sys.stdin.buffer.read()
    elif Path(arguments.table).is_fifo():
        content = Path(arguments.table).read_bytes()
    else:
        yield arguments
        return
    original, sys.stdin = sys.stdin, io.TextIOWrapper(io.BytesIO(content))
    try:
        yield Namespace(**vars(arguments) | {"table": "-"})
    finally:
        sys.stdin = original


def reread(arguments: Namespace, frame: pd.DataFrame, types: Mapping[str, str]) -> pd.DataFrame:
    """The frame with other types for some columns. The rest help to settle the decimal mark."""
    if arguments.table == "-":
        sys.stdin.buffer.seek(0)
    same = {name: _TYPE_OF_KIND.get(dtype.kind, "verbatim") for name, dtype in frame.dtypes.items()}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)  # the first reading gave them
        return files.read(arguments, same | dict(types), list(frame))
