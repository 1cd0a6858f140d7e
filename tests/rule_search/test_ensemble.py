"""A proposer's machine finds planted clauses that drawing at random does not."""

from math import comb

import numpy as np
import pytest

from tsetlinkit._base.bits import Bits
from tsetlinkit._engines.base import get_engine
from tsetlinkit._engines.schedule import Epoch
from tsetlinkit._model.automata import Hyperparameters
from tsetlinkit._model.columns import Column
from tsetlinkit._model.losses import SquaredError
from tsetlinkit._model.task import Regression
from tsetlinkit._rule_search.ensemble import BoostingProblem, Proposer
from tsetlinkit._rule_search.objective import WeightedLoss
from tsetlinkit._rule_search.selection import FeatureIndex

N_BITS, N_CLAUSES, SEEDS = 20, 60, range(10)
NOT = N_BITS  # added to a bit, it gives the negated literal
BITS = np.random.default_rng(0).random((2000, N_BITS)) < 0.5
FLIPPED = np.random.default_rng(1).random(2000) < 0.1
AND = BITS[:, 2] & BITS[:, 7] & ~BITS[:, 11]
XOR = BITS[:, 3] ^ BITS[:, 5]


def noisy(truth):
    labels = truth ^ FLIPPED
    return labels - labels.mean()


def proposed(*residuals, seed=0, max_conditions=3, directions=(0,) * N_BITS):
    layout = FeatureIndex([Column(f"x{at}", "flag") for at in range(N_BITS)], directions)
    residuals = np.array(residuals)
    loss = WeightedLoss(Regression(), SquaredError(), residuals[0], np.ones(len(BITS)))
    problem = BoostingProblem(get_engine(), layout, Bits.of(BITS), loss, max_conditions, seed)
    learning = Hyperparameters(T=100, s=4.0, boost=True, weighted=True, max_literals=3)
    return Proposer(N_CLAUSES, 3000, learning)(problem, residuals, Epoch(seed, 0))


@pytest.mark.parametrize(
    ("residuals", "clause"),
    [
        (noisy(AND), (2, 7, NOT + 11)),
        (-noisy(AND), (2, 7, NOT + 11)),
        (noisy(XOR), (3, NOT + 5)),
        (noisy(XOR), (3, 5)),
    ],
    ids=["and", "and, lowering", "xor", "xor, lowering"],
)
def test_a_planted_clause_is_proposed_far_more_often_than_by_chance(residuals, clause):
    by_chance = N_CLAUSES / (comb(N_BITS, len(clause)) * 2 ** len(clause))
    assert by_chance < 0.1
    assert np.mean([clause in proposed(residuals, seed=seed) for seed in SEEDS]) >= 0.8
    shuffled = np.random.default_rng(2).permutation(residuals)
    assert np.mean([clause in proposed(shuffled, seed=seed) for seed in SEEDS]) <= 0.2


def test_rows_count_by_the_size_of_their_residual():
    """The signs follow one pattern on a tenth of the rows, and another on the rest."""
    large = np.arange(len(BITS)) < 200
    clauses = proposed(np.where(large, XOR - 0.5, 1e-6 * noisy(AND)))
    assert (3, NOT + 5) in clauses
    assert (2, 7, NOT + 11) not in clauses


def test_each_output_gets_its_own_clauses():
    assert set(proposed(noisy(AND), noisy(XOR))) >= {(2, 7, NOT + 11), (3, NOT + 5)}


def test_a_seed_gives_one_list_of_distinct_clauses():
    clauses = proposed(noisy(AND))
    assert len(set(clauses)) == len(clauses)
    assert clauses == proposed(noisy(AND)) != proposed(noisy(AND), seed=1)


def test_the_limits_of_the_problem_hold():
    assert max(map(len, proposed(noisy(AND), max_conditions=2))) == 2
    clauses = proposed(noisy(XOR), directions=[1] * N_BITS)
    assert (3, 5) in clauses
    assert (3, NOT + 5) not in clauses  # it rises with one column and falls with the other
