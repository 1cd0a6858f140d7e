"""The table that `tsetlin fit` learns from, split into its roles."""

from argparse import Namespace
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._assessment.copies import originals_in
from tsetlinkit._assessment.folds import Rows, drawn
from tsetlinkit._assessment.typed import as_read
from tsetlinkit._base.errors import InputError, suggestion
from tsetlinkit._booleanize.booleanizer import Booleanizer
from tsetlinkit._cli import files, target
from tsetlinkit._cli.rereading import rereadable
from tsetlinkit._cli.weights import counted_rows, weights_of
from tsetlinkit._data.targets import check_filled
from tsetlinkit._scanned.labelled import LabelledScan


@dataclass(frozen=True)
class Examples:
    X: pd.DataFrame
    y: pd.Series
    task: str
    reason: str
    """Why that task, if the user did not choose it."""
    group: pd.Series | None
    time: pd.Series | None
    weights: NDArray[np.float64] | None
    """Above zero: the other rows are left out."""
    n_rows: int
    scan: LabelledScan | None = None
    """The whole table, if it is read in chunks. The fields above are then of a sample."""
    extremes: pd.Series | None = None
    """The lowest and highest quantities of such a table, which a sample may miss."""

    @property
    def training(self) -> dict[str, Any]:
        """The arguments of the model's fit."""
        if self.scan:
            return {"X": self.scan, "y": None}
        return {"X": self.X, "y": self.y, "sample_weight": self.weights}

    def drawn(self, at_most: int, seed: int) -> Rows:
        """Positions of rows that stand for the table, with its weights."""
        return drawn(np.ones(len(self.X)) if self.weights is None else self.weights, at_most, seed)

    def originals(self, rows: Rows) -> Rows:
        """For each of these rows, the position among them of its first copy."""
        return originals_in(self.X.iloc[rows], pd.factorize(self.y.iloc[rows])[0])


def read_examples(arguments: Namespace) -> Examples:
    name, task = arguments.target, arguments.task
    with rereadable(arguments) as source:
        [frame] = counted_rows([files.read(source, declared_types(arguments))], arguments.weight)
        task, reason = (task, "") if task else target.detect_task(frame[name].value_counts())
        if task == target.REGRESSION:
            y = target.quantities(source, frame, name)
        else:
            y = target.classes(frame[name])
    return examples_of(arguments, frame, y, task, reason)


def examples_of(
    arguments: Namespace, frame: pd.DataFrame, y: pd.Series, task: str, reason: str
) -> Examples:
    group, time = arguments.group, arguments.time
    times = None if time is None else _times(column_named(frame, time, "--time"))
    X = inputs_of(arguments, frame)
    groups = None if group is None else _varied(frame[group], "--group")
    weights = None if arguments.weight is None else weights_of(frame[arguments.weight])
    return Examples(X, y, task, reason, groups, times, weights, len(X))


def declared_types(arguments: Namespace) -> dict[str, str]:
    name = arguments.target
    unread = sorted({arguments.group, arguments.weight} - {None, name, arguments.time})
    types = dict.fromkeys([name, *arguments.text, *dict(arguments.ordered), *unread], "text")
    return types if arguments.weight is None else types | {arguments.weight: "number"}


def inputs_of(arguments: Namespace, frame: pd.DataFrame) -> pd.DataFrame:
    name, time, unused = arguments.target, arguments.time, _unused(arguments)
    if time is not None:  # no later row shares its values, and young rows lack their outcome
        unused = unused - {time} | {column_named(frame, time, "--time").name}
    X = frame.drop(columns=list(unused), errors="ignore")  # ignored columns are not read
    if X.columns.empty:
        cure = "Check --separator."
        if len(unused) > 1:
            cure = "Those of --ignore, --group, --time and --weight are no inputs."
        raise InputError(f"There is no column to learn from beside {name!r}. {cure}")
    return X


def _unused(arguments: Namespace) -> set[str]:
    return {arguments.target, *arguments.ignore, arguments.group, arguments.weight} - {None}


def column_named(frame: pd.DataFrame, name: str, flag: str) -> pd.Series:
    """By its name or, as in the reader of tables, by that name in another case."""
    alike = [column for column in frame if column.casefold() == name.casefold()]
    if name not in frame and len(alike) != 1:
        raise InputError(f"{flag} {name!r} is not a column in use. {suggestion(name, frame)}")
    return frame[name if name in frame else alike[0]]


def _times(cells: pd.Series) -> pd.Series:
    if cells.dtype.kind == "O":  # such as dates that a Parquet file holds as text
        frame = cells.to_frame()
        cells = as_read(frame, Booleanizer().fit(frame))[cells.name]
    if cells.dtype.kind not in "iufMm":
        raise InputError(
            f"--time {cells.name!r} holds no dates, times or numbers, so it has no order. "
            "Write it as dates such as 2024-03-01, or name another column."
        )
    return _varied(cells, "--time")


def _varied(cells: pd.Series, flag: str) -> pd.Series:
    check_filled(cells, flag)
    if cells.nunique() < 2:
        raise InputError(
            f"{flag} {cells.name!r} has one value, so it cannot part the rows. Name another column."
        )
    return cells
