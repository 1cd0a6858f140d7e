import io
from dataclasses import replace

import numpy as np
import pytest
from generated_models import generated
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from written_rules import applicants, written

from tsetlinkit import InputError, plots
from tsetlinkit._model.losses import Tweedie

pytestmark = pytest.mark.filterwarnings("ignore::tsetlinkit.DataWarning")

JOB = r"$\job$"
X = applicants().rename(columns={"job": JOB})
RULES = {f"{JOB} = a": 4, "age > 50": 2, "income <= 100": 0.4}


def texts(labels):
    return [label.get_text() for label in labels]


def test_a_waterfall_runs_from_the_baseline_to_the_score(ax):
    model = written(X, X.age > 50, RULES, -3).set_params(threshold=0.1)
    assert plots.waterfall(model.explain(X)[0], k=2, ax=ax) is ax
    assert texts(ax.get_yticklabels()) == ["baseline", r"\$\job\$", "age", "1 more", "score"]
    bars = [(bar.get_x(), bar.get_width()) for bar in ax.patches]
    assert_allclose(bars, [(-0.9, 3), (2.1, -1), (1.1, 0.3)])
    assert texts(ax.texts) == ["-0.90", "+3.00", "-1.00", "+0.30", "+1.40"]
    assert ax.get_xlim()[0] < ax.get_lines()[-1].get_xdata()[0] == pytest.approx(-2.19)
    ax.figure.savefig(io.BytesIO(), dpi=20)  # the name is no mathematics that can be drawn


def test_under_the_log_link_the_scales_show_factors(ax):
    model = written(X, X.age, RULES, -3)
    model._adopt(replace(model._model, task=replace(model._model.task, loss=Tweedie(1.0))))
    plots.waterfall(model.explain(X[:1]), ax=ax)
    assert texts(ax.texts) == ["0.4066", "x20.09", "x0.3679", "x1.350", "4.055"]
    assert_allclose(np.array(texts(ax.get_xticklabels()), dtype=float), np.exp(ax.get_xticks()))
    (panel,) = plots.effects(model, columns=JOB, ax=Figure().subplots())
    assert texts(panel.get_xticklabels()) == ["x0.5", "x1", "x2", "x5", "x10", "x20"]
    assert_allclose(np.exp(panel.get_xticks()), [0.5, 1, 2, 5, 10, 20])


@pytest.mark.parametrize("name", ["rules, three classes", "labels"])
def test_a_class_can_be_chosen(name, ax):
    model, rows = generated(name).model, generated(name).X[:1]
    scores = model.decision_function(rows)[0]
    for label, score in (None, scores.max()), (model.classes_[1], scores[1]):
        ax.clear()
        last = plots.waterfall(model.explain(rows), label=label, ax=ax).patches[-1]
        assert last.get_x() + last.get_width() == pytest.approx(score)


def test_importance_leaves_out_what_moves_nothing(ax):
    model = written(X, X.age, RULES)
    plots.importance(model, X, k=2, ax=ax)
    assert texts(ax.get_yticklabels()) == [r"\$\job\$", "age"]
    assert_allclose([bar.get_width() for bar in ax.patches], [1.5, 1])
    assert ax.get_ylabel() == "and 1 more"


def test_refusals():
    model = written(X, X.age, RULES)
    for plot, message in [
        (lambda: plots.waterfall(model.explain(X)), r"not 400. Pass explanation\[0\]"),
        (lambda: plots.waterfall(model), "is no explanation"),
        (lambda: plots.waterfall(model.explain(X)[0], label=1), "Leave it out"),
        (lambda: plots.importance(model, X, k=0), "k must be"),
        (lambda: plots.importance(model, X.iloc[[0, 0]]), "no column moves"),
    ]:
        with pytest.raises(InputError, match=message):
            plot()
