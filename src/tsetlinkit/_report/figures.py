"""The page's figures. Those of errors use only rows that the predicting model never saw."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tsetlinkit._assessment.baselines import LINEAR, TREE
from tsetlinkit._assessment.folds import sample
from tsetlinkit._assessment.scores import Spread, confusion
from tsetlinkit._assessment.tallies import LOPSIDED
from tsetlinkit._assessment.validation import MODEL, Validation
from tsetlinkit._report.charts import Axis, Chart
from tsetlinkit._report.markup import Markup, table, tag

_MOST_CLASSES = 12
_MOST_DOTS = 1000
_MOST_BARS = 12
_BINS = 10
_ROWS_PER_BIN = 20


def confusion_matrix(validation: Validation, classes: Sequence[Any]) -> Markup:
    counts = confusion(validation.truth, validation.predicted)
    totals = counts.sum(axis=1)
    shown = np.sort(np.argsort(-totals, kind="stable")[:_MOST_CLASSES])

    def cell(true: int, said: int) -> Markup:
        strength = f"--share:{counts[true, said] / max(totals[true], 1):.2f}"
        kind = "right" if true == said else "wrong"
        return tag("span", f"{counts[true, said]:,}", class_=kind, style=strength)

    rows = [(classes[true], *(cell(true, said) for said in shown)) for true in shown]
    matrix = table(["", *(classes[at] for at in shown)], rows, "confusion")
    caption = "Held-out rows by their true class (down) and their predicted class (across)."
    if len(shown) < len(classes):
        caption += f" These are the {len(shown)} commonest of {len(classes)} classes."
    return _figure("confusion", "Confusion matrix", matrix, caption)


def residuals(validation: Validation) -> Markup:
    rows = sample(len(validation.truth), _MOST_DOTS, seed=0)
    predicted = validation.predicted[rows]
    errors = validation.truth[rows] - predicted
    chart = Chart(
        Axis.around("predicted", predicted), Axis.around("actual minus predicted", [0, *errors])
    )
    for point in zip(predicted, errors, strict=True):
        chart.dot(*point, "faint", 2.5)
    chart.level(0, "ideal")
    caption = f"The errors on {len(rows):,} held-out rows. Above the line, the model was too low."
    return _figure("residuals", "Residuals", chart.svg(), caption)


def calibration(validation: Validation, target: str, classes: Sequence[Any]) -> Markup:
    said, truth = validation.predicted, validation.truth
    if not classes:
        titles, caption = ("mean predicted", "mean actual"), "their prediction"
    elif len(classes) == 2:
        shown = int(truth.mean() <= LOPSIDED)  # the second, unless the first is rare
        said, truth = said[:, shown], truth == shown
        titles = "predicted probability", "observed share"
        caption = f"their probability of {target} = {classes[shown]}"
    else:
        said, truth = said.max(axis=1), said.argmax(axis=1) == truth
        titles = "probability of the predicted class", "share that was right"
        caption = "the model's confidence"
    n_bins = min(max(len(said) // _ROWS_PER_BIN, 2), _BINS)
    # Cut by value, so that rows with the same prediction share a bin.
    bins = np.searchsorted(np.quantile(said, np.arange(1, n_bins) / n_bins), said)
    members = [bins == at for at in np.unique(bins)]
    points = [(float(said[rows].mean()), float(truth[rows].mean())) for rows in members]
    x, y = (Axis.around(title, points, within=(0, 1) if classes else None) for title in titles)
    chart = Chart(x, y)
    chart.line([(end, end) for end in (x.ticks[0], x.ticks[-1])], "ideal")
    chart.line(points, "ours")
    for (mean, observed), rows in zip(points, members, strict=True):
        note = f"{rows.sum():,} rows: predicted {mean:.4g}, observed {observed:.4g}"
        chart.dot(mean, observed, "ours", note=note)
    caption = (
        f"Held-out rows, grouped by {caption}. On the diagonal, it can be taken at face value."
    )
    return _figure("calibration", "Calibration", chart.svg(), caption)


def importance(by_column: pd.Series) -> Markup:
    used = by_column[by_column > 0]
    bars = [
        tag(
            "div",
            tag("span", name),
            tag("span", tag("i", style=f"width:{value / used.max():.1%}")),
            tag("span", f"{value / used.sum():.0%}"),
        )
        for name, value in used.iloc[:_MOST_BARS].items()
    ]
    caption = "Each column's share in moving the score: its mean absolute Shapley value."
    if len(used) > _MOST_BARS:
        caption += f" {len(used) - _MOST_BARS} more matter less."
    if len(used) < len(by_column):
        caption += f" Not used: {len(by_column) - len(used)} of {len(by_column)} columns."
    return _figure("importance", "Importance", tag("div", *bars, class_="bars"), caption)


def by_size(scores: Mapping[int, Spread], validation: Validation, *, with_model: bool) -> Markup:
    """`with_model` adds a level for a model that is not one of these."""
    kinds = {MODEL: "ideal"} if with_model else {}
    kinds |= {LINEAR: "linear", TREE: "tree"}
    levels = {name: validation.scores[name][validation.measure].mean for name in kinds}
    ceiling = np.inf if validation.measure == "RMSE" else 1
    ranges = {
        size: (mean - np.nan_to_num(deviation), min(mean + np.nan_to_num(deviation), ceiling))
        for size, (mean, deviation, _) in scores.items()
    }
    chart = Chart(
        Axis.around("most rules allowed", [0, *scores], least_step=1),
        Axis.around(validation.measure, [*levels.values(), *np.ravel(list(ranges.values()))]),
    )
    for name, level in levels.items():
        chart.level(level, kinds[name])
    chart.line([(size, score.mean) for size, score in scores.items()], "ours")
    for size, score in scores.items():
        chart.line([(size, end) for end in ranges[size]], "spread")
        chart.dot(size, score.mean, "ours", note=f"at most {size}: {score.mean:.3f}")
    keys = (tag("span", name, class_=kind) for name, kind in ({"rules": "ours"} | kinds).items())
    content = tag("div", chart.svg(), tag("div", *keys, class_="legend"))
    caption = "A rule model fitted anew with each limit, on the same folds, with its spread."
    return _figure("sizes", "Score against number of rules", content, caption)


def _figure(name: str, title: str, content: Markup, caption: str) -> Markup:
    return tag("figure", tag("h2", title), content, tag("figcaption", caption), id=name)
