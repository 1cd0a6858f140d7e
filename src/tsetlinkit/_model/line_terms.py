"""From real ends and slopes to the lines of a `Model`, and back."""

import math
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import Floats
from tsetlinkit._base.limits import MAX_VOTE
from tsetlinkit._model.clauses import exponent_below, power_below
from tsetlinkit._model.columns import Column, Line, first_bits
from tsetlinkit._model.missing_values import made_neutral
from tsetlinkit._model.model import Model, Stability, Support

_FEWEST_STEPS = 3000
"""Unless the numbers are whole. With ten times as many, the votes would leave slopes few digits."""
_DIGITS_OF_AN_END = 12
_EXPONENTS = range(-200, 200)
_FINEST_PART = 1000
"""The votes to a unit in regression, so that the part of an empty cell is not rounded away."""


def line_between(low: float, high: float, *, whole: bool) -> Line | None:
    """With at least these ends. None if they are too close for their size, or absurd.

    An end that is no multiple of the step moves out to a number that reads well. `whole` says that
    the column's values are whole numbers.
    """
    if not 0 < (width := high - low) < math.inf:
        return None
    exponent = exponent_below(width / _FEWEST_STEPS)
    exponent = max(exponent, 0) if whole else exponent
    if (
        exponent not in _EXPONENTS
        or exponent_below(max(-low, high)) - exponent >= _DIGITS_OF_AN_END
    ):
        return None
    ends = []
    for end, outwards in (low, math.floor), (high, math.ceil):
        exact = Decimal(repr(float(end)))
        is_multiple = (steps := exact.scaleb(-exponent)) == int(steps)
        power = exponent if is_multiple else max(exponent, exponent_below(width) - 2)
        ends.append(float(f"{outwards(exact.scaleb(-power))}e{power}"))
    return Line(ends[0], ends[1], float(f"1e{exponent}"))


class LineTerm(NamedTuple):
    """A line with real weights."""

    name: str
    """Of an input column that `can_have_lines`."""
    line: Line
    weights: Floats
    """For each output, what each step adds to the score: the slope times `line.step`."""
    share: float
    """The mean of the steps on filled cells, over `line.n_steps`. An empty cell has so many."""

    def rounded(self, unit: float) -> Self:
        """With the digits that its whole rise needs to be right to about `unit`; at least two."""
        grain = self._grain(unit)
        return self._replace(weights=np.round(self.weights / grain) * grain)

    def _grain(self, unit: float) -> float:
        size = float(abs(self.weights).max())
        return power_below(min(3 * unit / self.line.n_steps, size / 10 or math.inf))


def with_lines(
    model: Model,
    terms: Sequence[LineTerm],
    unit: float,
    support: Support | None = None,
    stability: Stability | None = None,
) -> Model:
    """A model of a few rules and no line, with a further rule for each of these distinct lines.

    Its intercept stays, and so must be the score at the lines' low ends. Their weights become
    those of `LineTerm.rounded(unit)`; a line that is left without any is dropped. `support` and
    `stability` are of the lines alone, and needed if the model has its own. A line's support is
    the rows on which it has a step.
    """
    if not terms:
        return model
    scale = _scale_for(model, terms, unit)
    wanted = np.array([term.rounded(unit).weights for term in terms]) / scale
    votes = np.round(wanted)
    # If the votes have no room for all digits of a slope, the mean score is still to be right.
    shift = np.array([term.share * term.line.n_steps for term in terms]) @ (wanted - votes)
    if not len(kept := np.flatnonzero(votes.any(axis=1))):
        return model
    terms = [terms[at] for at in kept.tolist()]
    model = model.on_columns(_columns_with(model.columns, terms))
    pairs = zip(model.columns, first_bits(model.columns), strict=False)
    firsts = {(column.name, column.line): first for column, first in pairs if column.line}
    own, factor = model.rule_clauses, model.score_scale / scale
    bias = np.round(own.bias * factor + shift)
    own = own.with_votes(np.round(own.matrix().toarray() * factor), bias)
    return replace(
        model,
        rule_clauses=own.followed_by([[firsts[one.name, one.line]] for one in terms], votes[kept]),
        score_scale=scale,
        if_missing=(
            *(model.if_missing or [{}] * len(own.literals)),
            *({term.name: min(max(float(term.share), 0.0), 1.0)} for term in terms),
        ),
        literal_frequencies=_frequencies(model, terms),
        support=model.support and support and model.support.followed_by(support.take(kept)),
        stability=model.stability
        and stability
        and model.stability.followed_by(stability.take(kept)),
    )


