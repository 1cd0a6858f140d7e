"""What each column adds to the score."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.parameters import as_list
from tsetlinkit._estimators.base import check_is_ours
from tsetlinkit._explain import check_has
from tsetlinkit._explain.effects import Effect, main_columns, main_scores, score_name
from tsetlinkit._model.columns import MOMENT, duration_text
from tsetlinkit._model.model import Model
from tsetlinkit.plots._axes import (
    LONGEST_NAME,
    mark_factors,
    require_matplotlib,
    short_text,
    wrapped_text,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PER_ROW, _TICKS = 3, 5


def effects(
    model: Any,
    X: Any = None,
    *,
    columns: Any = None,
    labels: Any = None,
    feature_names: Any = None,
    ax: "Axes | Sequence[Axes] | None" = None,
) -> "list[Axes]":
    """The numbers of `model.effects(X)`: a curve for a number, or else bars, all on one scale.

    `columns` are names; by default, the six that matter most. Each part of a date has its own
    panel. Where each class has a score, `labels` chooses classes; by default, up to six that these
    columns move most. Ticks under a curve are the deciles, and a diamond is the empty cell.
    Under the log link the scale shows factors.
    """
    require_matplotlib()
    check_is_ours(model, "drawn by its effects")
    own = model._shown(feature_names)
    check_has(own, "effects")
    panels: list[Axes] = [] if ax is None else np.ravel(np.array(ax, dtype=object)).tolist()
    if columns is None:
        if X is None and own.literal_frequencies is None:
            raise InputError("This model has seen no rows to take the other columns from. Pass X.")
        by_training = own.literal_frequencies is not None
        sizes = (
            model.feature_importances_
            if by_training
            else model.importance(X)[model._model.input_names]
        )
        found = model._effects(own, X, main_columns(own.input_names, sizes, len(panels)))
        found = found[: len(panels) or None]
    else:
        found = model._effects(own, X, columns)
    if not found:
        raise InputError("There is no effect to draw: no column was named, or no rule reads one.")
    if len(panels) < len(found) and ax is not None:
        raise InputError(f"ax must hold one for each panel: {len(found)}, not {len(panels)}.")
    scores = main_scores(found) if labels is None else _scores_of(own, labels)
    panels = panels[: len(found)] or _new_panels(len(found))
    low, high = np.array([effect.limits(scores) for effect in found]).T
    margin = 0.06 * (high.max() - low.min() or 1)
    limits, multiplies = (low.min() - margin, high.max() + margin), found[0].multiplies
    name = wrapped_text(f"{'factor' if multiplies else 'effect'} on {score_name(own)}")
    for panel, effect in zip(panels, found, strict=True):
        if effect.is_curve:
            _draw_curve(panel, effect, scores)
            panel.set(ylim=limits, ylabel=name)
        else:
            _draw_bars(panel, effect, scores)
            panel.set(xlim=limits, xlabel=name)
        if multiplies:
            mark_factors(panel.yaxis if effect.is_curve else panel.xaxis)
        panel.set_title(short_text(effect.heading, 2 * LONGEST_NAME))
    if own.task.n_outputs > 1:
        handles = [panels[0].plot([], [], color=f"C{at}")[0] for at in range(len(scores))]
        names = [short_text(label) for label in own.task.classes[scores]]
        if ax is None:
            panels[0].figure.legend(handles, names, loc="outside right upper")
        else:
            panels[0].legend(handles, names, fontsize="small")
    return panels


def _scores_of(model: Model, labels: Any) -> list[int]:
    if model.task.n_outputs == 1 or not as_list(labels):
        raise InputError(
            "labels chooses one or more classes where each has its own score. Leave it out."
        )
    return list(map(model.task.position_of, as_list(labels)))


def _new_panels(n: int) -> "list[Axes]":
    n_rows, n_columns = math.ceil(n / _PER_ROW), min(n, _PER_ROW)
    size = 0.6 + 4 * n_columns, 3.3 * n_rows
    figure = require_matplotlib("pyplot").figure(figsize=size, layout="constrained")
    return [figure.add_subplot(n_rows, n_columns, at + 1) for at in range(n)]


def _draw_curve(ax: "Axes", effect: Effect, scores: list[int]) -> None:
    def placed(values: Any) -> Any:
        is_date = effect.column.part == MOMENT
        return np.array(values).astype(np.int64).astype("datetime64[s]") if is_date else values

    (values, heights), empty = effect.curve(), effect.seen_empty
    ax.axhline(0, color="0.8", linewidth=1)
    for at, score in enumerate(scores):
        ax.plot(placed(values), heights[:, score], color=f"C{at}")
        if empty:
            ax.plot(placed([effect.beside]), empty.effects[[score]], "D", color=f"C{at}")
    if empty:
        top = placed([effect.beside])[0], empty.effects[scores].max()
        ax.annotate("empty", top, (2, 7), textcoords="offset points", ha="center", size="small")
    foot = np.full(len(effect.deciles), 0.02)
    ax.plot(placed(effect.deciles), foot, "k|", transform=ax.get_xaxis_transform())
    ax.margins(x=0.1 if empty else 0)
    if effect.column.part == MOMENT:
        dates = require_matplotlib("dates")
        ax.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=2, maxticks=_TICKS))
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    elif effect.column.is_duration:
        ax.xaxis.set_major_locator(require_matplotlib("ticker").MultipleLocator(effect.clock_step))
        ax.xaxis.set_major_formatter(lambda seconds, _: duration_text(seconds))
    else:
        ax.locator_params(axis="x", nbins=_TICKS)


def _draw_bars(ax: "Axes", effect: Effect, scores: list[int]) -> None:
    cells, height = effect.bars(scores), 0.8 / len(scores)
    for at, score in enumerate(scores):
        places = np.arange(len(cells)) - 0.4 + (at + 0.5) * height
        ax.barh(places, [cell.effects[score] for cell in cells], height, color=f"C{at}")
    ax.locator_params(axis="x", nbins=_TICKS)
    ax.axvline(0, color="0.8", linewidth=1)
    ax.set_yticks(range(len(cells)), [short_text(cell.name) for cell in cells])
    spare = max(0, 4 - len(cells)) / 2
    ax.set_ylim(len(cells) - 0.5 + spare, -0.5 - spare)
    if (n_more := effect.n_seen - len(cells)) > 0:
        ax.set_ylabel(f"and {n_more:,} more")
