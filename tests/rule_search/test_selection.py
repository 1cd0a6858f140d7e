"""Newton steps from sums alone reach the fit on the rows themselves."""

import numpy as np
import pytest

from tsetlinkit._base.bits import Bits
from tsetlinkit._engines.base import get_engine
from tsetlinkit._model.columns import Column
from tsetlinkit._model.losses import LOSSES
from tsetlinkit._model.task import Regression, classification
from tsetlinkit._rule_search.ensemble import BoostingProblem
from tsetlinkit._rule_search.objective import WeightedLoss
from tsetlinkit._rule_search.selection import FeatureIndex, clause_loss_sums, newton_step
from tsetlinkit._rule_search.weights import WeightedClauses


@pytest.mark.parametrize(("edges", "direction"), [([], 0), ([0.5], 0), ([0, 1], 0), ([0.5], -1)])
def test_sums_give_the_weights_of_the_rows(edges, direction):
    rng = np.random.default_rng(0)
    bits = rng.random((900, 4)) < 0.5
    score = 2.0 * bits[:, 0] - (bits[:, 1] & bits[:, 2]) + rng.normal(size=900)
    task = classification(np.arange(len(edges) + 1)) if edges else Regression()
    y = np.digitize(score, edges) if edges else score
    layout = FeatureIndex([Column(name, "flag") for name in "abcd"], [direction, 0, 0, 0])
    weighted = WeightedLoss(task, LOSSES[task.default_loss], y, rng.uniform(0.5, 1.5, 900))
    whole = BoostingProblem(get_engine(), layout, Bits.of(bits), weighted, 3, 0)
    clauses, penalties = [(0,), (1, 2), (3, 5)], np.array([1.0, 2.0, 3.0])
    start = WeightedClauses(clauses, np.zeros((3, task.n_outputs)), whole.constant().intercept)

    pooled = start
    for _ in range(200):
        sums = clause_loss_sums(whole.engine, whole.bits, weighted, pooled)
        pooled = newton_step(pooled, sums, penalties, whole.index.clause_signs(clauses))
    local = whole.refit(start, penalties, 500, tolerance=1e-10)
    assert pooled.weights == pytest.approx(local.weights, abs=0.01)
    assert sums.loss == pytest.approx(weighted.value(whole.scores_of(local)), abs=0.05)
    assert (pooled.weights[0, 0] == 0) == (direction < 0)
