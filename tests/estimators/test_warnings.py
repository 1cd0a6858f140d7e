"""A warning comes once a call, and points at the line that made the call."""

import warnings
from pathlib import Path

import pytest
from every_estimator import KINDS, ON_TABLES, for_each
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import tsetlinkit
from tsetlinkit import DataWarning


def assert_one_here(caught):
    assert [(one.category, one.filename) for one in caught] == [(DataWarning, __file__)]


@for_each(ON_TABLES)
def test_each_call_warns_once_at_its_line(small, birds):
    X, y = birds
    model = small.fit(X, y)
    for call, rows in [
        (model.predict, X.assign(island="Anvers")),
        (model.predict, X.assign(island="Anvers")),
        (model.predict, X.to_numpy()),
        (model.explain, X.assign(island="Anvers")),
        (make_pipeline(model).predict, X.assign(island="Anvers")),
    ]:
        with pytest.warns(DataWarning) as caught:
            call(rows)
        assert_one_here(caught)


def test_the_members_and_folds_of_one_call_warn_as_one(birds):
    X, y = birds
    X = X.assign(island=X.island.mask(X.index % 25 == 0, "dream"))
    with pytest.warns(DataWarning, match="dream") as caught:
        KINDS["composite"]().fit(X, y)
    assert_one_here(caught)
    with warnings.catch_warnings(record=True, action="always") as caught:
        twice = [(X.index, X.index)] * 2
        cross_val_score(make_pipeline(KINDS["rule classifier"]()), X, y, cv=twice)
    assert_one_here(caught)


def test_no_module_warns_by_itself():
    sources = Path(tsetlinkit.__file__).parent.rglob("*.py")
    assert [p.name for p in sources if "warnings.warn(" in p.read_text("utf-8")] == ["errors.py"]
