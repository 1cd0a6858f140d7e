"""The table that `tsetlin fit` learns from, split into its roles."""

from argparse import Namespace
from dataclasses import dataclass

import pandas as pd

from tsetlinkit._base.errors import InputError, suggestion
from tsetlinkit._cli import files, target
from tsetlinkit._cli.rereading import rereadable


@dataclass(frozen=True)
class Examples:
    X: pd.DataFrame
    y: pd.Series
    task: str
    reason: str
    """Why that task, if the user did not choose it."""
    group: pd.Series | None
    time: pd.Series | None


def read_examples(arguments: Namespace) -> Examples:
    name, group, time = arguments.target, arguments.group, arguments.time
    unused = {name, *arguments.ignore} | ({group} - {None})
    types = dict.fromkeys([name, *arguments.text, *sorted(unused - {name, time})], "text")
    with rereadable(arguments) as source:
        frame = files.read(source, types)
        task, reason = (arguments.task, "") if arguments.task else target.detect_task(frame[name])
        if task == target.REGRESSION:
            y = target.quantities(source, frame, name)
        else:
            y = target.classes(frame[name])
    times = None if time is None else _times(column_named(frame, time, "--time"))
    if times is not None and time in unused:
        unused = unused - {time} | {times.name}
    X = frame.drop(columns=list(unused))
    if X.columns.empty:
        raise InputError(f"There is no column to learn from beside {name!r}. Check --separator.")
    X = X.astype({column: "category" for column in arguments.text if column in X})
    groups = None if group is None else _varied(frame[group], "--group")
    return Examples(X, y, task, reason, groups, times)


def column_named(frame: pd.DataFrame, name: str, flag: str) -> pd.Series:
    """By its name or, as in the reader of tables, by that name in another case."""
    alike = [column for column in frame if column.casefold() == name.casefold()]
    if name not in frame and len(alike) != 1:
        raise InputError(f"{flag} {name!r} is not a column in use. {suggestion(name, frame)}")
    return frame[name if name in frame else alike[0]]


def _times(cells: pd.Series) -> pd.Series:
    if cells.dtype.kind not in "iufM":
        raise InputError(
            f"--time {cells.name!r} holds neither dates nor numbers, so it has no order. "
            "Write it as dates such as 2024-03-01, or name another column."
        )
    return _varied(cells, "--time")


def _varied(cells: pd.Series, flag: str) -> pd.Series:
    target.check_filled(cells, flag)
    if cells.nunique() < 2:
        raise InputError(
            f"{flag} {cells.name!r} has one value, so it cannot part the rows. Name another column."
        )
    return cells
