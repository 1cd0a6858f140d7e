"""An empty cell meets a condition of a limited rule model in part."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from written_rules import applicants, written

from tsetlinkit import (
    DataWarning,
    ModelFileError,
    PackedBits,
    RuleRegressor,
    TsetlinClassifier,
    load,
    shrink,
)
from tsetlinkit._files import container
from tsetlinkit.distributed import merge, summarize

pytestmark = pytest.mark.filterwarnings("ignore:Training saw no missing value")

X = applicants()
RULES = {"income <= 100 AND age > 50": 0.8, "job != a": -0.4, "income is missing": 0.3}
GAPPY = X.mask(np.random.default_rng(0).random(X.shape) < 0.3)


def by_hand(rows):
    def met(column, holds, share):
        return np.where(rows[column].isna(), share, holds)

    both = met("income", rows.income <= 100, 0.25) * met("age", rows.age > 50, 0.5)
    return 0.8 * both - 0.4 * met("job", rows.job != "a", 0.75) + 0.3 * rows.income.isna() - 1


@pytest.fixture
def model():
    return written(X, X.index % 3 == 0, RULES, -1)


def test_a_rule_counts_by_the_product_of_its_shares(model, tmp_path):
    model.save(tmp_path / "model")
    for one in model, load(tmp_path / "model"), shrink(model), merge([model, model]):
        assert_allclose(one.decision_function(GAPPY), by_hand(GAPPY), atol=1e-12)


def test_phrasing_does_not_matter():
    one, other = written(X, X.age, {"age > 50": 5}, 2), written(X, X.age, {"age <= 50": -5}, 7)
    assert_allclose(one.predict(GAPPY), other.predict(GAPPY))


def test_a_part_of_a_plain_weight_is_not_rounded_away():
    model = written(X, X.age, {"job = a": 10}, unit=10)
    assert model.predict(X[:1].assign(job=None)) == 2.5
    assert "  +10  job = a" in str(model.rules())


def test_the_parts_are_not_rules_but_the_rules_show_them(model):
    assert str(model.rules()).splitlines()[1:] == [
        "  -1.00  always",
        "  +0.80  income <= 100 AND age > 50   40 rows, 32% y; if missing: income 25%",
        "  -0.40  job != a                     300 rows, 33% y",
        "  +0.30  income is missing            80 rows, 34% y",
        "On an empty cell a rule counts in part: by the share of training rows that meet the "
        "condition.",
    ]
    shares = [{"income": 0.25, "age": 0.5}, {"job": 0.75}, {}]
    assert [rule.if_missing for rule in model.rules()] == shares
    assert model.rules().to_frame().if_missing.tolist() == shares
    assert "income 25%, age 50%" in model.rules()._repr_html_()
    assert len(model.rules(GAPPY)) == shrink(model).shrinkage_.clauses_after == 3


def test_only_a_gap_that_training_did_not_see_is_warned_of(model):
    for column in "age", "unused":
        with pytest.warns(DataWarning, match=f"no missing value in '{column}'. It counts as neut"):
            model.predict(X.assign(**{column: np.nan}))


def test_an_explanation_adds_up_with_rules_that_hold_in_part(model):
    explanation = model.explain(GAPPY[:60])
    assert_allclose(explanation.baseline + explanation.contributions.sum(1), explanation.scores)
    for row, score in enumerate(explanation.scores):
        fired = explanation.fired(row)
        assert fired.intercept + sum(rule.weight for rule in fired) == pytest.approx(score)
    one = model.explain(X[4:5].assign(age=np.nan))
    assert [(rule.weight, rule.part) for rule in one.fired()] == [(0.4, 0.5)]
    assert "50% of its weight, with age missing" in str(one)
    assert one.to_frame().age.item() == pytest.approx(0, abs=0.003)
    assert model.importance(GAPPY).unused == 0


def test_a_counterfactual_can_fill_a_cell():
    model = written(X, X.index % 3 == 0, {"age > 50": 2}, -1.5)
    row = X[:1].assign(age=np.nan)
    assert model.counterfactual(row).changes == {"age": 51}


def test_dates_have_one_share_for_the_cell_and_words_none():
    rows = pd.DataFrame(
        {
            "note": [
                f"{'red' if at % 2 else 'blue'} car number {at} for sale" for at in range(400)
            ],
            "day": pd.date_range("2024-01-01", periods=400),
        }
    )
    rules = {'note contains "red" AND note lacks "blue"': 4, "day > 2024-04-09": 8}
    model = written(rows, np.arange(400.0), rules)
    assert model.predict(rows[:1].assign(note=None, day=pd.NaT)) == pytest.approx(0 + 6)


def test_a_model_of_dense_bits_predicts_from_sparse_and_packed_rows():
    bits = np.random.default_rng(0).integers(0, 2, (200, 9), dtype=np.uint8)
    model = written(bits, 1.0 * bits[:, 0], {"x1 AND NOT x8": 3, "x4": 1})
    expected = 3 * bits[:, 1] * (1 - bits[:, 8]) + bits[:, 4]
    for rows in (
        bits,
        1.0 * bits,
        sparse.csr_array(-2.0 * bits),
        PackedBits(np.packbits(bits, 1), 9),
    ):
        assert_allclose(model.predict(rows), expected)
        assert_allclose(model.explain(rows).scores, expected)
    (rule,) = model.rules(feature_names=list("abcdefghi"))[1:]
    assert rule.if_missing == {"e": bits[:, 4].mean()}


def test_sparse_columns_gain_no_bit():
    rows = sparse.csr_array(np.random.default_rng(0).random((300, 8)) < 0.4)
    model = RuleRegressor(3, random_state=0).fit(rows, 5.0 * (rows.toarray()[:, 2] > 0))
    assert len(model.booleanizer_.get_feature_names_out()) == 8
    assert "empty" not in str(model.rules())


def test_its_booleanizer_serves_another_model_as_it_was_fitted(model):
    machine = TsetlinClassifier(2, n_epochs=1, booleanizer=model.booleanizer_).fit(X, X.age > 50)
    assert "age is missing" not in machine.booleanizer_.get_feature_names_out()
    assert "age is missing" in model.booleanizer_.get_feature_names_out()


def test_pruning_keeps_the_shares_of_the_rules_that_stay(model):
    small = shrink(model, GAPPY, max_bytes=shrink(model).shrinkage_.bytes_after - 1)
    shares = {str(rule): rule.if_missing for rule in model.rules()}
    assert 0 < len(small.rules()) < 3
    assert all(rule.if_missing == shares[str(rule)] for rule in small.rules())


def test_summaries_weigh_the_rules_as_they_hold_on_empty_cells():
    model = written(X, X.age, {"income <= 100 AND age > 50": 1, "job != a": -1})
    rows = pd.concat([GAPPY] * 10)
    y = by_hand(rows) - 0.3 * rows.income.isna()
    merged = merge([model], [summarize(model, rows, y)], max_rules=2)
    assert_allclose(merged.predict(rows), y, atol=0.02)
    assert merged.predict(rows).mean() == pytest.approx(y.mean(), rel=1e-3)


def test_a_mean_of_models_has_the_mean_of_their_shares():
    young = X.assign(age=np.where(X.index < 40, 61.0, 31.0))
    models = [written(rows, X.age, {"age > 50": 4}) for rows in (X, young)]
    assert merge(models).rules()[0].if_missing == {"age": pytest.approx(0.3)}
    assert_allclose(merge(models).predict(GAPPY), np.mean([m.predict(GAPPY) for m in models], 0))


def test_a_fit_gives_each_condition_its_share():
    model = RuleRegressor(1, random_state=0).fit(X, 10.0 * (X.job == "a"))
    assert model.predict(X[:1].assign(job=None)) == pytest.approx(2.5, abs=0.1)
    assert_array_equal(model.booleanizer_.feature_names_in_, X.columns)


@pytest.mark.parametrize(
    "if_missing",
    [
        [{}, {}],
        [{"age": 1.5}, {}, {}],
        [{"age": "1"}, {}, {}],
        [{"job": 0.5}, {}, {}],
        [{}, {}, {"income": 0.5}],
        [[], {}, {}],
        None,
    ],
)
def test_a_file_with_wrong_shares(model, tmp_path, if_missing):
    model.save(tmp_path / "model")
    description, arrays = container.read(tmp_path / "model")
    container.write(tmp_path / "model", description | {"if_missing": if_missing}, arrays)
    with pytest.raises(ModelFileError, match="do not fit together"):
        load(tmp_path / "model")
