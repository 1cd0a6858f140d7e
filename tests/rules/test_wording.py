"""What stands beside a printed rule can be read."""

import re

import numpy as np
import pandas as pd
import pytest

from tsetlinkit import RuleClassifier, RuleRegressor, TsetlinClassifier
from tsetlinkit._rules.rules import percent

ROW = np.arange(400)


@pytest.mark.parametrize(
    ("share", "text"),
    [(0, "0%"), (0.00123, "0.12%"), (0.0178, "1.8%"), (0.0999, "10%"), (0.9978, "99.8%")],
)
def test_a_share_has_two_significant_digits(share, text):
    assert percent(share) == text


@pytest.mark.parametrize(("name", "said"), [("grade", "grade = 0"), (None, "class 0")])
def test_a_class_that_is_a_number_is_named(name, said):
    X, y = pd.DataFrame({"a": ROW % 2}), pd.Series(ROW % 2, name=name)
    model = TsetlinClassifier.from_rules({0: "NOT a", 1: "a"}, X)
    model = model if name is None else TsetlinClassifier(4, random_state=0).fit(X, y)
    assert f"NOT a   (200 rows, 100% {said})" in str(model.rules(X, y))


def test_a_rule_that_favours_a_small_class_shows_the_commoner_ones_too():
    X = pd.DataFrame({"a": ROW % 2})
    model = TsetlinClassifier.from_rules({"L": "a", "M": [], "S": []}, X)
    y = np.select([ROW % 40 == 1, ROW % 10 < 4], ["L", "M"], "S")
    assert "(200 rows, 5.0% L, 60% S, 35% M)" in str(model.rules(X, y))


def test_the_weights_of_many_classes_follow_their_rule():
    codes = np.arange(600) % 20
    X = pd.DataFrame({"c": [f"k{code}" for code in codes]})
    rules = RuleClassifier(3).fit(X, X.c).rules()
    text = str(rules)
    assert max(map(len, text.splitlines())) <= 120
    blocks = re.split(r"\n  (?=\S)", text.partition("\nOn an empty")[0])[2:]
    for rule, block in zip(rules, blocks, strict=True):
        assert block.startswith(str(rule)[:20])
        read = {}
        for weight, names in re.findall(r"([-+][\d.]+) ([^;]+)", " ".join(block.split())):
            rest = rule.weights.keys() - read.keys()
            read |= dict.fromkeys(rest if "other" in names else names.split(", "), float(weight))
        assert read == rule.weights


def test_means_have_the_digits_to_differ():
    X = pd.DataFrame({"a": ROW % 2, "b": ROW // 2 % 2})
    text = str(RuleRegressor().fit(X, 42.04 + 0.002 * X.a + 0.0004 * X.b).rules())
    assert re.findall(r"mean (\S+)", text) == ["42.0422", "42.0414"]


def test_a_notebook_shows_whole_rows_and_what_the_weights_are():
    X = pd.DataFrame({"a": ROW % 2})
    html = RuleClassifier().fit(X, pd.Series(ROW % 2, name="<b>")).rules()._repr_html_()
    assert "<td>200</td>" in html
    assert "Log-odds of &lt;b&gt; = 1" in html
    assert "nan" not in html.casefold()


def test_a_model_without_rules_says_so():
    model = RuleClassifier().fit(pd.DataFrame({"a": ROW % 2}), ROW // 2 % 2)
    assert "the model has no rules" in str(model.rules())


def test_a_name_that_reads_as_logic_is_quoted_and_read_back():
    X = pd.DataFrame({"R AND D": ROW % 2, "R": ROW // 2 % 2, "D": ROW // 4 % 2})
    X["a or b > 1"] = ROW % 5
    (rule,) = RuleClassifier().fit(X, X["R AND D"]).rules()
    assert str(rule) in ('"R AND D"', 'NOT "R AND D"')
    for text, holds in [
        ("R AND D", X.R & X.D),
        ('NOT "R AND D" AND R', X.R & ~X["R AND D"]),
        ('1 < "a or b > 1" <= 3', X["a or b > 1"].between(2, 3)),
    ]:
        model = TsetlinClassifier.from_rules({0: [], 1: text}, X)
        assert model.predict(X).tolist() == holds.astype(int).tolist()
        assert text in map(str, model.rules())
    assert r'\text{"a or b \textgreater{} 1"}' in model.formulas(X).to_latex()


def test_a_flip_gives_the_cells_as_they_are():
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(ROW % 50, "D")
    X = pd.DataFrame({"day": day, "town": np.array([*"abc"])[ROW % 3], "size": ROW % 7 / 10})
    rule = "day > 2024-02-01 AND town = c AND size > 0.3"
    X.loc[0, "size"] = np.nan
    model = TsetlinClassifier.from_rules({0: [], 1: rule}, X)
    assert "(currently day = 2024-01-02, town = b, size = 0.1)" in str(model.counterfactual(X[1:2]))
    assert "size is missing)" in str(model.counterfactual(X[:1]))
