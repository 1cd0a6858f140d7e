"""The native engine equals the reference, on every kernel and at any thread count."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from tsetlinkit._base.bits import Bits, pack
from tsetlinkit._base.lists import Lists
from tsetlinkit._engines.native import KERNELS, NativeEngine
from tsetlinkit._engines.reference import ReferenceEngine
from tsetlinkit._engines.schedule import Epoch
from tsetlinkit._model.learning import Learning
from tsetlinkit._model.machine import Machine, alternating_polarity
from tsetlinkit._model.voter import Voter

ENGINES = [NativeEngine(n_jobs, kernel) for kernel in KERNELS for n_jobs in (1, 3)]

seeds = st.integers(0, 2**32 - 1)
widths = st.integers(1, 300) | st.sampled_from([31, 32, 33, 63, 64, 65, 127, 128, 129, 256])
learnings = st.builds(
    Learning,
    T=st.integers(1, 40),
    s=st.floats(1, 30),
    boost=st.booleans(),
    weighted=st.booleans(),
    max_literals=st.none() | st.integers(1, 10),
    weight_floor=st.sampled_from([1, 0, None]),
    learn_threshold=st.booleans(),
    selection=st.sampled_from(["proportional"] * 4 + ["mistakes", "margin", "always"]),
    frozen=st.sampled_from([False] * 5 + [True]),
)


def clustered_rows(rng, n_rows, n_bits, n_classes, gaps=False):
    """Noisy copies of one pattern per class, so that even long clauses fire."""
    labels = rng.integers(n_classes, size=n_rows)
    patterns = rng.random((n_classes, n_bits)) < rng.random(n_bits)
    matrix = patterns[labels] ^ (rng.random((n_rows, n_bits)) < 0.4 * rng.random(n_bits) ** 4)
    unknown = (rng.random(matrix.shape) < 0.02) & gaps
    return Bits(pack(matrix & ~unknown), n_bits, pack(unknown) if gaps else None), labels


def assert_engines_agree(start, learning, bits, labels, seed, n_epochs, drop_clause=0.0):
    def trained(engine):
        machine = start.copy()
        for number in range(n_epochs):
            epoch = Epoch(seed, number)
            order = epoch.order(len(bits))
            schedule = epoch.multiclass(order, labels, machine.weights.shape, drop_clause)
            engine.train(machine, learning, bits, schedule)
        return machine

    expected = trained(ReferenceEngine())
    sums = ReferenceEngine().class_sums(expected.voter(), bits)
    for engine in ENGINES:
        actual = trained(engine)
        assert_array_equal(actual.states, expected.states)
        assert_array_equal(actual.weights, expected.weights)
        assert_array_equal(actual.thresholds, expected.thresholds)
        assert_array_equal(engine.class_sums(actual.voter(), bits), sums)
    return expected


@settings(max_examples=150)
@given(
    seed=seeds,
    n_rows=st.integers(1, 70),
    n_bits=widths,
    n_classes=st.integers(2, 4),
    n_clauses=st.integers(1, 12) | st.sampled_from([63, 64, 65, 130]),
    n_states=st.integers(1, 128) | st.sampled_from([1, 2, 128]),
    learning=learnings,
    drop_clause=st.sampled_from([0.0, 0.3]),
    gaps=st.booleans(),
    from_blank=st.booleans(),
)
def test_training(
    seed, n_rows, n_bits, n_classes, n_clauses, n_states, learning, drop_clause, gaps, from_blank
):
    rng = np.random.default_rng(seed)
    bits, labels = clustered_rows(rng, n_rows, n_bits, n_classes, gaps)
    start = Machine.blank(n_classes, alternating_polarity(n_clauses), n_bits, n_states)
    if not from_blank:
        # Both ends of the range, where states saturate, and both sides of the boundary.
        top = rng.random(start.states.shape) < 1 / n_bits
        near_end = rng.random(start.states.shape) < 0.5
        start.states[:] = np.where(top, n_states, n_states - 1)
        start.states[near_end] = np.where(top, 2 * n_states - 1, 0)[near_end]
        start.weights[:] = rng.integers(-3, 9, start.weights.shape)
        start = replace(start, polarity=rng.choice(np.int8([1, -1]), n_clauses))
    assert_engines_agree(start, learning, bits, labels, seed, 2, drop_clause)


@pytest.mark.parametrize("n_bits", [5, 70, 700])
def test_training_across_blocks_and_tapes(n_bits):
    bits, labels = clustered_rows(np.random.default_rng(n_bits), 2100, n_bits, 2, gaps=True)
    labels[::7] ^= 1  # noise keeps the feedback coming
    start = Machine.blank(2, alternating_polarity(10), n_bits, 128)
    learning = Learning(T=30, s=6.0, boost=True, weighted=True)
    end = assert_engines_agree(start, learning, bits, labels, seed=1, n_epochs=1)
    assert end.states.min() < 100 < 128 < end.states.max()
    assert end.weights.max() > 1


@given(seed=seeds, n_rows=st.integers(0, 1100), n_bits=widths, n_clauses=st.integers(1, 140))
def test_prediction_with_any_weights(seed, n_rows, n_bits, n_clauses):
    rng = np.random.default_rng(seed)
    bits, _ = clustered_rows(rng, n_rows, n_bits, 3, gaps=seed % 2 == 0)
    usually_true = np.flatnonzero(bits.literals()[:1].any(axis=0)) if n_rows else np.arange(2)
    lengths = rng.choice([0, 1, 2, 5, 16, 17, 40], n_clauses) * (len(usually_true) > 0)
    votes_on = rng.random((n_clauses, 3)) < 0.6
    limit = rng.choice([2, 300, 2**31 - 1])
    voter = Voter(
        literals=Lists.of(lengths, rng.choice(usually_true, lengths.sum())),
        outputs=Lists.of(votes_on.sum(axis=1), np.nonzero(votes_on)[1]),
        weights=rng.integers(-limit, limit, votes_on.sum(), dtype=np.int32),
        bias=rng.integers(-limit, limit, 3, dtype=np.int32),
    )
    reference = ReferenceEngine()
    outputs, sums = (
        reference.clause_outputs(voter.literals, bits),
        reference.class_sums(voter, bits),
    )
    for engine in ENGINES:
        assert_array_equal(engine.clause_outputs(voter.literals, bits), outputs)
        assert_array_equal(engine.class_sums(voter, bits), sums)


@settings(max_examples=40)
@given(seed=seeds, n_bits=widths, n_clauses=st.integers(1, 70), learning=learnings)
def test_regression(seed, n_bits, n_clauses, learning):
    rng = np.random.default_rng(seed)
    bits, _ = clustered_rows(rng, 90, n_bits, 3)
    learning = replace(learning, selection="regression")
    votes = rng.integers(learning.T + 1, size=90)
    schedule = Epoch(seed, 0).schedule(np.zeros(90), np.arange(90), votes, (1, n_clauses), 0.1)
    machines = []
    for engine in ReferenceEngine(), *ENGINES:
        machines.append(Machine.blank(1, np.ones(n_clauses, np.int8), n_bits, 5))
        engine.train(machines[-1], learning, bits, schedule)
        assert_array_equal(machines[-1].states, machines[0].states)
        assert_array_equal(machines[-1].weights, machines[0].weights)
