"""Straight lines: as printed, in frames, in explanations and in counterfactuals."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from generated_models import LINES, generated
from numpy.testing import assert_allclose
from printed_rules import scores_from_text
from written_rules import written

from tsetlinkit import InputError, TsetlinClassifier
from tsetlinkit._data.support import count_support
from tsetlinkit._model.columns import Line
from tsetlinkit._model.line_terms import LineTerm, line_between, with_lines
from tsetlinkit._rules.slopes import value_at

pytestmark = pytest.mark.filterwarnings("ignore::tsetlinkit.DataWarning")

AT = np.arange(400)
X = pd.DataFrame(
    {
        "area": np.where(AT >= 320, np.nan, 30.0 + AT % 32 * 7),
        "income": np.where(AT % 5, AT * 251.37, np.nan),
        "town": np.array(["Ayr", "Bath"])[AT % 2],
    }
)
TARGETS = {"quantity": AT * 1.0, "two classes": AT % 2, "three classes": AT % 3}


def sloping(target="quantity", rules=None, unit=""):
    """+310 for each 1 of area, and -2 for each 1,000 of income; for classes, a ten-thousandth."""
    y = TARGETS[target]
    size = {"quantity": [1.0], "two classes": [1e-4], "three classes": [1e-4, -2e-4, 0]}[target]
    size, grain = np.array(size), 1 if target == "quantity" else 0.01
    rules = rules or {"town = Ayr": 5000 * size, "area > 100 AND town = Bath": -2000 * size}
    model = written(X, y, rules, -20_000 * size, unit=grain)
    terms = []
    for name, low, high, slope in ("area", 40, 250, 310), ("income", 0, 90_000, -0.002):
        line = line_between(low, high, whole=name == "area")
        share = line.steps(X[name].dropna()).mean() / line.n_steps
        terms.append(LineTerm(name, line, slope * line.step * size, share))
    own = with_lines(model._model, terms, grain / 100)
    own = replace(own, inputs=(replace(own.columns[0], unit=unit), *own.columns[1:]))
    bits = model._adopt(own)._bits(X)
    return model._adopt(
        replace(own, support=count_support(model._engine(), own.rule_clauses, bits, own.task, y))
    )


def scores_of(model, rows):
    return getattr(model, "decision_function", model.predict)(rows).reshape(len(rows), -1)


def test_a_line_is_one_rule_with_one_condition():
    rules = sloping(unit="m2").rules()
    assert len(rules) == 4
    assert rules[0].conditions == ("for each 1 m2 of area, from 40 to 250",)
    assert repr(rules[0]) == "<Rule: +310 for each 1 m2 of area, from 40 to 250>"
    assert rules[0].line == ("area", 1, 40, 250, 1)
    lines = [" ".join(line.split()) for line in str(rules).splitlines()]
    assert lines[2].startswith(
        "+310 for each 1 m2 of area, from 40 to 250 up to +65100, in steps of 1; "
        "if missing: as at 138.90625"
    )
    assert lines[5].startswith(
        "-20 for each 10000 of income, from 0 to 90000 up to -180, in steps of 10;"
    )
    frame = rules.to_frame(intercept=True)
    assert frame.loc[1, ["weight", "n_conditions", "column", "per", "low", "high"]].tolist() == [
        *(310, 1, "area", 1, 40, 250)
    ]
    assert frame.per.isna().tolist() == [True, False, True, True, False]
    assert "flat beyond its ends" in rules._repr_html_()


@pytest.mark.parametrize("target", TARGETS)
def test_the_printed_text_alone_gives_the_scores(target):
    size = {"quantity": [1.0], "two classes": [1e-4], "three classes": [1e-4, -2e-4, 0]}[target]
    model = sloping(
        target, {"town = Ayr": 5000 * np.array(size), "area > 135": 2000 * np.array(size)}
    )
    rng = np.random.default_rng(0)
    new = X.assign(area=rng.integers(0, 600, len(X)) / 2, income=rng.normal(5e4, 4e4, len(X)))
    rows = pd.concat([X, new], ignore_index=True)
    found, scores = scores_from_text(str(model.rules()), rows), scores_of(model, rows)
    is_full = rows.notna().all(axis=1)
    assert_allclose(found[is_full], scores[is_full], rtol=0, atol=1e-9)
    # What a line adds on an empty cell is rounded to a whole vote.
    assert_allclose(found, scores, rtol=0, atol=model._model.score_scale)


@pytest.mark.parametrize("name", [*LINES, *TARGETS])
def test_the_rules_that_hold_add_up_with_what_each_line_adds(name):
    # A generated rule that no value meets has a share all the same, so those rows are filled.
    model = generated(name).model if name in LINES else sloping(name)
    rows = generated(name).X.dropna()[:30] if name in LINES else X[300:330]
    explanation, scores = model.explain(rows), scores_of(model, rows)
    total = explanation.baseline + explanation.contributions.sum(axis=1)
    assert_allclose(total.reshape(scores.shape), scores, atol=1e-9)
    for row, score in enumerate(scores):
        frame = explanation.fired(row).to_frame(intercept=True)
        weights = frame.filter(regex="^weight_") if len(score) > 1 else frame[["weight"]]
        assert_allclose(weights.sum(), score, atol=1e-9)


def test_an_explanation_says_where_the_row_is_on_a_line():
    model = sloping(rules={"town = Ayr": 5000})
    rows = X[:3].assign(area=[100, 300, np.nan])
    explanation = model.explain(rows)
    texts = [" ".join(str(explanation[at]).split()) for at in range(3)]
    assert "+18600 area at 100 +310 for each 1 of area, from 40 to 250" in texts[0]
    assert "+65100 area at 250 or more" in texts[1]
    assert "area is missing, so as at 138.90625" in texts[2]
    assert explanation.fired(0)[0].part == 60
    mean = X.area.clip(40, 250).mean()
    expected = 310 * (np.array([100, 250, mean]) - mean)
    assert_allclose(explanation.to_frame().area, expected, atol=1e-3)


def test_feature_importances_draw_a_line_like_its_column():
    model = sloping(rules={"town = Ayr": 30_000})
    sizes = model.importance(X)[list(X)]
    assert_allclose(model.feature_importances_, sizes / sizes.sum(), atol=0.02)


def test_a_counterfactual_goes_no_further_along_a_line_than_it_must():
    model, row = sloping(), X[1:2].assign(area=60.0)
    now = model.predict(row)[0]
    for more, area in (3000, 70), (-3000, 50), (12_401, 107):  # at 101, a rule takes 2000 away
        found = model.counterfactual(row, to=now + more, columns=["area"])
        assert found.changes == {"area": area}
        assert found.prediction == model.predict(row.assign(area=area))[0]
    assert str(found).startswith("With area = 107, the prediction is")
    assert model.counterfactual(row, to=now + 70_000) is None
    both = model.counterfactual(row, to=now + 60_000)
    assert both.changes == {"area": 238, "town": "Ayr"}


@pytest.mark.parametrize("name", ["lines", "lines, three classes"])
def test_a_counterfactual_flips_the_prediction(name):
    case = generated(name)
    for at in range(12):
        found = case.model.counterfactual(row := case.X[at : at + 1])
        assert case.model.predict(row.assign(**found.changes)) == [found.prediction]
        assert found.prediction != case.predictions[at]


def test_a_machine_refuses_a_line_by_name():
    with pytest.raises(InputError, match="is a straight line"):
        TsetlinClassifier.from_rules({0: [], 1: [str(sloping().rules()[0])]}, X)


def test_a_value_midway_between_two_votes_prints_without_the_noise_of_floats():
    assert value_at(Line(0, 170, 1), 0.7221 * 170, np.array([13_500])) == 122.757
