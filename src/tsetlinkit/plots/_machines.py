"""Charts of a Tsetlin machine: its training, its clauses, and what stuck automata cost it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError, listed
from tsetlinkit._estimators.machine import MachineEstimator
from tsetlinkit.plots._axes import axes_or_new, require_matplotlib

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_MOST_BARS = 40

_FAULT_COLUMNS = ["n_clauses", "stuck_at", "when", "rate", "score", "sound_score"]
_FAULT_TITLES = {0: "stuck at 0: never includes", 1: "stuck at 1: always includes"}
_FAULT_STYLES = {"before": "-", "after": "--"}


def learning_curve(model: MachineEstimator, *, ax: "Axes | None" = None) -> "Axes":
    """Accuracy or R² after each epoch on the training rows.

    With early stopping also that on held-out rows, their loss, and the epoch that was kept for it.
    """
    history = _machine(model).history_
    if not history:
        raise InputError("This model has not trained for an epoch yet. Call fit first.")
    ax = axes_or_new(ax)
    metric = "r2" if "train_r2" in history[0] else "accuracy"
    for key, label in (f"train_{metric}", "training"), (f"validation_{metric}", "validation"):
        if points := [(record["epoch"], record[key]) for record in history if key in record]:
            ax.plot(*zip(*points, strict=True), marker=".", label=label)
    ax.set(xlabel="epoch", ylabel=metric)
    ax.locator_params(axis="x", integer=True)
    handles = list(ax.get_lines())
    if losses := {
        one["epoch"]: one["validation_loss"] for one in history if "validation_loss" in one
    }:
        if metric == "accuracy":  # a regressor's loss is 1 - R², which is drawn already
            right = ax.twinx()
            right.set_ylabel("log-loss")
            handles += right.plot(
                *zip(*losses.items(), strict=True), "C2--", label="validation loss"
            )
        if "validation_loss" in history[-1]:
            # Earlier epochs may be of an earlier fit, which a warm start went on from.
            kept = min(list(losses)[-1 - model.n_iter_no_change :], key=losses.__getitem__)
            handles.append(ax.axvline(kept, color="grey", ls=":", label=f"kept: epoch {kept}"))
    ax.legend(handles=handles, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return ax


def clause_lengths(model: MachineEstimator, *, ax: "Axes | None" = None) -> "Axes":
    """A histogram of the literals in a clause, for each polarity unless the clauses are shared."""
    lengths = _machine(model).include_.sum(axis=2)
    if model._model.machine.shared:
        return _histogram({"shared by the classes": lengths.ravel()}, "literals", "clauses", ax)
    return _histogram(_by_polarity(model, lengths), "literals", "clauses", ax)


def clause_weights(model: MachineEstimator, *, ax: "Axes | None" = None) -> "Axes":
    """A histogram of the clauses' weights, for each polarity; if shared, with their signs."""
    weights = _machine(model).weights_
    if model._model.machine.shared:
        return _histogram({"for each class": weights.ravel()}, "weight", "votes", ax)
    return _histogram(_by_polarity(model, weights), "weight", "clauses", ax)


def faults(table: pd.DataFrame, *, ax: "Axes | Sequence[Axes] | None" = None) -> "list[Axes]":
    """The mean score against the fault rate, from `faults.measure`: a panel for each kind of fault.

    A colour is a clause count, and a dotted line its score without faults. Bands span the seeds.
    """
    if not isinstance(table, pd.DataFrame) or not set(_FAULT_COLUMNS) <= set(table.columns):
        raise InputError(f"Pass the table from faults.measure, with {listed(_FAULT_COLUMNS, 6)}.")
    table = table[table.rate > 0]
    if table.empty:
        raise InputError("The table has no row with a rate above 0. Measure some faults.")
    kinds, sizes = sorted(set(table.stuck_at)), sorted(set(table.n_clauses))
    if ax is None:
        pyplot = require_matplotlib("pyplot")
        size = 4.5 * len(kinds), 3.8
        ax = pyplot.subplots(1, len(kinds), sharey=True, figsize=size, layout="constrained")[1]
    panels: list[Axes] = np.ravel(np.array(ax, dtype=object)).tolist()
    if len(panels) != len(kinds):
        raise InputError(
            f"ax must hold one for each kind of fault in the table: {len(kinds)}, not "
            f"{len(panels)}."
        )
    for panel, kind in zip(panels, kinds, strict=True):
        for count, rows in table[table.stuck_at == kind].groupby("n_clauses"):
            _draw_scores(panel, rows, f"C{sizes.index(count)}")
        panel.set(xscale="log", xlabel="share of automata stuck", title=_FAULT_TITLES[kind])
    panels[0].set_ylabel("score")
    _add_fault_legend(panels[0], sizes, set(table["when"]))
    return panels


def _machine(model: object) -> MachineEstimator:
    if not isinstance(model, MachineEstimator):
        raise InputError(
            f"This plot needs a Tsetlin machine, not a {type(model).__name__}. "
            "From a pipeline, pass its last step."
        )
    return model


def _by_polarity(model: MachineEstimator, values: NDArray[Any]) -> dict[str, NDArray[Any]]:
    sides = {"for their class": 1, "against it": -1}
    return {side: values[:, model.polarity_ == sign].ravel() for side, sign in sides.items()}


def _histogram(groups: dict[str, NDArray[Any]], what: str, of: str, ax: "Axes | None") -> "Axes":
    ax, values = axes_or_new(ax), np.concatenate(list(groups.values()))
    low, high = int(values.min()), int(values.max())
    step = 1 + (high - low) // _MOST_BARS  # a whole number, or the bars would alternate in height
    ax.hist(
        list(groups.values()),
        bins=(np.arange(low, high + step + 1, step) - 0.5).tolist(),
        label=list(groups),
    )
    ax.set(xlabel=what, ylabel=of)
    ax.locator_params(integer=True)
    ax.legend()
    return ax


def _draw_scores(ax: "Axes", rows: pd.DataFrame, colour: str) -> None:
    ax.axhline(rows.sound_score.mean(), color=colour, linestyle=":", linewidth=1)
    for when, own in rows.groupby("when"):
        scores = own.groupby("rate").score.agg(["mean", "min", "max"])
        ax.plot(scores.index, scores["mean"], _FAULT_STYLES[when], color=colour, marker=".")
        ax.fill_between(scores.index, scores["min"], scores["max"], color=colour, alpha=0.1, lw=0)


def _add_fault_legend(ax: "Axes", sizes: list[Any], timings: set[str]) -> None:
    for at, count in enumerate(sizes):
        ax.plot([], [], color=f"C{at}", label=f"{count:,} clauses")
    for when, style in _FAULT_STYLES.items():
        if when in timings:
            ax.plot([], [], style, color="grey", label=f"{when} training")
    ax.plot([], [], ":", color="grey", label="no faults")
    ax.legend(fontsize="small")
