"""Counterfactuals with a cut-off and under the log link, against a search of every row."""

import numpy as np
import pytest
from decision_cases import classifier, decided, frequency_model, policies

from tsetlinkit import InputError

EVERY_ROW = policies()[0].drop_duplicates()


def fewest_changes(row, meets_goal):
    return (EVERY_ROW[meets_goal] != row.to_numpy()).sum(axis=1).min()


@pytest.mark.parametrize("label", ["high", "low"])
def test_the_change_crosses_the_cut_off(label):
    tie = np.unique(classifier().predict_proba(EVERY_ROW)[:, int(label == "low")])[3]
    model = classifier(pos_label=label, threshold=float(tie))
    decisions = decided(model, EVERY_ROW)
    for at in range(15):
        found = model.counterfactual(row := EVERY_ROW[at : at + 1])
        assert found.prediction == decided(model, row.assign(**found.changes))[0] != decisions[at]
        assert len(found.changes) == fewest_changes(row, decisions != decisions[at])


def test_under_the_log_link_the_goal_is_in_the_targets_units():
    model = frequency_model()
    rates = model.predict(EVERY_ROW)
    row = EVERY_ROW.iloc[[rates.argmin()]]
    found = model.counterfactual(row, to=4)
    assert found.prediction == pytest.approx(model.predict(row.assign(**found.changes))[0])
    assert found.prediction >= 4
    assert len(found.changes) == fewest_changes(row, rates >= 4) == 2
    with pytest.raises(InputError, match="only values above 0"):
        model.counterfactual(row, to=np.log(0.5))
