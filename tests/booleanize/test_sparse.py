import json
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

from tsetlinkit import Booleanizer, RuleClassifier, RuleRegressor, TsetlinClassifier, load
from tsetlinkit._booleanize.inputs import as_table
from tsetlinkit._model.losses import LogLoss
from tsetlinkit._model.task import Binary
from tsetlinkit._model_file.booleanizers import describe_booleanizer, restore_booleanizer
from tsetlinkit._rule_search.encoding import MOST_COLUMNS, promising
from tsetlinkit._rule_search.objective import WeightedLoss


def wide(n_rows, n_columns, common):
    """Ten rare columns to a row, and each of the `common` ones in half of the rows."""
    rng = np.random.default_rng(0)
    items = rng.integers(n_columns, size=(n_rows, 10 + len(common)))
    items[:, 10:] = np.where(rng.random((n_rows, len(common))) < 0.5, common, items[:, 10:])
    entries = np.ones(items.size), items.ravel(), np.arange(n_rows + 1) * items.shape[1]
    X = sparse.csr_array(entries, shape=(n_rows, n_columns))
    return X, X[:, common].toarray().T > 0


def test_items_are_sorted_and_zeros_dropped_in_a_copy():
    data, items = np.array([5.0, 0, -2, 1, -1, 3]), np.array([3, 1, 0, 2, 2, 1])
    X = sparse.csr_array((data.copy(), items.copy(), [0, 3, 3, 5, 6]), shape=(4, 4))
    ones = Booleanizer().fit(sparse.eye_array(4))._encode(as_table(X), "").ones
    assert [ones[row].tolist() for row in range(4)] == [[0, 3], [], [], [1]]
    assert ones.items.dtype == np.int32
    assert_array_equal(X.data, data)
    assert_array_equal(X.indices, items)


@pytest.mark.parametrize("layout", [sparse.csr_matrix, sparse.csc_array, sparse.lil_array])
@pytest.mark.parametrize("trained_on", [sparse.csr_array, np.asarray])
def test_transform_gives_a_sparse_matrix_of_its_own(layout, trained_on):
    counts = np.random.default_rng(0).poisson(0.7, (30, 9))
    booleanizer, X = Booleanizer().fit(trained_on(counts)), layout(counts)
    bits = booleanizer.transform(X)
    assert (bits.format, bits.dtype) == ("csr", np.uint8)
    assert sparse.isspmatrix(bits) == sparse.isspmatrix(X)
    assert_array_equal(bits.toarray(), booleanizer.transform(counts))
    bits.indices[:] = 0
    assert_array_equal(X.toarray(), counts)


def test_a_description_does_not_grow_with_alike_columns():
    booleanizer = Booleanizer().fit(sparse.eye_array(3, 20_000))
    text = json.dumps(describe_booleanizer(booleanizer))
    assert len(text) < 300
    assert restore_booleanizer(json.loads(text))._columns == booleanizer._columns


def test_a_description_keeps_columns_that_differ():
    X = np.array([[0, 1, 5, 5, 0, np.nan, 1], [1, 0, 9, 9, 1, 1, 0]])
    booleanizer = Booleanizer().fit(X)
    copy = restore_booleanizer(json.loads(json.dumps(describe_booleanizer(booleanizer))))
    assert copy._columns == booleanizer._columns


@pytest.mark.parametrize("model", [TsetlinClassifier(4, n_epochs=1), RuleClassifier(2)])
def test_no_estimator_makes_it_dense(model):
    X, (y,) = wide(30_000, 30_000, [7])
    tracemalloc.start()
    model.set_params(random_state=0).fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30_000**2 / 8  # even a bit to a cell


def test_screening_keeps_common_columns_that_say_nothing_alone():
    X, (a, b) = wide(3000, 9000, [8000, 8500])
    rows = np.concatenate([np.flatnonzero(a + 2 * b == case)[:600] for case in range(4)])
    bits = (booleanizer := Booleanizer().fit(X))._encode(as_table(X[rows]), "")
    loss = WeightedLoss(Binary(np.arange(2)), LogLoss(), (a ^ b)[rows], np.ones(len(rows)))
    kept = promising(bits, loss, booleanizer._columns)
    assert {8000, 8500} <= set(kept)
    assert len(kept) == MOST_COLUMNS


def test_rules_found_after_screening_name_the_right_columns(tmp_path):
    X, (a, b) = wide(3000, 9000, [8000, 8500])
    X = X.tolil()
    X[:, 8999] = rare = np.arange(3000) < 12
    model = RuleRegressor(4, random_state=0).fit(X, y := (a & ~b) + 9.0 * rare)
    assert model.score(X, y) > 0.95
    named = {condition.split()[-1] for rule in model.rules() for condition in rule.conditions}
    assert named == {"x8000", "x8500", "x8999"}
    assert [rule.rows for rule in model.rules()] == [rule.rows for rule in model.rules(X)]
    model.save(tmp_path / "model")
    assert_allclose(load(tmp_path / "model").explain(X[:20]).scores, model.predict(X[:20]))


def test_a_narrow_matrix_gives_the_rules_of_its_dense_bits():
    X, (a, b) = wide(300, 200, [3, 4])
    rules = [
        RuleClassifier(3, random_state=0).fit(one, a & ~b).rules() for one in (X, X.toarray() > 0)
    ]
    assert str(rules[0]) == str(rules[1]).partition("\nOn an empty cell")[0]


def test_a_rule_model_follows_a_vectorizer():
    rng = np.random.default_rng(0)
    y = rng.random(600) < 0.3
    texts = [" ".join(f"w{n}" for n in rng.integers(9000, size=8)) + " zprize" * int(v) for v in y]
    pipeline = make_pipeline(CountVectorizer(), RuleClassifier(1, random_state=0)).fit(texts, y)
    assert pipeline[-1].n_features_in_ > 2000
    assert "zprize" in str(pipeline[-1].rules(feature_names=pipeline[0].get_feature_names_out()))
    assert pipeline.predict(["a zprize", "w1 w2"]).tolist() == [True, False]
