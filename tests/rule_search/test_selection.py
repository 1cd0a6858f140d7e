"""Newton steps from sums alone reach the fit on the rows themselves."""

import numpy as np
import pytest
from scipy.optimize import minimize

from tsetlinkit._base.bits import Bits
from tsetlinkit._engines.base import get_engine
from tsetlinkit._model.columns import Column
from tsetlinkit._model.task import Regression, classification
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
    weighted = WeightedLoss(task, task.loss, y, rng.uniform(0.5, 1.5, 900))
    clauses, penalties = [(0,), (1, 2), (3, 5)], np.array([1.0, 2.0, 3.0])
    pooled = WeightedClauses(clauses, np.zeros((3, task.n_outputs)), np.zeros(task.n_outputs))
    for _ in range(200):
        sums = clause_loss_sums(get_engine(), Bits.of(bits), weighted, pooled)
        pooled = newton_step(pooled, sums, penalties, layout.clause_signs(clauses))

    holds = np.array([bits[:, 0], bits[:, 1] & bits[:, 2], bits[:, 3] & ~bits[:, 1], np.ones(900)])

    def loss(flat):
        return weighted.value(flat.reshape(4, -1).T @ holds)

    def penalised(flat):
        return loss(flat) + (penalties @ flat.reshape(4, -1)[:3] ** 2).sum() / 2

    bounds = [(None, None)] * (4 * task.n_outputs)
    bounds[0] = (0 if direction > 0 else None, 0 if direction < 0 else None)
    best = minimize(penalised, np.zeros(len(bounds)), bounds=bounds, tol=1e-12).x
    assert pooled.weights == pytest.approx(best.reshape(4, -1)[:3], abs=0.01)
    assert sums.loss == pytest.approx(loss(best), abs=0.05)
    assert (pooled.weights[0, 0] == 0) == (direction < 0)
