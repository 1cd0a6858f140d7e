"""The fitted state of a shrunk model."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._model.clauses import STRICT, Clauses
from tsetlinkit._model.missing_values import compared_inputs
from tsetlinkit._model.model import Model
from tsetlinkit._rules.simplification import lossless


def without_loss(model: Model) -> Model:
    """Without automata, and with the same sums on every row."""
    if model.training and model.clauses.matching != STRICT:  # only Shapley values need them
        model = replace(model, literal_frequencies=None)
    shrunk = lossless(model.rule_clauses, model.clause_columns)
    if model.clauses is not model.rule_clauses and not _same_questions(model, *shrunk):
        return model
    return with_clauses(replace(model, training=None), *shrunk)


def _same_questions(state: Model, voter: Clauses, origins: NDArray[np.intp]) -> bool:
    """Rules that say the same of filled cells can differ on empty ones, so none may merge."""
    old, columns = state.rule_clauses.literals, state.columns
    is_whole = len(origins) == len(old)
    return is_whole and compared_inputs(voter.literals, columns) == compared_inputs(old, columns)


def with_clauses(state: Model, voter: Clauses, origins: NDArray[np.intp]) -> Model:
    """`origins` has for each new clause one of the present ones that fires on the same rows."""
    shares = state.if_missing
    return replace(
        state,
        rule_clauses=voter,
        support=state.support and state.support.take(origins),
        if_missing=None if shares is None else tuple(shares[at] for at in origins),
        stability=state.stability and state.stability.take(origins),
    )
