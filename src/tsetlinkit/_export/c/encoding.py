"""From a row to a model's bits: a table of tests, and the loop that makes them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from tsetlinkit._booleanize.channels import neighbour_weights
from tsetlinkit._export.c import syntax
from tsetlinkit._export.c.inputs import BitSource, InputRow, sources
from tsetlinkit._export.c.syntax import Field, Prefixes, declared, size_of
from tsetlinkit._export.ensemble import cuts, precision_of, read_bits, unknown_if_empty
from tsetlinkit._model.columns import BLANK, CALENDAR, MOMENT, number_text
from tsetlinkit._model.conditions import Vocabulary
from tsetlinkit._model.images import Image
from tsetlinkit._model.model import Model

_KINDS = {
    "ABOVE": "model_rank(x) > model_rank(test->value)",
    "EQUALS": "x == test->value",
    "NONZERO": "model_rank(x) != 0",
    "PRESENT": "1",
    "CONTAINS": "!model_is_missing(x) && x > 0",
    "HOUR_ABOVE": "model_hour(x) > test->value",
    "MONTH_EQUALS": "model_month(x) == test->value",
    "WEEKDAY_EQUALS": "model_weekday(x) == test->value",
    "BRIGHT": "member_is_bright(row, place)",
}
"""What each kind of test asks of a value that is not missing."""


class _Test(NamedTuple):
    kind: str
    value: str
    place: int
    bit: int
    n_inputs: int = 1


def encoding_code(model: Model, inputs: InputRow, names: Prefixes) -> str:
    """The C of `member_set_bits`."""
    if image := model.image:
        tests, meanings = zip(*_image_tests(image, inputs.dtype), strict=True)
        helpers = _neighbourhood(image, names) if image.is_adaptive else ""
        table = _table(tests, meanings, (len(image.channels), image.n_planes), inputs, names)
        return syntax.sections(helpers, table)
    runs, vocabulary = _table_tests(model, inputs), Vocabulary(model.columns)

    def meaning(test: _Test) -> str:
        more = f", and so the next {test.n_inputs - 1}" * (test.n_inputs > 1)
        return f"{vocabulary.separate_conditions([test.bit])[0]}{more}"

    return _table(runs, map(meaning, runs), (1, 1), inputs, names)


def encoding_bytes(model: Model, inputs: InputRow) -> int:
    """The size of the table of tests."""
    if model.image:
        tests = [test for test, _ in _image_tests(model.image, inputs.dtype)]
    else:
        tests = _table_tests(model, inputs)
    return max(len(tests), 1) * size_of(*_fields(tests, inputs))


def _fields(tests: Sequence[_Test], inputs: InputRow) -> list[Field]:
    return [
        Field(inputs.c_type, "value"),
        Field(inputs.place_type, "place"),
        Field(syntax.unsigned_type(max((test.bit for test in tests), default=0)), "bit"),
        Field(syntax.unsigned_type(max((test.n_inputs for test in tests), default=0)), "count"),
        Field("uint8_t", "kind"),
    ]


def _table(
    tests: Sequence[_Test],
    meanings: Iterable[str],
    steps: tuple[int, int],
    inputs: InputRow,
    names: Prefixes,
) -> str:
    prefix = names.code("MEMBER_")
    kinds = [kind for kind in _KINDS if any(test.kind == kind for test in tests)]
    lines = [
        f"    {{{names.code(test.value)}, {test.place}, {test.bit}, {test.n_inputs}, "
        f"{prefix}{test.kind}}}, " + syntax.comment(meaning)
        for test, meaning in zip(tests, meanings, strict=True)
    ]
    cases = (f"{' ' * 16}case MEMBER_{kind}: holds = {_KINDS[kind]}; break;" for kind in kinds)
    return names.fill(
        "tests",
        kinds=", ".join(prefix + kind for kind in ("IS_MISSING", *kinds)),
        fields=declared(_fields(tests, inputs)),
        tests="\n".join(lines) or "    {0, 0, 0, 0, 0}, /* unused: C has no empty array */",
        n_tests=len(tests),
        unless_word=f" && test->kind != {prefix}CONTAINS" * ("CONTAINS" in kinds),
        place_step=steps[0],
        bit_step=steps[1],
        cases=names.code("\n".join(cases)),
    )


def _table_tests(model: Model, inputs: InputRow) -> list[_Test]:
    unknown = unknown_if_empty(model.columns)
    every = (
        test
        for source in sources(model)
        for test in (_column_tests if source.column.name in unknown else _word_tests)(
            source, inputs
        )
    )
    return list(_read_runs(every, model))


def _word_tests(source: BitSource, inputs: InputRow) -> Iterator[_Test]:
    kind = "IS_MISSING" if source.column.part == BLANK else "CONTAINS"
    yield _Test(kind, "0", inputs.places[source.slot], source.first_bit)


def _column_tests(source: BitSource, inputs: InputRow) -> Iterator[_Test]:
    column, place = source.column, inputs.places[source.slot]
    prefix = f"{column.part.upper()}_" if column.is_date and column.part != MOMENT else ""
    if column.kind == "category":
        calendar = {name: at for at, name in enumerate(CALENDAR.get(column.part, ()))}
        codes = calendar or inputs.codes[source.slot]
        named = [str(codes[category]) for category in column.named_categories]
        for bit, code in enumerate(named, source.first_bit):
            yield _Test(f"{prefix}EQUALS", code, place, bit)
        if None in column.categories:  # set for any value, and flipped back for a named one
            yield _Test("PRESENT", "0", place, other := source.first_bit + len(named))
            yield from (_Test(f"{prefix}EQUALS", code, place, other) for code in named)
    elif column.kind == "nonzero":
        yield _Test("NONZERO", "0", place, source.first_bit)
    else:
        thresholds = column.thresholds if column.kind == "number" else (0.0,)
        for bit, threshold in enumerate(thresholds, source.first_bit):
            kind, value = _comparison(threshold, precision_of(column), inputs.dtype)
            yield _Test(prefix + kind, value, place, bit)
    if column.has_missing:
        yield _Test("IS_MISSING", "0", place, source.first_bit + column.n_value_bits)


@lru_cache
def _comparison(threshold: float, precision: int, dtype: np.dtype[Any]) -> tuple[str, str]:
    """The test on a value of this type that gives Python's `x > threshold` on an array of them."""
    narrowest = min(precision, 8 * dtype.itemsize) if dtype.kind == "f" else precision
    cut = float(cuts([threshold], narrowest)[0])
    limits: Any = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    if cut < float(limits.min):
        return "PRESENT", "0"
    cut = min(cut, float(limits.max))
    if dtype.kind != "f":
        return "ABOVE", str(math.floor(cut))
    if dtype == np.float64:
        return "ABOVE", Prefixes("model", "member").double(cut)
    single = np.float32(cut)
    below = single if float(single) <= cut else np.nextafter(single, np.float32(-np.inf))
    return "ABOVE", f"{below!s}f"


