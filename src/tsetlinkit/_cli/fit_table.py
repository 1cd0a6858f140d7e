"""The table that `tsetlin fit` learns from, split into its roles."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from tqdm import tqdm

from tsetlinkit._base.errors import InputError, suggestion
from tsetlinkit._base.limits import MAX_CLASSES_OF_A_FILE
from tsetlinkit._booleanize.booleanizer import Booleanizer
from tsetlinkit._cli import inputs
from tsetlinkit._cli.inputs import rereadable
from tsetlinkit._data import detection
from tsetlinkit._data.detection import counted_rows, weights_of
from tsetlinkit._data.targets import check_filled
from tsetlinkit._evaluation.diagnostics import extremes
from tsetlinkit._evaluation.findings import as_read
from tsetlinkit._evaluation.folds import Rows, drawn, originals_in
from tsetlinkit._scanned.labelled import Labelled, LabelledScan, n_values_for
from tsetlinkit._scanned.overview import Overview, overview_of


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
        [frame] = counted_rows([inputs.read(source, declared_types(arguments))], arguments.weight)
        task, reason = (task, "") if task else detection.detect_task(frame[name].value_counts())
        if task == detection.REGRESSION:
            y = inputs.quantities(source, frame, name)
        else:
            y = detection.classes(frame[name])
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


@dataclass(frozen=True, kw_only=True)
class _Table(LabelledScan):
    arguments: Namespace
    found: Overview
    labels: pd.Series | None
    """The class that each text of the target stands for."""

    def parted(self, frame: pd.DataFrame) -> Labelled:
        part = super().parted(frame)
        y = detection.finite(part.y) if self.labels is None else part.y.map(self.labels)
        return part._replace(y=y)

    def _inputs(self, frame: pd.DataFrame) -> pd.DataFrame:
        return inputs_of(self.arguments, frame)

    def _overview(self, n_values: int) -> Overview:
        return self.found


def scan_examples(arguments: Namespace) -> Examples:
    """X and y are a sample. It holds the first gap of each column, so the usual checks find it."""
    name, task, reason, labels = arguments.target, arguments.task, "", None
    scan, counts = inputs.scan(arguments, declared_types(arguments)), Counter[str]()
    weight, ends = arguments.weight, list[pd.Series]()
    if task != detection.REGRESSION:
        found = _sampled(arguments, _counting(counted_rows(scan.chunks(), weight), name, counts))
        texts = pd.Series(dict(counts.most_common()), name=name, dtype="int64")
        task, reason = (task, "") if task else detection.detect_task(texts)
    if task == detection.REGRESSION:
        scan = scan._narrowed(types=declared_types(arguments) | {name: "number"})
        found = _sampled(arguments, _noting_ends(counted_rows(scan.chunks(), weight), name, ends))
        y = detection.finite(found.rows[name])
    else:
        labels = detection.labels_for(found.rows[name], texts)
        y = found.rows[name].map(labels)
    table = _Table(scan, name, weight, arguments=arguments, found=found, labels=labels)
    examples = examples_of(arguments, found.rows, y, task, reason)
    return replace(examples, n_rows=found.n_rows, scan=table, extremes=ends[0] if ends else None)


def _sampled(arguments: Namespace, chunks: Iterator[pd.DataFrame]) -> Overview:
    bar = tqdm(desc="Sampling", unit=" rows", unit_scale=True, leave=False, disable=arguments.quiet)

    def shown() -> Iterator[pd.DataFrame]:
        for chunk in chunks:
            bar.update(len(chunk))
            yield chunk

    with bar:
        ordered = Booleanizer(ordered=dict(arguments.ordered))
        return overview_of(shown(), n_values_for(ordered))


def _noting_ends(
    chunks: Iterator[pd.DataFrame], name: str, ends: list[pd.Series]
) -> Iterator[pd.DataFrame]:
    """Leaves the `extremes` of a column in `ends`."""
    for chunk in chunks:
        ends[:] = [extremes(pd.concat([*ends, chunk[name].astype("float64")]))]
        yield chunk


def _counting(
    chunks: Iterator[pd.DataFrame], name: str, counts: Counter[str]
) -> Iterator[pd.DataFrame]:
    """Counts the texts of a column, until they are too many for classes."""
    for chunk in chunks:
        if len(counts) <= MAX_CLASSES_OF_A_FILE:
            counts.update(chunk[name].value_counts(sort=False).to_dict())
        yield chunk
