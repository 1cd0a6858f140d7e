"""How a machine learnt, and what its clauses look like."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError
from tsetlinkit._estimators.machine import MachineEstimator
from tsetlinkit.plots._axes import axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BARS = 40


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
    if model._fitted.machine.shared:
        return _histogram({"shared by the classes": lengths.ravel()}, "literals", "clauses", ax)
    return _histogram(_by_polarity(model, lengths), "literals", "clauses", ax)


def clause_weights(model: MachineEstimator, *, ax: "Axes | None" = None) -> "Axes":
    """A histogram of the clauses' weights, for each polarity; if shared, with their signs."""
    weights = _machine(model).weights_
    if model._fitted.machine.shared:
        return _histogram({"for each class": weights.ravel()}, "weight", "votes", ax)
    return _histogram(_by_polarity(model, weights), "weight", "clauses", ax)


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