def _read_runs(tests: Iterable[_Test], model: Model) -> Iterator[_Test]:
    """Equal tests on neighbouring columns as one, without unread bits at either end."""
    read, runs = read_bits(model), list[list[Any]]()
    following = None
    for test in tests:
        if test == following:
            runs[-1][1] += 1
        else:
            runs.append([test, 1])
        following = _Test(test.kind, test.value, test.place + 1, test.bit + 1)
    for test, length in runs:
        if used := np.flatnonzero(read[test.bit : test.bit + length]).tolist():
            first, n_inputs = used[0], used[-1] - used[0] + 1
            yield _Test(test.kind, test.value, test.place + first, test.bit + first, n_inputs)


def _image_tests(image: Image, dtype: np.dtype[Any]) -> Iterator[tuple[_Test, str]]:
    """One for each plane, and what it means."""
    n_pixels, plane = math.prod(image.extent[:-1]), 0
    for at, channel in enumerate(image.channels):
        for threshold in channel.thresholds or (0.0,):
            kind, value = _comparison(threshold, channel.precision, dtype)
            meaning = f"channel {at} > {number_text(threshold)}"
            if channel.margin is not None:
                kind, meaning = "BRIGHT", f"channel {at} is bright for its neighbourhood"
            yield _Test(kind, value, at, plane, n_pixels), meaning
            plane += 1


def _neighbourhood(image: Image, names: Prefixes) -> str:
    height, width, n_channels = image.shape
    weights = neighbour_weights()
    radius = len(weights) - 1
    return names.fill(
        "neighbourhood",
        weights=syntax.items(map(names.double, weights)),
        margins=syntax.items(names.double(channel.margin or 0) for channel in image.channels),
        radius=radius,
        height=height,
        width=width,
        n_channels=n_channels,
        of_column=names.code("member_blur(down)") if len(image.extent) == 3 else f"down[{radius}]",
    )
