"""Ordinary mistakes and awkward inputs end in the right result, or an error that says why."""

import copy
import multiprocessing
import pickle
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.metrics import recall_score, roc_auc_score

from tsetlinkit import (
    CoalescedTsetlinClassifier,
    DataWarning,
    FuzzyTsetlinClassifier,
    InputError,
    TsetlinClassifier,
    load,
)


@pytest.fixture(params=[TsetlinClassifier, CoalescedTsetlinClassifier, FuzzyTsetlinClassifier])
def family(request):
    return request.param


@pytest.fixture
def small(family):
    return partial(family, n_clauses=20, n_epochs=10, random_state=0)


@pytest.fixture
def pixels():
    X = (np.random.default_rng(0).random((200, 70)) < 0.5).astype(np.uint8)
    X[:, 5], X[:, 6] = 0, 1
    return X, X[:, 0] & X[:, 69]


@pytest.mark.parametrize("values", [[0, 1, 2, 3], [0.1, 0.2, 0.6, 0.9], [0, 1, 256, 512]])
def test_counts_and_floats_are_thresholded(small, values):
    X, y = np.tile(values, 50)[:, None], np.tile([0, 0, 1, 1], 50)
    assert small().fit(X, y).score(X, y) == 1


def test_a_column_of_bits_is_thresholded_when_it_later_holds_counts(pixels, small):
    X, y = pixels
    model = small().fit(X, y)
    for scale in (0.4, 256):
        with pytest.warns(DataWarning, match="only 0 and 1"):
            assert_array_equal(model.class_sums(X * float(scale)), model.class_sums(X))


@pytest.mark.parametrize("layout", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_non_zero_means_true_in_a_sparse_matrix(pixels, small, layout):
    X, y = pixels
    counts = layout(X * np.random.default_rng(1).choice([-2, 0.3, 256], X.shape))
    counts.data[0] = 0  # a stored zero
    X = (counts.toarray() != 0).astype(np.uint8)
    model, expected = small().fit(counts, y), small().fit(X, y)
    assert_array_equal(model.states_, expected.states_)
    assert_array_equal(model.class_sums(counts.toarray()), expected.class_sums(X))


def frozen(X):
    X = X.copy()
    X.flags.writeable = False
    return X


@pytest.mark.parametrize(
    "disguise",
    [
        lambda X: X * 255,
        np.asfortranarray,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: X[::-1].copy()[::-1],
        frozen,
        pd.DataFrame,
        np.ndarray.tolist,
        *(
            lambda X, dtype=dtype: X.astype(dtype)
            for dtype in ["?", "i1", "u2", ">i4", "i8", "u8", "f2", "f4", "O"]
        ),
    ],
)
def test_any_form_of_the_same_bits_gives_the_same_model(pixels, small, disguise):
    X, y = pixels
    given, expected = disguise(X), small().fit(X, y)
    untouched = copy.deepcopy(given)
    model = small().fit(given, y)
    assert_array_equal(model.states_, expected.states_)
    assert_array_equal(model.class_sums(given), expected.class_sums(X))
    assert_array_equal(given, untouched)


@pytest.mark.parametrize("names", [["b", "a"], [-1, 1], [3, 7], [False, True], [2.0, 5.0]])
@pytest.mark.parametrize("wrap", [np.array, list, pd.Series, pd.Categorical])
def test_labels_come_back_as_given(pixels, small, names, wrap):
    X, y = pixels
    labels = [names[label] for label in y]
    model = small(n_clauses=100, n_epochs=30).fit(X, wrap(labels))
    assert model.classes_.tolist() == sorted(names)
    assert model.predict(X).tolist() == labels
    assert model.classes_[model.predict_proba(X).argmax(axis=1)].tolist() == labels


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[0], [1]], ["a", "a"], "only one class, 'a'"),
        (np.empty((0, 3)), [], "no rows"),
        (pd.DataFrame(index=range(2)), [0, 1], "no columns"),
        ([[0], [1], [1]], [0, 1], "3 rows but y has 2"),
        ([[0], [1], [1]], ["a", np.nan, "b"], "missing labels.* 1"),
        ([[0], [1], [1]], pd.array([0, 1, None]), "missing labels.* 2"),
        ([[0], [1]], [0, np.inf], "y holds infinity"),
        ([[0], [1]], [0.5, 1.5], "continuous"),
        ([[0], [1]], [[0, 1], [1]], "indicator matrix|MultiLabelBinarizer"),
        ([[0], [1]], [0, "a"], "all text or all numbers"),
        (pd.DataFrame({"a": [0, np.inf]}), [0, 1], "'a' holds infinity"),
        (sparse.csr_array([[np.nan], [1]]), [0, 1], "NaN"),
        ([0, 1], [0, 1], "Reshape"),
        (np.zeros((2, 3, 3, 3, 3)), [0, 1], "shape"),
        ([[0, 1], [1]], [0, 1], "differ in length"),
        (pd.DataFrame([[0, 1], [1, 0]], columns=["a", "a"]), [0, 1], "repeated: 'a'"),
        (pd.DataFrame({"day": pd.to_timedelta(["1D", "2D"])}), [0, 1], "'day' has the type"),
    ],
)
def test_unusable_data(small, X, y, message):
    with pytest.raises(InputError, match=message):
        small().fit(X, y)


