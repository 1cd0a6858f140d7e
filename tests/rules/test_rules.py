from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from printed_rules import holds

from tsetlinkit._model.columns import Column
from tsetlinkit._model.conditions import Vocabulary

VOCABULARY = Vocabulary(
    [
        Column("a", "number", thresholds=(5, 7, 10), has_missing=True),  # bits 0 to 3
        Column("b", "category", categories=("x", "y", "< 0")),  # bits 4 to 6
        Column("c", "flag"),  # bit 7
    ]
)
NOT = 8


@pytest.mark.parametrize(
    ("literals", "text"),
    [
        ([NOT + 0, NOT + 2], "a <= 5"),
        ([0, 1, NOT + 3], "a > 7"),
        ([0, NOT + 2], "5 < a <= 10"),
        ([3], "a is missing"),
        ([NOT + 3], "a is not missing"),
        ([4, NOT + 5, NOT + 7], "b = x AND NOT c"),
        ([NOT + 4, 7], "b != x AND c"),
        ([NOT + 4, NOT + 6], 'b not in {x, "< 0"}'),
    ],
)
def test_conditions_are_the_tightest(literals, text):
    assert " AND ".join(map(str, VOCABULARY.conditions(literals))) == text


@pytest.mark.parametrize("literals", [[NOT + 0, 1], [4, 5], [7, NOT + 7], [3, 0], [3, NOT + 0]])
def test_impossible_clauses(literals):
    assert VOCABULARY.conditions(literals) is None


@pytest.mark.filterwarnings("ignore::tsetlinkit.DataWarning")
@pytest.mark.parametrize(
    "options", [{}, {"weighted": False}, {"learn_threshold": True, "weight_floor": None}]
)
def test_the_printed_rules_are_the_whole_model(birds, small, options):
    model = small(n_clauses=60, **options).fit(*birds)
    rng = np.random.default_rng(1)
    X = birds[0].assign(island=rng.choice(["Biscoe", "Dream", "Torgersen", "Anvers"], 300))
    X = X.astype({"ringed": object}).mask(rng.random(X.shape) < 0.15)  # gaps that training lacked
    votes = pd.DataFrame(0, X.index, model.classes_)
    for line in str(model.rules()).splitlines():
        if line.startswith("Votes for "):
            label = line.removeprefix("Votes for ")
            continue
        weight, rule = line.split(maxsplit=1)
        fires = [holds(condition, X) for condition in rule.split(" AND ") if rule != "always"]
        votes[label] += int(weight) * np.all(fires, axis=0)
    assert_array_equal(votes, model.class_sums(X))


def test_support_counts_rows_and_their_classes(birds, small):
    X, y = birds
    rules = small().fit(X, y).rules(X, y)
    assert len(rules) == len(rules.to_frame()) > 20
    for rule in rules:
        fires = np.all([holds(condition, X) for condition in rule.conditions], axis=0)
        assert rule.rows == fires.sum()
        assert rule.share == (pytest.approx(np.mean(y[fires] == rule.label)) if rule.rows else None)


def test_top_takes_the_heaviest_in_favour(birds, small):
    rules = small().fit(*birds).rules()
    expected = rules.to_frame().groupby("class").weight.nlargest(2)
    assert [rule.weight for rule in rules.top(2)] == expected.tolist()


@pytest.mark.parametrize("name", ["Opto(F99)_Q", 'a"b', "</td><script>", "*/", "größe"])
def test_names_are_shown_as_typed_and_inert(small, name):
    X = pd.DataFrame({name: [1, 5] * 20})
    rules = small().fit(X, ["<b>", "plain"] * 20).rules()
    assert f"{name} > 3" in str(rules)
    tags, texts = set(), []
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(rules._repr_html_())
    assert tags == {"div", "table", "thead", "tbody", "tr", "th", "td", "p"}
    assert {f"{name} > 3", "<b>"} <= set(texts)


def test_control_characters_cannot_reach_the_terminal(small):
    rules = small().fit(pd.DataFrame({"a\x1b[2J\nb": [1, 5] * 20}), [0, 1] * 20).rules()
    assert r"a\x1b[2J\nb > 3" in str(rules)
