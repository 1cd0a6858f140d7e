"""Copies of a row are told from chance repeats, and fool no held-out set."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import log_loss
from tools import need_module

from tsetlinkit import RuleClassifier, TsetlinClassifier, tune
from tsetlinkit._base.copies import originals_of
from tsetlinkit._evaluation.folds import originals_in

ALL, ROW = np.arange(300), np.arange(640)


def n_copies(X, y):
    return np.count_nonzero(originals_in(pd.DataFrame(X), np.asarray(y)) != np.arange(len(y)))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("n_values", "n_columns", "rows"),
    [
        (10_000, 5, np.tile(ALL, 2)),
        (10_000, 5, np.tile(ALL, 10)),
        (10_000, 5, np.r_[ALL, :3]),
        (10_000, 5, np.r_[ALL, np.arange(960) % 20]),
        (10**6, 1, np.r_[ALL, :100]),
        (2, 5, np.tile(ALL, 2)),
        (2, 8, np.tile(ALL, 5)),
        (2, 8, np.r_[ALL, :270]),
        (2, 10, np.r_[ALL, :150]),
    ],
)
def test_copies_are_found(seed, n_values, n_columns, rows):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, n_values, (300, n_columns)), rng.integers(0, 2, 300)
    assert n_copies(X[rows], y[rows]) == pytest.approx(len(rows) - 300, rel=0.06)


def one_hot(rng):
    codes = rng.integers(0, 6, (1000, 3))
    return np.eye(6)[codes].reshape(1000, -1), codes.sum(axis=1) % 2


def products(rng, n_products, noise):
    which = rng.integers(0, n_products, 1000)
    return rng.random((n_products, 4))[which], which % 2 ^ (rng.random(1000) < noise)


def towns_in_countries(rng):
    town = rng.zipf(1.5, 1500) % 40
    return np.column_stack([town, rng.integers(0, 5, (1500, 2)), town // 4]), town % 2


def party_votes(rng):
    party = rng.integers(0, 2, 1000)
    return party[:, None] ^ (rng.random((1000, 12)) < 0.1), party ^ (rng.random(1000) < 0.1)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "table",
    [
        lambda rng: (rng.integers(0, 2, (600, 8)), rng.integers(0, 2, 600)),
        lambda rng: (rng.integers(0, 2, (600, 14)), rng.integers(0, 2, 600)),
        lambda rng: (rng.random((1000, 30)) < 0.03, rng.integers(0, 2, 1000)),
        lambda rng: (rng.random((640, 4)) * (ROW[:, None] > 200), ROW > 200),
        lambda rng: (ROW[:, None] >> np.arange(6) & 1, ROW % 2),
        lambda rng: (ROW // 5, ROW // 5 % 2),
        lambda rng: products(rng, 50, 0),
        lambda rng: products(rng, 150, 0.1),
        one_hot,
        towns_in_countries,
        party_votes,
    ],
)
def test_rows_that_repeat_by_their_nature_are_no_copies(seed, table):
    assert n_copies(*table(np.random.default_rng(seed))) == 0


@pytest.mark.parametrize("n_exact", [0, 3, 20])
@pytest.mark.parametrize(
    "own",
    [
        {"exported": np.repeat(["2024-01-01", "2024-02-01"], 300)},
        {"ticket": 100_000 + 7 * np.arange(600)},
        {"id": np.arange(600)},
        {"id": np.arange(600), "source": np.repeat([1, 2], 300)},
    ],
)
def test_copies_that_differ_in_one_column(own, n_exact):
    rng, rows = np.random.default_rng(0), np.r_[:600, :n_exact]
    X, y = rng.random((300, 5)), np.tile(rng.integers(0, 2, 300), 2)
    table = pd.DataFrame(np.tile(X, (2, 1))).assign(**own)
    assert n_copies(table.iloc[rows], y[rows]) == 300 + n_exact


def test_a_grid_and_a_column_that_changes_the_target_make_no_copies():
    assert n_copies(ROW[:512, None] >> np.arange(9) & 1, ROW[:512] % 2) == 0
    patients, dose = np.tile(np.random.default_rng(0).random((300, 5)), (2, 1)), ROW[:600] // 300
    assert n_copies(np.c_[patients, dose], dose * patients[:, 0] > 0.5) == 0


def test_copies_of_sentences_sparse_rows_and_rows_with_time_stamps():
    rng, rows = np.random.default_rng(0), np.r_[ALL, np.arange(60) % 10]
    words, y = rng.integers(0, 500, (300, 8)), rng.integers(0, 2, 300)[rows]
    assert n_copies([" ".join(f"w{word}" for word in own) for own in words[rows]], y) == 60
    assert (
        n_copies(pd.DataFrame(words[rows]).assign(at=pd.date_range("2024", periods=360)), y) == 60
    )
    counts = sparse.csr_array((words[:, :, None] == np.arange(500)).sum(axis=1))
    assert originals_of(counts[rows], y).tolist() == rows.tolist()


@pytest.fixture
def tripled_noise():
    """To train on, and new rows."""
    rng = np.random.default_rng(0)
    X, y, rows = rng.random((1150, 6)), rng.integers(0, 2, 1150), np.arange(450) % 150
    return (X[rows], y[rows]), (X[150:], y[150:])


@pytest.mark.parametrize(
    "model",
    [
        TsetlinClassifier(100, n_epochs=15, random_state=0),
        TsetlinClassifier(100, n_epochs=15, early_stopping=True, validation_fraction=0.3),
        RuleClassifier(None, None),
    ],
    ids=["calibration", "early stopping", "unlimited"],
)
def test_copies_do_not_make_a_model_sure_of_noise(tripled_noise, model):
    seen, (X, y) = tripled_noise
    model = model.set_params(random_state=0).fit(*seen)
    assert log_loss(y, model.predict_proba(X)) < 0.76


def test_copies_do_not_fool_a_search(tripled_noise):
    need_module("optuna")
    model = TsetlinClassifier(100, n_epochs=15, random_state=0)
    assert tune(model, *tripled_noise[0], n_trials=1).trials.loss[0] > 0.66
