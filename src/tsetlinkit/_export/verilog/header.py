"""The comment at the top of the module: all that is needed to wire it."""

from collections.abc import Iterator
from functools import lru_cache

from tsetlinkit._export.verilog.design import Design
from tsetlinkit._export.verilog.inputs import Inputs
from tsetlinkit._export.verilog.text import entry, paragraph
from tsetlinkit._model.columns import Column, number_text
from tsetlinkit._model.conditions import Vocabulary


def header(design: Design, estimator: str) -> Iterator[str]:
    yield from paragraph(f"{design.name}: a {estimator} in Verilog-2005, written by tsetlinkit.")
    for section in _timing(design), _outputs(design), _unknown(design.inputs), _bits(design.inputs):
        if lines := list(section):
            yield from ["//", *lines]


def _timing(design: Design) -> Iterator[str]:
    if not design.latency:
        yield from paragraph("Combinational: the outputs follow the inputs, without a clock.")
        return
    yield from paragraph(
        f"Pipelined, with LATENCY = {design.latency}. Each rising edge of clk takes a row. A row "
        f"that is on the inputs in cycle n has its results on the outputs in cycle n + "
        f"{design.latency}, where out_valid repeats its in_valid. reset is synchronous and active "
        "high: one edge clears out_valid for every row under way. While out_valid is low, the "
        "other outputs mean nothing."
    )


def _outputs(design: Design) -> Iterator[str]:
    target, width = design.target, design.score_width
    low, high = min(one.low for one in design.scores), max(one.high for one in design.scores)
    kind = f"a sum of votes in two's complement, from {low} to {high}"
    if len(design.scores) == 1:
        yield from paragraph(f"scores is {kind}.")
    else:
        owner = "label" if target.multilabel else "class"
        yield from paragraph(f"scores[{width} * i +: {width}] is for {owner} i: {kind}.")
    if target.classes is None:
        clipped = f", clipped to the range from 0 to {target.vote_limit}" * bool(target.vote_limit)
        yield from paragraph(f"value is the score{clipped}, also in two's complement.")
        formula = f"{number_text(target.offset)} + {number_text(target.scale)} * value"
        yield from entry("prediction", formula)
    else:
        if target.multilabel:
            rule = "labels[i] is 1 if the score of label i is 0 or more."
        elif len(design.scores) == 1:
            rule = "class_index is 1 if the score is above 0."
        else:
            rule = "class_index is the class with the highest score. The lowest index wins a tie."
        yield from paragraph(rule)
        for index, label in enumerate(target.classes.tolist()):
            yield from entry(f"labels[{index}]" if target.multilabel else f"class {index}", label)
    if target.name:
        yield from entry("target", target.name)


def _unknown(inputs: Inputs) -> Iterator[str]:
    if inputs.has_unknown:
        yield from paragraph(
            'Set a line of unknown if its cell is empty. Then "is missing" holds, every other '
            "condition on the cell is false and so is its negation, and its bits are ignored. "
            "Free text that lacks every word when it is empty is read from its bits alone."
        )
        for line, name in enumerate(inputs.cell_names):
            yield from entry(f"unknown[{line}]", name)
    elif not inputs.member.image:
        yield from paragraph(
            "Every cell must be filled: no value of bits stands for an empty one. Training saw "
            "none. For an input that marks them, export with missing=True (--missing)."
        )


def _bits(inputs: Inputs) -> Iterator[str]:
    order = (
        "The booleanizer has too many bits for a port, so only those that are read have a line."
        if inputs.is_narrowed
        else "The order is that of the booleanizer's transform. Tie an (unused) line to 0."
    )
    yield from paragraph(f"A line of bits is 1 if its condition holds. {order}")
    if (image := inputs.member.image) and image.is_adaptive:
        yield from paragraph(
            "Here a pixel is true if it exceeds the mean of its neighbourhood less a margin. The "
            "mean is Gaussian, with a radius of 5 and a deviation of 2, and repeats the edge."
        )
        for at, channel in enumerate(image.channels):
            yield from entry(f"margin {at}", number_text(channel.margin or 0))
    for line, bit in enumerate(inputs.bits.tolist()):
        key = f"bits[{line}]" if inputs.is_used[line] else f"bits[{line}] (unused)"
        yield from entry(key, _meaning(inputs, bit))


def _meaning(inputs: Inputs, bit: int) -> str:
    column, position = inputs.source(bit)
    text = str(_vocabulary(column).separate_conditions([position])[0])
    if position == column.n_value_bits:
        return text
    if column.kind == "number" and column.precision < 64 and not column.asks_sign:
        return f"{text}, both rounded to float{column.precision}"
    if column.kind == "nonzero":
        return f"{text} != 0"
    is_adaptive = inputs.member.image and inputs.member.image.is_adaptive
    return f"{text} > 0" if column.kind == "flag" and not is_adaptive else text


@lru_cache(maxsize=1)
def _vocabulary(column: Column) -> Vocabulary:
    """Column by column, as a sparse matrix may have millions that get no line."""
    return Vocabulary([column])
