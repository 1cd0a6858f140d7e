"""The fitted state of a shrunk model."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.missing_values import compared_inputs
from tsetlinkit._model.model import Model
from tsetlinkit._rules.simplification import lossless


def without_loss(model: Model) -> Model:
    """Without automata, and with the same sums on every row."""
    if model.training and not model.clauses.is_plain:  # only Shapley values need them
        model = replace(model, literal_frequencies=None)
    shrunk = lossless(model.rule_clauses, model.clause_columns)
    if model.clauses is not model.rule_clauses and not _compare_the_same_columns(model, *shrunk):
        return model
    return with_clauses(replace(model, training=None), *shrunk)


def _compare_the_same_columns(model: Model, clauses: Clauses, origins: NDArray[np.intp]) -> bool:
    """Rules that say the same of filled cells can differ on empty ones, so none may merge."""
    old, columns = model.rule_clauses.literals, model.columns
    is_whole = len(origins) == len(old)
    return is_whole and compared_inputs(clauses.literals, columns) == compared_inputs(old, columns)


def with_clauses(model: Model, clauses: Clauses, origins: NDArray[np.intp]) -> Model:
    """`origins` has for each new clause one of the present ones that fires on the same rows."""
    fractions = model.if_missing
    return replace(
        model,
        rule_clauses=clauses,
        support=model.support and model.support.take(origins),
        if_missing=None if fractions is None else tuple(fractions[at] for at in origins),
        stability=model.stability and model.stability.take(origins),
    )
