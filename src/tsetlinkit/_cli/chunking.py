"""Reading a large table in chunks."""

import sys
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.text import printable
from tsetlinkit._booleanize.encoder import Encoder
from tsetlinkit._booleanize.surprises import gathered_surprises
from tsetlinkit._booleanize.table import Table, chunk_table
from tsetlinkit._cli import files
from tsetlinkit._tables.scan import Scan, is_too_large
from tsetlinkit._tables.source import Source


def wants_chunks(arguments: Namespace) -> bool:
    """Says so if the size of the file decides."""
    is_pipe = arguments.table == "-" or Path(arguments.table).is_fifo()
    if is_pipe and arguments.chunked:
        raise InputError(
            "--chunked reads the table more than once, which a pipe does not allow. "
            "Save it to a file first."
        )
    if is_pipe or arguments.chunked is not None:
        return bool(arguments.chunked)
    if is_large := is_too_large(Source(arguments.table), arguments.separator):
        note = f"{arguments.table} is large, so it is read in chunks; --no-chunked reads it whole."
        print(f"tsetlin: note: {printable(note)}", file=sys.stderr)
    return is_large


def scan(
    arguments: Namespace, types: Mapping[str, str], columns: Sequence[str] | None = None
) -> Scan:
    return Scan(Source(arguments.table), files.options(arguments, types, columns))


def chunks_for_model(
    arguments: Namespace, booleanizer: Encoder, others: Mapping[str, str]
) -> Iterator[tuple[Table, pd.DataFrame]]:
    """The model's columns, and the others in the given types. Warnings wait for the end."""
    own = files.prepare_for_model(arguments, booleanizer)
    types = own | {name: kind for name, kind in others.items() if name not in own}
    table = scan(arguments, types, list(types))
    pairs = (
        ((chunk, chunk) for chunk in table.chunks())
        if types == (retyped := types | dict(others))
        else _side_by_side(table.chunks(), table._narrowed(types=retyped).chunks())
    )
    with gathered_surprises() as surprises:
        for chunk, same_rows in pairs:
            yield chunk_table(chunk[list(own)], surprises), same_rows[list(others)]


def _side_by_side(
    chunks: Iterator[pd.DataFrame], others: Iterator[pd.DataFrame]
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Two readings of one file need not be cut at the same rows."""
    rest = next(others)
    for chunk in chunks:
        while len(rest) < len(chunk):
            rest = pd.concat([rest, next(others)])
        yield chunk, rest.iloc[: len(chunk)]
        rest = rest.iloc[len(chunk) :]
