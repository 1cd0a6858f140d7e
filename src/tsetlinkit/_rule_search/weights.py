"""Clauses with the real weights that a search found, and their rounding to a finished `Model`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tsetlinkit._base.bits import Floats
from tsetlinkit._base.limits import MAX_VOTE
from tsetlinkit._model import missing_values
from tsetlinkit._model.clauses import Clause, Clauses, exponent_below, power_below
from tsetlinkit._model.columns import Column, first_bits
from tsetlinkit._model.images import Image
from tsetlinkit._model.model import Model, Stability, Support
from tsetlinkit._model.task import Task

_SHOWN_STEP = 0.01
"""The largest unit, in log-odds or in standard deviations of the residuals."""
_FINE_STEP = 1e-5
"""The same for the many small weights of merged models, in standard deviations of y."""
_FINEST_RISE = 1e-7
_NOISELESS = 1e-4
"""A residual below this part of the smallest weight is the fit's own error."""
_MEAN_ERROR = 1e-5
"""How far, relatively, the intercept's rounding may move the mean prediction."""
_LOG_DECIMALS = 6
_FINEST_PART = 1000
"""The most votes to a unit, for rules that hold in part."""
_LEAST_VOTES = 100
"""Of a rule that can hold in part, so that its fraction is right to a percent."""


@dataclass(frozen=True)
class WeightedClauses:
    clauses: list[Clause]
    weights: Floats
    """(clauses, outputs)"""
    intercept: Floats


def summed_fits(parts: Iterable[tuple[WeightedClauses, float]]) -> WeightedClauses:
    """Each fit times its fraction."""
    fits = list(parts)
    positions: dict[Clause, int] = {}
    rows = [[positions.setdefault(c, len(positions)) for c in fit.clauses] for fit, _ in fits]
    weights = np.zeros((len(positions), len(fits[0][0].intercept)))
    for (fit, fraction), own in zip(fits, rows, strict=True):
        np.add.at(weights, np.array(own, dtype=np.intp), fraction * fit.weights)
    intercept = np.sum([fraction * fit.intercept for fit, fraction in fits], axis=0)
    return WeightedClauses(list(positions), weights, intercept)


def rounding_unit(
    weights: Floats, task: Task, scale: float, residual_sd: float | None, *, fine: bool
) -> float:
    """The power of ten, in log-odds or the units of y, to which the weights are rounded.

    `weights`, (rules, outputs), and `residual_sd` are in the units of the loss.
    """
    real = abs(weights) * scale
    sizes = real.max(axis=1, initial=0)
    # The parts of several rules can share a clause, so their votes must fit when summed.
    finest = _finest(float(sizes.sum()))
    sizes = sizes[sizes > finest]
    residual = scale * (1 if residual_sd is None else residual_sd)
    if not len(sizes):
        return power_below(_SHOWN_STEP * residual or _FINE_STEP * scale)
    if fine:
        return max(finest, power_below(min(_FINE_STEP * scale, _SHOWN_STEP * residual)))
    if task.link == "log":
        return max(finest, _SHOWN_STEP / 10)
    if task.link != "identity":  # a thousandth of a log-odds is all that anyone can tell
        return max(finest, power_below(np.clip(sizes.min() / 10, _SHOWN_STEP / 10, _SHOWN_STEP)))
    unit = max(finest, power_below(min(_SHOWN_STEP * residual, sizes.min() / 10)))
    if residual < _NOISELESS * sizes.min():
        error, plain = max(10 * residual, finest / 2), power_below(sizes.min() * 2)
        while plain > unit:
            if (abs(real - plain * np.round(real / plain)) <= error).all():
                return plain
            plain = power_below(plain / 2)
    return unit


def line_unit(scale: float, residual_sd: float | None) -> float:
    """Likewise for the whole rise of a line, which is seldom a plain number even without noise."""
    return power_below(
        scale * max(_SHOWN_STEP * (1 if residual_sd is None else residual_sd), _FINEST_RISE)
    )


