"""What the rules of a rule model say of their weights and their support."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from written_rules import applicants, written

from tsetlinkit import InputError, ModelFileError, TsetlinClassifier, load, shrink
from tsetlinkit._base.limits import MAX_VOTE
from tsetlinkit._evaluation.examples import Examples
from tsetlinkit._evaluation.findings import Findings
from tsetlinkit._files import container
from tsetlinkit._model.task import Binary, Regression
from tsetlinkit._report.page import rule_section
from tsetlinkit._rule_search.weights import rounding_unit
from tsetlinkit.distributed import merge, summarize

X = applicants()
WEIGHTS = np.where(X.job == "a", 0.01, 0.5 + X.unused)
STABILITY = np.array([[0.123], [0.04]]), np.array([0.95, 0.5])


def section(model):
    return rule_section(Findings(Examples(X, X.unused, model._model.task, len(X)), model))


@pytest.mark.parametrize(
    ("weights", "scale", "residual", "unit"),
    [
        ([13, 299_998], 1e5, 1e-9, 1),
        ([5 + 1e-9, 10_000], 5000, 1e-8, 1),
        ([2.5, 0.25, 1e-15], 2, 0, 0.01),
        ([40, 10_000], 5000, 3, 0.01),
        ([5.3, 1e9], 1e7, 2e4, 1),
        ([0.012], 2.6, 2.6, 0.001),
        ([9e4, 5e4], 6e4, 5e3, 10),
    ],
)
def test_the_unit_of_a_quantity(weights, scale, residual, unit):
    in_loss = np.array(weights)[:, None] / scale
    assert rounding_unit(in_loss, Regression(), scale, residual / scale, fine=False) == unit
    assert sum(weights) / unit < MAX_VOTE


def test_the_unit_of_log_odds():
    def unit(*weights, fine=False):
        return rounding_unit(np.array([weights]).T, Binary(np.arange(2)), 1.0, None, fine=fine)

    assert (unit(3, 0.2), unit(3, 0.05), unit(3, 1e-6), unit()) == (0.01, 0.001, 0.001, 0.01)
    assert unit(3, 0.2, fine=True) == 1e-5


@pytest.mark.parametrize(
    ("intercept", "shown"), [(2 + 1e-12, "+2"), (2 + 1e-6, "+2"), (2.53, "+2.53")]
)
def test_a_plain_intercept_has_no_noise_digits(intercept, shown):
    y = intercept + 13.0 * (X.job == "a") + 299_998 * (X.job == "b")
    model = written(X, y, {"job = a": 13, "job = b": 299_998}, intercept, unit=1)
    assert re.findall(r"\+[\d.]+", str(model.rules())) == [shown, "+299998", "+13"]


def test_the_intercept_keeps_the_mean_and_is_printed_as_it_is():
    intercept = 0.004123456789123
    y = intercept + 0.01 * (X.job == "a")
    model = written(X, y, {"job = a": 0.01}, intercept, unit=0.001)
    assert model.predict(X).mean() == pytest.approx(y.mean(), rel=1e-5)
    assert model.rules().intercept == model.predict(X)[-1] == 0.0041235
    assert "  +0.0041235  always\n  +0.01       job = a" in str(model.rules())
    assert "+0.0041235" in section(model)


@pytest.mark.parametrize("y", [X.unused, X.unused > 2], ids=["quantity", "classes"])
def test_support_is_weighted(y, tmp_path):
    rules = {"job = a": 1.0, "job = b": 0.9}
    written(X, y, rules, sample_weight=WEIGHTS).save(tmp_path / "model")
    model, plain = load(tmp_path / "model"), written(X, y, rules)
    assert [str(rule) for rule in plain.rules()] == ["job = a", "job = b"]
    assert plain.rules()[0].sample_weight is None
    own = X.job == "b"
    for found in model.rules(), shrink(model).rules(), plain.rules(X, y, sample_weight=WEIGHTS):
        first = found[0]
        assert (str(first), first.rows, first.sample_weight) == ("job = b", 100, WEIGHTS[own].sum())
        assert (first.mean or first.share) == pytest.approx(np.average(y[own], None, WEIGHTS[own]))
        assert "100 rows of weight 349, " in str(found)
        assert found.to_frame().sample_weight[1] == pytest.approx(1)
    assert "100 rows of weight 349 (33%)" in section(model)
    with pytest.raises(InputError, match="sample_weight without X"):
        plain.rules(sample_weight=WEIGHTS)


def test_a_machines_support_is_weighted():
    model = TsetlinClassifier.from_rules({False: [], True: ["job = b"]}, X)
    (rule,) = model.rules(X, X.job == "b", sample_weight=2).top(1)
    assert (rule.rows, rule.sample_weight, rule.share) == (100, 200, 1)


def test_summaries_carry_sample_weights_and_may_lack_them():
    y = 5.0 * (X.job == "b") + X.unused
    model = written(X, y, {"job = b": 5}, 3)
    summaries = [summarize(model, X, y, WEIGHTS), summarize(model, X, y)]
    (rule,) = merge([model], summaries, max_rules=1).rules()
    weights = (WEIGHTS + 1)[X.job == "b"]
    assert (rule.rows, rule.sample_weight) == (200, weights.sum())
    assert rule.mean == pytest.approx(np.average(y[X.job == "b"], weights=weights))


def test_standard_errors_and_frequencies_are_shown_and_saved(tmp_path):
    rules = {"job = a": 1.0, "job = b": 0.5}
    assert written(X, X.unused > 2, rules).rules()[0].standard_error is None
    written(X, X.unused > 2, rules, stability=STABILITY).save(tmp_path / "model")
    model = shrink(load(tmp_path / "model"))
    frame = model.rules().to_frame()
    assert_allclose(frame[["standard_error", "frequency"]], [[0.123, 0.95], [0.04, 0.5]])
    assert re.search(r"\+1.00 \+/- 0.12  job = a .*; found in 95%", str(model.rules()))
    assert re.search(r"\+1.0 ± 0.1<.*95%.*\+0.5 ± 0.04", section(model))
    pruned = shrink(model, X, max_bytes=model.shrinkage_.bytes_after - 1)
    assert pruned.rules()[0].standard_error is None


def test_of_several_classes_the_standard_error_is_that_of_the_highest_weight():
    stability = np.array([[0.1, 0.2, 0.3]]), np.ones(1)
    model = written(X, X.index % 3, {"job = a": [0, 1, -1]}, [0, 0, 0], stability=stability)
    assert model.rules()[0].standard_error == 0.2
    assert "-1.00 +/- 0.20  job = a" in str(model.rules())


@pytest.mark.parametrize(
    ("name", "array"),
    [
        ("standard_errors", -np.ones((2, 1))),
        ("standard_errors", np.ones(2)),
        ("frequencies", np.array([0.5, 2])),
        ("frequencies", None),
        ("support_weights", np.zeros(3)),
        ("support_weights", np.array([9.0, 1, 1])),
        ("support_weights", np.ones(2)),
    ],
)
def test_a_file_with_wrong_arrays(tmp_path, name, array):
    rules, path = {"job = a": 1.0, "job = b": 0.5}, tmp_path / "model"
    written(X, X.unused, rules, sample_weight=WEIGHTS, stability=STABILITY).save(path)
    description, arrays = container.read(path)
    arrays = {key: one for key, one in (arrays | {name: array}).items() if one is not None}
    container.write(path, description, arrays)
    with pytest.raises(ModelFileError, match=name):
        load(path)


def test_a_set_of_hundreds_is_wrapped_in_print_and_folded_in_the_report():
    rows = X.assign(town=[f"Town {at}" for at in range(400)])
    rows = pd.concat([rows] * 3)
    condition = "town in {" + ", ".join(rows.town[:300]) + "}"
    model = written(rows, rows.unused > 2, {f"age > 50 AND {condition}": 1, "job = a": 0.5})
    (whole,) = model.rules()[0].conditions[1:]
    assert set(re.findall(r"Town \d+", whole)) == set(rows.town[:300])
    text = str(model.rules())
    assert max(map(len, text.splitlines())) < 125
    assert re.findall(r"Town \d+", text) == re.findall(r"Town \d+", whole)
    assert len({line.index(" rows") for line in text.splitlines() if " rows," in line}) == 1
    assert re.search(r"<summary>.{,200}, and 290 more}", section(model))
    assert whole in section(model)


@pytest.mark.parametrize(
    ("y", "intercept"), [(X.unused, 2.9925), (X.unused > 2, 0.28), (X.index % 3, [0.5, 0, -0.5])]
)
def test_a_model_without_a_rule(y, intercept, tmp_path):
    written(X, y, {}, intercept).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert not len(model.rules(X, y).top(3).to_frame())
    assert str(model.rules()).endswith("always")
    assert "There is no rule" in section(model)
    assert "always" in model.rules()._repr_html_()
    explanation = model.explain(X[:2])
    assert_allclose(explanation.baseline, intercept)
    assert str(explanation).endswith("always")
    assert not model.importance(X).any()
    assert model.counterfactual(X[:1], to=9 if intercept == 2.9925 else None) is None
    summary = summarize(merge([model, model]), X, y)
    for other in shrink(model, X, y, max_bytes=999), merge([model, model], [summary], max_rules=1):
        assert not len(other.rules())
        assert len(set(other.predict(X))) == 1
