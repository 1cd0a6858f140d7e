import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from sklearn.tree import DecisionTreeClassifier

from tsetlinkit import InputError, TsetlinClassifier, plots


def colour_at(ax, x, y):
    image = ax.images[0]
    left, right, bottom, top = image.get_extent()
    pixels = image.get_array()
    row, column = (y - bottom) / (top - bottom), (x - left) / (right - left)
    return tuple(pixels[int(row * len(pixels)), int(column * len(pixels))])


def class_colours(ax):
    return [tuple(handle.get_facecolor()[0][:3]) for handle in ax.get_legend().legend_handles]


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_regions_and_boxes_stand_where_the_rules_say(ax, library):
    X = library({"town": ["a", "a", "b"], "y": [0.0, 5.0, 10.0], "x": [0.0, 50.0, 100.0]})
    rules = ["20 < x <= 40 AND 6 < y <= 9 AND town = a", "x > 70 AND town = b"]
    model = TsetlinClassifier.from_rules({"no": [], "yes": rules}, X)
    assert plots.decision_regions(model, X, columns=["x", "y"], ax=ax) is ax
    no, yes = class_colours(ax)
    assert [colour_at(ax, *at) for at in [(30, 7), (30, 5), (45, 7), (80, 7)]] == [yes, no, no, no]
    assert [box.get_bbox().bounds for box in ax.patches] == [(20, 6, 20, 3)]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x", "y")


def test_regions_of_any_classifier_on_bits(ax):
    X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 0, 1, 0])
    plots.decision_regions(DecisionTreeClassifier().fit(X, y), X, y, ax=ax)
    assert [colour_at(ax, *row) for row in X] == [class_colours(ax)[label] for label in y]
    assert ax.collections[-1].get_offsets().tolist() == [[1, 0]]


def test_names_are_not_read_as_mathematics(ax, small):
    X, y = pd.DataFrame({r"$\oops$": [1, 2] * 9, "b": [3, 4] * 9}), ["$a^^$", "_b"] * 9
    plots.decision_regions(small().fit(X, y), X, y, ax=ax).figure.savefig(io.BytesIO())
    assert len(ax.get_legend().get_texts()) == 2


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (None, "two columns"),
        (["wing", "mas"], "Did you mean 'mass'"),
        (["wing", "island"], "numeric"),
    ],
)
def test_regions_refuse(birds, small, ax, columns, message):
    with pytest.raises(InputError, match=message):
        plots.decision_regions(small().fit(*birds), birds[0], columns=columns, ax=ax)


def test_the_learning_curve_is_the_history(birds, small, ax):
    model = small(early_stopping=True).fit(*birds)
    *lines, kept = plots.learning_curve(model, ax=ax).lines
    curves, (loss,) = [list(line.get_ydata()) for line in lines], ax.figure.axes[-1].lines
    history = pd.DataFrame(model.history_)
    assert curves == [history.train_accuracy.tolist(), history.validation_accuracy.tolist()]
    assert list(loss.get_ydata()) == history.validation_loss.tolist()
    assert kept.get_xdata()[0] == history.epoch[history.validation_loss.idxmin()]


def test_histograms_count_every_clause_by_polarity(ax):
    include = np.tril(np.ones((3, 4)))[None].repeat(2, axis=0)
    model = TsetlinClassifier.from_arrays(include, [[1, 2, 1], [1, 2, 3]])

    def heights(drawn):
        return [list(bars.datavalues) for bars in drawn.containers]

    assert heights(plots.clause_lengths(model, ax=ax)) == [[2, 0, 2], [0, 2, 0]]
    assert heights(plots.clause_weights(model, ax=Figure().subplots())) == [[3, 0, 1], [0, 2, 0]]
