"""The tables that subcommands read and write."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from tsetlinkit._base.atomic import write_atomically
from tsetlinkit._base.errors import warn
from tsetlinkit._base.text import counted
from tsetlinkit._booleanize.encoder import Encoder
from tsetlinkit._cli.reading_arguments import READING
from tsetlinkit._scanned.like_training import training_of, types_of
from tsetlinkit._tables.options import Options
from tsetlinkit._tables.read import read_whole
from tsetlinkit._tables.source import Source
from tsetlinkit._tables.training import TrainingTable
from tsetlinkit._tables.write import csv_bytes, without_formulas


def options(
    arguments: Namespace, types: Mapping[str, Any], columns: Sequence[str] | None = None
) -> Options:
    given = {name: getattr(arguments, name) for name in READING}
    training = getattr(arguments, "training", TrainingTable())
    time = (getattr(arguments, "time", None) or "").casefold()
    ignored = [name for name in getattr(arguments, "ignore", ()) if name.casefold() != time]
    return Options(types=types, columns=columns, training=training, ignored=ignored, **given)


def read(
    arguments: Namespace, types: Mapping[str, Any], columns: Sequence[str] | None = None
) -> pd.DataFrame:
    return read_whole(Source(arguments.table), options(arguments, types, columns))


def read_for_model(
    arguments: Namespace, booleanizer: Encoder, others: Sequence[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The model's columns, by name and with the types of training; then with the others too."""
    types, copied = prepare_for_model(arguments, booleanizer), getattr(arguments, "keep", ())
    wanted = types | {
        name: "raw" if name in copied else "text" for name in others if name not in types
    }
    frame = read(arguments, wanted, list(wanted))
    return frame[list(types)], frame


def prepare_for_model(arguments: Namespace, booleanizer: Encoder) -> dict[str, str]:
    """Gives the types of the model's columns."""
    # On the arguments, so that a second reading of the table goes the same way.
    arguments.training = training_of(booleanizer)
    return types_of(booleanizer)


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
