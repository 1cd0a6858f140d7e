"""Single steps against the published tables, worked out by hand, on both engines."""

from dataclasses import replace

import numpy as np
import pytest

from tsetlinkit._base.bits import Bits
from tsetlinkit._engines.native import NativeEngine
from tsetlinkit._engines.reference import ReferenceEngine
from tsetlinkit._engines.schedule import FOCUSED, Epoch
from tsetlinkit._model.automata import Hyperparameters, Machine

RUNS = 2000
ROW = Bits.of(np.array([[1, 0]]))  # the literals are true, false, false, true


@pytest.fixture(params=[NativeEngine, ReferenceEngine])
def engine(request):
    return request.param


@pytest.fixture
def mean_step(engine):
    """The mean change of the states and the weight of one positive clause, with N = 4."""

    def step(states, target, weight=3, drop_clause=0.0, **settings):
        machine = Machine.blank(RUNS, np.int8([1]), 2, 4)
        machine.states[:], machine.weights[:] = states, weight
        parameters = Hyperparameters(
            **{"T": 1, "s": 4.0, "weighted": True, "selection": "always"} | settings
        )
        steps = np.arange(RUNS), np.zeros(RUNS), np.full(RUNS, target)
        schedule = Epoch(0, 0).schedule(*steps, (RUNS, 1), drop_clause)
        engine().train(machine, parameters, ROW, schedule)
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


def test_the_first_state_past_the_middle_includes(mean_step):
    assert mean_step([3, 4, 3, 3], -1) == [0, 0, 0, 0, 0]  # a false literal silences the clause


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


@pytest.mark.parametrize(
    ("selection", "weight", "change"),
    [("mistakes", 0, 1), ("mistakes", 1, 0), ("margin", 3, 1), ("margin", 4, 0)],
)
def test_a_vote_on_the_edge_counts_as_a_mistake(mean_step, selection, weight, change):
    assert mean_step([7, 0, 0, 7], +1, weight, T=3, selection=selection) == [0, 0, 0, 0, change]


def stepped(engine, machine, outputs, targets, follows=None, **settings):
    """After steps on ROW in which every clause is selected."""
    parameters = Hyperparameters(**{"T": 1, "s": 1e12, "selection": "always"} | settings)
    schedule = Epoch(0, 0).schedule(outputs, np.zeros(len(outputs)), targets, machine.states.shape)
    engine().train(machine, parameters, ROW, replace(schedule, follows=follows))
    return machine


def one_clause(states, n_states=4, **options):
    machine = Machine.blank(1, np.int8([1]), 2, n_states, **options)
    machine.states[:] = states
    return machine


@pytest.mark.parametrize("target", [+1, -1])
def test_the_threshold_moves_against_the_target(engine, target):
    machine = stepped(engine, one_clause([5, 2, 2, 2]), [0], [target], learn_threshold=True)
    assert machine.thresholds.tolist() == [-target]


@pytest.mark.parametrize(
    ("weight", "target", "states"),
    [
        (2, +1, [6, 2, 2, 3]),
        (0, +1, [6, 2, 2, 3]),
        (-2, -1, [6, 2, 2, 3]),
        (2, -1, [5, 3, 3, 2]),
        (-2, +1, [5, 3, 3, 2]),
    ],
)
def test_a_shared_clause_sides_with_the_sign_of_its_weight(engine, weight, target, states):
    machine = one_clause([5, 2, 2, 2]).sharing(np.int32([[9], [weight]]))
    stepped(engine, machine, [1], [target], weighted=True, weight_floor=None)
    assert machine.states.ravel().tolist() == states
    assert machine.weights.ravel().tolist() == [9, weight + target]


def test_a_focused_rival_is_the_class_with_votes_above_minus_T(engine):
    machine = one_clause([7, 0, 0, 7]).sharing(np.int32([[0], [-500], [500], [-500]]))
    outputs, targets = np.tile([0, FOCUSED], 20), np.tile([+1, -1], 20)
    stepped(engine, machine, outputs, targets, targets < 0, T=100, frozen=True)
    assert machine.weights.ravel().tolist() == [20, -500, 480, -500]


@pytest.mark.parametrize(
    ("tolerance", "target", "max_literals", "moves"),
    [
        (2, +1, 3, [1, 0, -1, 1]),  # one literal fails, so it fires, and keeps that literal
        (2, +1, 2, [0, 0, -1, 0]),  # at its budget it stops growing
        (2, -1, 3, [0, 0, 1, 0]),
        (1, -1, 3, [0, 0, 0, 0]),  # silent
    ],
)
def test_fuzzy_feedback(engine, tolerance, target, max_literals, moves):
    states = [130, 130, 100, 100]
    machine = one_clause(states, 128, tolerance=tolerance, include_threshold=128)
    stepped(engine, machine, [0], [target], max_literals=max_literals)
    assert (machine.states.ravel() - states).tolist() == moves


def test_a_silent_fuzzy_clause_forgets_bits_over_s_literals_of_each_kind(engine):
    machine = one_clause([130] * 4, 128, tolerance=1, include_threshold=128)
    stepped(engine, machine, [0], [+1], s=1.0)
    assert machine.states.reshape(2, 2).sum(axis=1).tolist() == [258, 258]


def test_a_literal_that_reached_the_top_state_outlasts_one_forgetting(engine):
    """With N = 2 it rises to 3 and falls to 2, so it still silences the clause in the last step."""
    machine, rows = Machine.blank(1, np.int8([1]), 1, 2), Bits.of(np.array([[1], [0]]))
    machine.states[:] = [2, 0]
    schedule = Epoch(0, 0).schedule([0, 0, 0], [0, 1, 1], [+1, +1, -1], (1, 1))
    engine().train(machine, Hyperparameters(1, 1.0, boost=True, selection="always"), rows, schedule)
    assert machine.states.ravel().tolist() == [2, 0]
