import io

import numpy as np
import pandas as pd
import pytest
from generated_models import generated
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.tree import DecisionTreeClassifier
from written_rules import applicants, written

from tsetlinkit import InputError, plots

pytestmark = pytest.mark.filterwarnings("ignore::tsetlinkit.DataWarning")


@pytest.fixture(autouse=True)
def _closing():
    yield
    pyplot.close("all")


def test_a_number_is_a_curve_and_a_category_bars_on_one_scale():
    X = applicants().rename(columns={"job": "$job$"})
    model = written(X, X.age, {"income > 110": 40, "$job$ = a": -4, "income is missing": 10})
    curve, bars = plots.effects(model)
    assert (curve.get_title(), bars.get_title()) == ("income", r"\$job\$")
    _, steps, empty, _ = curve.get_lines()
    assert_allclose(steps.get_xdata()[1:3], 110)
    assert_allclose(steps.get_ydata(), [-22, -22, 18, 18])
    assert_allclose(empty.get_ydata(), [8])
    assert [label.get_text() for label in bars.get_yticklabels()] == list("bcda")
    assert_allclose([bar.get_width() for bar in bars.patches], [1, 1, 1, -3])
    assert curve.get_ylim() == bars.get_xlim()


def test_a_curve_with_lines_is_the_prediction(ax):
    model, X = generated("lines, array").model, generated("lines, array").X
    assert plots.effects(model, X, columns="x0", ax=ax) == [ax]
    curve, values = ax.get_lines()[1], np.arange(110.5, 800, 50).round()
    held = [model.predict(np.where([True, False, False], value, X)).mean() for value in values]
    drawn = np.interp(values - 1e-9, *curve.get_data())
    assert_allclose(np.diff(drawn), np.diff(held), atol=1e-6)


def test_each_class_has_its_own_colour(ax):
    model = generated("filled, three classes").model
    plots.effects(model, columns=["size"], labels=["c", "a"], ax=ax)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["c", "a"]
    frame = model.effects(columns=["size"]).dropna()
    for bars, label in zip(ax.containers, "ca", strict=True):
        seen = frame.effect[(frame["class"] == label) & (frame.share > 0)]
        assert_allclose(bars.datavalues[: len(seen)], seen)


@pytest.mark.parametrize("name", ["filled, dates", "words", "labels", "hostile", "sparse"])
def test_any_model_of_a_table_is_drawn(name):
    panels = plots.effects(generated(name).model, ax=Figure(dpi=30).subplots(2))
    assert len(panels) == 2
    assert all(panel.patches or len(panel.get_lines()) > 2 for panel in panels)
    panels[0].figure.savefig(io.BytesIO())


def test_a_time_of_day_has_a_clock_under_it(ax):
    X = pd.DataFrame({"start": pd.to_timedelta(np.arange(240) * 6, "min")})
    plots.effects(written(X, np.arange(240.0), {"start > 12:00": 1}), ax=ax)
    assert "12:00" in [label.get_text() for label in ax.get_xticklabels()]


def test_what_cannot_be_drawn_is_refused(ax):
    model = generated("rules").model
    for call, message in [
        (lambda: plots.effects(DecisionTreeClassifier()), "cannot be drawn"),
        (lambda: plots.effects(generated("image").model), "takes images"),
        (lambda: plots.effects(model, columns=[]), "no effect to draw"),
        (lambda: plots.effects(model, columns=["size", "mass"], ax=ax), "2, not 1"),
        (lambda: plots.effects(model, labels=["yes"]), "Leave it out"),
        (lambda: plots.effects(generated("classic").model, labels=[4]), "not a class"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
