"""Guided machines on the native engine equal the reference, on every kernel and thread count."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
from guided_cases import problem
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax

from tsetlinkit._base.bits import RaggedArray
from tsetlinkit._engines import guided_reference
from tsetlinkit._engines.guided import (
    HIGHEST_STATE,
    Epochs,
)
from tsetlinkit._engines.native import KERNELS, NativeEngine
from tsetlinkit._engines.reference import ReferenceEngine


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
    [
        ("identity", 1, 64),
        ("logit", 1, 128),
        ("logit", 3, 64),
        ("softmax", 11, 192),
        ("log", 1, 64),
        ("quantile", 1, 64),
    ],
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
        (2, {"n_favoured": 0}, "favoured"),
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
