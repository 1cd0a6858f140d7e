"""The files that commands write. A name is refused before the work starts."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from tsetlinkit._base.atomic import check_writable, is_replaceable, write_atomically
from tsetlinkit._base.errors import InputError, warn
from tsetlinkit._base.signatures import Signature
from tsetlinkit._base.text import counted
from tsetlinkit._tables.write import csv_bytes, without_formulas

_NOT_CSV = (
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".pq", ".feather", ".arrow"),
    *(".tsv", ".json", ".jsonl", ".gz", ".bz2", ".xz", ".zst", ".zip"),
)


def check_csv(arguments: Namespace, signature: Signature) -> None:
    if (output := arguments.output) in (None, "-"):
        return
    if (suffix := Path(output).suffix.lower()) in _NOT_CSV:
        raise InputError(f"-o {output} would be CSV under a {suffix} name. End the name in .csv.")
    check_file(arguments, "-o", output, signature)


def check_file(
    arguments: Namespace, flag: str, output: str | None, signature: Signature | None
) -> None:
    """That it can be saved, and replaces at most an earlier output of its kind.

    Without a signature, the writer itself looks at what the file holds.
    """
    if output is None:
        return
    if output == "-":  # which has the summary
        raise InputError(f"{flag} cannot write to standard output. Give a file name.")
    check_writable(output)
    for source in (vars(arguments).get(name) for name in ("model", "table", "rows", "validation")):
        is_there = isinstance(source, str) and Path(source).exists()
        if is_there and Path(output).is_file() and Path(output).samefile(str(source)):
            raise InputError(f"{flag} {output} would overwrite the input. Choose another name.")
    if signature and not arguments.overwrite and not is_replaceable(output, signature.pattern):
        raise InputError(
            f"{output} exists and is not {signature.kind} from tsetlinkit, so it is left alone. "
            f"Choose another name with {flag}, or give --overwrite."
        )


def write_csv(arguments: Namespace, frames: Iterable[pd.DataFrame]) -> None:
    """The parts of one table, to -o or standard output. Each is written before the next is made."""
    n_changed = 0

    def parts() -> Iterator[bytes]:
        nonlocal n_changed
        for at, frame in enumerate(frames):
            safe, n = (frame, 0) if arguments.verbatim else without_formulas(frame, header=not at)
            n_changed += n
            yield csv_bytes(safe, header=not at)

    if arguments.output in (None, "-"):
        sys.stdout.buffer.writelines(parts())
    else:
        write_atomically(arguments.output, parts())
    if n_changed:
        warn(
            f"{counted(n_changed, 'cell')} that a spreadsheet would run as a formula got a leading "
            "quote ('). For a join, --verbatim writes them as they came.",
            UserWarning,
        )
