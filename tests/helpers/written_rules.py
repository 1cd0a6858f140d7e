"""Rule models with given rules, so that tests of their readers do not depend on the search."""

import numpy as np
import pandas as pd

from tsetlinkit import Booleanizer, RuleClassifier, RuleRegressor
from tsetlinkit._booleanize.column_kind import DEFAULT_LIMITS
from tsetlinkit._booleanize.inputs import as_table
from tsetlinkit._data.support import count_support, literal_frequencies
from tsetlinkit._data.targets import TargetReader
from tsetlinkit._engines.base import get_engine
from tsetlinkit._machines.written_rules import RuleBits
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.conditions import Vocabulary
from tsetlinkit._model.task import Regression
from tsetlinkit._rule_search.preparation import rule_booleanizer
from tsetlinkit._rule_search.weights import WeightedClauses, fitted_rules


def written(X, y, rules, intercept=0.0, *, unit=0.01, sample_weight=None, stability=None):
    """`rules` maps a rule's text to its weights. A y of floats is a quantity."""
    table, y = as_table(X), np.asarray(y)
    booleanizer = rule_booleanizer(Booleanizer(max_categories=1000), table, DEFAULT_LIMITS)
    wanted = RuleBits(booleanizer._columns, table)
    clauses = [tuple(wanted.literals(one)) for one in list(map(wanted.request, rules))]
    booleanizer._adopt(tuple(wanted.columns), named=table.names is not None)
    bits, vocabulary = booleanizer._encode(table, ""), Vocabulary(booleanizer._columns)
    literals = bits.literals()
    frame = X if table.names else pd.DataFrame(X).add_prefix("x")

    def shares(clause):
        by_column = {}
        for literal in clause:
            by_column.setdefault(vocabulary.conditions([literal])[0].column, []).append(literal)
        return {
            name: literals[frame[name].notna()][:, own].all(axis=1).mean()
            for name, own in by_column.items()
        }

    task, y = TargetReader(Regression() if y.dtype.kind == "f" else None).read(
        pd.Series(y, name="y"), len(y)
    )
    intercept = np.atleast_1d(intercept)
    weights = np.array(list(rules.values()), dtype=float).reshape(len(rules), len(intercept))
    every = Clauses.of(clauses, np.ones_like(weights), np.zeros(len(intercept)))
    model = fitted_rules(
        WeightedClauses(clauses, weights, intercept),
        task,
        booleanizer._columns,
        scale=1.0,
        offset=0.0,
        unit=unit,
        literal_frequencies=literal_frequencies(bits),
        support=count_support(get_engine(1), every, bits, task, y, sample_weight),
        if_missing=list(map(shares, clauses)),
        stability=stability,
    )
    return (RuleRegressor() if task.is_regression else RuleClassifier())._adopt(model, booleanizer)


def applicants():
    """Only `income` has gaps. Of the rest of it, 1/4 is up to 100; 1/2 are over 50; 3/4 not a."""
    at = np.arange(400)
    income = np.where(at >= 320, np.nan, 100.0 + 10 * (at % 4))
    X = pd.DataFrame({"income": income, "age": 31.0 + at // 4 % 2 * 30})
    return X.assign(job=np.array(list("abcd"))[at // 100], unused=at % 7.0)