@pytest.mark.parametrize("weights", [[1], [1, -1], [1, np.nan], [0, 0], ["a", "b"]])
def test_unusable_weights(small, weights):
    with pytest.raises(InputError, match="sample_weight"):
        small().fit([[0], [1]], [0, 1], sample_weight=weights)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.drop(columns="mass"), "lacks 'mass'"),
        (lambda X: X.assign(extra=1), "has 'extra' besides"),
        (lambda X: X[X.columns[::-1]], "'ringed' where training had 'wing'"),
        (lambda X: X[[*X.columns, "wing"]], "repeated: 'wing'"),
        (lambda X: X.to_numpy()[:, :3], "3 features.* 4 features"),
        (lambda X: X.assign(wing=["tall", *X.wing[1:]]), "'wing'.*'tall'"),
        (lambda X: X.assign(mass=np.inf), "'mass' holds infinity"),
    ],
)
def test_other_columns_at_predict(birds, small, change, message):
    with pytest.raises(InputError, match=message):
        small().fit(*birds).predict(change(birds[0]))


def test_an_array_after_a_frame_warns(birds, small):
    model = small().fit(*birds)
    with pytest.warns(DataWarning, match="training order"):
        assert_array_equal(model.predict(birds[0].to_numpy()), model.predict(birds[0]))


def test_an_unseen_category_matches_nothing_and_warns_once(birds, small):
    model = small().fit(*birds)
    with pytest.warns(DataWarning, match="'island' has 'Anvers'") as caught:
        bits = model.booleanizer_.transform(birds[0].assign(island="Anvers"))
    assert len(caught) == 1
    names = model.booleanizer_.get_feature_names_out()
    assert bits[:, [name.startswith("island") for name in names]].shape == (300, 3)
    assert not bits[:, [name.startswith("island") for name in names]].any()


def test_a_gap_can_decide_the_class(small):
    X, y = pd.DataFrame({"a": [1, 2, np.nan, 4] * 20}), [0, 0, 1, 0] * 20
    model = small().fit(X, y)
    assert model.predict(X).tolist() == y
    assert "a is missing" in map(str, model.rules().top(1))


def test_rare_positives_are_ranked_and_with_balance_predicted(family):
    rng = np.random.default_rng(0)
    y = (np.arange(6000) % 50 == 0).astype(int)
    X = rng.normal(size=(6000, 5)) + 1.5 * y[:, None] * [1, 1, 1, 0, 0]
    plain, balanced = (
        family(class_weight=weight, random_state=0).fit(X[:1000], y[:1000])
        for weight in (None, "balanced")
    )
    least_auc = 0.85 if family is CoalescedTsetlinClassifier else 0.9
    assert roc_auc_score(y[1000:], plain.decision_function(X[1000:])) > least_auc
    assert recall_score(y[:1000], balanced.predict(X[:1000])) == 1
    recalls = [recall_score(y[1000:], model.predict(X[1000:])) for model in (plain, balanced)]
    assert recalls[1] > recalls[0]


@pytest.mark.parametrize("n_clauses", [1, 7])
def test_any_number_of_clauses_works(family, small, n_clauses):
    X, y = [[0], [1]] * 50, [0, 1] * 50
    n_clauses += 2 * (family is CoalescedTsetlinClassifier)  # a pool serves both classes
    assert small(n_clauses=n_clauses).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("s", 0.5),
        ("s", np.nan),
        ("T", 0),
        ("T", 2.5),
        ("n_clauses", 0),
        ("n_states", 129),
        ("drop_clause", 1),
        ("weighted", "no"),
        ("max_literals", 0),
        ("weight_floor", 2),
        ("selection", "best"),
        ("patch_shape", 0),
        ("patch_shape", (2, 2, 2)),
        ("negations", None),
        ("focused", 1),
        ("tolerance", 0),
        ("include_threshold", 256),
        ("n_epochs", -1),
        ("class_weight", "equal"),
        ("random_state", -1),
        ("n_jobs", 0),
    ],
)
def test_illegal_parameters(birds, small, name, value):
    error, message = InputError, f"^{name} must be .* not {re.escape(repr(value))}"
    if name not in small().get_params():
        error, message = TypeError, name
    with pytest.raises(error, match=message):
        small(**{name: value}).fit(*birds)


