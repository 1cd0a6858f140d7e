import logging

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.metrics import mean_squared_error

import tsetlinkit as tk
from tsetlinkit._tuning.search import Trial
from tsetlinkit._tuning.tune import winner

NAMES = ["n_clauses", "T", "s", "max_literals"]


def test_it_mends_poor_settings_and_leaves_the_estimator_alone(small, xor):
    X, y = xor
    poor = small(n_clauses=2, s=1.0)
    before = poor.get_params()
    found = tk.tune(poor, X[:200], y[:200], n_trials=6)
    assert poor.get_params() == before
    assert not poor.__sklearn_is_fitted__()
    assert found.estimator.get_params() == before | found.settings
    assert poor.fit(X[:200], y[:200]).score(X[200:], y[200:]) < 0.8
    assert found.estimator.fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.95
    assert found.trials.loc[:1, :"s"].to_numpy().tolist() == [[2, 8, 1], [200, 800, 5]]
    assert eval(f"dict({str(found).splitlines()[1]})") == found.settings


def test_it_beats_the_defaults_on_the_parity_of_five_bits():
    X = np.random.default_rng(0).integers(0, 2, (2000, 10))
    y = X[:, :5].sum(axis=1) % 2
    model = tk.TsetlinClassifier(60, n_epochs=15, random_state=0)
    found = tk.tune(model, X[:1000], y[:1000], n_trials=14, fixed="n_clauses")
    default, tuned = (
        one.fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) for one in (model, found.estimator)
    )
    assert tuned > default + 0.05


def test_poor_trials_stop_early(small, birds, clock):
    trials = tk.tune(small(), *birds, n_trials=12).trials
    pruned = trials[trials.outcome == "pruned"]
    assert len(pruned) >= 3
    assert (pruned.epochs <= 5).all()
    assert (trials.epochs.drop(pruned.index) == 10).all()
    assert len(clock.calls) == 5 * trials.epochs.sum()


def test_a_seed_gives_one_search_whatever_the_threads(small, birds):
    one, same, other = (
        tk.tune(small(n_epochs=2, **given), *birds, n_trials=10, fixed="n_clauses").trials
        for given in ({}, {"n_jobs": 2}, {"random_state": 2**64 - 1})
    )
    pd.testing.assert_frame_equal(one, same)
    assert not one[NAMES].equals(other[NAMES])


def test_fixed_settings_stay_and_a_fixed_default_follows_the_clauses(small, xor):
    model = small(s=3.3, max_literals=np.int64(5), n_epochs=2)
    found = tk.tune(model, *xor, n_trials=5, fixed=["T", "s", "max_literals"])
    assert found.settings | {"n_clauses": 0} == dict(zip(NAMES, [0, None, 3.3, 5], strict=True))
    assert found.trials.n_clauses.nunique() == 5
    assert (found.trials["T"] == 4 * found.trials.n_clauses).all()
    assert (found.trials[["s", "max_literals"]] == [3.3, 5]).all(axis=None)


def test_a_gain_within_the_noise_does_not_win():
    noise = np.resize([0.5, -0.5], 100)  # a standard error of 0.05
    first, lucky, better, best, unfinished = (
        Trial({}, outcome, 1, losses)
        for outcome, losses in [
            ("finished", np.ones(100)),
            ("finished", 0.96 + noise),
            ("finished", np.full(100, 0.98)),
            ("finished", 0.9 + noise),
            ("pruned", np.zeros(100)),
        ]
    )
    assert winner([first, lucky, unfinished]) is first
    assert winner([first, lucky, better]) is better
    assert winner([first, best, better]) is best


def test_the_loss_is_that_of_a_real_fit_on_the_split(birds):
    X, y = birds[0], birds[0].wing * 2.0 + birds[0].ringed
    model, rows = tk.TsetlinRegressor(20, n_epochs=4, random_state=0), np.arange(300)
    trials = tk.tune(model, X, y, n_trials=4, cv=[(rows[:200], rows[200:])]).trials
    for _, trial in trials.iterrows():
        budget = None if pd.isna(trial.max_literals) else trial.max_literals
        model.set_params(**trial[:"s"], max_literals=budget, n_epochs=trial.epochs)
        predicted = model.fit(X[:200], y[:200]).predict(X[200:])
        assert trial.loss == pytest.approx(mean_squared_error(y[200:], predicted))


def test_bits_are_made_once_a_fold_and_from_its_training_rows(small, birds, monkeypatch):
    fitted_on, fit = [], tk.Booleanizer.fit
    monkeypatch.setattr(
        tk.Booleanizer, "fit", lambda self, X: fitted_on.append(X.shape[0]) or fit(self, X)
    )
    tk.tune(small(n_epochs=1), *birds, n_trials=4)
    assert fitted_on == [240] * 5


