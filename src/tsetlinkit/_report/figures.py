"""The figures of importance and of errors. Those of errors use only held-out rows."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from tsetlinkit._evaluation.cross_validation import LINEAR, MODEL, TREE, MeanScore, Validation
from tsetlinkit._evaluation.findings import Findings
from tsetlinkit._evaluation.folds import sample
from tsetlinkit._model.metrics import IMBALANCED, confusion
from tsetlinkit._model.task import Task
from tsetlinkit._report.charts import Axis, Chart, figure
from tsetlinkit._report.markup import Markup, table, tag

_MOST_CLASSES = 12
_MOST_DOTS = 1000
_MOST_BARS = 12
_BINS = 10
_ROWS_PER_BIN = 20


def figures(findings: Findings, by_size: Mapping[int, MeanScore]) -> list[Markup]:
    task, importance = findings.model.task, _importance(findings.importance)
    if (validation := findings.validation) is None:
        return [importance]
    is_partial = findings.model.is_machine or len(findings.rules) < len(findings.all_rules)
    return [
        importance,
        _residuals(validation) if task.is_regression else _confusion_matrix(validation, task),
        _calibration(validation, task),
        _by_size(by_size, validation, with_model=is_partial),
    ]


def _confusion_matrix(validation: Validation, task: Task) -> Markup:
    classes = task.classes.tolist()
    counts = confusion(validation.y, task.winners(validation.predictions), len(classes))
    totals = counts.sum(axis=1)
    shown = np.sort(np.argsort(-totals, kind="stable")[:_MOST_CLASSES])

    def cell(true: int, predicted: int) -> Markup:
        strength = f"--share:{counts[true, predicted] / max(totals[true], 1):.2f}"
        kind = "right" if true == predicted else "wrong"
        return tag("span", f"{counts[true, predicted]:,}", class_=kind, style=strength)

    rows = [(classes[true], *(cell(true, predicted) for predicted in shown)) for true in shown]
    matrix = table(["", *(classes[at] for at in shown)], rows, "confusion")
    caption = "Held-out rows by their true class (down) and their predicted class (across)."
    if len(shown) < len(classes):
        caption += f" These are the {len(shown)} commonest of {len(classes)} classes."
    return figure("confusion", "Confusion matrix", matrix, caption)


def _residuals(validation: Validation) -> Markup:
    rows = sample(len(validation.y), _MOST_DOTS, seed=0)
    predicted = validation.predictions[rows]
    errors = validation.y[rows] - predicted
    chart = Chart(
        Axis.around("predicted", predicted), Axis.around("actual minus predicted", [0, *errors])
    )
    for point in zip(predicted, errors, strict=True):
        chart.dot(*point, "faint", 2.5)
    chart.level(0, "ideal")
    caption = f"The errors on {len(rows):,} held-out rows. Above the line, the model was too low."
    return figure("residuals", "Residuals", chart.svg(), caption)


def _calibration(validation: Validation, task: Task) -> Markup:
    predicted, actual = validation.predictions, validation.y
    if task.is_regression:
        titles, caption = ("mean predicted", "mean actual"), "their prediction"
    elif task.n_outputs == 1:
        shown = int(actual.mean() <= IMBALANCED)  # the second, unless the first is rare
        predicted, actual = predicted[:, shown], actual == shown
        titles = "predicted probability", "observed share"
        caption = f"their probability of {task.name} = {task.classes[shown]}"
    else:
        predicted, actual = predicted.max(axis=1), predicted.argmax(axis=1) == actual
        titles = "probability of the predicted class", "share that was right"
        caption = "the model's confidence"
    n_bins = min(max(len(predicted) // _ROWS_PER_BIN, 2), _BINS)
    # Cut by value, so that rows with the same prediction share a bin.
    bins = np.searchsorted(np.quantile(predicted, np.arange(1, n_bins) / n_bins), predicted)
    members = [bins == at for at in np.unique(bins)]
    points = [(float(predicted[rows].mean()), float(actual[rows].mean())) for rows in members]
    x, y = (
        Axis.around(title, points, within=None if task.is_regression else (0, 1))
        for title in titles
    )
    chart = Chart(x, y)
    chart.line([(end, end) for end in (x.low, x.high)], "ideal")
    chart.line(points, "ours")
    for (mean, observed), rows in zip(points, members, strict=True):
        note = f"{rows.sum():,} rows: predicted {mean:.4g}, observed {observed:.4g}"
        chart.dot(mean, observed, "ours", note=note)
    caption = (
        f"Held-out rows, grouped by {caption}. On the diagonal, it can be taken at face value."
    )
    return figure("calibration", "Calibration", chart.svg(), caption)


def _importance(by_column: pd.Series) -> Markup:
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
    return figure("importance", "Importance", tag("div", *bars, class_="bars"), caption)


def _by_size(
    scores: Mapping[int, MeanScore], validation: Validation, *, with_model: bool
) -> Markup:
    """`with_model` adds a level for a model that is not one of these."""
    kinds = {MODEL: "ideal"} if with_model else {}
    kinds |= {LINEAR: "linear", TREE: "tree"}
    levels = {name: validation.scores[name][validation.metric].mean for name in kinds}
    ceiling = np.inf if validation.metric == "RMSE" else 1
    ranges = {
        size: (mean - np.nan_to_num(deviation), min(mean + np.nan_to_num(deviation), ceiling))
        for size, (mean, deviation, _) in scores.items()
    }
    chart = Chart(
        Axis.around("most rules allowed", [0, *scores], least_step=1),
        Axis.around(validation.metric, [*levels.values(), *np.ravel(list(ranges.values()))]),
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
    return figure("sizes", "Score against number of rules", content, caption)
