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
from tsetlinkit._booleanize.booleanizer import Booleanizer
from tsetlinkit._booleanize.encoder import Encoder
from tsetlinkit._booleanize.union import translated, united
from tsetlinkit._estimators.classifier import TsetlinClassifier
from tsetlinkit._fitted.state import FittedRules
from tsetlinkit._model.clauses import Clauses, narrowed
from tsetlinkit._model.missing_values import Shares, as_trained, renumbering
from tsetlinkit._rule_search.weights import WeightedClauses, summed_fits
from tsetlinkit._training.rule_weights import fitted_rules, rounding_unit

_MACHINE_ARRAYS = "states", "weights", "polarity"


def real_fit(state: FittedRules) -> WeightedClauses:
    """With weights in log-odds or the target's units. The target's offset is not included."""
    voter, unit = state.clauses, state.target.scale
    clauses = [tuple(voter.literals[at].tolist()) for at in range(len(voter.literals))]
    return WeightedClauses(
        clauses, unit * voter.matrix().toarray(), unit * voter.bias.astype(np.float64)
    )


def mean_of_rules(states: Sequence[FittedRules]) -> FittedRules:
    """Its scores are the mean of theirs, each weighted by its training rows."""
    if len(states) == 1:
        return states[0]
    n_rows = [state.support.rows[-1] for state in states if state.support]
    if len(n_rows) < len(states):
        raise InputError(
            "A mean of models does not know its rows, so it cannot be merged with others. Merge "
            "the sites' own models all at once."
        )
    states = list(map(_on_trained_bits, states))
    shares, fits = np.array(n_rows) / sum(n_rows), list(map(real_fit, states))
    booleanizer = _united_booleanizer([state.booleanizer for state in states])
    for at, (fit, state) in enumerate(zip(fits, states, strict=True)):
        clauses = translated(fit.clauses, state.booleanizer._columns, booleanizer._columns)
        fits[at] = replace(fit, clauses=clauses)
    mean, target = summed_fits(zip(fits, shares, strict=True)), states[0].target
    offset = float(shares @ [state.target.offset for state in states])
    scale = 1.0
    if target.classes is None:
        largest = max(abs(mean.weights).max(initial=0), abs(mean.intercept).max())
        scale = max(largest, 1e-12 * abs(offset)) or 1.0
    mean = WeightedClauses(mean.clauses, mean.weights / scale, mean.intercept / scale)
    target, seed = replace(target, scale=scale, offset=offset), states[0].seed
    if all(state.if_missing is None for state in states):
        # Stored summaries name this model by its numbers, so its rounding must stay as it is.
        unit = 10.0 ** math.floor(math.log10(1e-5 * scale) + 1e-9)
        votes, bias = (np.round(part * scale / unit) for part in (mean.weights, mean.intercept))
        return FittedRules(
            booleanizer=booleanizer,
            target=replace(target, scale=unit, offset=unit * round(offset / unit)),
            seed=seed,
            clauses=Clauses.of(mean.clauses, votes, bias),
            support=None,
        )
    # No coarser than any site, whose unit is at most a hundredth of its residual.
    residual_sd = 100 * min(state.target.scale for state in states) / scale
    return fitted_rules(
        mean,
        booleanizer,
        target,
        seed,
        unit=rounding_unit(mean.weights, target, residual_sd, fine=True),
        literal_shares=None,
        support=None,
        if_missing=_mean_shares(mean, states, fits, shares),
    )


def _on_trained_bits(state: FittedRules) -> FittedRules:
    """Without the bits that only make blanks neutral. Its `voter` is not to be used."""
    old, literals = state.booleanizer, state.clauses.literals
    if not isinstance(old, Booleanizer) or state.if_missing is None:
        return state
    new = copy(old)._adopt(as_trained(old._columns), named=bool(old._trained_names))
    items = renumbering(old._columns, new._columns)[literals.items]
    clauses = replace(state.clauses, literals=RaggedArray(literals.starts, items))
    return replace(state, booleanizer=new, clauses=clauses)


def _mean_shares(
    mean: WeightedClauses,
    states: Sequence[FittedRules],
    fits: Sequence[WeightedClauses],
    factors: NDArray[Any],
) -> list[Shares]:
    """For each rule, the sites' shares, each by the size of the site's part in its weight."""
    found: dict[tuple[int, ...], list[tuple[float, Shares]]] = {one: [] for one in mean.clauses}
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
    states = [model._fitted for model in models]
    machines = [state.machine for state in states]
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(one, name) for one in machines], int(name != "polarity"))
        for name in _MACHINE_ARRAYS
    }
    thresholds = np.array([one.thresholds for one in machines], np.int64).sum(axis=0)
    joined["thresholds"] = narrowed(thresholds, "A pooled threshold")
    machine = replace(machines[0], **joined, stuck=None)
    T = sum(
        model._family().suited_to(state).learning(state.machine).T
        for model, state in zip(models, states, strict=True)
    )
    changes = {"n_clauses": len(machine.polarity), "T": T, "warm_start": True}
    pool = TsetlinClassifier(**models[0].get_params(deep=False) | changes)
    return pool._start_from(deepcopy(states[0].booleanizer), states[0].target, machine)


def _are_alike(booleanizers: Sequence[Encoder]) -> bool:
    first = booleanizers[0]
    if isinstance(first, Booleanizer):  # its parameters only say how it was fitted
        return all(one._columns == first._columns for one in booleanizers)
    return all(one._describe() == first._describe() for one in booleanizers)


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
