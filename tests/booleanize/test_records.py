"""Records against the same rows in a frame."""

import json
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from types import MappingProxyType

import numpy as np
import pandas as pd
import pytest
from awkward_tables import _telling, awkward, typed
from generated_models import generated
from sklearn.model_selection import cross_val_score

from tsetlinkit import (
    Booleanizer,
    CompositeClassifier,
    DataWarning,
    InputError,
    RuleClassifier,
    TsetlinClassifier,
    read_table,
)

ROWS = np.arange(600)
X = pd.DataFrame(
    {
        "age": 18 + ROWS % 53,
        "plan": np.array(["basic", "plus", "pro"])[ROWS % 3],
        "unread": ROWS % 7 * 1.5,
    }
)
Y = np.where((X.age > 40) & (X.plan == "basic"), "leaves", "stays")
RECORDS = X.to_dict("records")
LEAVER = {"plan": "basic", "age": 41}


@pytest.fixture(scope="module")
def model():
    model = RuleClassifier().fit(X, Y)
    assert model.booleanizer_._names_read(model._model.clauses) == {"age", "plan"}
    return model


def outcome(model, X):
    """The sums or the error, and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = model._sums(X).tolist()
        except InputError as error:
            result = str(error)
    return result, [str(one.message) for one in caught]


@pytest.mark.parametrize(
    "name", ["rules", "lines, quantity", "filled", "filled, dates", "dates", "fuzzy"]
)
def test_generated_rows(name):
    case = generated(name)
    records, clauses = case.X.to_dict("records"), case.model._model.clauses
    assert outcome(case.model, records) == outcome(case.model, case.X)
    if "when" in case.X:
        records = [one | {"when": None if pd.isna(w := one["when"]) else str(w)} for one in records]
    n_quick = 0
    for record, sums in zip(records, case.sums.tolist(), strict=True):
        if case.model.booleanizer_._encode_record(clauses, record):
            n_quick += 1
            assert outcome(case.model, record) == ([sums], [])
    assert n_quick >= 10


def test_free_text_in_records():
    case = generated("words")
    records = case.X.to_dict("records")
    assert outcome(case.model, records) == outcome(case.model, case.X)
    assert [outcome(case.model, one)[0][0] for one in records[:30]] == case.sums[:30].tolist()


@pytest.mark.parametrize("name", ["thresholds", "dates"])
def test_values_on_a_threshold(name):
    case = awkward(name)
    frame = (
        case.X.map(lambda one: None if pd.isna(one) else str(one)) if name == "dates" else case.X
    )
    found = [outcome(case.model, [record])[0][0] for record in frame.to_dict("records")]
    assert found == case.sums.tolist()


@pytest.mark.parametrize("name", ["float32", "float16", "int64", "offset", "duration", "codes"])
def test_values_keep_their_meaning(name):
    case = typed(name)
    found = [case.model.predict(record)[0] for record in case.X[:24].to_dict("records")]
    assert found == case.predictions[:24].tolist()


def test_odd_values_give_the_results_warnings_and_errors_of_a_frame():
    training = pd.DataFrame(
        {
            "size": ROWS % 9 / 10,
            "flag": ROWS % 2,
            "open": ROWS % 3 == 0,
            "code": pd.Categorical(np.array(["1", "True", "a"])[ROWS % 3]),
            "when": pd.Timestamp("2024-01-01") + pd.to_timedelta(ROWS % 50, "D"),
        }
    )
    model = _telling(training)
    usual = {"size": 0.2, "flag": 1, "open": False, "code": "a", "when": "2024-01-20"}
    odd = [None, np.nan, "", "N/A", "1", " 0.3", "A", "true", True, 1, 1.0, 7, -np.inf, 10**20]
    odd += [np.float32(0.1), np.int64(1), "2024-03-02T10:00", "2024-01-05T10:00Z", "1/13/2024"]
    for record in (usual | {name: value} for name in usual for value in odd):
        assert outcome(model, [record]) == outcome(model, pd.DataFrame([record])), record


def test_a_percentage_without_its_sign_warns_in_one_record_too(tmp_path):
    (tmp_path / "t.csv").write_text("rate,n\n" + "".join(f"{n}%,1\n" for n in range(40)))
    model = _telling(read_table(tmp_path / "t.csv")[["rate"]])
    assert outcome(model, {"rate": 0.2}) == outcome(model, {"rate": "20%"})
    with pytest.warns(DataWarning, match="20% is read as 0.2"):
        model.predict({"rate": 20})


def test_fields_are_matched_by_name(model):
    other = {"id": [1], 3: {"a": 1}, "unread": 1.5, "age": "40", "plan": "Basic"}
    for given in LEAVER, [LEAVER], (MappingProxyType(LEAVER),):
        assert model.predict(given).tolist() == ["leaves"]
    assert model.predict([LEAVER, other]).tolist() == ["leaves", "stays"]
    assert model.score([LEAVER, other], ["leaves", "leaves"]) == 0.5


def test_all_methods_take_records(model):
    frame = pd.DataFrame([LEAVER | {"unread": 0.0}])[list(X)]
    for name in "predict_proba", "decision_function", "effects", "counterfactual":
        assert str(getattr(model, name)(LEAVER)) == str(getattr(model, name)(frame))
    assert model.explain([LEAVER]).to_frame().equals(model.explain(frame).to_frame())
    assert model.importance(RECORDS).equals(model.importance(X))
    assert str(model.rules(RECORDS, Y)) == str(model.rules(X, Y))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"plan": "basic"}, r"^The record lacks the field 'age', .* None \(null in JSON\)"),
        ([LEAVER, {"Age": 4, "plan": "pro"}], r"at position 1 lacks .*If 'Age' is meant"),
        ([{}], "lacks the field 'age'"),
        ([LEAVER, None], "holds a NoneType at position 1"),
        ([LEAVER, LEAVER | {"age": [41]}], "at position 1 has a list in the field 'age'"),
        (LEAVER | {"age": 10**400}, "'age' holds too large a number"),
        ({"age": [41], "plan": ["basic"]}, r"dict of columns.*pd\.DataFrame\(X\)"),
        (pd.Series([LEAVER]), r"Pass list\(X\)"),
    ],
)
def test_bad_records(model, given, message):
    for method in model.predict, model.explain:
        with pytest.raises(InputError, match=message):
            method(given)


def test_a_fit_on_records_is_that_on_their_frame(model):
    nested = [{"age": one["age"], "has": {"plan": one["plan"]}} for one in RECORDS]
    assert str(RuleClassifier().fit(RECORDS, Y).rules()) == str(model.rules())
    fitted = RuleClassifier().fit(nested, Y)
    assert fitted.feature_names_in_.tolist() == ["age", "has.plan"]
    assert fitted.predict({"has": {"plan": "basic"}, "age": 50}).tolist() == ["leaves"]
    assert cross_val_score(RuleClassifier(2), RECORDS, Y, cv=2).min() > 0.95
    with pytest.raises(InputError, match="position 600 lacks the field 'unread'"):
        RuleClassifier().fit([*RECORDS, LEAVER], [*Y, "leaves"])


def test_later_batches_and_other_estimators_match_by_name():
    turned = [{"id": [1]} | dict(reversed(one.items())) for one in RECORDS]
    booleanizer = Booleanizer().fit(X)
    assert (booleanizer.transform(turned) == booleanizer.transform(X)).all()
    machines = [TsetlinClassifier(4, n_epochs=1, random_state=0).fit(X, Y) for _ in range(2)]
    states = [
        one.partial_fit(rows, Y).states_ for one, rows in zip(machines, [X, turned], strict=True)
    ]
    assert (states[0] == states[1]).all()
    composite = CompositeClassifier(machines).fit(X, Y)
    assert (composite.predict_proba(turned) == composite.predict_proba(X)).all()


def test_nothing_that_is_kept_is_pickled_or_goes_stale(model):
    model = deepcopy(model)
    model.predict(X[:1])
    size = len(pickle.dumps(model))
    assert model.predict(LEAVER).tolist() == ["leaves"]
    assert len(pickle.dumps(model)) == size
    stays = model.predict_proba(LEAVER)[0, 1]
    assert model.set_params(threshold=stays / 2).predict(LEAVER).tolist() == ["stays"]
    model.set_params(threshold=None).fit(X, X.unread > 4)
    assert model.predict({"unread": 6}).tolist() == [True]


def test_threads_share_a_model(model):
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(deepcopy(model).predict, json.loads(json.dumps(RECORDS))))
    assert np.concatenate(found).tolist() == Y.tolist()


def test_a_sparse_matrix_that_is_a_dict_is_no_record():
    case = generated("sparse")
    assert (case.model.predict(case.X.todok()) == case.predictions).all()
