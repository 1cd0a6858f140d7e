"""The positive class and the cut-off, in all that people read."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from printed_rules import scores_from_text
from scipy.special import logit
from written_rules import applicants, written

from tsetlinkit import plots


@pytest.fixture
def loans():
    """The log-odds of bad, the first class, are -1.6, -1.61, or 1 more."""
    X = applicants()
    y = np.where(X.job == "a", "bad", "good")
    model = written(X, y, {"job = a": -1, "age > 50": 0.01}, 1.6)
    return model.set_params(pos_label="bad", costs={"bad": 5}), X


def test_the_printed_score_decides_as_the_model_does(loans):
    model, X = loans
    text = str(model.rules())
    assert text.startswith("Log-odds of y = bad")
    assert "100 rows, 100% bad" in text
    decision = "The prediction is bad from a probability of 0.167, a score of -1.6."
    assert text.endswith(decision)
    assert decision in model.rules()._repr_html_()
    assert_array_equal(scores_from_text(text, X)[:, 0].round(9) >= -1.6, model.predict(X) == "bad")
    explained = str(model.explain(X.iloc[[100]]))
    assert explained.startswith("Prediction good; the score for bad is -1.61, a probability of 0.1")
    assert explained.count(decision) == 1
    assert "The prediction is" not in str(model.set_params(costs=None).rules())


def test_explanations_and_effects_are_of_the_positive_class(loans, tsetlin):
    model, X = loans
    scores = logit(model.predict_proba(X)[:, 0])
    effects = model.effects(columns="job")
    assert (effects["class"][0], effects.effect[0]) == ("bad", pytest.approx(0.75))
    (ax,) = plots.effects(model, columns="job", ax=Figure().subplots())
    assert ax.get_xlabel() == "effect on the log-odds of bad"
    assert (ax.get_yticklabels()[0].get_text(), ax.patches[0].get_width()) == (
        "a",
        pytest.approx(0.75),
    )
    model.save("model")
    X.to_csv("t.csv", index=False)
    tsetlin("explain model t.csv -o out.csv")
    found = pd.read_csv("out.csv")
    assert_allclose(found.score, scores)
    assert_allclose(found.baseline + found.filter(like="from_").sum(axis=1), scores)
    assert_array_equal(found.prediction, model.predict(X))
    printed = tsetlin("explain model t.csv --row 1").out
    assert re.match(r"Row 1: Prediction bad; the score for bad is -0.60\b", printed)