def fitted_rules(
    fit: WeightedClauses,
    task: Task,
    inputs: tuple[Column, ...] | Image,
    *,
    scale: float,
    offset: float,
    unit: float,
    literal_frequencies: Floats | None,
    support: Support | None,
    if_missing: Sequence[missing_values.Fractions] | None = None,
    stability: tuple[Floats, Floats] | None = None,
) -> Model:
    """`scale` and `offset` are those of the fit's scores, whose weights are multiples of `unit`.

    `support`, `if_missing` and `stability` are by the fit's clauses; the last has the standard
    errors, in the units of the loss, and the frequencies. Rules without a weight are dropped.
    """
    votes = np.round(fit.weights * scale / unit)
    kept = np.flatnonzero(votes.any(axis=1))
    bias = np.round(fit.intercept * scale / unit)
    if task.link == "identity":
        intercept = offset + scale * float(fit.intercept[0])
        mean = intercept if support is None else support.of(-1, 0)[1]
        bias, offset = np.zeros(1), _shortened(intercept, mean or 0.0, unit)
        unit = unit if len(kept) else 1.0
    elif task.link == "log":
        bias, offset = np.zeros(1), round(offset + float(fit.intercept[0]), _LOG_DECIMALS)
    model = Model(
        task=task,
        inputs=inputs,
        rule_clauses=Clauses.of(fit.clauses, votes, bias),
        score_scale=unit,
        score_offset=offset,
        literal_frequencies=literal_frequencies,
        support=support and support.take(kept),
        stability=stability and Stability(scale * stability[0], stability[1]).take(kept),
    )
    if if_missing is None:
        return model
    return _neutral(model, [if_missing[at] for at in kept.tolist()])


def _neutral(model: Model, given: Sequence[missing_values.Fractions]) -> Model:
    if model.image:  # it has no empty cells
        return replace(model, if_missing=tuple({} for _ in given))
    old, literals = model.columns, model.rule_clauses.literals
    fractions = tuple(
        {name: min(max(float(own[name]), 0.0), 1.0) for name in names if name in own}
        for own, names in zip(given, missing_values.compared_inputs(literals, old), strict=True)
    )
    used = {name for own in fractions for name in own}
    columns = missing_values.made_neutral(old, used)
    numbers = missing_values.renumbering(old, columns)
    frequencies = None
    if model.literal_frequencies is not None:
        # Of a new bit, and of its negation.
        frequencies = np.repeat([0.0, 1.0], first_bits(columns)[-1])
        frequencies[numbers[numbers >= 0]] = model.literal_frequencies[numbers >= 0]
    model = replace(
        model,
        inputs=columns,
        rule_clauses=model.rule_clauses.renumbered(numbers),
        literal_frequencies=frequencies,
        if_missing=fractions,
    )
    if model.task.link != "identity" or not used:
        return model
    return _finer(model, any(column.had_missing and column.name in used for column in columns))


def _finer(model: Model, on_training_rows: bool) -> Model:
    """The same weights in more votes, so that a part of one is not rounded away.

    If rules hold in part on training rows, that rounding would also move the mean prediction.
    """
    votes, factor = model.rule_clauses.weights.astype(np.int64), 1
    while factor < _FINEST_PART and 10 * factor * abs(votes).sum() <= MAX_VOTE:
        if not on_training_rows and factor * abs(votes).min() >= _LEAST_VOTES:
            break
        factor *= 10
    return replace(
        model,
        rule_clauses=replace(model.rule_clauses, weights=(votes * factor).astype(np.int32)),
        score_scale=power_below(model.score_scale / factor),
    )


def _shortened(intercept: float, mean: float, unit: float) -> float:
    """With the digits that the mean prediction needs; or with all, if it is a plain number."""

    def rounded(step: float) -> float:
        return round(intercept, -exponent_below(step)) + 0.0

    size = max(abs(intercept), abs(mean), unit)
    if abs((plain := rounded(min(unit, 1e-8 * size))) - intercept) <= 1e-13 * size:
        return plain
    return rounded(min(unit, _MEAN_ERROR * max(2 * abs(mean), unit)))


def _finest(largest: float) -> float:
    """The least unit in which a weight of this size still fits in a vote, with room to round."""
    return power_below(20 * largest / MAX_VOTE)
