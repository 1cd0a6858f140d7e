"""Straight lines: from a number to the bits of its steps, and from those to the sums."""

import math
from typing import NamedTuple

import numpy as np

from tsetlinkit._base.errors import InputError
from tsetlinkit._export.c import syntax
from tsetlinkit._export.c.inputs import InputRow, Slot
from tsetlinkit._export.c.syntax import Field, Prefixes, declared, size_of
from tsetlinkit._export.ensemble import LineRule, line_rules
from tsetlinkit._model.columns import ROUNDING, Line
from tsetlinkit._model.conditions import Condition
from tsetlinkit._model.model import Model


class _WholeLine(NamedTuple):
    """From `first` to `last`, an integer x has `((x - first) * times + plus) / over` steps."""

    first: int
    last: int
    times: int
    plus: int
    over: int
    n_steps: int


def line_code(model: Model, inputs: InputRow, names: Prefixes) -> str:
    """The C of `member_set_steps` and `member_add_lines`, if the model has lines."""
    if not (rules := line_rules(model)):
        return ""
    places = [_place(rule, model, inputs) for rule in rules]
    if inputs.are_floats:
        shapes = [list(map(names.double, rule.line)) for rule in rules]
        fields = _of_floats()
        steps = names.fill("float_steps", rounding=names.double(ROUNDING))
    else:
        wholes = [_in_integers(rule, inputs) for rule in rules]
        shapes = [list(map(str, whole)) for whole in wholes]
        # Unsigned, a difference of any two inputs is right. The products must fit as well.
        most = max((one.last - one.first) * one.times + one.plus + one.over for one in wholes)
        wide = syntax.unsigned_type(max(most, 2**32 - 1))
        fields = [Field(inputs.c_type, "first"), Field(inputs.c_type, "last")]
        fields += [*(Field(wide, name) for name in ("times", "plus", "over"))]
        fields.append(Field("uint32_t", "n_steps"))
        steps = names.fill("integer_steps", wide=wide)
    entries = (
        f"    {{{', '.join(shape)}, {{{', '.join(map(str, rule.votes))}}}, {place}, "
        f"{rule.first_digit}, {rule.line.n_digits}}}, "
        + syntax.comment(Condition(rule.column.name, line=rule.line))
        for rule, shape, place in zip(rules, shapes, places, strict=True)
    )
    return names.fill(
        "lines",
        fields=declared([*fields, *_common_fields(rules, inputs)]),
        lines="\n".join(entries),
        steps=steps,
        n_lines=len(rules),
        n_sums=len(rules[0].votes),
    )


def line_bytes(model: Model, inputs: InputRow) -> int:
    """The size of the table of lines, for an input of floats."""
    rules = line_rules(model)
    return len(rules) and len(rules) * size_of(*_of_floats(), *_common_fields(rules, inputs))


def _of_floats() -> list[Field]:
    return [Field("double", name) for name in Line._fields]


def _common_fields(rules: list[LineRule], inputs: InputRow) -> list[Field]:
    votes = [vote for rule in rules for vote in rule.votes]
    return [
        Field(syntax.signed_type(*votes), "votes", len(rules[0].votes)),
        Field(inputs.place_type, "place"),
        Field(syntax.unsigned_type(max(rule.first_digit for rule in rules)), "bit"),
        Field("uint8_t", "n_digits"),
    ]


def _place(rule: LineRule, model: Model, inputs: InputRow) -> int:
    return inputs.places[Slot(model.input_names.index(rule.column.name), "number")]


def _in_integers(rule: LineRule, inputs: InputRow) -> _WholeLine:
    """So that a processor without floating point can count the steps."""
    line, limits = rule.line, np.iinfo(inputs.dtype)
    first = max(math.floor(line.low) + 1, limits.min)
    last = min(math.ceil(line.high) - 1, limits.max)
    times, over = min(max(round(1 / line.step), 1), line.n_steps), max(round(line.step), 1)
    plus = int(line.steps(np.array(first)))
    if over > 1:
        plus = round(first - line.low) + math.floor(over * ROUNDING)
    # Both ways only rise, so they agree if they do on either side of each step.
    rises = np.arange(-plus % over, last - first + 1, over)
    beyond = np.concatenate([[0, last - first], rises, rises - 1]).clip(0, max(last - first, 0))
    if first <= last and ((beyond * times + plus) // over != line.steps(first + beyond)).any():
        raise InputError(
            f"Column {rule.column.name!r} has a line whose steps cannot be counted in integers. "
            "Use input_type='float64' or 'float32'."
        )
    return _WholeLine(first, last, times, plus, over, line.n_steps)
