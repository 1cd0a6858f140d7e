"""What a site tells of its rows under a given model, as plain arrays."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import compress
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import AnyBits, RaggedArray
from tsetlinkit._base.errors import InputError
from tsetlinkit._base.limits import check_memory
from tsetlinkit._base.partitions import Moments
from tsetlinkit._data.support import count_support, literal_counts, summed_support
from tsetlinkit._data.targets import class_factors, read_weights
from tsetlinkit._engines.base import Engine
from tsetlinkit._estimators.base import ClauseEstimator
from tsetlinkit._estimators.rule_models import RuleClassifier, RuleRegressor
from tsetlinkit._model.measurements import Support
from tsetlinkit._model.missing_values import parts
from tsetlinkit._model.model import Model
from tsetlinkit._model_file.booleanizers import describe_bits
from tsetlinkit._rule_search.learner import directions_of, weighted_loss
from tsetlinkit._rule_search.objective import LEAST_VARIANCE, LossSums, WeightedLoss
from tsetlinkit._rule_search.selection import FeatureIndex, chosen_from, clause_loss_sums
from tsetlinkit._rule_search.weights import WeightedClauses, fitted_rules, rounding_unit
from tsetlinkit.distributed._means import real_fit

Summary = Mapping[str, NDArray[Any]]

_MOST_CELLS = 10_000_000
"""Of the curvature: 80 MB."""
_POSITIVE = "weight", "rows", "sample_weights"


def summarize(
    model: RuleClassifier | RuleRegressor, X: Any, y: Any, sample_weight: Any = None
) -> dict[str, NDArray[Any]]:
    """Sums over one site's rows, from which `merge` chooses and weighs the model's rules.

    They are numeric arrays whose size does not depend on the rows: `np.savez(path, **summary)`
    saves them, and `np.load` needs no pickle. They include exact counts of the rows and classes
    that each rule meets, so they are not private in the sense of differential privacy.
    """
    if not isinstance(model, RuleClassifier | RuleRegressor):
        raise InputError(
            f"A summary is of a RuleClassifier or RuleRegressor, not a {type(model).__name__}. "
            "Pass the model that merge(models) returned."
        )
    if y is None:
        raise InputError("A summary needs y. Pass the target of the site's rows.")
    state, engine = model._model, model._engine()
    fit, task = real_fit(state), state.task
    if len(fit.intercept) * len(fit.clauses) ** 2 > _MOST_CELLS:
        raise InputError(
            f"The model has {len(fit.clauses):,} rules, and a summary can cover "
            f"{math.isqrt(_MOST_CELLS // len(fit.intercept)):,}. Fit the sites' models with a "
            "lower max_rules."
        )
    bits, truth = model._labelled_bits(X, y)
    assert truth is not None
    weights = given = read_weights(sample_weight, len(bits))
    if isinstance(model, RuleClassifier):
        totals = np.bincount(truth, weights, len(model.classes_)).astype(np.float64)
        weights = weights * class_factors(model.class_weight, model.classes_, totals)[truth]
    if not len(counted := np.flatnonzero(weights)):
        raise InputError("class_weight leaves every row here with zero weight. Leave the site out.")
    bits, truth, weights = bits.take(counted), truth[counted], weights[counted]
    loss = weighted_loss(task, model._loss(task), truth, weights, state.score_offset, 1.0)
    sums = _sums_in_part(engine, state, bits, loss)
    own = None if sample_weight is None else given[counted]
    support = count_support(engine, state.rule_clauses, bits, state.task, truth, own)
    moments = Moments.of(truth)
    return ({} if support.weights is None else {"sample_weights": support.weights}) | {
        "model": _fingerprint(model),
        "weight": np.array(weights.sum()),
        "loss": np.array(sums.loss),
        "slopes": sums.gradient,
        "curvatures": sums.hessian,
        "moments": np.array([len(truth), moments.mean, moments.variance]),
        "rows": support.rows,
        "totals": np.asarray(support.totals),
        "literal_rows": literal_counts(bits),
    }


def _sums_in_part(engine: Engine, state: Model, bits: AnyBits, loss: WeightedLoss) -> LossSums:
    """By rule. Its output is that of its clause, plus each part's times the part's share."""
    fit, columns = real_fit(state), state.columns
    found = list(parts(state.rule_clauses.literals, state.if_missing or (), columns))
    if found:
        masks = engine.clause_masks(RaggedArray.joined([part.literals for part in found]), bits)
        found = list(compress(found, map(np.any, masks)))
    if not found:
        return clause_loss_sums(engine, bits, loss, fit)
    clauses = list(dict.fromkeys([*fit.clauses, *(part.literals for part in found)]))
    check_memory(
        24 * len(fit.intercept) * len(clauses) ** 2,
        f"A summary of {len(fit.clauses):,} rules on rows with empty cells",
        "Fit the sites' models with a lower max_rules.",
    )
    places = {clause: 1 + at for at, clause in enumerate(clauses)}
    outputs = np.eye(1 + len(fit.clauses), 1 + len(clauses))
    for part in found:
        outputs[1 + part.rule, places[part.literals]] = part.fraction
    sums = clause_loss_sums(
        engine, bits, loss, WeightedClauses(clauses, outputs[1:, 1:].T @ fit.weights, fit.intercept)
    )
    return replace(
        sums, gradient=outputs @ sums.gradient, hessian=outputs @ sums.hessian @ outputs.T
    )


def rules_from(model: Any, summaries: Sequence[Summary], max_rules: int | None) -> Model:
    """The best of the state's rules, weighed anew. `model` has the parameters."""
    state = model._model
    checked = [_checked(summary, at, model) for at, summary in enumerate(summaries)]
    total = {name: np.sum([one[name] for one in checked], axis=0) for name in _shapes(state)}
    pool, n_rows = real_fit(state), int(total["rows"][-1])
    moments = reduce(add, (_moments(*one["moments"]) for one in checked))
    objective = model._loss(state.task)
    # As in a search: weights of rows with a mean of 1, and a target with a variance of 1.
    factor, scale = n_rows / total["weight"], objective.standardisation(moments)[1]
    loss = factor * float(total["loss"]) / scale**2
    noise = max(objective.dispersion(2 * loss, n_rows), LEAST_VARIANCE)
    gradient, hessian = factor * total["slopes"] / scale, factor * total["curvatures"]
    sums = LossSums(loss, gradient, hessian, noise * n_rows, n_rows)
    pool = WeightedClauses(pool.clauses, pool.weights / scale, pool.intercept / scale)
    fit = chosen_from(_layout(model, state), pool, sums, max_rules)
    kept = np.array(list(map(pool.clauses.index, fit.clauses)), dtype=np.intp)
    residual_sd = math.sqrt(noise) if state.task.is_regression else None
    unit = rounding_unit(fit.weights, state.task, scale, residual_sd, fine=max_rules is None)
    weights = np.round(fit.weights * scale / unit) * unit / scale
    # The intercept makes up for the rounding, by how often each rule holds.
    gram = sums.hessian.mean(axis=0)
    intercept = fit.intercept + gram[0, 1 + kept] / gram[0, 0] @ (fit.weights - weights)
    support = summed_support(
        Support(one["rows"].astype(np.int64), 1.0 * one["totals"], one.get("sample_weights"))
        for one in checked
    )
    chosen = fitted_rules(
        WeightedClauses(fit.clauses, weights, intercept),
        state.task,
        state.inputs,
        scale=scale,
        offset=state.score_offset,
        unit=unit,
        literal_frequencies=total["literal_rows"] / n_rows,
        support=support.take(kept),
        if_missing=None if state.if_missing is None else [state.if_missing[at] for at in kept],
    )
    return replace(chosen, seed=state.seed)


