"""One model that holds all the clauses of several."""

import math
from collections.abc import Sequence
from copy import copy, deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import RaggedArray
from tsetlinkit._base.errors import InputError, listed
from tsetlinkit._booleanize.booleanizer import Booleanizer, Encoder
from tsetlinkit._booleanize.fitting import translated, united
from tsetlinkit._estimators.base import ClauseEstimator
from tsetlinkit._estimators.classifier import TsetlinClassifier
from tsetlinkit._model.clauses import Clauses, narrowed
from tsetlinkit._model.missing_values import Fractions, as_trained, renumbering
from tsetlinkit._model.model import Model
from tsetlinkit._model_file.booleanizers import describe_booleanizer
from tsetlinkit._rule_search.weights import (
    WeightedClauses,
    fitted_rules,
    rounding_unit,
    summed_fits,
)

_MACHINE_ARRAYS = "states", "weights", "polarity"


def real_fit(state: Model) -> WeightedClauses:
    """With weights in log-odds or the target's units. The target's offset is not included."""
    voter, unit = state.rule_clauses, state.score_scale
    if voter.is_fuzzy:
        raise InputError(
            "Only strict rules can be merged or summarized, and this model's are fuzzy. "
            "Fit each model with max_rules and max_conditions."
        )
    clauses = [tuple(voter.literals[at].tolist()) for at in range(len(voter.literals))]
    return WeightedClauses(
        clauses, unit * voter.matrix().toarray(), unit * voter.bias.astype(np.float64)
    )


def mean_of_rules(estimators: Sequence[ClauseEstimator]) -> tuple[Model, Encoder]:
    """Its scores are the mean of theirs, each weighted by its training rows."""
    states = [estimator._model for estimator in estimators]
    if len(states) == 1:
        return states[0], estimators[0].booleanizer_
    n_rows = [state.support.rows[-1] for state in states if state.support]
    if len(n_rows) < len(states):
        raise InputError(
            "A mean of models does not know its rows, so it cannot be merged with others. Merge "
            "the sites' own models all at once."
        )
    states = list(map(_on_trained_bits, states))
    shares, fits = np.array(n_rows) / sum(n_rows), list(map(real_fit, states))
    booleanizer = _united_booleanizer(
        [
            copy(one)._adopt(state).booleanizer_
            for one, state in zip(estimators, states, strict=True)
        ]
    )
    for at, (fit, state) in enumerate(zip(fits, states, strict=True)):
        clauses = translated(fit.clauses, state.columns, booleanizer._columns)
        fits[at] = replace(fit, clauses=clauses)
    mean, task = summed_fits(zip(fits, shares, strict=True)), states[0].task
    offset = float(shares @ [state.score_offset for state in states])
    scale = 1.0
    if task.is_regression:
        largest = max(abs(mean.weights).max(initial=0), abs(mean.intercept).max())
        scale = max(largest, 1e-12 * abs(offset)) or 1.0
    mean = WeightedClauses(mean.clauses, mean.weights / scale, mean.intercept / scale)
    inputs, seed = booleanizer._inputs, states[0].seed
    if all(state.if_missing is None for state in states):
        # Stored summaries name this model by its numbers, so its rounding must stay as it is.
        unit = 10.0 ** math.floor(math.log10(1e-5 * scale) + 1e-9)
        votes, bias = (np.round(part * scale / unit) for part in (mean.weights, mean.intercept))
        return Model(
            task=task,
            inputs=inputs,
            rule_clauses=Clauses.of(mean.clauses, votes, bias),
            score_scale=unit,
            score_offset=unit * round(offset / unit),
            seed=seed,
        ), booleanizer
    # No coarser than any site, whose unit is at most a hundredth of its residual.
    residual_sd = 100 * min(state.score_scale for state in states) / scale
    model = fitted_rules(
        mean,
        task,
        inputs,
        scale=scale,
        offset=offset,
        unit=rounding_unit(mean.weights, task, scale, residual_sd, fine=True),
        literal_frequencies=None,
        support=None,
        if_missing=_mean_shares(mean, states, fits, shares),
    )
    return replace(model, seed=seed), booleanizer


def _on_trained_bits(model: Model) -> Model:
    """Without the bits that only make missing values neutral. Its `clauses` are not to be used."""
    if model.image or model.if_missing is None:
        return model
    columns, literals = as_trained(model.columns), model.rule_clauses.literals
    items = renumbering(model.columns, columns)[literals.items]
    clauses = replace(model.rule_clauses, literals=RaggedArray(literals.starts, items))
    return replace(model, inputs=columns, rule_clauses=clauses)


def _mean_shares(
    mean: WeightedClauses,
    states: Sequence[Model],
    fits: Sequence[WeightedClauses],
    factors: NDArray[Any],
) -> list[Fractions]:
    """For each rule, the sites' shares, each by the size of the site's part in its weight."""
    found: dict[tuple[int, ...], list[tuple[float, Fractions]]] = {one: [] for one in mean.clauses}
    for state, fit, factor in zip(states, fits, factors, strict=True):
        for at, clause in enumerate(fit.clauses):
            own = state.if_missing[at] if state.if_missing else {}
            found[clause].append((factor * abs(fit.weights[at]).max(), own))
    return [
        {
            name: sum(size * own.get(name, 0) for size, own in sites) / sum(s for s, _ in sites)
            for _, named in sites
            for name in named
        }
        for sites in found.values()
    ]


def pooled_machine(models: Sequence[TsetlinClassifier]) -> TsetlinClassifier:
    """Its class sums are the sum of theirs."""
    if not _are_alike([model.booleanizer_ for model in models]):
        raise InputError(
            "Machines can be pooled only if they have the same bits. Fit one Booleanizer, and "
            "pass it to each as booleanizer=."
        )
    machines = [model._model.machine for model in models]
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(one, name) for one in machines], int(name != "polarity"))
        for name in _MACHINE_ARRAYS
    }
    thresholds = np.array([one.thresholds for one in machines], np.int64).sum(axis=0)
    joined["thresholds"] = narrowed(thresholds, "A pooled threshold")
    machine = replace(machines[0], **joined, stuck=None)
    T = sum(one._family().suited_to(one._model).learning(one._model.machine).T for one in models)
    changes = {"n_clauses": len(machine.polarity), "T": T, "warm_start": True}
    pool = TsetlinClassifier(**models[0].get_params(deep=False) | changes)
    return pool._start_from(deepcopy(models[0].booleanizer_), models[0]._model.task, machine)


def _are_alike(booleanizers: Sequence[Encoder]) -> bool:
    first = booleanizers[0]
    if isinstance(first, Booleanizer):  # its parameters only say how it was fitted
        return all(one._columns == first._columns for one in booleanizers)
    return all(describe_booleanizer(one) == describe_booleanizer(first) for one in booleanizers)


def _united_booleanizer(booleanizers: Sequence[Encoder]) -> Encoder:
    first = deepcopy(booleanizers[0])
    if _are_alike(booleanizers):
        return first
    if not (isinstance(first, Booleanizer) and all(type(b) is type(first) for b in booleanizers)):
        raise InputError(
            "Models of images can be merged only if they have the same bits. Fit one "
            "ImageBooleanizer, and pass it to each as booleanizer=."
        )
    for other in booleanizers:
        if other._names != first._names:
            odd = sorted(set(other._names) ^ set(first._names))
            fault = f"the columns {listed(odd)}" if odd else "the order of their columns"
            raise InputError(f"The models differ in {fault}. Fit each on the same, in one order.")
    columns = united([one._columns for one in booleanizers])
    return first._adopt(columns, named=bool(first._trained_names))
