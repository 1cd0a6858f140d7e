"""The fitted state of a shrunk model."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._fitted.inference_only import FittedVotes
from tsetlinkit._fitted.state import Fitted, FittedMachine, FittedRules
from tsetlinkit._model.clauses import STRICT, Clauses
from tsetlinkit._model.missing_values import compared_inputs
from tsetlinkit._rules.simplification import lossless

Small = FittedVotes | FittedRules


def without_loss(fitted: Fitted) -> Small:
    """Without automata, and with the same sums on every row."""
    voter, encoder = fitted.voter, deepcopy(fitted.booleanizer)
    if isinstance(fitted, FittedMachine):
        fitted = FittedVotes(
            booleanizer=encoder,
            target=fitted.target,
            seed=fitted.seed,
            # Only Shapley values need them.
            literal_shares=fitted.literal_shares if voter.matching == STRICT else None,
            clauses=voter,
            calibration=fitted.calibration,
            shared=fitted.machine.shared,
        )
    assert isinstance(fitted, Small)
    voter = fitted.rule_voter
    shrunk = lossless(voter, encoder._clause_columns(voter.matching.patches))
    state = replace(fitted, booleanizer=encoder)
    if fitted.voter is not voter and not _same_questions(state, *shrunk):
        return state
    return with_clauses(state, *shrunk)


def _same_questions(state: Small, voter: Clauses, origins: NDArray[np.intp]) -> bool:
    """Rules that say the same of filled cells can differ on empty ones, so none may merge."""
    old, columns = state.clauses.literals, state.booleanizer._columns
    is_whole = len(origins) == len(old)
    return is_whole and compared_inputs(voter.literals, columns) == compared_inputs(old, columns)


def with_clauses(state: Small, voter: Clauses, origins: NDArray[np.intp]) -> Small:
    """`origins` has for each new clause one of the present ones that fires on the same rows."""
    if isinstance(state, FittedVotes):
        return replace(state, clauses=voter)
    shares = state.if_missing
    return replace(
        state,
        clauses=voter,
        support=state.support and state.support.take(origins),
        if_missing=None if shares is None else tuple(shares[at] for at in origins),
        stability=state.stability and state.stability.take(origins),
    )
