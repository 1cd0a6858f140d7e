"""The row that the C functions take: what stands at each place, and whether its type suffices."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from tsetlinkit._base.errors import InputError
from tsetlinkit._export import spellings
from tsetlinkit._export.c import syntax
from tsetlinkit._export.c.syntax import Prefixes
from tsetlinkit._export.ensemble import Ensemble, read_bits
from tsetlinkit._model.columns import BLANK, Column, Line, first_bits, number_text
from tsetlinkit._model.images import Channel
from tsetlinkit._model.model import Model

INPUT_TYPES = {
    "float64": "double",
    "float32": "float",
    **{name: f"{name}_t" for name in ("int32", "int16", "uint16", "int8", "uint8")},
}
Role = Literal["number", "category", "date", "text"]
_HINT = "Use a wider type, or train on the values as the device has them, such as raw counts."
_ONE_DIGIT = 10


class Slot(NamedTuple):
    """A value of the row. A column has one, except that text has one for each word."""

    position: int
    """Of the column in X."""
    role: Role
    word: str = ""


class BitSource(NamedTuple):
    """A column of a model, and where its bits come from."""

    column: Column
    slot: Slot
    first_bit: int
    is_read: bool
    """Whether a clause includes any of its bits."""


@dataclass(frozen=True)
class InputRow:
    dtype: np.dtype[Any]
    columns: dict[Slot, Column]
    """In the order of the row. The members of a composite share a slot where they can."""
    codes: dict[Slot, dict[str, int]]
    """Of the categories of each column that has them."""
    are_pixels: bool

    @classmethod
    def of(cls, ensemble: Ensemble, input_type: str) -> Self:
        columns: dict[Slot, Column] = {}
        versions: dict[Slot, list[Column]] = {}
        for model in ensemble.models:
            for at, channel in enumerate(model.image.channels if model.image else ()):
                _check_channel(at, channel, input_type)
            for source in sources(model):
                _check_type(source, input_type)
                columns.setdefault(source.slot, source.column)
                if source.slot.role == "category":
                    versions.setdefault(source.slot, []).append(source.column)
                elif source.is_read and source.column.line:
                    _check_line(source.column.name, source.column.line, input_type)
                elif source.is_read and not model.image:
                    _check_column(source.column, input_type)
        columns |= {slot: _united(own) for slot, own in versions.items()}
        codes = {
            slot: {category: at for at, category in enumerate(columns[slot].named_categories)}
            for slot in versions
        }
        in_order = {slot: columns[slot] for slot in sorted(columns, key=lambda slot: slot[:2])}
        are_pixels = any(model.image for model in ensemble.models)
        inputs = cls(np.dtype(input_type), in_order, codes, are_pixels)
        if not inputs.are_floats and inputs.other_code > np.iinfo(inputs.dtype).max:
            raise InputError(
                f"A column has {inputs.other_code} categories, whose codes do not fit in "
                f"input_type={input_type!r}. Choose a wider one."
            )
        return inputs

    @cached_property
    def places(self) -> dict[Slot, int]:
        return {slot: place for place, slot in enumerate(self.columns)}

    @cached_property
    def roles(self) -> set[Role]:
        return {slot.role for slot in self.columns}

    @property
    def are_floats(self) -> bool:
        return self.dtype.kind == "f"

    @property
    def c_type(self) -> str:
        return INPUT_TYPES[self.dtype.name]

    @property
    def other_code(self) -> int:
        return max(map(len, self.codes.values()), default=0)

    @property
    def place_type(self) -> str:
        return syntax.unsigned_type(len(self.columns))

    @cached_property
    def constants(self) -> dict[Slot, str]:
        """A name for the first place of each column; none if X was an array of numbers."""
        firsts = [next(slots) for _, slots in groupby(self.columns, lambda slot: slot[:2])]
        titles = [self.columns[slot].name for slot in firsts]
        numbered = all(title == f"x{at}" for at, title in enumerate(titles))
        if self.roles == {"number"} and (numbered or self.are_pixels):
            return {}
        return dict(zip(firsts, syntax.identifiers(titles), strict=True))

    def constant(self, slot: Slot, names: Prefixes) -> str:
        return names.code("MODEL_AT_") + self.constants[slot]


def sources(model: Model) -> Iterator[BitSource]:
    """Without the words that no clause reads, but for the first of a column."""
    firsts = first_bits(model.columns)
    n_read = np.concatenate([[0], np.cumsum(read_bits(model))])[firsts].tolist()
    by_input = groupby(enumerate(model.columns), lambda pair: pair[1].name)
    for position, (_, parts) in enumerate(by_input):
        for nth, (at, column) in enumerate(parts):
            is_read = n_read[at + 1] > n_read[at]
            if column.kind != "word":
                yield BitSource(column, Slot(position, _role(column)), firsts[at], is_read)
            elif column.part == BLANK:  # an empty text is missing at the place of every word
                first = model.columns[at - nth].part
                yield BitSource(column, Slot(position, "text", first), firsts[at], is_read)
            elif is_read or not nth:
                yield BitSource(column, Slot(position, "text", column.part), firsts[at], is_read)


def _role(column: Column) -> Role:
    return "date" if column.is_date else "category" if column.kind == "category" else "number"


def _united(versions: list[Column]) -> Column:
    """The categories of all the members of a composite, as they share one code for a cell."""
    categories = dict.fromkeys(one for column in versions for one in column.named_categories)
    united = replace(versions[0], categories=tuple(categories))

    def reading(column: Column, own: Collection[str]) -> object:
        numbers, dates = spellings.short(column)
        alike = {one for one in spellings.alike(column) if one.category in own}
        return alike, {one for one in (*numbers.values(), *dates.values()) if one in own}

    for column in versions if len(versions) > 1 else ():
        own = set(column.named_categories)
        if reading(column, own) != reading(united, own):
            raise InputError(
                f"The members of the composite match other spellings in {column.name!r} "
                "differently. Give them one max_categories, or export to ONNX or SQL."
            )
    return united


def _check_type(source: BitSource, input_type: str) -> None:
    column, role = source.column, source.slot.role
    may_be_empty = column.had_missing or (role == "category" and column.missing_words)
    if role == "date" and input_type != "float64":
        held, hint = "dates", "'float64'"
    elif np.dtype(input_type).kind == "f":
        return
    elif role == "text" or (source.is_read and may_be_empty):
        held, hint = "text" if role == "text" else "missing values", "'float64' or 'float32'"
    else:
        return
    raise InputError(
        f"Column {column.name!r} has {held}, which input_type={input_type!r} cannot hold. "
        f"Use {hint}."
    )


def _check_column(column: Column, input_type: str) -> None:
    """Whether a narrow type can tell apart what the model does.

    By all its thresholds, as those that no clause reads also show the scale of training.
    """
    # Training on whole numbers gives whole thresholds, and people write halves between them.
    are_halves = not any(2 * threshold % 1 for threshold in column.thresholds)
    least_size = 1 if are_halves else _ONE_DIGIT
    _check_thresholds(f"Column {column.name!r}", column.thresholds, input_type, least_size)


def _check_line(name: str, line: Line, input_type: str) -> None:
    """Its ends are rounded outwards, so they may lie a little beyond the values of training."""
    is_float = input_type.startswith("float")
    limits: Any = np.finfo(input_type) if is_float else np.iinfo(input_type)
    size, margin = max(-line.low, line.high), (line.high - line.low) / 10
    is_fine = line.step < 1 and size < _ONE_DIGIT
    if is_float:
        is_fine = margin < max(size * float(limits.eps), float(limits.tiny))
    is_outside = line.low + margin < float(limits.min) or line.high - margin > float(limits.max)
    if input_type == "float64" or not (is_fine or is_outside):
        return
    cause = "outside the range of" if is_outside else "too fine for"
    raise InputError(
        f"Column {name!r} has a line from {number_text(line.low)} to {number_text(line.high)}, "
        f"which is {cause} input_type={input_type!r}. {_HINT}"
    )


def _check_channel(at: int, channel: Channel, input_type: str) -> None:
    _check_thresholds(f"Channel {at}", channel.thresholds, input_type, 1)
    low, high = channel.span
    if channel.margin is not None and not input_type.startswith("float") and high - low <= 2:
        raise InputError(
            f"Channel {at} ran from {number_text(low)} to {number_text(high)} in training, which "
            f"is too fine for input_type={input_type!r}. {_HINT}"
        )


def _check_thresholds(
    subject: str, thresholds: tuple[float, ...], input_type: str, least_size: int
) -> None:
    """Fractions are too fine for an integer if all thresholds are below `least_size`."""
    if input_type == "float64" or not thresholds:
        return
    cuts = np.array(thresholds)
    if input_type == "float32":
        with np.errstate(over="ignore"):
            steps = cuts.astype(np.float32)
        outside = np.isinf(steps) | ((steps == 0) & (cuts != 0))
    else:
        steps, limits = np.floor(cuts), np.iinfo(input_type)
        outside = (cuts < limits.min) | (cuts >= limits.max)
    if outside.any():
        far = cuts[outside][abs(cuts[outside]).argmax()]
        cause = f"the threshold {number_text(far)}, which is outside the range of"
    elif len(merged := np.flatnonzero(steps[1:] == steps[:-1])):
        low, high = map(number_text, cuts[merged[0] :][:2])
        cause = f"the thresholds {low} and {high}, which are the same to"
    elif input_type != "float32" and (cuts % 1).any() and abs(cuts).max() < least_size:
        cause = f"the threshold {number_text(cuts[cuts % 1 != 0][0])}, which is too fine for"
    else:
        return
    raise InputError(f"{subject} has {cause} input_type={input_type!r}. {_HINT}")