def _layout(model: Any, state: Model) -> FeatureIndex:
    columns = state.columns
    return FeatureIndex(columns, directions_of(model.monotonic_cst, columns, state.task.n_outputs))


def _moments(n_rows: float, mean: float, variance: float) -> Moments:
    """A site does not tell its least and greatest value, which are those of single rows."""
    spread = math.sqrt(abs(variance))
    return Moments(n_rows, mean, n_rows * spread**2, mean - spread, mean + spread)


def _fingerprint(model: ClauseEstimator) -> NDArray[np.uint8]:
    state = model._model
    fit = real_fit(state)
    parts = fit.clauses, fit.weights.tolist(), fit.intercept.tolist(), float(state.score_offset)
    text = json.dumps([describe_bits(model.booleanizer_), *parts], sort_keys=True)
    return np.frombuffer(hashlib.sha256(text.encode()).digest(), dtype=np.uint8).copy()


def _shapes(state: Model) -> dict[str, tuple[int, ...]]:
    size, n_outputs = len(state.rule_clauses.literals) + 1, len(state.rule_clauses.bias)
    return {
        "weight": (),
        "loss": (),
        "slopes": (size, n_outputs),
        "curvatures": (n_outputs, size, size),
        "moments": (3,),
        "rows": (size,),
        "totals": (len(state.task.classes) or 1, size),
        "literal_rows": (2 * state.n_bits,),
    }


def _checked(summary: Summary, at: int, model: ClauseEstimator) -> dict[str, NDArray[Any]]:
    cure = "Give each site the model that merge(models) returns, and pass what summarize gives."
    if not isinstance(summary, Mapping) or "model" not in summary:
        raise InputError(f"summaries[{at}] is not a summary. {cure}")
    if not np.array_equal(summary["model"], _fingerprint(model)):
        raise InputError(f"summaries[{at}] is of another model. {cure}")
    shapes = _shapes(model._model)
    if "sample_weights" in summary:
        shapes["sample_weights"] = shapes["rows"]
    arrays = {name: np.asarray(summary.get(name)) for name in shapes}
    for name, shape in shapes.items():
        array = arrays[name]
        is_sound = array.shape == shape and array.dtype.kind in "iuf" and np.isfinite(array).all()
        if not is_sound or (name in _POSITIVE and not array.max() > 0):
            raise InputError(f"summaries[{at}] is damaged: see its {name!r}. Copy it again.")
    return arrays
