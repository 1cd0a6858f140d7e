"""Defaults that depend on the rows: rare words, and patterns that may lie anywhere."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from tsetlinkit import (
    CoalescedTsetlinClassifier,
    FuzzyTsetlinClassifier,
    TsetlinClassifier,
    TsetlinRegressor,
    load,
)

TRAIN, TEST = slice(None, None, 2), slice(1, None, 2)
DRAWS, LABELS = np.random.default_rng(0).random((400, 1050)), np.arange(400) % 2
RARE, COMMON = sparse.csr_array(DRAWS < 0.005), sparse.csr_array(DRAWS < 0.3)


def texts():
    """Each has eight of 1,000 idle words, some far commoner than others, and
    one of the 25 that give its class away."""
    rng, n_rows = np.random.default_rng(0), 2000
    y, X = rng.integers(2, size=n_rows), np.zeros((n_rows, 1050), dtype=np.uint8)
    rows = np.arange(n_rows)
    odds = 1 / np.arange(5, 1005)
    X[rows[:, None], 50 + rng.choice(1000, (n_rows, 8), p=odds / odds.sum())] = 1
    X[rows, 25 * y + rng.integers(25, size=n_rows)] = 1
    return sparse.csr_array(X), y


def bumps(n_channels, length, noise):
    """Class k has a bump somewhere in channel k - 1, and class 0 has none."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(0, noise, (400, length, n_channels)), rng.integers(n_channels + 1, size=400)
    for row in np.flatnonzero(y):
        start = rng.integers(length - 8)
        X[row, start : start + 8, y[row] - 1] += 2
    return X, y


def held_out_score(model, X, y):
    return model.set_params(random_state=0).fit(X[TRAIN], y[TRAIN]).score(X[TEST], y[TEST])


@pytest.mark.parametrize("family", [TsetlinClassifier, CoalescedTsetlinClassifier])
def test_rare_words_are_learnt_without_negations(family):
    assert held_out_score(family(negations=False), *texts()) > 0.9


@pytest.mark.parametrize(
    ("family", "for_words", "for_common_bits"),
    [
        (TsetlinClassifier, {"s": 50, "T": 8}, {"s": 5, "T": 80}),
        (CoalescedTsetlinClassifier, {"s": 50, "T": 2}, {"s": 5, "T": 20}),
        (TsetlinRegressor, {"s": 30, "T": 100}, {"s": 3, "T": 100}),
        (FuzzyTsetlinClassifier, {"s": 8.1, "max_literals": 8}, {"s": 81, "max_literals": 32}),
    ],
)
def test_only_rare_bits_without_negations_move_the_defaults(family, for_words, for_common_bits):
    for X, negations, given in [
        (RARE, False, for_words),
        (RARE, True, for_common_bits),
        (COMMON, False, for_common_bits),
    ]:
        implied, stated = (
            family(20, negations=negations, random_state=0, **settings).partial_fit(X, LABELS)
            for settings in ({}, given)
        )
        assert_array_equal(implied.states_, stated.states_)


def test_the_first_batch_fixes_the_rarity(tmp_path):
    TsetlinClassifier(20, negations=False, random_state=0).partial_fit(RARE, LABELS).save(
        tmp_path / "m"
    )
    stated = TsetlinClassifier(20, s=50, T=8, negations=False, random_state=0).partial_fit(
        RARE, LABELS
    )
    assert_array_equal(
        load(tmp_path / "m").partial_fit(COMMON, LABELS).states_,
        stated.partial_fit(COMMON, LABELS).states_,
    )


def test_a_regressor_without_negations_learns_a_constant():
    X, y = texts()
    model = TsetlinRegressor(negations=False)
    assert held_out_score(model, X, y) > 0.3  # below 0.2 if the empty clauses are left out
    empty = ~model.include_.any(axis=2)
    assert model.class_sums(0 * X[:1]) == model.weights_[empty].sum() > 0
    assert f"{model.predict(0 * X[:1])[0]:+.4f}  always" in str(model.rules())


def test_a_small_convolution_finds_a_bump_in_a_long_signal():
    assert held_out_score(TsetlinClassifier(40, patch_shape=8), *bumps(1, 200, 0.5)) > 0.98


def test_a_convolution_regresses_on_where_a_bump_is():
    assert held_out_score(TsetlinRegressor(patch_shape=4), *bumps(2, 40, 0.2)) > 0.85
