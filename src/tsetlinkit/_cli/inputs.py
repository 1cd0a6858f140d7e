"""Reading the model and the table that a command is given."""

import re
import warnings
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base.errors import DataWarning, InputError, listed
from tsetlinkit._booleanize.booleanizer import Encoder
from tsetlinkit._booleanize.inputs import Table, chunk_table
from tsetlinkit._booleanize.unseen import gathered_unseen_values
from tsetlinkit._cli.arguments.common import READING
from tsetlinkit._cli.printing import tell
from tsetlinkit._data.detection import encode_columns, weights_of
from tsetlinkit._data.scans import training_of, types_of
from tsetlinkit._estimators.base import ClauseEstimator
from tsetlinkit._estimators.loading import load
from tsetlinkit._model.task import Task
from tsetlinkit._tables.options import Options
from tsetlinkit._tables.read import Scan, is_too_large, read_whole
from tsetlinkit._tables.source import Source

_TYPE_OF_KIND = {
    "i": "number",
    "u": "number",
    "f": "number",
    "b": "boolean",
    "M": "date",
    "m": "duration",
}

# Three digits after the point might be thousands, so they are left to the reader of tables.
_PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_SURELY_DECIMAL = re.compile(r"-?[0-9]+\.([0-9]{1,2}|[0-9]{4,})")

Types = Mapping[str, str]
LabelledChunk = tuple[Any, NDArray[Any], NDArray[np.float64]]
"""X, the encoded y, and the weights."""


def open_model(path: str) -> Any:
    model = load(path)
    if not isinstance(model, ClauseEstimator):
        raise InputError(
            f"{path} holds a {type(model).__name__}, whose members each read X in their own way. "
            "Open it in Python with tsetlinkit.load, or save one of its estimators_."
        )
    return model.set_params(n_jobs=-1)


def open_table_model(path: str) -> Any:
    model = open_model(path)
    if model.booleanizer_._image_shape is not None:
        raise InputError(
            f"{path} holds a model of images or signals, and the command reads only tables. "
            "Open it in Python with tsetlinkit.load and pass an array; `tsetlin rules` shows it."
        )
    return model


class TableReader:
    """Reads a table as the flags say, any number of times: the content of a pipe is kept."""

    def __init__(self, arguments: Namespace, path: str | None = None, **options: Any) -> None:
        """`path` stands in for TABLE. `options` are further ones of `Options`."""
        self._arguments, self._path = arguments, arguments.table if path is None else path
        self._options = options | {name: getattr(arguments, name) for name in READING}

    @cached_property
    def _source(self) -> Source:
        return Source(self._path)

    def wants_chunks(self) -> bool:
        """Says so if the size of the file decides."""
        chunked, is_pipe = self._arguments.chunked, self._path == "-" or Path(self._path).is_fifo()
        if is_pipe and chunked:
            raise InputError(
                "--chunked reads the table more than once, which a pipe does not allow. "
                "Save it to a file first."
            )
        if is_pipe or chunked is not None:
            return bool(chunked)
        if is_large := is_too_large(self._source, self._arguments.separator):
            note = f"{self._path} is large, so it is read in chunks; --no-chunked reads it whole."
            tell("note", note)
        return is_large

    def read(self, types: Types, columns: Sequence[str] | None = None) -> pd.DataFrame:
        return read_whole(self._source, Options(types=types, columns=columns, **self._options))

    def scan(self, types: Types, columns: Sequence[str] | None = None) -> Scan:
        return Scan(self._source, Options(types=types, columns=columns, **self._options))

    def reread(self, frame: pd.DataFrame, types: Types) -> pd.DataFrame:
        """The frame with other types for some columns. The rest help to settle the decimal mark."""
        same = {name: _TYPE_OF_KIND.get(frame[name].dtype.kind, "verbatim") for name in frame}
        with warnings.catch_warnings(action="ignore", category=DataWarning):  # given already
            return self.read(same | dict(types), list(frame))

    def numbers(self, frame: pd.DataFrame, name: str) -> pd.Series:
        """A column that was read as text, as floats. The frame may lack some rows of the table."""
        cells = frame[name]
        if not _is_plain(cells) or self._arguments.decimal == ",":
            cells = self.reread(frame, {name: "number"})[name].loc[frame.index]
        return cells.astype("float64")


