"""Opening the model that a subcommand is given."""

import re
import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base.errors import DataWarning, InputError, listed
from tsetlinkit._base.text import printable
from tsetlinkit._booleanize.booleanizer import Encoder
from tsetlinkit._booleanize.inputs import Table, chunk_table
from tsetlinkit._booleanize.unseen import gathered_surprises
from tsetlinkit._cli.arguments import READING
from tsetlinkit._data.detection import class_positions, finite, weights_of
from tsetlinkit._estimators.base import ClauseEstimator
from tsetlinkit._estimators.loading import load
from tsetlinkit._model.task import read_indicators
from tsetlinkit._scanned.like_training import training_of, types_of
from tsetlinkit._tables.options import Options, TrainingTable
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

_TRUTHS = {"0": 0, "0.0": 0, "false": 0, "no": 0, "1": 1, "1.0": 1, "true": 1, "yes": 1}

# Three digits after the point might be thousands, so they are left to the reader of tables.
_PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_SURELY_DECIMAL = re.compile(r"-?[0-9]+\.([0-9]{1,2}|[0-9]{4,})")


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
    source = getattr(arguments, "source", None) or Source(arguments.table)
    return read_whole(source, options(arguments, types, columns))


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
    return Scan(Source(arguments.table), options(arguments, types, columns))


def chunks_for_model(
    arguments: Namespace, booleanizer: Encoder, others: Mapping[str, str]
) -> Iterator[tuple[Table, pd.DataFrame]]:
    """The model's columns, and the others in the given types. Warnings wait for the end."""
    own = prepare_for_model(arguments, booleanizer)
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


@contextmanager
def rereadable(arguments: Namespace) -> Iterator[Namespace]:
    """The arguments to read with. A pipe gives its content once, and the source keeps it."""
    yield Namespace(**vars(arguments), source=Source(arguments.table))


def reread(arguments: Namespace, frame: pd.DataFrame, types: Mapping[str, str]) -> pd.DataFrame:
    """The frame with other types for some columns. The rest help to settle the decimal mark."""
    same = {name: _TYPE_OF_KIND.get(dtype.kind, "verbatim") for name, dtype in frame.dtypes.items()}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)  # the first reading gave them
        return read(arguments, same | dict(types), list(frame))


class Answered(NamedTuple):
    X: Any
    truth: NDArray[Any]
    """The positions of the classes, an indicator matrix of the labels, or the quantities."""
    weights: NDArray[np.float64]


def read_with_answers(arguments: Namespace, model: Any, weight: str | None = None) -> Answered:
    names = _answer_columns(arguments, model)
    others = _weight_type(weight, names)
    with rereadable(arguments) as source:
        X, frame = read_for_model(source, model.booleanizer_, [*names, *others])
        weights = np.ones(len(X))
        if weight is not None:
            weights = weights_of(numbers_of(source, frame, weight))
        if model._fitted.target.classes is None:
            return Answered(X, quantities(source, frame, names[0]).to_numpy(), weights)
    return Answered(X, _truth(model, frame[names]), weights)


def chunks_with_answers(arguments: Namespace, model: Any, weight: str | None) -> Iterator[Answered]:
    kind = "number" if model._fitted.target.classes is None else "text"
    names = _answer_columns(arguments, model)
    types = dict.fromkeys(names, kind) | _weight_type(weight, names)
    for X, answers in chunks_for_model(arguments, model.booleanizer_, types):
        weights = np.ones(len(answers)) if weight is None else weights_of(answers[weight])
        yield Answered(X, _truth(model, answers[names]), weights)


def _weight_type(weight: str | None, answers: list[str]) -> dict[str, str]:
    if weight in answers:
        raise InputError("--weight names the target. Name another column.")
    return {} if weight is None else {weight: "number"}


def _answer_columns(arguments: Namespace, model: Any) -> list[str]:
    predicted = model._fitted.target
    if not predicted.multilabel:
        if (name := arguments.target or predicted.name) is None:
            raise InputError("The model does not know its target's name. Give --target COLUMN.")
        return [name]
    names = list(map(str, model.classes_))
    if arguments.target:
        raise InputError(
            f"The model has the labels {listed(names)}, each read from the column of its name. "
            "Leave --target out."
        )
    return names


def _truth(model: Any, answers: pd.DataFrame) -> NDArray[Any]:
    predicted = model._fitted.target
    if predicted.multilabel:
        cells = answers.astype(object).map(lambda cell: _TRUTHS.get(str(cell).casefold(), cell))
        return read_indicators(cells, len(cells))[1]
    if predicted.classes is None:
        return finite(answers.iloc[:, 0]).to_numpy()
    return class_positions(answers.iloc[:, 0], predicted.classes)


def quantities(arguments: Namespace, frame: pd.DataFrame, name: str) -> pd.Series:
    """The column, which was read as text, as numbers."""
    return finite(numbers_of(arguments, frame, name))


def numbers_of(arguments: Namespace, frame: pd.DataFrame, name: str) -> pd.Series:
    """With any gaps. The frame may lack some rows of the table."""
    cells = frame[name]
    if not _is_plain(cells) or arguments.decimal == ",":
        cells = reread(arguments, frame, {name: "number"})[name].loc[frame.index]
    return cells.astype("float64")


def _is_plain(cells: pd.Series) -> bool:
    """Whether Python reads these texts as the reader of tables would, which saves a second pass."""
    if cells.hasnans or not isinstance(cells.dtype, pd.StringDtype):
        return False
    texts = cells.unique().tolist()
    return all(map(_PLAIN.fullmatch, texts)) and (
        any(map(_SURELY_DECIMAL.fullmatch, texts)) or not any("." in text for text in texts)
    )
