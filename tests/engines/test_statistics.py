"""The packed sums against dense NumPy, and against the reference bit for bit."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tsetlinkit._base.bits import Bits, RaggedArray, pack, unpack
from tsetlinkit._engines.native import KERNELS, NativeEngine
from tsetlinkit._engines.reference import ReferenceEngine
from tsetlinkit._model.clauses import Clauses


@pytest.fixture(params=KERNELS)
def engine(request):
    return NativeEngine(2, request.param)


@pytest.fixture(params=[1, 64, 700])
def data(request):
    rng = np.random.default_rng(0)
    n = request.param
    return rng.random((5, n)) < 0.4, rng.normal(size=(3, n)), rng.random((3, n)) + 0.1


def test_masks(engine, data):
    fires, _, _ = data
    bits, clauses = Bits.of(fires.T), RaggedArray.joined([[0], [5], [1, 7], []])
    strict = Clauses.without_votes(clauses)
    masks = engine.clause_masks(strict, bits)
    assert_array_equal(masks, pack(engine.clause_outputs(strict, bits).T))
    assert_array_equal(unpack(masks, len(bits))[2], fires[1] & ~fires[2])
    fuzzy = replace(strict, tolerances=np.int32([1, 4, 2, 3]))
    masks = engine.clause_masks(fuzzy, bits)
    assert_array_equal(masks, ReferenceEngine().clause_masks(fuzzy, bits))
    assert_array_equal(unpack(masks, len(bits))[2], fires[1] | ~fires[2])


def test_sums_and_scores(engine, data):
    fires, values, _ = data
    assert_allclose(engine.masked_sums(pack(fires), values), fires @ values.T)
    weights, scores = np.arange(15.0).reshape(5, 3), values.copy()
    engine.add_scores(pack(fires), weights, scores)
    assert_allclose(scores, values + weights.T @ fires)


def test_histogram(engine, data):
    fires, gradients, hessians = data
    in_cell = np.random.default_rng(1).random((fires.shape[1], 7)) < 0.3
    cells = RaggedArray.of(in_cell.sum(axis=1), np.nonzero(in_cell)[1])
    sums = engine.histograms(pack(fires), cells, 7, np.vstack([gradients, hessians]))
    assert_allclose(
        sums, np.einsum("kr,mr,rc->kmc", np.vstack([gradients, hessians]), fires, in_cell)
    )


@pytest.mark.parametrize("n_channels", [1, 3, 5, 9, 13])
def test_sums_round_as_in_the_reference(engine, data, n_channels):
    fires, _, _ = data
    rng, masks = np.random.default_rng(n_channels), pack(fires)
    shape = n_channels, fires.shape[1]
    gradients = rng.normal(size=shape) * 10.0 ** rng.integers(-6, 6, shape)
    weights = rng.normal(size=(5, n_channels))
    cells = RaggedArray.joined([rng.integers(7, size=n) for n in rng.integers(4, size=shape[1])])
    literals = RaggedArray.joined([[0], [5], [1, 7], []])

    def results(engine):
        scores = gradients.copy()
        engine.add_scores(masks, weights, scores)
        yield scores
        yield engine.clause_masks(Clauses.without_votes(literals), Bits.of(fires.T))
        yield engine.masked_sums(masks, gradients)
        yield engine.histograms(masks, cells, 7, gradients)

    for actual, expected in zip(results(engine), results(ReferenceEngine()), strict=True):
        assert_array_equal(actual, expected, strict=True)


def test_a_mask_beyond_the_rows_is_refused(engine):
    with pytest.raises(ValueError, match="beyond its end"):
        engine.masked_sums(np.full((1, 1), 8, dtype=np.uint64), np.ones((1, 3)))
    with pytest.raises(ValueError, match="wrong length"):
        engine.masked_sums(np.zeros((1, 2), dtype=np.uint64), np.ones((1, 3)))
