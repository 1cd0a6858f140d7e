"""Guided machines on the native engine equal the reference, on every kernel and thread count."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax

from tsetlinkit._base.bits import RaggedArray
from tsetlinkit._engines import guided_reference
from tsetlinkit._engines.guided import (
    HIGHEST_STATE,
    Epochs,
    GuidedMachines,
    GuidedParameters,
    GuidedRows,
    Thermometers,
)
from tsetlinkit._engines.native import KERNELS, NativeEngine
from tsetlinkit._engines.reference import ReferenceEngine

PARAMETERS = GuidedParameters("identity", 0.3, 0.1, 150.0, 400, 90.0, 16, 2.5, 0.5, 12)


def problem(link="identity", n_outputs=1, n_clauses=64, sizes=(9, 1, 1, 30, 3), monotone=False):
    rng, n_rows = np.random.default_rng(n_outputs + n_clauses), 50
    sizes = np.array(sizes, dtype=int)
    firsts = np.cumsum(sizes) - sizes
    directions = rng.integers(-1, 2, len(sizes)) * monotone
    thermometers = Thermometers(
        np.isin(np.arange(sizes.sum()), firsts),
        np.repeat(rng.integers(4, size=len(sizes)), sizes).astype(np.uint8),
        np.repeat(directions, sizes).astype(np.int8),
    )
    levels = rng.integers(sizes + 1, size=(n_rows, len(sizes)))
    cells = RaggedArray.joined([(firsts + row - 1)[row > 0] for row in levels])
    scores = (levels / sizes - 0.5) @ rng.normal(size=(len(sizes), n_outputs)) * 3
    targets = {
        "identity": scores,
        "logit": scores > 0,
        "softmax": scores == scores.max(axis=1, keepdims=True),
    }[link]
    visits = rng.choice([0, 0.5, 1, 1, 2.25], n_rows).astype(np.float32)
    rows = GuidedRows(cells, targets.astype(np.float32), visits, RaggedArray.joined([[], [3, 7]]))
    machines = GuidedMachines.blank(
        np.array([5, 6], dtype=np.uint64),
        rng.integers(1, 20, (2, n_clauses), dtype=np.int16),
        rng.integers(-1, 2, (2, n_clauses), dtype=np.int8) * monotone,
        len(thermometers),
        np.linspace(-4, 4, n_outputs) if n_outputs > 1 else np.zeros(1),
        0.2,
    )
    return machines, thermometers, replace(PARAMETERS, link=link), rows


def trained(engine, machines, thermometers, parameters, rows, parts):
    machines = deepcopy(machines)
    for epochs in parts:
        engine.train_guided(machines, thermometers, parameters, rows, epochs)
    chosen = RaggedArray.joined([range(20), range(10, 50)])
    scores = engine.guided_scores(machines, thermometers, rows.cells, chosen)
    return vars(machines) | {"scores": scores}


def assert_engines_agree(*arguments):
    whole = [Epochs(0, 0, 3, 3), Epochs(1, 0, 1, 2)]
    expected = trained(ReferenceEngine(), *arguments, whole)
    for kernel in KERNELS:
        for n_jobs, parts in (1, whole), (3, [Epochs(0, 0, 1, 3), Epochs(0, 1, 3, 3), whole[1]]):
            for name, actual in trained(NativeEngine(n_jobs, kernel), *arguments, parts).items():
                assert_array_equal(actual, expected[name], strict=True, err_msg=name)
    return expected


@pytest.mark.parametrize("monotone", [False, True])
@pytest.mark.parametrize(
    ("link", "n_outputs", "n_clauses"),
    [("identity", 1, 64), ("logit", 1, 128), ("logit", 3, 64), ("softmax", 11, 192)],
)
def test_the_engines_agree(link, n_outputs, n_clauses, monotone):
    result = assert_engines_agree(*problem(link, n_outputs, n_clauses, monotone=monotone))
    assert np.ptp(result["scores"][:20], axis=0).min() > 0
    assert (result["states"] >= 0).any()


def test_the_engines_agree_without_a_bit():
    assert_engines_agree(*problem(sizes=()))


def test_a_clause_with_too_many_literals_to_count_gives_nothing():
    machines, thermometers, _, rows = problem(sizes=[700] * 5)
    thermometers.doublings[:], machines.weights[:] = 4, 1
    machines.states[..., :10] = HIGHEST_STATE
    chosen = RaggedArray.joined([range(50), []])
    for engine in ReferenceEngine(), *(NativeEngine(1, kernel) for kernel in KERNELS):
        assert_allclose(engine.guided_scores(machines, thermometers, rows.cells, chosen), 54)


def test_a_machine_never_sees_its_held_out_rows():
    machines, thermometers, parameters, rows = problem()
    rows.visits[[3, 7]] = 1
    first = trained(NativeEngine(), machines, thermometers, parameters, rows, [Epochs(0, 0, 3, 3)])
    rows.targets[[3, 7]] += 5
    second = trained(NativeEngine(), machines, thermometers, parameters, rows, [Epochs(0, 0, 3, 3)])
    assert_array_equal(first["weights"][1], second["weights"][1])
    assert (first["weights"][0] != second["weights"][0]).any()


def test_the_engines_links_are_those_of_the_losses():
    scores = np.linspace(-60, 60, 481, dtype=np.float32)
    assert_allclose(guided_reference._inverse_link("logit", scores), expit(scores), atol=1e-5)
    assert_allclose(guided_reference._inverse_link("softmax", scores), softmax(scores), atol=1e-5)


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        (0, {"tolerances": np.zeros((2, 64), np.int16)}, "tolerance"),
        (0, {"tolerances": np.ones((2, 60), np.int16)}, "multiple of 64"),
        (0, {"weights": np.zeros((2, 2, 64), np.float32)}, "shape"),
        (1, {"is_first": np.zeros(44, bool)}, "first bit"),
        (1, {"doublings": np.full(44, 12, np.uint8)}, "doublings"),
        (2, {"batch_size": 1000}, "16 bits"),
        (2, {"link": "probit"}, "unknown link"),
        (3, {"cells": RaggedArray.joined([[44]] * 50)}, "bit that is not there"),
        (3, {"held_out": RaggedArray.joined([[], [50]])}, "row that is not there"),
        (3, {"visits": np.full(50, np.nan, np.float32)}, "visits"),
    ],
)
def test_the_native_engine_checks_its_arguments(part, change, message):
    arguments = list(problem())
    arguments[part] = replace(arguments[part], **change)
    with pytest.raises(ValueError, match=message):
        NativeEngine().train_guided(*arguments, Epochs(0, 0, 1, 1))
