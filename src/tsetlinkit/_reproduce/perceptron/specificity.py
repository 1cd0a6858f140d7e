"""What s does to the clauses, the size of the model and the time to train it."""

import time
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tsetlinkit._base.bits import Bits
from tsetlinkit._engines.base import get_engine
from tsetlinkit._engines.schedule import Epoch
from tsetlinkit._model.automata import MAX_STATES, Machine, alternating_polarity
from tsetlinkit._reproduce.findings import Finding, Picture, Section, confirmed_if, corrected_if
from tsetlinkit._reproduce.perceptron import protocol
from tsetlinkit._reproduce.perceptron.protocol import (
    N_CLAUSES,
    N_EPOCHS,
    Split,
    clearly_above,
    spread,
)
from tsetlinkit._training.parameters import learning_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_VALUES = (1.5, 2.0, 3.9, 10.0, 20.0, 100.0)
_SMALL, _LARGE = 2.0, 10.0
_GOAL, _MOST_EPOCHS = 0.95, 100
_MEASURES = {
    "literals": "literals per clause",
    "bytes": "bytes, as lists of literals",
    "microseconds": "microseconds per epoch",
    "epochs": "epochs to 95%, if reached",
    "accuracy": "test accuracy",
}


def section(n_splits: int) -> Section:
    X, y = protocol.coded_iris()
    # Split by split, so that a busy moment on the computer slows every s alike.
    records = [_run(split, s) for split in protocol.splits(X, y, n_splits) for s in _VALUES]
    runs = pd.DataFrame(records).groupby("s")
    small, large = runs.get_group(_SMALL), runs.get_group(_LARGE)

    def both(measure: str) -> str:
        return f"{spread(small[measure])} at s = 2, {spread(large[measure])} at s = 10"

    epochs = np.column_stack([small.epochs, large.epochs])
    small_epochs, large_epochs = epochs[~np.isnan(epochs).any(axis=1)].T
    lengths = runs.literals.mean()
    findings = (
        Finding(
            "A larger s gives longer clauses.",
            f"From {lengths.iloc[0]:.1f} literals at s = 1.5 to {lengths.iloc[-1]:.1f} at s = 100.",
            confirmed_if(all(a < b for a, b in pairwise(lengths))),
        ),
        Finding(
            "A smaller s needs less memory.",
            f"Only once the automata are dropped: in bytes, {both('bytes')}. In training there are "
            f"{small.automata.max()} and {large.automata.max()} automata.",
            corrected_if(clearly_above(large["bytes"].to_numpy(), small["bytes"].to_numpy())),
        ),
        Finding(
            "A smaller s needs less time per epoch.",
            f"In microseconds, {both('microseconds')}.",
            confirmed_if(
                clearly_above(large.microseconds.to_numpy(), small.microseconds.to_numpy())
            ),
        ),
        Finding(
            "A smaller s needs more epochs to reach 95%.",
            f"On the {len(small_epochs)} splits where both reach it within {_MOST_EPOCHS} epochs, "
            f"the median is {np.median(small_epochs):g} at s = 2 and {np.median(large_epochs):g} "
            "at s = 10.",
            confirmed_if(clearly_above(small_epochs, large_epochs)),
        ),
    )
    table = (
        ("s", *(f"{s:g}" for s in _VALUES)),
        *(
            (name, *(spread(one.dropna()) for _, one in runs[key]))
            for key, name in _MEASURES.items()
        ),
        ("splits that reach 95%", *map(str, runs.epochs.count())),
    )
    picture = Picture("Medians and quartiles over the splits.", partial(_draw, runs), (10.0, 2.8))
    return Section(
        "The effect of s (the paper's numbers were not available)", findings, table, (picture,)
    )


def _run(split: Split, s: float) -> dict[str, float]:
    """On the engine itself, so that the time is that of learning alone."""
    engine, learning = get_engine(), learning_of(protocol.machine(split.seed, s=s).get_params())
    bits, test_bits = Bits.of(split.X), Bits.of(split.X_test)
    machine = Machine.blank(
        len(set(split.y)), alternating_polarity(N_CLAUSES), bits.n_bits, MAX_STATES
    )
    result, seconds = {"s": s, "epochs": np.nan, "automata": machine.states.size}, []
    for number in range(_MOST_EPOCHS):
        epoch = Epoch(split.seed, number)
        schedule = epoch.multiclass(epoch.order(len(bits)), split.y, machine.weights.shape)
        start = time.perf_counter()
        engine.train(machine, learning, bits, schedule)
        seconds.append(time.perf_counter() - start)
        voter = machine.clauses()
        accuracy = np.mean(engine.class_sums(voter, test_bits).argmax(axis=1) == split.y_test)
        if accuracy >= _GOAL and np.isnan(result["epochs"]):
            result["epochs"] = number + 1
        if number + 1 == N_EPOCHS:
            n_literals, n_clauses = len(voter.literals.items), len(voter.literals)
            result |= {
                "literals": n_literals / n_clauses,
                "bytes": n_literals
                + 3 * n_clauses,  # a byte each, one for the length, two for the weight
                "microseconds": 1e6 * float(np.median(seconds)),
                "accuracy": 100 * accuracy,
            }
        if "accuracy" in result and not np.isnan(result["epochs"]):
            break
    return result


def _draw(runs: "pd.api.typing.DataFrameGroupBy", figure: "Figure") -> None:
    for (key, name), ax in zip(_MEASURES.items(), figure.subplots(1, len(_MEASURES)), strict=True):
        low, middle, high = (runs[key].quantile(share) for share in (0.25, 0.5, 0.75))
        ax.plot(middle, marker="o")
        ax.fill_between(middle.index, low, high, alpha=0.25)
        ax.set(xscale="log", xlabel="s")
        ax.set_title(name, fontsize="small")
        if key != "accuracy":
            ax.set_ylim(bottom=0)
