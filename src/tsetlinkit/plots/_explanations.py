"""One prediction from its baseline, and how much each column matters."""

from typing import TYPE_CHECKING, Any

import numpy as np

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.parameters import whole
from tsetlinkit._estimators.base import check_is_ours
from tsetlinkit._explain.breakdown import LOWERS, RAISES
from tsetlinkit._explain.effects import score_name
from tsetlinkit._explain.explanation import Explanation
from tsetlinkit._model.model import Model
from tsetlinkit._rules.cut_off import decision_text
from tsetlinkit._rules.rules import outcome_text
from tsetlinkit.plots._axes import (
    LONGEST_NAME,
    axes_or_new,
    mark_factors,
    require_matplotlib,
    short_text,
    wrapped_text,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WIDTH, _LONGEST_LINE = 7, 56
_N_BARS = whole(1, 200)


def waterfall(
    explanation: Explanation, *, k: int = 10, label: Any = None, ax: "Axes | None" = None
) -> "Axes":
    """One row's way from the baseline to its score, through the k columns that move it most.

    `explanation` is of one row, such as `model.explain(X)[0]`. Where each class has a score,
    `label` chooses one; by default, that with the highest. A dashed line is the cut-off, if any.
    """
    require_matplotlib()
    _N_BARS.check("k", k)
    if not isinstance(explanation, Explanation):
        raise InputError(
            f"A {type(explanation).__name__} is no explanation. Pass model.explain(X)[0]."
        )
    if len(explanation) != 1:
        raise InputError(
            f"A waterfall is of one row, not {len(explanation):,}. Pass explanation[0]."
        )
    model, at = explanation._model, int(explanation._shown_scores()[0])
    has_classes = model.task.n_outputs > 1 or model.task.is_multilabel
    if label is not None and not has_classes:
        raise InputError("label chooses a class where each has its own score. Leave it out.")
    at = at if label is None else model.task.position_of(label)
    shown = explanation._breakdown(at, k, is_first=True)
    levels, values = shown.levels, [value for _, value in shown.steps]
    last = len(levels)

    ax = axes_or_new(ax, (_WIDTH, 1.6 + 0.3 * last))
    colours = [RAISES if value > 0 else LOWERS for value in values]
    ax.barh(range(1, last), values, 0.7, levels[:-1], color=colours)
    ax.vlines(levels, range(last), range(1, last + 1), color="0.6", linewidth=0.8, zorder=0)
    ax.plot([shown.baseline, shown.score], [0, last], "o", color="0.25")
    texts = [*map(shown.step_text, values), shown.level_text(shown.score)]
    ends = np.maximum([levels[0], *levels], [*levels, levels[-1]])
    for row, text in enumerate([shown.level_text(shown.baseline), *texts]):
        ax.annotate(text, (ends[row], row), (6, 0), textcoords="offset points", va="center")
    marked = [*levels, *_draw_cut_off(ax, model)]
    low, width = min(marked), max(marked) - min(marked) or 1
    ax.set(xlim=(low - 0.05 * width, low + 1.25 * width), ylim=(last + 0.6, -0.6))
    total = "prediction" if shown.multiplies else "score"
    names = ["baseline", *(name for name, _ in shown.steps), total]
    ax.set_yticks(range(last + 1), [short_text(name, LONGEST_NAME + 8) for name in names])
    ax.locator_params(axis="x", nbins=5)
    if shown.multiplies:
        mark_factors(ax.xaxis, lead="")
    name = score_name(model)
    if has_classes:
        name = f"the score of {outcome_text(model.task.name, model.task.classes[at])}"
    ax.set_xlabel(wrapped_text(name, _LONGEST_LINE))
    ax.set_title(wrapped_text(shown.head, _LONGEST_LINE), size="medium")
    return ax


def _draw_cut_off(ax: "Axes", model: Model) -> list[float]:
    """Where it stands, if there is one."""
    if not decision_text(model):
        return []
    (score,) = model.scores(np.array([model.cut + 1])).tolist()
    ax.axvline(score, color="0.7", linestyle="--", linewidth=1, zorder=0, label="cut-off")
    ax.legend(loc="best", frameon=False, fontsize="small")
    return [score]


def importance(
    model: Any, X: Any, *, k: int = 20, feature_names: Any = None, ax: "Axes | None" = None
) -> "Axes":
    """The numbers of `model.importance(X)`, for the k columns that matter most."""
    require_matplotlib()
    check_is_ours(model, "drawn by its importance")
    _N_BARS.check("k", k)
    sizes = model.importance(X, feature_names=feature_names)
    if (sizes := sizes[sizes > 0]).empty:
        raise InputError("There is no importance to draw: no column moves the score on these rows.")
    shown, own = sizes[:k], model._shown()
    ax = axes_or_new(ax, (_WIDTH, 1.2 + 0.28 * len(shown)))
    ax.barh(range(len(shown)), shown.to_numpy(), 0.7)
    ax.set_yticks(range(len(shown)), list(map(short_text, shown.index)))
    ax.set_ylim(len(shown) - 0.4, -0.6)
    ax.locator_params(axis="x", nbins=5)
    what = "the log of " * (own.task.link == "log") + score_name(own)
    ax.set_xlabel(wrapped_text(f"mean absolute contribution to {what}", _LONGEST_LINE))
    if len(sizes) > k:
        ax.set_ylabel(f"and {len(sizes) - k:,} more")
    return ax
