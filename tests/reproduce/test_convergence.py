import io
from collections import Counter

import pytest

from tsetlinkit._engines import reference
from tsetlinkit._reproduce import convergence
from tsetlinkit._reproduce.findings import Verdict


@pytest.mark.slow
def test_every_claim_is_settled_and_every_picture_draws():
    figures = pytest.importorskip("matplotlib.figure")
    sections = list(convergence.sections())
    verdicts = Counter(finding.verdict for section in sections for finding in section.findings)
    assert verdicts == {Verdict.CONFIRMED: 16, Verdict.CORRECTED: 8, Verdict.MEASURED: 3}
    for picture in (picture for section in sections for picture in section.pictures):
        figure = figures.Figure(picture.inches)
        picture.plot(ax=figure.subplots(*picture.panels))
        figure.savefig(io.BytesIO())
        assert figure.axes[0].has_data()


@pytest.mark.parametrize("section", [convergence.theorem, convergence.lemma_and_thresholds])
def test_a_verdict_turns_when_a_feedback_rule_is_wrong(section, monkeypatch):
    def verdicts():
        return {finding.verdict for finding in section().findings}

    assert Verdict.NOT_REPRODUCED not in verdicts()
    monkeypatch.setattr(reference, "type_two", lambda fires, literals: 1 * (fires & literals))
    assert Verdict.NOT_REPRODUCED in verdicts()
