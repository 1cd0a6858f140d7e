from itertools import product

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from tsetlinkit import TsetlinClassifier
from tsetlinkit._booleanize.encoding import EncodingPlan
from tsetlinkit._booleanize.inputs import as_table
from tsetlinkit._model.columns import Column
from tsetlinkit._model.conditions import Vocabulary
from tsetlinkit._rules.simplification import CaseSpace, simplified

TABLE = pd.DataFrame(
    product([1, 6, 8, 12], [1, 6, np.nan], "xyz", [0, 1], [0, 1]),
    columns=["a", "gappy", "town", "p", "q"],
)


def formula(rules, **options):
    model = TsetlinClassifier.from_rules({0: [], 1: rules}, TABLE)
    return model.formulas(TABLE, **options)[1]


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        (["q", "p AND NOT q"], {"p", "q"}),
        (["p AND q", "p AND NOT q"], {"p"}),
        (["a > 5", "a > 7 AND p"], {"a > 5"}),
        (["5 < a <= 7", "7 < a <= 10"], {"5 < a <= 10"}),
        (["a <= 7 AND p", "a > 5 AND p"], {"p"}),
        (["a <= 7", "a > 5"], {"always"}),
        (["gappy <= 3", "gappy > 3"], {"gappy is not missing"}),
        (["gappy <= 3", "gappy > 3 AND p"], {"gappy <= 3", "(gappy > 3 AND p)"}),
        (["town = x", "town != y"], {"town != y"}),
        (["town = x", "town not in {x, y}"], {"town != y"}),
        (["town = x", "town = y", "town = z"], {"town = x", "town = y", "town = z"}),
        ([], {"never"}),
    ],
)
def test_simplification(rules, expected):
    found = formula(rules)
    assert set(str(found).split(" OR ")) == expected
    assert found.simplified
    assert found.fidelity == 1


def test_out_of_time_it_only_absorbs():
    found = formula(["q", "p AND NOT q", "q AND a > 5"], time_limit=0)
    assert (str(found), found.simplified) == ("q OR (p AND NOT q)", False)


def test_only_the_heaviest_clauses_in_favour_count_and_fidelity_shows_the_loss():
    found = formula([("q", 1), ("p", 5), ("a > 10", -9)], k=1)
    model_says = (TABLE.p | TABLE.q).astype(bool) & (TABLE.a <= 10)
    assert str(found) == "p"
    assert found.fidelity == pytest.approx(np.mean(model_says == TABLE.p))


def test_latex_and_sympy():
    found = formula(["5 < a <= 7.5 AND NOT p", "town = x AND gappy <= 3 AND q AND p"])
    assert found.to_latex() == (
        r"(5 < \text{a} \leq 7.5 \land \lnot \text{p}) \lor "
        r"(\text{gappy} \leq 3 \land \text{town} = \text{x} \land \text{p} \land \text{q})"
    )
    a, gappy, p, q = sympy.symbols("a gappy p q")
    in_x, gap = sympy.Symbol("town = x"), sympy.Symbol("gappy is missing")
    assert found.to_sympy() == (a > 5) & (a <= 7.5) & ~p | in_x & (gappy <= 3) & ~gap & p & q


def test_names_are_inert_in_latex():
    name = r"50%_{$}\input"
    X = pd.DataFrame({name: [0, 1]})
    text = TsetlinClassifier.from_rules({"a&b": [name], "c": []}, X).formulas(X).to_latex()
    assert r"\text{a\&b} &\iff \text{50\%\_\{\$\}\textbackslash{}input}" in text


def test_fidelity_and_accuracy_are_those_of_the_sympy_formulas(birds, small):
    X, y = birds[0][:60], birds[1][:60]
    model = small().fit(*birds)
    formulas = model.formulas(X, y, k=4)
    expressions = [formula.to_sympy() for formula in formulas.values()]
    answers = []
    for row in X.to_dict("records"):
        facts = {f"island = {town}": row["island"] == town for town in set(X.island)}
        facts |= {"mass is missing": bool(np.isnan(row["mass"])), "ringed": row["ringed"]}
        facts |= {"wing": row["wing"], "mass": np.nan_to_num(row["mass"])}
        values = {sympy.Symbol(name): value for name, value in facts.items()}
        true = [k for k, one in zip(formulas, expressions, strict=True) if one.subs(values)]
        answers.append(true[0] if len(true) == 1 else "")
    assert 0 < formulas.fidelity == np.mean(model.predict(X) == answers)
    assert formulas.accuracy == np.mean(y == answers)
    assert f"{formulas.fidelity:.1%}" in str(formulas)


COLUMNS = [
    Column("a", "number", thresholds=(1, 2, 3), has_missing=True),
    Column("b", "category", categories=("x", "y"), has_missing=True),
    Column("c", "number", thresholds=(1, 2)),
    Column("d", "flag"),
]
EVERY_ROW = pd.DataFrame(
    product([1, 2, 3, 4, np.nan], ["x", "y", "other", None], [1, 2, 3], [0, 1]),
    columns=list("abcd"),
)


@settings(max_examples=150)
@given(st.lists(st.lists(st.integers(0, 19), min_size=1, max_size=3), max_size=5))
@pytest.mark.filterwarnings("ignore::tsetlinkit.DataWarning")
def test_simplifying_never_changes_the_meaning(clauses):
    literals, space = (
        EncodingPlan(tuple(COLUMNS)).encode(as_table(EVERY_ROW)).literals(),
        CaseSpace(COLUMNS),
    )
    terms = [term for term in map(space.term, clauses) if term is not None]
    shorter = [space.literals(term) for term in simplified(space, terms, seconds=1e6)]

    def truth(formula):
        return [any(row[clause].all() for clause in formula) for row in literals]

    assert truth(shorter) == truth(clauses)
    assert sum(map(len, shorter)) <= sum(map(len, clauses))
    assert all(Vocabulary(COLUMNS).conditions(clause) is not None for clause in shorter)
