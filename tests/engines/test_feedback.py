"""Single steps against the published tables, worked out by hand, on both engines."""

import numpy as np
import pytest

from tsetlinkit._base.bits import Bits
from tsetlinkit._engines.native import NativeEngine
from tsetlinkit._engines.reference import ReferenceEngine
from tsetlinkit._engines.schedule import Epoch
from tsetlinkit._model.learning import Learning
from tsetlinkit._model.machine import Machine

RUNS = 2000
ROW = Bits.of(np.array([[1, 0]]))  # the literals are true, false, false, true


@pytest.fixture(params=[ReferenceEngine, NativeEngine])
def mean_step(request):
    """The mean change of the states and the weight of one positive clause, with N = 4."""

    def step(states, target, weight=3, drop_clause=0.0, **settings):
        machine = Machine.blank(RUNS, np.int8([1]), 2, 4)
        machine.states[:], machine.weights[:] = states, weight
        learning = Learning(
            **{"T": 1, "s": 4.0, "weighted": True, "selection": "always"} | settings
        )
        steps = np.arange(RUNS), np.zeros(RUNS), np.full(RUNS, target)
        schedule = Epoch(0, 0).schedule(*steps, (RUNS, 1), drop_clause)
        request.param().train(machine, learning, ROW, schedule)
        change = [*(machine.states.mean(axis=(0, 1)) - states), machine.weights.mean() - weight]
        return pytest.approx(change, abs=0.04)

    return step


def test_type_one_on_a_firing_clause(mean_step):
    assert mean_step([5, 2, 2, 2], +1) == [0.75, -0.25, -0.25, 0.75, 1]
    assert mean_step([5, 2, 2, 2], +1, boost=True) == [1, -0.25, -0.25, 1, 1]


def test_type_one_on_a_silent_clause(mean_step):
    assert mean_step([5, 5, 2, 2], +1, boost=True) == [-0.25, -0.25, -0.25, -0.25, 0]


def test_type_two(mean_step):
    assert mean_step([5, 2, 3, 2], -1) == [0, 1, 1, 0, -1]
    assert mean_step([5, 5, 2, 2], -1) == [0, 0, 0, 0, 0]


def test_an_empty_clause_fires_in_training(mean_step):
    assert mean_step([3, 3, 3, 3], -1) == [0, 1, 1, 0, -1]


def test_states_saturate(mean_step):
    assert mean_step([7, 0, 0, 7], +1, boost=True) == [0, 0, 0, 0, 1]


@pytest.mark.parametrize(
    ("floor", "weight", "change"), [(1, 1, 0), (0, 1, -1), (0, 0, 0), (None, -5, -1)]
)
def test_weight_floor(mean_step, floor, weight, change):
    assert mean_step([5, 2, 2, 2], -1, weight, weight_floor=floor) == [0, 1, 1, 0, change]


def test_a_clause_over_budget_forgets(mean_step):
    assert mean_step([5, 2, 2, 5], +1, max_literals=2) == [0.75, -0.25, -0.25, 0.75, 1]
    assert mean_step([5, 2, 2, 5], +1, max_literals=1) == [-0.25, -0.25, -0.25, -0.25, 0]


@pytest.mark.parametrize(("T", "target", "p"), [(5, +1, 0.2), (5, -1, 0.8), (3, +1, 0), (2, -1, 1)])
def test_selection_follows_the_vote(mean_step, T, target, p):
    states = [7, 0, 0, 7] if target > 0 else [7, 2, 2, 7]
    moved = p * (target < 0)
    assert mean_step(states, target, T=T, selection="proportional") == [
        0,
        moved,
        moved,
        0,
        target * p,
    ]


def test_a_dropped_clause_does_not_learn(mean_step):
    assert mean_step([5, 2, 2, 2], -1, drop_clause=0.25) == [0, 0.75, 0.75, 0, -0.75]


def test_regression_selects_by_the_squared_error(mean_step):
    regression = {"T": 10, "selection": "regression"}
    assert mean_step([7, 0, 0, 7], 8, **regression) == [0, 0, 0, 0, 0.25]
    assert mean_step([7, 2, 2, 7], 3, **regression) == [0, 0, 0, 0, 0]
    assert mean_step([7, 2, 2, 7], 2, weight=15, **regression) == [0, 0.64, 0.64, 0, -0.64]
