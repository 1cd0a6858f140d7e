"""A model of a few rules has the true ones and no others, with exact cut-offs and weights."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tsetlinkit import Booleanizer, DataWarning, InputError, RuleClassifier, RuleRegressor


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def texts(model):
    return sorted(str(rule) for rule in model.rules() if rule.conditions)


def weights(model):
    return {str(rule): rule.weight for rule in model.rules() if rule.conditions}


def columns(rule):
    return {word for word in str(rule).split() if word in set("abcdef")}


def planted(rng, n_rows=1500):
    X = pd.DataFrame(rng.integers(0, 20, (n_rows, 6)), columns=list("abcdef"))
    return X, 4.0 * (X.a > 14) + 3.0 * ((X.b > 9) & (X.c <= 7)) + rng.normal(size=n_rows)


NOISE = {
    "two classes": lambda rng, n: (RuleClassifier(), rng.integers(2, size=n), None),
    "five classes": lambda rng, n: (RuleClassifier(), rng.integers(5, size=n), None),
    "a quantity": lambda rng, n: (RuleRegressor(), rng.normal(size=n), None),
    "a skewed quantity": lambda rng, n: (RuleRegressor(), rng.lognormal(size=n), None),
    "survey weights": lambda rng, n: (
        RuleClassifier(),
        rng.integers(2, size=n),
        1000 * rng.lognormal(size=n),
    ),
    "a quantity with survey weights": lambda rng, n: (
        RuleRegressor(),
        rng.normal(size=n),
        1000 * rng.lognormal(size=n),
    ),
    "balanced classes": lambda rng, n: (
        RuleClassifier(class_weight="balanced"),
        rng.random(n) < 0.1,
        None,
    ),
    "whole class weights": lambda rng, n: (
        RuleClassifier(class_weight={0: 20, 1: 100}),
        rng.integers(2, size=n),
        None,
    ),
}


@pytest.mark.parametrize("case", NOISE)
def test_noise_gets_no_rule(case):
    n_empty = 0
    for rng in map(np.random.default_rng, range(20)):
        model, y, sample_weight = NOISE[case](rng, 500)
        n_empty += not texts(model.fit(rng.random((500, 10)), y, sample_weight=sample_weight))
    assert n_empty >= 17  # 19 are expected; benchmarks/ measures the share


def test_one_true_rule_among_useless_columns(rng):
    X = rng.random((2000, 11))
    X[:, 0] = X[:, 0] > 0.5
    model = RuleClassifier().fit(X, rng.random(2000) < 0.2 + 0.6 * X[:, 0])
    assert texts(model) == ["x0"]
    assert model.predict_proba(X)[:, 1] == pytest.approx(0.2 + 0.6 * X[:, 0], abs=0.03)


def test_effects_that_add_up_are_not_joined(rng):
    assert weights(RuleRegressor().fit(*planted(rng))) == pytest.approx(
        {"a > 14": 4, "b > 9 AND c <= 7": 3}, abs=0.15
    )


@pytest.mark.parametrize("n_flags", [2, 3])
def test_a_conjunction_without_noise_is_one_rule(rng, n_flags):
    X = rng.random((300, 70)) < 0.5
    model = RuleClassifier().fit(X, X[:, :n_flags].all(axis=1))
    assert texts(model) == [" AND ".join(f"x{at}" for at in range(n_flags))]


def test_a_parity_of_three_flags_among_forty(rng):
    X = rng.random((3000, 40)) < 0.5
    y = X[:, 3:6].sum(axis=1) % 2
    model = RuleClassifier().fit(X[:2000], y[:2000])
    assert model.score(X[2000:], y[2000:]) == 1
    assert set(" ".join(texts(model)).split()) <= {"x3", "x4", "x5", "AND", "NOT", "not"}


def test_a_rare_rule_in_many_rows():
    at = np.arange(200_000)
    X = pd.DataFrame({"a": at % 2, "b": at, "vip": (at % 20_001) == 7})
    model = RuleRegressor().fit(X, 5.0 * X.a + 100 * X.vip)
    assert weights(model) == pytest.approx({"a": 5, "vip": 100}, rel=1e-3)


def test_each_of_many_classes_is_predicted(rng):
    y = rng.integers(60, size=3000)
    X = pd.DataFrame({"code": [f"k{label}" for label in y]})
    assert RuleClassifier().fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(
    ("values", "truth", "expected"),
    [
        (np.arange(5000) % 100, lambda t: t >= 50, ["t <= 49", "t > 49"]),
        (np.arange(2000), lambda t: t >= 1237, ["t > 1236"]),
        (np.arange(2000), lambda t: t >= 1980, ["t > 1979"]),
        (np.r_[[-999] * 20, :1980], lambda t: t == -999, ["t <= -500"]),
        (np.r_[:700, 1300:1800] + 0.37, lambda t: t > 700, ["t > 1000"]),
        (np.float32(np.arange(2000) / 1000), lambda t: t > 1.2375, ["t > 1.237", "t > 1.2375"]),
        (
            pd.date_range("2020-01-01", periods=1500),
            lambda t: t > "2023-03-17",
            ["t > 2023-03-17", "t >= 2023-03-18"],
        ),
    ],
    ids=["ties", "mid-range", "tail", "special code", "roundest", "float32", "dates"],
)
def test_a_cut_off_is_exact(rng, values, truth, expected):
    X = pd.DataFrame({"t": values, "z": rng.integers(100, size=len(values))})
    model = RuleClassifier().fit(X, truth(X.t))
    (text,) = texts(model)
    assert text in expected
    assert model.score(X, truth(X.t)) == 1


def test_a_cut_off_can_move_onto_a_threshold_of_the_grid():
    X = pd.DataFrame(np.random.default_rng(0).random((800, 10))).add_prefix("x").query("x0 > 0.1")
    assert texts(RuleClassifier(1).fit(X, X.x3 > 0.5)) in (["x3 > 0.5"], ["x3 <= 0.5"])


def test_given_thresholds_stay():
    X = pd.DataFrame({"age": np.arange(2000) % 100})
    model = RuleClassifier(booleanizer=Booleanizer(thresholds={"age": [18, 65]}))
    assert texts(model.fit(X, X.age > 67)) == ["age > 65"]


def test_a_rare_one_of_many_categories():
    X = pd.DataFrame({"shop": np.repeat([f"s{at}" for at in range(80)], [30] * 70 + [25] * 10)})
    assert texts(RuleClassifier().fit(X, X.shop == "s75")) == ["shop = s75"]


def test_a_large_set_is_one_condition():
    at = np.arange(3000) % 30
    X = pd.DataFrame({"make": [f"m{number}" for number in at]})
    model = RuleClassifier(1, 1).fit(X, at % 2)
    assert model.score(X, at % 2) == 1


def test_ordered_categories_can_be_monotone():
    sizes, at = ["XS", "S", "M", "L", "XL"], np.arange(1000) % 5
    X = pd.DataFrame({"size": pd.Categorical.from_codes(at, sizes, ordered=True)})
    y = np.array([0.0, 0, 6, 4, 9])[at]
    assert RuleRegressor().fit(X, y).predict(X[:5]) == pytest.approx(y[:5], abs=0.01)
    model = RuleRegressor(monotonic_cst={"size": 1}).fit(X, y)
    assert model.predict(X[:5]) == pytest.approx([0, 0, 5, 5, 9], abs=0.05)
    assert texts(model) == ["size = XL", "size in {XS, S}"]


def test_a_direction_that_the_data_resist_is_named():
    X = pd.DataFrame({"debt": np.arange(400) % 20})
    y = np.where(X.debt > 10, "default", "repaid")
    with pytest.warns(DataWarning, match="'debt' may only raise the chance of y = 'repaid'"):
        assert not texts(RuleClassifier(monotonic_cst={"debt": 1}).fit(X, y))
    assert texts(RuleClassifier(monotonic_cst={"debt": -1}).fit(X, y)) == ["debt > 10"]


def test_an_outlier_is_named_and_leaves_the_rules_as_they_were(rng):
    X, y = planted(rng)
    clean = RuleRegressor().fit(X, y)
    y[0] = 999_999
    with pytest.warns(DataWarning, match="an outlier that no rule explains: 999999"):
        model = RuleRegressor().fit(X, y)
    assert (clean.outliers_, model.outliers_) == ((), (999_999,))
    assert weights(model) == pytest.approx(weights(clean), abs=0.02)


def test_a_huge_effect_leaves_the_small_one():
    at = np.arange(400)
    X = pd.DataFrame({"a": at % 2, "c": at < 20})
    model = RuleRegressor().fit(X, 5 * X.a + 10_000 * X.c)
    assert weights(model) == pytest.approx({"a": 5, "c": 10_000}, abs=0.01)
    assert not model.outliers_


def test_small_targets_beside_huge_ones_are_kept():
    X = pd.DataFrame({"kind": ["pen", "book", "house"] * 100})
    model = RuleRegressor().fit(X, [2, 15, 300_000] * 100)
    assert model.predict(X[:3]) == pytest.approx([2, 15, 300_000], abs=0.1)


def test_the_weighted_predictions_add_up_to_the_weighted_targets():
    X = pd.DataFrame({"young": np.arange(20_000) % 2})
    claims, years = np.zeros(20_000), np.ones(20_000)
    claims[:80:2] = claims[1:280:2] = 1
    years[0] = 1 / 365
    model = RuleRegressor().fit(X, claims / years, sample_weight=years)
    assert model.predict(X) @ years == pytest.approx(claims.sum(), rel=1e-5)
    assert weights(model) == pytest.approx({"young": 0.01}, rel=0.2)


@pytest.mark.parametrize("family", [RuleClassifier, RuleRegressor])
def test_counts_give_the_model_of_the_repeated_rows(rng, family):
    X, y = planted(rng, 300)
    y, counts = y if family is RuleRegressor else y > 2, rng.integers(5, size=300)
    repeated = X.index.repeat(counts)
    model = family(5).fit(X, y, sample_weight=counts)
    expected = family(5).fit(X.loc[repeated], y[repeated])
    assert texts(model)
    assert str(model.rules()) == str(expected.rules())


def test_a_table_of_counts():
    X, y, counts = pd.DataFrame({"g": list("aabb")}), [1, 0, 1, 0], [900, 100, 100, 900]
    model = RuleClassifier().fit(X, y, sample_weight=counts)
    assert model.predict_proba(X)[::2, 1] == pytest.approx([0.9, 0.1], abs=0.005)
    assert [rule.rows for rule in model.rules() if rule.conditions] == [1000]
    assert not texts(RuleClassifier(weight_type="relative").fit(X, y, sample_weight=counts))


@pytest.mark.parametrize("total", [1, 1e9 + 0.5])
def test_the_scale_of_relative_weights_does_not_matter(rng, total):
    (X, y), given = planted(rng), rng.uniform(0.5, 2, 1500)
    model = RuleRegressor().fit(X, y, sample_weight=(given := total * given / given.sum()))
    assert weights(model) == pytest.approx({"a > 14": 4, "b > 9 AND c <= 7": 3}, abs=0.15)
    (rule,), holds = (rule for rule in model.rules() if str(rule) == "a > 14"), X.a > 14
    assert rule.rows == holds.sum()
    assert rule.sample_weight == pytest.approx(given[holds].sum())
    assert rule.mean == pytest.approx(np.average(y[holds], weights=given[holds]))


def test_one_heavy_row_hides_no_rule(rng):
    X, given = rng.random((2000, 3)) < 0.5, np.append(1e6, np.ones(1999))
    for sample_weight in given, given / given.sum():
        model = RuleClassifier().fit(X, X[:, 0], sample_weight=sample_weight)
        assert texts(model) == ["x0"]
        assert model.score(X, X[:, 0]) == 1


def test_large_whole_weights_on_distinct_rows_are_relative_unless_declared(rng):
    X, y, given = rng.random((300, 4)), rng.integers(2, size=300), rng.integers(1e4, 1e5, 300)
    with pytest.warns(DataWarning, match='set weight_type="counts"'):
        assert not texts(RuleClassifier().fit(X, y, sample_weight=given))
    assert not texts(RuleClassifier(weight_type="relative").fit(X, y, sample_weight=given))
    assert len(texts(RuleClassifier(3, weight_type="counts").fit(X, y, sample_weight=given))) == 3
    with pytest.raises(InputError, match="must be a whole number"):
        RuleClassifier(weight_type="counts").fit(X, y, sample_weight=given + 0.5)


@pytest.mark.parametrize("task", ["quantity", "two classes", "three classes"])
def test_neither_the_order_of_the_rows_nor_the_seed_matters(rng, task):
    X = pd.DataFrame(rng.normal(size=(800, 4)), columns=list("abcd"))
    y = X.a + X.b * (X.c > 0) + rng.normal(size=800)
    X = X.assign(e=rng.choice(list("pqrs"), 800), b=X.b.mask(rng.random(800) < 0.1))
    y = {"quantity": y, "two classes": y > 0, "three classes": (y > -1) * 1 + (y > 1)}[task]
    family, order = RuleRegressor if task == "quantity" else RuleClassifier, rng.permutation(800)
    model = family(6, random_state=0).fit(X, y)
    other = family(6, random_state=1).fit(X.loc[order], y[order])
    assert len(texts(model)) > 2
    assert str(other.rules()) == str(model.rules())
    assert_array_equal(other.predict(X), model.predict(X))


def test_min_samples_leaf(rng):
    X = pd.DataFrame({"a": np.arange(1000)})
    y = 10.0 * (X.a >= 970) + rng.normal(size=1000)
    assert texts(RuleRegressor(min_samples_leaf=30).fit(X, y)) == ["a > 969"]
    rules = RuleRegressor(min_samples_leaf=100).fit(X, y).rules()
    rows = [rule.rows for rule in rules if rule.conditions]
    assert 100 <= min(rows) <= max(rows) <= 900


@pytest.mark.parametrize(
    ("constraint", "largest"),
    [
        (None, ["abc"]),
        ([["a", "b", "c"]], ["abc"]),
        ([["a", "b"], ["b", "c"]], ["ab", "bc"]),
        ([[0]], ["a", "bc"]),
        ("pairwise", ["ab", "ac", "bc"]),
        ("no_interactions", ["a", "b", "c"]),
    ],
)
def test_interaction_cst(rng, constraint, largest):
    X = pd.DataFrame(rng.random((1000, 3)) < 0.5, columns=list("abc"))
    y = 10.0 * X.all(axis=1) + rng.normal(size=1000)
    used = list(map(columns, RuleRegressor(interaction_cst=constraint).fit(X, y).rules()))
    assert all(any(own <= set(group) for group in largest) for own in used)
    assert all(set(group) in used for group in largest)


def test_interaction_cst_with_a_mistyped_column(rng):
    with pytest.raises(InputError, match="no column 'aa' for interaction_cst"):
        RuleRegressor(interaction_cst=[["aa", "b"]]).fit(*planted(rng, 50))


def test_resamples_give_the_standard_error_and_leave_the_model(rng):
    X = pd.DataFrame(rng.random((1000, 2)) < 0.5, columns=["a", "b"])
    y = 3.0 * X.a + 0.4 * X.b + 2 * rng.normal(size=1000)
    model = RuleRegressor(n_resamples=30, random_state=0).fit(X, y)
    strong, weak = (rule for rule in model.rules() if rule.conditions)
    assert strong.standard_error == pytest.approx(2 * np.sqrt(1 / 500 + 1 / 500), rel=0.3)
    assert strong.frequency == 1 > weak.frequency > 0
    plain = RuleRegressor().fit(X, y)
    assert weights(plain) == weights(model)
    assert {(rule.standard_error, rule.frequency) for rule in plain.rules()} == {(None, None)}


@pytest.mark.filterwarnings("ignore::tsetlinkit.DataWarning")
@pytest.mark.parametrize("sign", [1, -1])
def test_a_blank_is_neutral_where_training_had_none(sign):
    X = pd.DataFrame({"a": sign * (np.arange(1000) % 100), "b": np.arange(1000) // 500})
    model = RuleRegressor().fit(X, 10.0 * (abs(X.a) >= 70) + 2 * X.b)
    assert_allclose(model.predict(pd.DataFrame({"a": np.nan, "b": [0, 1]})), [3, 5], atol=0.02)


@pytest.mark.parametrize("effect", [0, 10, -4])
def test_a_blank_is_learnt_where_training_had_some(effect):
    X = pd.DataFrame({"a": np.append(np.arange(1000) % 100, np.full(100, np.nan))})
    model = RuleRegressor().fit(X, np.where(X.a.isna(), effect, 10.0 * (X.a >= 70)))
    new = pd.DataFrame({"a": [0, 99, np.nan]})
    assert_allclose(model.predict(new), [0, 10, effect], atol=0.02)


@pytest.mark.parametrize(
    "setting", [{"min_samples_leaf": 5}, {"interaction_cst": "pairwise"}, {"n_resamples": 5}]
)
@pytest.mark.parametrize("family", [RuleClassifier, RuleRegressor])
def test_the_unlimited_model_refuses_what_it_cannot_honour(family, setting):
    with pytest.raises(InputError, match=f"{next(iter(setting))} needs a limit on the rules"):
        family(None, None, **setting).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("seed", range(6))
def test_rules_share_a_cut_off_and_no_range_cancels_a_step(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.integers(0, 2000, 3000), "b": rng.integers(0, 2, 3000)})
    y = (X.a > 1234) * (1 + 2 * X.b) + 2 * (X.a > 1700) + rng.normal(size=3000)
    rules = " ".join(texts(RuleRegressor().fit(X, y)))
    cut_offs = sorted({int(word) for word in rules.split() if word.isdigit()})
    assert cut_offs == pytest.approx([1234, 1700], abs=10)
    assert "< a" not in rules


@pytest.mark.slow
def test_many_columns_with_gaps_let_no_noise_into_many_classes():
    n_with_rules = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = np.where(rng.random((5000, 200)) < 0.1, np.nan, rng.normal(size=(5000, 200)))
        y = rng.choice(5, 5000, p=[0.4, 0.25, 0.2, 0.1, 0.05])
        n_with_rules += len(RuleClassifier().fit(X, y).rules()) > 0
    assert n_with_rules <= 1
