import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from generated_models import ALL, COMPOSITES, generated
from line_cases import line_case
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, make_friedman1
from sklearn.frozen import FrozenEstimator
from tools import run_program

from tsetlinkit import (
    CoalescedTsetlinClassifier,
    CompositeClassifier,
    DataWarning,
    FuzzyTsetlinClassifier,
    InputError,
    RuleRegressor,
    TsetlinClassifier,
    TsetlinRegressor,
    export,
    load,
    shrink,
)
from tsetlinkit._deploy import pruning
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.columns import Line

SINGLE = [name for name in ALL if name not in COMPOSITES]


def least_bytes(model, X):
    with pytest.raises(InputError, match="no clause at all") as refusal:
        shrink(model, X, max_bytes=1)
    return int(re.search(r"takes ([\d,]+) bytes", str(refusal.value))[1].replace(",", ""))


def compiled_bytes(model, folder):
    export(model, "c", folder / "model.h")
    tables = "literals", "clauses", "bias", "tests", *["lines"] * bool(model._model.lines)
    total = " + ".join(f"sizeof model_{table}" for table in tables)
    (folder / "main.c").write_text(
        f'#include <stdio.h>\n#include "model.h"\nint main(void) {{ printf("%zu", {total}); }}\n'
    )
    run_program("gcc", folder / "main.c", "-o", folder / "main")
    return int(run_program(folder / "main"))


@pytest.mark.filterwarnings("ignore::tsetlinkit.DataWarning")
@pytest.mark.parametrize("name", SINGLE)
def test_every_family_meets_its_budget_by_the_compilers_count(name, tmp_path):
    model, X = generated(name).model, generated(name).X
    budget = (shrink(model).shrinkage_.bytes_after + least_bytes(model, X)) // 2
    shrink(model, X, max_bytes=budget).save(tmp_path / "small")
    small = load(tmp_path / "small")
    report = small.shrinkage_
    assert compiled_bytes(small, tmp_path) == report.bytes_after <= budget < report.bytes_before
    assert 0 < report.clauses_after < report.clauses_before
    differs = (small.predict(X) != model.predict(X)).reshape(X.shape[0], -1)
    assert report.changed == differs.any(axis=1).mean()


def digits(labels=False):
    X, y = load_digits(return_X_y=True)
    y = np.column_stack([y % 2, y > 4, y % 3 == 0]) if labels else y
    return (X > 7).astype(np.uint8), y


def friedman():
    return make_friedman1(1797, 5, random_state=0)