class ModelReader(TableReader):
    """Reads a model's columns by name, with the types and notations of its training."""

    def __init__(
        self, arguments: Namespace, model: ClauseEstimator | Encoder, path: str | None = None
    ) -> None:
        """With only a booleanizer, every field of a JSON record counts as read."""
        booleanizer = model if isinstance(model, Encoder) else model.booleanizer_
        training = training_of(booleanizer)
        if isinstance(model, ClauseEstimator):
            read = booleanizer._names_read(model._model.clauses)
            training = replace(training, unread=training.notations.keys() - read)
        super().__init__(arguments, path, training=training)
        self._types = types_of(booleanizer)

    def inputs(self) -> pd.DataFrame:
        return self.inputs_with({})[0]

    def inputs_with(self, others: Types) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The model's columns; then with the others too. One that is both has the model's type."""
        types = self._types_with(others)
        frame = self.read(types, list(types))
        return frame[list(self._types)], frame

    def chunks_with(self, others: Types) -> Iterator[tuple[Table, pd.DataFrame]]:
        """The model's columns, and the others in the given types. Warnings wait for the end."""
        types = self._types_with(others)
        scan = self.scan(types, list(types))
        pairs = (
            ((chunk, chunk) for chunk in scan.chunks())
            if types == (retyped := types | dict(others))
            else _side_by_side(scan.chunks(), scan._narrowed(types=retyped).chunks())
        )
        with gathered_unseen_values() as unseen:
            for chunk, same_rows in pairs:
                yield chunk_table(chunk[list(self._types)], unseen), same_rows[list(others)]

    def labelled(
        self, task: Task, weight: str | None = None, *, chunked: bool = False
    ) -> Iterator[LabelledChunk]:
        """The rows with their targets: one batch, unless `chunked`."""
        targets = self._target_names(task)
        if weight in targets:
            raise InputError("--weight names the target. Name another column.")
        types = dict.fromkeys(targets, "number" if task.is_regression else "text")
        types |= {} if weight is None else {weight: "number"}
        for X, others in self.chunks_with(types) if chunked else [self._whole_with(types)]:
            weights = np.ones(len(others)) if weight is None else weights_of(others[weight])
            yield X, encode_columns(task, others[targets]), weights

    def _whole_with(self, others: Types) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The others are read as text first, so they have no say in how the model's columns are."""
        X, frame = self.inputs_with(dict.fromkeys(others, "text"))
        numbers = {name: self.numbers(frame, name) for name in others if others[name] == "number"}
        return X, pd.DataFrame({name: frame[name] for name in others} | numbers)

    def _types_with(self, others: Types) -> dict[str, str]:
        return self._types | {name: others[name] for name in others if name not in self._types}

    def _target_names(self, task: Task) -> list[str]:
        if not task.is_multilabel:
            if (name := self._arguments.target or task.name) is None:
                raise InputError("The model does not know its target's name. Give --target COLUMN.")
            return [name]
        names = list(map(str, task.classes))
        if self._arguments.target:
            raise InputError(
                f"The model has the labels {listed(names)}, each read from the column of its name. "
                "Leave --target out."
            )
        return names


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


def _is_plain(cells: pd.Series) -> bool:
    """Whether Python reads these texts as the reader of tables would, which saves a second pass."""
    if cells.hasnans or not isinstance(cells.dtype, pd.StringDtype):
        return False
    texts = cells.unique().tolist()
    return all(map(_PLAIN.fullmatch, texts)) and (
        any(map(_SURELY_DECIMAL.fullmatch, texts)) or not any("." in text for text in texts)
    )
