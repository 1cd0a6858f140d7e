"""The bits of a table. Tensors are (bits, rows), so that a clause gathers whole lines."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError
from tsetlinkit._booleanize.dates import CALENDAR
from tsetlinkit._export import spellings
from tsetlinkit._export.cuts import cuts, precision_of
from tsetlinkit._export.onnx import dates, patterns
from tsetlinkit._export.onnx.graph import Graph, texts, whole
from tsetlinkit._export.onnx.inputs import Inputs, holds_text
from tsetlinkit._export.onnx.patterns import Pattern
from tsetlinkit._model.columns import BLANK, Column, first_bits

_OTHER = -1


class Bits(NamedTuple):
    true: str
    """Where a bit holds."""
    false: str
    """Where its negation holds. On an empty cell neither does."""


class _Wanted(NamedTuple):
    at: int
    """Among the columns."""
    column: Column
    position: int
    """Among the column's bits."""

    @property
    def is_gap(self) -> bool:
        return self.position == self.column.n_value_bits


def table_bits(
    graph: Graph, inputs: Inputs, columns: Sequence[Column], wanted: NDArray[np.intp]
) -> Bits:
    """The wanted bits, which are in rising order."""
    firsts = np.array(first_bits(columns))
    sources = np.searchsorted(firsts, wanted, side="right") - 1
    places = zip(sources.tolist(), (wanted - firsts[sources]).tolist(), strict=True)
    bits = [_Wanted(at, columns[at], position) for at, position in places]
    if inputs.array:
        flat = graph("Transpose", graph("Flatten", inputs.array))
        return _of_numbers(graph, graph("Gather", flat, sources), bits)
    found, can_be_unknown = [], {column.name for column in columns if column.can_be_unknown}
    for name, own in groupby(bits, lambda bit: bit.column.name):
        group = list(own)
        if holds_text(group[0].column):
            unknown = name in can_be_unknown
            found.append(_of_text(graph, inputs.names[name], group, inputs.missing, unknown))
            continue
        line = graph("Unsqueeze", inputs.names[name], whole(0))
        for _, part in groupby(group, lambda bit: bit.at):
            same = list(part)
            values = dates.date_part(graph, line, same[0].column.part)
            found.append(_of_numbers(graph, values, same))
    true, false = (graph("Concat", *side, axis=0) for side in zip(*found, strict=True))
    return Bits(true, false)


def _of_numbers(graph: Graph, values: str, bits: Sequence[_Wanted]) -> Bits:
    """`values` has a line for each bit, or one for all."""
    if bits[0].column.kind == "category":  # a month or a weekday
        names = CALENDAR[bits[0].column.part]
        named = [[float(names.index(name))] for name in bits[0].column.named_categories]
        equal = graph("Equal", values, np.array(named))
        others = graph("Not", graph.any(equal, 0, keepdims=1))
        holds = graph("Gather", graph("Concat", equal, others, axis=0), _positions(bits))
    else:
        columns = {bit.at: bit.column for bit in bits}
        own = {at: cuts(column.thresholds, precision_of(column)) for at, column in columns.items()}
        limits = [own[b.at][b.position] if b.position < len(own[b.at]) else 0.0 for b in bits]
        holds = graph("Greater", values, np.array(limits)[:, None])
        if (nonzero := np.array([[bit.column.kind == "nonzero"] for bit in bits])).any():
            negative = graph("And", graph("Less", values, np.float64(0)), nonzero)
            holds = graph("Or", holds, negative)
    return _with_gaps(graph, holds, graph("IsNaN", values), bits)


def _positions(bits: Sequence[_Wanted]) -> NDArray[np.int64]:
    return whole(*(bit.position for bit in bits))


def _with_gaps(graph: Graph, holds: str, missing: str, bits: Sequence[_Wanted]) -> Bits:
    """What `holds` says of a bit `is missing` is ignored."""
    gaps = np.array([[bit.is_gap] for bit in bits])
    filled = graph("Not", missing)
    true = graph("And", graph("And", holds, ~gaps), filled)
    false = graph("Xor", true, filled)
    return Bits(graph("Or", true, graph("And", missing, gaps)) if gaps.any() else true, false)


def _of_text(
    graph: Graph, name: str, bits: Sequence[_Wanted], missing: str, can_be_unknown: bool
) -> Bits:
    # Each distinct text is matched once.
    distinct, _, inverse = graph.several("Unique", 3, name, sorted=0)
    line, column = graph("Unsqueeze", distinct, whole(0)), bits[0].column
    words = list(dict.fromkeys([missing, *column.missing_words]))
    empty = graph.any(graph("Equal", line, texts(words)[:, None]), 0, keepdims=1)
    if column.kind == "word":
        empty = graph("Or", empty, graph("RegexFullMatch", line, pattern=patterns.BLANK_TEXT))
        graph.refuse(
            graph("RegexFullMatch", line, pattern=patterns.with_disputed_letters()),
            f"Column {column.name!r} holds a letter that either this runtime or the Python of the "
            "export does not know. Remove it, or upgrade the older one",
        )
        each = [patterns.containing(bit.column.part) for bit in bits]
        holds = graph("Concat", *_matching(graph, line, column, each), axis=0)
    else:
        if missing in column.categories:
            raise InputError(
                f"Column {column.name!r} has the category {missing!r}, which also stands for an "
                "empty cell in ONNX. Choose another text for those, such as missing_text='<NA>'."
            )
        codes = _positions(bits)[:, None]
        if None in column.categories:
            codes[codes == column.categories.index(None)] = _OTHER
        holds = graph("Equal", _category_codes(graph, line, column), codes)
    if can_be_unknown:
        found = _with_gaps(graph, holds, empty, bits)
    else:  # `missing` may itself hold words
        is_blank = np.array([[bit.column.part == BLANK] for bit in bits])
        true = graph("Or", graph("And", holds, graph("Not", empty)), graph("And", empty, is_blank))
        found = Bits(true, graph("Not", true))
    return Bits(*(graph("Gather", side, inverse, axis=1) for side in found))


def _matching(graph: Graph, line: str, column: Column, each: Sequence[Pattern]) -> list[str]:
    if unread := "".join(sorted({one for pattern in each for one in pattern.unread})):
        graph.refuse(
            graph("RegexFullMatch", line, pattern=patterns.with_any(unread)),
            f"Column {column.name!r} holds one of {unread}. Pass .str.normalize('NFKC') of it",
        )
    return [graph("RegexFullMatch", line, pattern=pattern.text) for pattern in each]


def _category_codes(graph: Graph, line: str, column: Column) -> str:
    """The position of each text's category, or _OTHER. A later match overrides an earlier one."""
    numbers, days = spellings.short(column)
    matches = [
        *((Pattern(patterns.with_zero_decimals(key)), name) for key, name in numbers.items()),
        *((Pattern(patterns.with_midnight(key)), name) for key, name in days.items()),
        *((patterns.alike(one), one.category) for one in spellings.alike(column)),
    ]
    is_empty = graph("Equal", line, texts(""))
    found = _matching(graph, line, column, [pattern for pattern, _ in matches])
    tests = [(one, column.categories.index(c)) for one, (_, c) in zip(found, matches, strict=True)]
    tests.append((is_empty, _OTHER))
    for at, category in enumerate(column.named_categories):
        tests.append((graph("Equal", line, texts(category)), at))
    codes = graph("Where", is_empty, np.int64(_OTHER), np.int64(_OTHER))
    for test, code in tests:
        codes = graph("Where", test, np.int64(code), codes)
    return codes
