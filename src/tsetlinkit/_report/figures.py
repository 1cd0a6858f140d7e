"""The page's figures, and the small SVG charts that they are drawn on.

Those of errors use only held-out rows. The style sheet gives the colours.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tsetlinkit._evaluation.cross_validation import LINEAR, MODEL, TREE, MeanScore, Validation
from tsetlinkit._evaluation.findings import Findings
from tsetlinkit._evaluation.folds import sample
from tsetlinkit._model.metrics import IMBALANCED, confusion
from tsetlinkit._model.task import Task
from tsetlinkit._report.markup import Markup, table, tag

_MOST_CLASSES = 12
_MOST_DOTS = 1000
_MOST_BARS = 12
_BINS = 10
_ROWS_PER_BIN = 20

_WIDTH, _HEIGHT = 400, 290
_LEFT, _RIGHT, _TOP, _BOTTOM = 62.0, 384.0, 12.0, 244.0
_TICKS = 5
_NO_SPREAD = 1e-3


def figures(findings: Findings, by_size: Mapping[int, MeanScore]) -> list[Markup]:
    task, importance = findings.model.task, _importance(findings.importance())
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
    classes, counts = task.classes.tolist(), confusion(validation.y, validation.predictions)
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
    return _figure("confusion", "Confusion matrix", matrix, caption)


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
    return _figure("residuals", "Residuals", chart.svg(), caption)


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
    chart.line([(end, end) for end in (x.ticks[0], x.ticks[-1])], "ideal")
    chart.line(points, "ours")
    for (mean, observed), rows in zip(points, members, strict=True):
        note = f"{rows.sum():,} rows: predicted {mean:.4g}, observed {observed:.4g}"
        chart.dot(mean, observed, "ours", note=note)
    caption = (
        f"Held-out rows, grouped by {caption}. On the diagonal, it can be taken at face value."
    )
    return _figure("calibration", "Calibration", chart.svg(), caption)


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
    return _figure("importance", "Importance", tag("div", *bars, class_="bars"), caption)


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
    return _figure("sizes", "Score against number of rules", content, caption)


def _figure(name: str, title: str, content: Markup, caption: str) -> Markup:
    return tag("figure", tag("h2", title), content, tag("figcaption", caption), id=name)


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: Sequence[float]
    """Rising. The first and the last are the ends."""

    @classmethod
    def around(
        cls, title: str, values: Any, least_step: float = 0, within: tuple[int, int] | None = None
    ) -> "Axis":
        """With round ticks that take in the values."""
        if within and np.ptp(values) < _NO_SPREAD:
            values = np.clip([np.min(values) / 2, np.max(values) * 2 or 1], *within)
        low, high = float(np.min(values)), float(np.max(values))
        rough = max(high - low, 1e-6 * abs(high)) / _TICKS if high > low else abs(high) / 10 or 1
        power = 10.0 ** math.floor(math.log10(rough))
        step = max(next(n * power for n in (1, 2, 5, 10, 20) if n * power >= rough), least_step)
        first = math.floor(low / step)
        last = max(math.ceil(high / step), first + 1)
        return cls(title, [n * step for n in range(first, last + 1)])

    def place(self, value: float, start: float, end: float) -> float:
        fraction = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return float(start + fraction * (end - start))


class Chart:
    def __init__(self, x: Axis, y: Axis) -> None:
        self._x, self._y = x, y
        self._marks: list[Markup] = []
        for tick in x.ticks:
            self.line([(tick, y.ticks[0]), (tick, y.ticks[-1])], "grid")
            self._text(_short(tick), self._at(tick, 0)[0], _BOTTOM + 18, "middle")
        for tick in y.ticks:
            self.line([(x.ticks[0], tick), (x.ticks[-1], tick)], "grid")
            self._text(_short(tick), _LEFT - 7, self._at(0, tick)[1] + 4, "end")
        self._text(x.title, (_LEFT + _RIGHT) / 2, _HEIGHT - 6, "middle")
        self._text(y.title, -(_TOP + _BOTTOM) / 2, 13, "middle", transform="rotate(-90)")

    def line(self, points: Iterable[tuple[float, float]], kind: str) -> None:
        path = " ".join("{:.1f},{:.1f}".format(*self._at(*point)) for point in points)
        self._marks.append(tag("polyline", points=path, class_=kind))

    def level(self, value: float, kind: str) -> None:
        self.line([(self._x.ticks[0], value), (self._x.ticks[-1], value)], kind)

    def dot(self, x: float, y: float, kind: str, radius: float = 4, note: str = "") -> None:
        across, down = self._at(x, y)
        title = [tag("title", note)] * bool(note)
        self._marks.append(tag("circle", *title, cx=across, cy=down, r=radius, class_=kind))

    def svg(self) -> Markup:
        label = f"{self._y.title} against {self._x.title}"
        box = f"0 0 {_WIDTH} {_HEIGHT}"
        return tag("svg", *self._marks, viewBox=box, role="img", aria_label=label)

    def _at(self, x: float, y: float) -> tuple[float, float]:
        return self._x.place(x, _LEFT, _RIGHT), self._y.place(y, _BOTTOM, _TOP)

    def _text(self, text: str, x: float, y: float, anchor: str, **more: str) -> None:
        self._marks.append(tag("text", text, x=x, y=y, text_anchor=anchor, **more))


def _short(value: float) -> str:
    for size, suffix in (1e15, ""), (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e4, "k"):
        if abs(value) >= size:
            unit = {"": 1, "k": 1e3}.get(suffix, size)
            return f"{value / unit:.7g}{suffix}"
    return f"{value:z.7g}"