def line_terms(model: Model) -> list[LineTerm]:
    """Those of its `lines`."""
    weights = model.score_scale * model.rule_clauses.matrix()[list(model.lines)].toarray()
    return [
        LineTerm(name, line, own, model.if_missing[rule].get(name, 0.0) if model.if_missing else 0)
        for (rule, (name, line)), own in zip(model.lines.items(), weights, strict=True)
    ]


def without_lines(model: Model) -> Model:
    """Its other rules, on columns that have no line."""
    if model.image or not any(column.line for column in model.columns):
        return model
    kept = np.setdiff1d(np.arange(len(model.rule_clauses.literals)), list(model.lines))
    model = replace(
        model,
        rule_clauses=model.rule_clauses.take(kept),
        if_missing=model.if_missing and tuple(model.if_missing[at] for at in kept.tolist()),
        support=model.support and model.support.take(kept),
        stability=model.stability and model.stability.take(kept),
    )
    return model.on_columns(tuple(column for column in model.columns if not column.line))


def _scale_for(model: Model, terms: Sequence[LineTerm], unit: float) -> float:
    """As fine as the weights need, if one vote then holds all rules and the lines of any column,
    whose parts on an empty cell share a clause."""
    own = model.rule_clauses
    wanted = [term._grain(unit) for term in terms if term.weights.any()]
    wanted += [model.score_scale] if len(own.weights) or own.bias.any() else []
    wanted += [unit / _FINEST_PART] if model.task.link == "identity" else [unit]
    sizes = model.score_scale * (abs(own.matrix()).sum(axis=0) + abs(own.bias.astype(float)))
    rises: dict[str, Floats] = {}
    for name, line, weights, _ in terms:
        rises[name] = rises.get(name, 0) + abs(weights) * line.n_steps
    largest = (sizes + np.array(list(rises.values()))).max()
    return max(power_below(min(wanted)), power_below(11 * largest / MAX_VOTE))


def _columns_with(columns: Sequence[Column], terms: Sequence[LineTerm]) -> tuple[Column, ...]:
    used = {term.name for term in terms} | {one.name for one in columns if one.has_missing}
    found: list[Column] = []
    for column in made_neutral(columns, used):
        lines = sorted(term.line for term in terms if term.name == column.name)
        assert column.can_have_lines or not lines
        found += [column, *(Column(column.name, "line", line=line) for line in lines)]
    return tuple(found)


def _frequencies(model: Model, terms: Sequence[LineTerm]) -> NDArray[np.float64] | None:
    """All digits of a line are taken to be true equally often."""
    if model.literal_frequencies is None:
        return None
    true, false = frequencies = model.literal_frequencies.reshape(2, -1).copy()
    shares, firsts = {(one.name, one.line): one.share for one in terms}, first_bits(model.columns)
    filled = 1.0
    for at, column in enumerate(model.columns):
        if line := column.line:
            own, mean = slice(*firsts[at : at + 2]), shares[column.name, line] * line.n_steps
            true[own] = filled * min(max(mean / (2**line.n_digits - 1), 0), 1)
            false[own] = filled - true[own]
        elif column.has_missing:
            filled = false[firsts[at + 1] - 1]
    return frequencies.ravel()
