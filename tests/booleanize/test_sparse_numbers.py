"""In a sparse matrix, numbers get thresholds and words stay one bit."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from c_programs import Program
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    OneHotEncoder,
    SplineTransformer,
    StandardScaler,
    normalize,
)
from tools import need_module

from tsetlinkit import Booleanizer, RuleClassifier, RuleRegressor, TsetlinClassifier, export, load
from tsetlinkit._base.partitions import LocalPartitions
from tsetlinkit._booleanize.booleanizer import fit_shared
from tsetlinkit._booleanize.encoding import EncodingPlan
from tsetlinkit._booleanize.inputs import as_table

N, RNG = 400, np.random.default_rng(0)
TEXTS = [" ".join(f"w{k}" for k in RNG.zipf(1.2, n) % 5000) for n in RNG.integers(10, 120, N)]
NUMBERS = pd.DataFrame(
    {
        "age": RNG.integers(18, 90, N),
        "grade": RNG.integers(0, 5, N),
        "stars": RNG.integers(1, 6, N),
        "share": RNG.random(N),
        "signed": RNG.normal(size=N),
        "half zeros": RNG.integers(0, 2, N) * RNG.integers(1, 500, N),
        "length": [len(text.split()) for text in TEXTS],
        "sine": np.sin(np.arange(N)),
        "cosine": np.cos(np.arange(N)),
    }
)
TABLE = NUMBERS.assign(shop=RNG.choice(list("abcdefghij"), N), note=TEXTS)
MIXED = sparse.hstack([CountVectorizer().fit_transform(TEXTS), NUMBERS.to_numpy()], format="csr")


def numeric(X, **parameters):
    columns = Booleanizer(**parameters).fit(X)._columns
    return [at for at, column in enumerate(columns) if column.kind == "number"]


@pytest.mark.parametrize(
    "vectorizer",
    [
        CountVectorizer(),
        TfidfVectorizer(),
        TfidfVectorizer(max_features=50, dtype=np.float32),
        TfidfVectorizer(norm=None),
        HashingVectorizer(n_features=512, alternate_sign=False),
    ],
    ids=str,
)
def test_words_stay_bits_beside_numbers(vectorizer):
    words = vectorizer.fit_transform(TEXTS)
    assert (words != 0).mean(axis=0).max() > 0.9
    assert numeric(words) == []
    assert numeric(sparse.hstack([NUMBERS.to_numpy(), words])) == list(range(9))


def test_only_common_words_that_look_like_shares_get_thresholds():
    words = TfidfVectorizer(norm="l1").fit_transform(TEXTS)
    assert numeric(words) == np.flatnonzero((words != 0).sum(axis=0) >= N / 4).tolist()


def small_numbers():
    rng = np.random.default_rng(1)
    shares = rng.random((N, 5)) * (rng.random((N, 5)) < 0.7)
    return {
        "counts and a rating": np.insert(rng.poisson(0.8, (N, 12)), 5, NUMBERS.stars, axis=1),
        "answers": rng.integers(0, 4, (N, 40)),
        "shares": normalize(shares, "l1"),
        "directions": normalize(shares),
        "rare amounts": rng.gamma(2, 50, (N, 40)) * (rng.random((N, 40)) < 0.2),
        "splines": SplineTransformer(knots="quantile", n_knots=4).fit_transform(NUMBERS[["age"]]),
    }


@pytest.mark.parametrize("name", small_numbers())
def test_small_numbers_are_found_wherever_they_stand(name):
    numbers = sparse.csr_array(small_numbers()[name])
    shops = OneHotEncoder().fit_transform(TABLE[["shop"]])
    for other in shops, *(V().fit_transform(TEXTS) for V in (CountVectorizer, TfidfVectorizer)):
        for n_before in range(3):
            blocks = [other] * n_before + [numbers] + [other] * (2 - n_before)
            first = n_before * other.shape[1]
            assert numeric(sparse.hstack(blocks)) == [*range(first, first + numbers.shape[1])]


def test_numbers_without_words():
    counts = RNG.poisson(0.8, (N, 2))
    gains = (RNG.random((N, 1)) < 0.08) * RNG.integers(100, 9000, (N, 1))
    X = np.hstack([counts, gains, normalize(RNG.random((N, 3))), np.eye(8)[np.arange(N) % 8] * 2.5])
    assert numeric(sparse.csr_array(X)) == list(range(6))
    assert numeric(sparse.csr_array(X), thresholds={"x9": [1]}) == [*range(6), 9]


@pytest.mark.parametrize("scaler", [StandardScaler(), MinMaxScaler(), "passthrough"], ids=str)
@pytest.mark.parametrize("words", [OneHotEncoder(), TfidfVectorizer()], ids=["one-hot", "wide"])
def test_a_column_transformer_that_goes_sparse(scaler, words):
    column = ["shop"] if isinstance(words, OneHotEncoder) else "note"
    steps = make_column_transformer((words, column), (scaler, ["age"]))
    pipeline = make_pipeline(steps, RuleClassifier()).fit(TABLE, TABLE.age > 61)
    assert sparse.issparse(steps.transform(TABLE))
    assert (pipeline.score(TABLE, TABLE.age > 61), len(pipeline[-1].rules())) == (1, 1)


@pytest.mark.parametrize("n_empty", [0, 3000])
@pytest.mark.parametrize(
    "model", [TsetlinClassifier(10, n_epochs=10), RuleClassifier(None, None)], ids=str
)
def test_other_models_find_a_number(model, n_empty, monkeypatch):
    monkeypatch.setattr("tsetlinkit._rule_search.encoding.MOST_COLUMNS", 20)
    X, y = sparse.hstack([sparse.csr_array((N, n_empty)), MIXED[:, -30:]]), NUMBERS.grade > 2
    assert model.set_params(random_state=0).fit(X, y).score(X, y) > 0.97


@pytest.mark.parametrize("width", [60, 3000])
def test_sparse_rows_give_the_bits_of_dense_ones(width):
    X = MIXED[:, -width:].astype(np.float32)
    booleanizer = Booleanizer().fit(X)
    assert_array_equal(booleanizer.transform(X).toarray(), booleanizer.transform(X.toarray()))


def test_partitions_choose_the_same_bits():
    parts = LocalPartitions([as_table(MIXED[at : at + 100]) for at in range(0, N, 100)])
    assert fit_shared(Booleanizer(), parts)._columns == Booleanizer().fit(MIXED)._columns


def test_saved_explained_and_exported(tmp_path):
    X, rows = MIXED[:, -60:], MIXED[:40, -60:]
    words = X[:, : -NUMBERS.shape[1]].toarray() > 0
    y = 3.0 * (NUMBERS.signed < -0.5) + words[:, words.sum(axis=0).argmax()]
    RuleRegressor().fit(X, y).save(tmp_path / "model")
    model, expected = load(tmp_path / "model"), y[:40]
    assert_allclose(model.predict(rows), expected, atol=0.01)
    assert_allclose(model.explain(rows).scores, expected, atol=0.01)
    assert_allclose(Program(tmp_path, [model]).on_rows(model, rows)[:, -1], expected, atol=0.01)
    export(model, "sql", tmp_path / "m.sql")
    with closing(sqlite3.connect(":memory:")) as database:
        pd.DataFrame(rows.toarray()).add_prefix("x").to_sql("data", database, index=False)
        found = pd.read_sql((tmp_path / "m.sql").read_bytes().decode(), database)
    assert_allclose(found.prediction, expected, atol=0.01)
    need_module("onnx")
    export(model, "onnx", tmp_path / "m.onnx")
    session = need_module("onnxruntime").InferenceSession(str(tmp_path / "m.onnx"))
    (found,) = session.run(["value"], {session.get_inputs()[0].name: rows.toarray()})
    assert_allclose(found, expected, atol=0.01)


def test_a_wide_model_names_its_columns_and_takes_dense_rows():
    assert MIXED.shape[1] > 2000
    y = (NUMBERS.age > 61) & (MIXED[:, [0]].toarray()[:, 0] == 0) | (NUMBERS.grade > 3)
    model, last = RuleClassifier().fit(MIXED, y), MIXED.shape[1] - 9
    assert model.score(MIXED, y) == model.score(MIXED.toarray(), y) == 1
    assert {f"x{last}", f"x{last + 1}"} == set(model.importance(MIXED).index[:2])
    assert [rule.rows for rule in model.rules()] == [rule.rows for rule in model.rules(MIXED)]


@pytest.mark.parametrize("fill", [0, np.nan])
def test_the_sparse_types_of_pandas_are_read_as_dense(fill):
    dense = NUMBERS.astype(float).mask(NUMBERS == 0, fill)
    frame = dense.astype(pd.SparseDtype(float, fill))
    assert Booleanizer().fit(frame)._columns == Booleanizer().fit(dense)._columns


def test_a_narrow_sparse_matrix_is_not_screened_by_a_rule_model(monkeypatch):
    widths, encode = [], EncodingPlan.encode
    monkeypatch.setattr(
        EncodingPlan,
        "encode",
        lambda plan, table: widths.append(table.shape[1]) or encode(plan, table),
    )
    RuleClassifier(max_rules=1, random_state=0).fit(MIXED[:, -30:], NUMBERS.grade > 2)
    assert widths == [30, 30]  # for the search, and for the predictions that drift is measured by
