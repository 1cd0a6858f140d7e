import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from family_cases import trained
from generated_models import ALL, COMPOSITES, generated
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from tsetlinkit import (
    CompositeClassifier,
    InputError,
    ModelFileError,
    TsetlinClassifier,
    faults,
    load,
    plots,
    shrink,
)
from tsetlinkit._files import container

pytestmark = pytest.mark.filterwarnings("ignore::tsetlinkit.DataWarning")

SAVED = Path(__file__).parents[1] / "model_file" / "saved"
METHODS = "predict", "predict_proba", "decision_function", "class_sums"


@pytest.mark.parametrize("name", ALL)
def test_every_answer_stays_the_same_also_from_a_file_and_a_pickle(name, tmp_path):
    model, X = generated(name).model, generated(name).X
    original = model._state
    small = shrink(model)
    small.save(tmp_path / "small")
    for copy in small, load(tmp_path / "small"), pickle.loads(pickle.dumps(small)), shrink(small):
        assert type(copy) is type(model)
        for method in METHODS:
            if hasattr(model, method):
                assert_array_equal(getattr(copy, method)(X), getattr(model, method)(X))
    assert model._state is original


@pytest.mark.parametrize("name", [name for name in ALL if name not in COMPOSITES])
def test_rules_and_explanations(name):
    model, X = generated(name).model, generated(name).X[:10]
    small = shrink(model)
    ours, theirs = small.explain(X), model.explain(X)
    if model._model.clauses.patches:  # an implied literal no longer takes a share
        assert_allclose(
            ours.baseline + ours.contributions.sum(axis=1),
            theirs.baseline + theirs.contributions.sum(axis=1),
            atol=1e-9,
        )
    else:
        assert_allclose(ours.contributions, theirs.contributions, atol=1e-9)
    assert type(small.rules(X)) is type(model.rules(X))
    assert 0 < len(small.rules()) <= len(model.rules()) + len(model._model.clauses.bias)


def test_a_trained_machine_reads_the_same_from_a_far_smaller_file(birds, small, tmp_path):
    model = small(n_clauses=200).fit(*birds)
    shrunk = shrink(model, *birds)
    for one in model, shrunk:
        one.save(tmp_path / str(one is shrunk))
    assert (tmp_path / "True").stat().st_size < (tmp_path / "False").stat().st_size / 4
    assert sorted(map(str, shrunk.rules())) == sorted(map(str, model.rules()))
    report = shrunk.shrinkage_
    assert (report.clauses_before, report.literals_before) == (600, model.include_.sum())
    assert report.clauses_after == shrunk.transform(birds[0]).shape[1] < 600
    assert report.clauses_after == len(shrunk.get_feature_names_out())
    assert report.score_before == report.score_after == model.score(*birds)
    assert report.changed == 0
    assert load(tmp_path / "True").shrinkage_ == report
    assert not hasattr(model, "shrinkage_")


def test_formulas_read_the_merged_clauses(birds):
    rules = {"a": ["wing > 200", ("ringed", -2)], "b": ["ringed", "island = Dream"]}
    model = TsetlinClassifier.from_rules(rules, birds[0])
    assert str(shrink(model).formulas(birds[0])) == str(model.formulas(birds[0]))


def test_what_needs_the_automata_is_refused():
    model, X, y = trained("fuzzy")
    small = shrink(model)
    for name in "states_", "include_", "weights_", "polarity_", "history_", "n_iter_":
        assert not hasattr(small, name)
        with pytest.raises(InputError, match="shrunk for inference only"):
            getattr(small, name)
    for call in (
        lambda: small.partial_fit(X, y),
        lambda: shrink(model).set_params(warm_start=True).fit(X, y),
        lambda: plots.clause_lengths(small),
        lambda: faults.inject(small, 0.1, stuck_at=0),
    ):
        with pytest.raises(InputError, match="shrunk for inference only"):
            call()
    assert small.tolerance_ == 4
    assert_array_equal(small.fit(X, y).states_, model.states_)  # fit starts anew, as ever
    assert not hasattr(small, "shrinkage_")


def test_a_machine_without_a_clause_that_fires(tmp_path):
    X = np.eye(3, dtype=int)
    small = shrink(TsetlinClassifier.from_arrays(np.zeros((2, 2, 6), bool), thresholds=[1, 0]))
    small.save(tmp_path / "small")
    assert load(tmp_path / "small").class_sums(X).tolist() == [[-1, 0]] * 3
    assert small.transform(X).shape == (3, 0)
    assert not small.explain(X, reference=X).contributions.any()
    assert len(small.rules(X)) == 1


def test_frozen_and_piped_members_lose_their_automata_too(birds, small):
    members = [FrozenEstimator(small().fit(*birds)), make_pipeline(FunctionTransformer(), small())]
    model = CompositeClassifier(members).fit(*birds)
    shrunk = shrink(model, *birds)
    assert_array_equal(shrunk.predict_proba(birds[0]), model.predict_proba(birds[0]))
    assert shrunk.estimators_[1][-1].shrinkage_.changed == 0
    assert b"TrainingState" in pickle.dumps(model)
    assert b"TrainingState" not in pickle.dumps(shrunk)


def test_wrong_arguments_are_named(birds, small):
    (X, y), model = birds, small().fit(*birds)
    for call, message in [
        (lambda: shrink("model.tsetlin"), r"load\(path\)"),
        (lambda: shrink(model, y=y), "y without X"),
        (lambda: shrink(model, max_bytes=100), "Pass X too"),
        (lambda: shrink(model, X, max_bytes=1e3), "max_bytes must be a whole number"),
        (lambda: shrink(model, X, max_bytes=1), "bytes with no clause at all"),
        (lambda: shrink(model, X, y[:5]), "5"),
        (lambda: shrink(generated("composite").model, X, max_bytes=100), "each of its estimators_"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
    with pytest.raises(NotFittedError):
        shrink(clone(model))


def test_a_file_of_version_1_opens():
    model, expected = load(SAVED / "v1-shrunk.tsetlin"), (SAVED / "v1-shrunk.json").read_text()
    expected = json.loads(expected)
    for method, result in expected["results"].items():
        assert_allclose(getattr(model, method)(pd.DataFrame(expected["rows"])), result)
    assert vars(model.shrinkage_) == expected["shrinkage"]


@pytest.mark.parametrize(
    ("description", "change", "message"),
    [
        ({"tolerance": 2}, {}, "not those of a Tsetlin"),
        ({"shared": True}, {}, "not those of a Tsetlin"),
        ({"estimator": "RuleClassifier", "parameters": {"booleanizer": None}}, {}, "not those of"),
        ({"calibration": {"default_scale": 0, "n_rows": 0}}, {}, "default_scale must be"),
        ({"shrinkage": {}}, {}, "do not fit together"),
        ({}, {"literals": lambda array: array.astype(np.int32) + 1000}, "do not fit together"),
        ({}, {"literals": lambda array: array.astype(np.int64) + 2**32}, "fit in int32"),
        ({}, {"weights": lambda array: array / 2}, "list of integers"),
        ({}, {"weights": lambda array: array[1:]}, "a weight for each vote"),
    ],
)
def test_a_file_whose_parts_do_not_fit(tmp_path, description, change, message):
    right, arrays = container.read(SAVED / "v1-shrunk.tsetlin")
    arrays |= {name: changed(arrays[name]) for name, changed in change.items()}
    container.write(tmp_path / "model", right | description, arrays)
    with pytest.raises(ModelFileError, match=message):
        load(tmp_path / "model")