def test_unknown_names(birds, small):
    with pytest.raises(TypeError, match="clauses"):
        small(clauses=10)
    with pytest.raises(InputError, match="class_weight names 'Gentoo'"):
        small(class_weight={"Gentoo": 2}).fit(*birds)


def test_each_seed_gives_its_one_model_even_in_turns(birds, small):
    in_turns = [small(random_state=seed) for seed in (0, 1)]
    for model in in_turns * 10:
        model.partial_fit(*birds)
    for seed, model in enumerate(in_turns):
        assert_array_equal(model.states_, small(random_state=seed).fit(*birds).states_)
    assert (in_turns[0].states_ != in_turns[1].states_).any()


def test_predict_before_fit_and_a_second_fit(birds, pixels, small, tmp_path):
    model = small()
    for call in (lambda: model.predict(birds[0]), model.rules, lambda: model.save(tmp_path / "m")):
        with pytest.raises(NotFittedError):
            call()
    model.fit(*birds).fit(*pixels)
    assert not hasattr(model, "feature_names_in_")
    assert model.classes_.tolist() == [0, 1]
    assert_array_equal(model.states_, small().fit(*pixels).states_)


def through_joblib(model, path):
    joblib.dump(model, path)
    return joblib.load(path, mmap_mode="r")


def through_save(model, path):
    model.save(path)
    return load(path)


@pytest.mark.parametrize("predict_first", [False, True])
@pytest.mark.parametrize(
    "travel",
    [
        lambda model, _: pickle.loads(pickle.dumps(model)),
        lambda model, _: copy.deepcopy(model),
        lambda model, _: copy.copy(model),
        through_joblib,
        through_save,
    ],
)
def test_a_copy_scores_the_same_and_resumes_as_if_never_stopped(
    birds, small, tmp_path, travel, predict_first
):
    X, y = birds
    model = small(random_state=None, drop_clause=0.1, class_weight={"gentoo": 3}).fit(X, y)
    if predict_first:
        model.predict(X)
    twin = travel(model, tmp_path / "model")
    assert_array_equal(twin.predict_proba(X), model.predict_proba(X))
    assert_array_equal(twin.partial_fit(X, y).states_, model.partial_fit(X, y).states_)
    assert_array_equal(twin.predict_proba(X), model.predict_proba(X))


def test_a_new_process_scores_the_same(pixels, small, tmp_path):
    model = small().fit(*pixels)
    model.save(tmp_path / "saved")
    (tmp_path / "pickled").write_bytes(pickle.dumps(model))
    script = """
import pickle, numpy, tsetlinkit
for model in tsetlinkit.load("saved"), pickle.load(open("pickled", "rb")):
    print(model.predict_proba(numpy.eye(3, 70)).tolist())
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.splitlines() == [str(model.predict_proba(np.eye(3, 70)).tolist())] * 2


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_an_epoch_and_leaves_the_model(family, n_jobs):
    rng = np.random.default_rng(0)
    X, y = rng.random((300_000, 100)) < 0.5, rng.integers(2, size=300_000)
    model = family(100_000, n_jobs=n_jobs).partial_fit(X[:10], y[:10], classes=[0, 1])
    before, main = model.states_, threading.get_ident()

    def interrupt_the_engine():
        # This thread runs during the native call only if that call has released the GIL.
        while sys._current_frames()[main].f_code.co_qualname != "NativeEngine.train":
            time.sleep(0.01)
        signal.pthread_kill(main, signal.SIGINT)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt_the_engine, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        model.partial_fit(X, y)  # left alone, this epoch would take many minutes
    signal.signal(signal.SIGINT, handler)
    assert model.n_iter_ == 1
    assert_array_equal(model.states_, before)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fit_in_a_forked_child(pixels, small):
    model = small(n_jobs=2).fit(*pixels)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        child = pool.apply_async(small(n_jobs=2).fit, pixels).get(timeout=120)
    assert_array_equal(child.states_, model.states_)


def test_predict_from_several_threads(birds, small):
    X = pd.concat([birds[0]] * 10)
    model, expected = small(n_jobs=2).fit(*birds), small().fit(*birds).class_sums(X)
    with ThreadPoolExecutor(4) as pool:
        for sums in pool.map(model.class_sums, [X] * 16):
            assert_array_equal(sums, expected)


@pytest.mark.parametrize(
    "y",
    [
        pd.cut(pd.Series([1, 9] * 20), [0, 5, 10]),
        np.array(["(0, 5]", "(5, 10]"] * 20, dtype=np.dtypes.StringDType()),
    ],
)
def test_intervals_and_numpy_strings_are_text_labels(small, y):
    X = [[0], [1]] * 20
    model = small().fit(X, y)
    assert model.predict(X[:2]).tolist() == ["(0, 5]", "(5, 10]"]