def test_a_fitted_booleanizer_is_kept(small, birds):
    coarse = tk.Booleanizer().fit(birds[0][:20])
    tuned = tk.tune(small(booleanizer=coarse), *birds, n_trials=1).estimator.fit(*birds)
    assert list(tuned.booleanizer_.get_feature_names_out()) == list(coarse.get_feature_names_out())


def test_a_scan_is_tuned_like_its_rows_in_memory(small, birds, tmp_path):
    birds[0].assign(species=birds[1]).to_csv(path := tmp_path / "birds.csv", index=False)
    X, scan, model = tk.read_table(path), tk.scan_table(path), small(n_epochs=2)
    y = X.pop("species")
    pd.testing.assert_frame_equal(
        tk.tune(model, scan, "species", n_trials=2).trials, tk.tune(model, X, y, n_trials=2).trials
    )
    with pytest.raises(tk.InputError, match="Leave cv out"):
        tk.tune(model, scan, "species", n_trials=2, cv=[([0], [1])])


def _family_cases():
    X, y = load_digits(return_X_y=True)
    X, y = X[y < 3][:120] > 8, y[y < 3][:120]
    images, words, patches = X.reshape(-1, 8, 8), sparse.csr_array(X), {"patch_shape": (4, 4)}
    return {
        "unweighted": (tk.TsetlinClassifier, {"weighted": False}, X, y),
        "patches": (tk.TsetlinClassifier, patches, images, y),
        "sparse": (tk.TsetlinClassifier, {"negations": False}, words, y),
        "balanced": (tk.TsetlinClassifier, {"class_weight": "balanced"}, X, y == 0),
        "a class of one row": (tk.TsetlinClassifier, {}, X, np.r_[9, y[1:]]),
        "regression": (tk.TsetlinRegressor, {}, X, y * 1e100),
        "regression over patches": (tk.TsetlinRegressor, patches, images, y),
        "coalesced": (tk.CoalescedTsetlinClassifier, {}, X, y.astype(str)),
        "labels": (tk.CoalescedTsetlinClassifier, {}, X, np.c_[y > 0, y > 1]),
        "fuzzy": (tk.FuzzyTsetlinClassifier, {}, images, y),
        "fuzzy, two classes": (tk.FuzzyTsetlinClassifier, {"negations": False}, words, y == 1),
    }


@pytest.mark.parametrize("name", _family_cases())
def test_every_family_improves_on_a_single_clause(name):
    kind, parameters, X, y = _family_cases()[name]
    model = kind(1, s=1, n_epochs=5, random_state=0, **parameters)
    found = tk.tune(model, X, y, n_trials=4)
    assert found.trials.loss.notna().all()
    assert found.estimator.fit(X, y).score(X, y) > model.fit(X, y).score(X, y)


def test_class_weights_count_in_the_loss(small):
    X, y = np.random.default_rng(0).integers(0, 2, (400, 1)), np.arange(400) % 10 == 0
    plain, balanced = (
        tk.tune(small(class_weight=weight), X, y, n_trials=1).trials.loss[0]
        for weight in (None, "balanced")
    )
    assert plain < 0.45
    assert balanced == pytest.approx(np.log(2), abs=0.02)


def test_early_stopping_ends_a_trial(small, birds):
    model = small(n_epochs=10_000, early_stopping=True, n_iter_no_change=2)
    trials = tk.tune(model, *birds, n_trials=2).trials
    assert (trials.outcome == "finished").all()
    assert trials.epochs.between(3, 100).all()


def test_optuna_is_quiet_and_its_logging_is_left_as_it_was(small, xor, optuna, capfd):
    logger, records = logging.getLogger("optuna"), []
    handler, level = logging.Handler(), optuna.logging.get_verbosity()
    handler.emit = records.append
    logger.addHandler(handler)
    try:
        tk.tune(small(n_epochs=2), *xor, n_trials=10, fixed="n_clauses")
        assert (records, capfd.readouterr()) == ([], ("", ""))
        optuna.create_study()
    finally:
        logger.removeHandler(handler)
    assert (len(records), optuna.logging.get_verbosity()) == (1, level)


@pytest.mark.parametrize("kind", [tk.TsetlinClassifier, tk.TsetlinRegressor])
def test_rows_of_no_weight_are_neither_learnt_nor_scored(kind, xor):
    X, counts = xor[0][:, :2], np.arange(300) % 3 == 0
    y = np.where(counts, X[:, 0], 1 - X[:, 0])
    model = kind(10, n_epochs=20, random_state=0)
    assert tk.tune(model, X, y, sample_weight=counts, n_trials=1).trials["loss"].iloc[0] < 0.15
    assert tk.tune(model, X, y, n_trials=1).trials["loss"].iloc[0] > 0.2