def heaviest(model, n_literals):
    """The plain way to prune."""
    small = shrink(model)
    voter = small._model.clauses
    order = np.argsort(-abs(voter.matrix()).sum(axis=1), kind="stable")
    light = order[np.cumsum(np.diff(voter.literals.starts)[order]) > n_literals]
    voter.weights[np.isin(voter.outputs.owners(), light)] = 0
    return small


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (TsetlinClassifier(60, n_epochs=8), digits()),
        (FuzzyTsetlinClassifier(20, n_epochs=8), digits()),
        (CoalescedTsetlinClassifier(200, n_epochs=8), digits(labels=True)),
        (TsetlinRegressor(200, n_epochs=8), friedman()),
        (RuleRegressor(40), friedman()),
    ],
    ids=lambda value: type(value).__name__,
)
def test_pruning_beats_dropping_the_lightest_clauses_on_new_rows(model, data):
    order = np.random.default_rng(0).permutation(len(data[1]))
    train, validation, test = (tuple(a[part] for a in data) for part in np.array_split(order, 3))
    model.set_params(random_state=0).fit(*train)
    small = shrink(model, *validation, max_bytes=shrink(model).shrinkage_.bytes_after // 2)
    report = small.shrinkage_
    assert_allclose(report.score_before, model.score(*validation))
    assert_allclose(report.score_after, small.score(*validation))
    assert small.score(*test) > heaviest(model, report.literals_after).score(*test)
    assert small.score(*test) > model.score(*test) - 0.1
    if hasattr(model, "predict_proba"):
        assert abs(small.predict_proba(test[0]) - model.predict_proba(test[0])).mean() < 0.06
    # The answers only score it.
    blind = shrink(model, validation[0], max_bytes=report.bytes_before // 2)
    assert_array_equal(blind.predict(test[0]), small.predict(test[0]))


def test_a_monotonic_model_stays_so():
    X, y = friedman()
    model = RuleRegressor(30, monotonic_cst=[0, 0, 1, 0, 0], random_state=0).fit(X[:600], y[:600])
    small = shrink(model, X, max_bytes=shrink(model).shrinkage_.bytes_after * 2 // 3)
    sweep = np.repeat(X[:50, None], 20, axis=1)
    sweep[:, :, 2] = np.linspace(0, 1, 20)
    steps = np.diff(small.predict(sweep.reshape(-1, 5)).reshape(50, 20))
    assert steps.min() >= 0 < steps.max()
    assert str(small.rules()) == str(small.rules(X[:600], y[:600]))


def test_pruned_machines_make_a_composite(birds, small):
    models = (small(random_state=seed).fit(*birds) for seed in range(2))
    members = [FrozenEstimator(shrink(model, birds[0], max_bytes=250)) for model in models]
    assert CompositeClassifier(members).fit(*birds).score(*birds) > 0.9


def test_an_ample_budget_changes_nothing_and_a_bare_one_warns(birds, small):
    X, model = birds[0], small().fit(*birds)
    ample = shrink(model, X, max_bytes=shrink(model).shrinkage_.bytes_after)
    assert_array_equal(ample.class_sums(X), model.class_sums(X))
    with pytest.warns(DataWarning, match="No clause fits"):
        bare = shrink(model, X, max_bytes=least_bytes(model, X))
    assert set(bare.predict(X)) == {pd.Series(model.predict(X)).mode()[0]}
    assert shrink(model, X[:1], max_bytes=300).shrinkage_.bytes_after <= 300


def test_a_model_without_clauses_states_its_least_size():
    X = np.arange(40.0).reshape(-1, 1)
    model = RuleRegressor(random_state=0).fit(X, np.full(40, 3.3))
    least = least_bytes(model, X)
    shrinkage = shrink(model, X, max_bytes=least).shrinkage_
    assert (shrinkage.clauses_before, shrinkage.bytes_after) == (0, least)


def test_the_slope_of_a_line_makes_up_for_a_rule_that_is_dropped():
    case = line_case([Line(0.0, 100.0, 1.0)])
    X = pd.DataFrame({"c0": np.arange(-20.0, 120)})
    line, above_0 = case.model._model.rule_clauses.literals[0].tolist(), [0]
    clauses = Clauses.of([line, above_0], np.array([[1000], [20_000]]), np.zeros(1))
    model = case.model._adopt(replace(case.model._model, rule_clauses=clauses, if_missing=None))
    small = shrink(model, X, max_bytes=shrink(model).shrinkage_.bytes_after - 1)
    assert list(small._model.lines) == [0]
    best = np.polyfit(X.c0.clip(0, 100), model.predict(X), 1)[0]
    assert best > 1080
    assert_allclose(small._model.rule_clauses.weights, [best], rtol=0.01)


@pytest.mark.filterwarnings("ignore::tsetlinkit.DataWarning")
def test_one_estimate_for_all_classes_prunes_about_as_well(monkeypatch):
    model, X = generated("filled, three classes").model, generated("filled, three classes").X
    budget = shrink(model).shrinkage_.bytes_after * 3 // 4

    def error():
        small = shrink(model, X, max_bytes=budget)
        return abs(small.predict_proba(X) - model.predict_proba(X)).mean()

    apart = error()
    monkeypatch.setattr(pruning, "_MOST_APART", 0)
    assert 0 < error() < 1.25 * apart
