"""The tables that subcommands read and write."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from tsetlinkit._base.atomic import write_atomically
from tsetlinkit._booleanize.encoder import Encoder
from tsetlinkit._scanned.like_training import training_of, types_of
from tsetlinkit._tables import csv_bytes
from tsetlinkit._tables.options import Options
from tsetlinkit._tables.read import read_whole
from tsetlinkit._tables.source import Source
from tsetlinkit._tables.training import TrainingTable


def options(
    arguments: Namespace, types: Mapping[str, Any], columns: Sequence[str] | None = None
) -> Options:
    names = ("separator", "encoding", "decimal", "dates", "header", "sheet", "na_values")
    given = {name: getattr(arguments, name) for name in names}
    training = getattr(arguments, "training", TrainingTable())
    return Options(types=types, columns=columns, training=training, **given)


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
        name: "verbatim" if name in copied else "text" for name in others if name not in types
    }
    frame = read(arguments, wanted, list(wanted))
    return frame[list(types)], frame


def prepare_for_model(arguments: Namespace, booleanizer: Encoder) -> dict[str, str]:
    """Gives the types of the model's columns."""
    # On the arguments, so that a second reading of the table goes the same way.
    arguments.training = training_of(booleanizer)
    return types_of(booleanizer)


def write_csv(frame: pd.DataFrame, output: str | None) -> None:
    write_csv_parts([frame], output)


def write_csv_parts(frames: Iterable[pd.DataFrame], output: str | None) -> None:
    """Each is written before the next is made."""
    parts = (csv_bytes(frame, header=not at) for at, frame in enumerate(frames))
    if output in (None, "-"):
        sys.stdout.buffer.writelines(parts)
    else:
        write_atomically(str(output), parts)
