"""How far a machine masks stuck automata. It also draws docs/faults.png."""

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

import pandas as pd
from harness.data import bits_and_labels, mnist, noisy_xor
from harness.targets import Target
from matplotlib.figure import Figure
from PIL import Image

from tsetlinkit import TsetlinClassifier, faults, plots
from tsetlinkit._reproduce.perceptron import iris

PICTURE = Path(__file__).resolve().parents[1] / "docs" / "faults.png"
SINGLE = 1e-12
"""A rate that gives one fault."""


def iris_table() -> pd.DataFrame:
    """Each split has a seed of its own."""
    rates, sizes = [SINGLE, 0.01, 0.03, 0.1, 0.5, 0.9], [10, 50, 200]
    grid = {"rates": rates, "n_clauses": sizes, "n_seeds": 1}
    return pd.concat(
        faults.measure(
            iris.classifier(0), one.X, one.y, one.X_test, one.y_test, **grid, random_state=one.seed
        )
        for one in iris.splits(*bits_and_labels("BinaryIrisData.txt"), 20)
    )


def xor_table() -> pd.DataFrame:
    train, test = noisy_xor()
    model = TsetlinClassifier(T=15, s=3.9, n_states=100, boost=False, weighted=False, n_epochs=50)
    rates = [SINGLE, 0.01, 0.03, 0.1, 0.5, 0.9]
    return faults.measure(
        model, *train, *test, rates=rates, n_clauses=[10, 20], n_seeds=5, random_state=0
    )


def mnist_table() -> pd.DataFrame:
    (X, y), test = mnist()
    model, rates = (
        TsetlinClassifier(s=10, n_epochs=5),
        [SINGLE, 1e-4, 1e-3, 0.01, 0.1, 0.5, 0.9],
    )
    train = X[:10_000], y[:10_000]
    return faults.measure(
        model, *train, *test, rates=rates, n_clauses=[20, 100], n_seeds=3, random_state=0
    )


def run() -> Iterator[Target]:
    """There is no target here; the figures go into docs/faults.md."""
    tables = {"Iris": iris_table(), "Noisy XOR": xor_table(), "MNIST": mnist_table()}
    figure = Figure(figsize=(9, 9), layout="constrained")
    for (name, table), axes in zip(
        tables.items(), figure.subplots(3, 2, sharey="row"), strict=True
    ):
        percent = table.assign(score=100 * table.score)
        means = percent.pivot_table("score", ["n_clauses", "stuck_at", "when"], "rate")
        means.insert(0, 0, 100 * table.groupby(means.index.names).sound_score.mean())
        print(f"{name}: mean test accuracy by fault rate\n{means.round(1).to_string()}\n")
        single = table[table.rate == SINGLE]
        single = single.assign(same=single.changed == 0, loss=single.sound_score - single.score)
        summary = single.groupby(means.index.names).agg(
            runs=("same", "size"), unchanged=("same", "sum"), worst_loss=("loss", "max")
        )
        print(f"{name}: a single fault\n{summary.round(4).to_string()}\n")
        plots.faults(table[table.rate > SINGLE], ax=axes)[0].set_ylabel(f"accuracy on {name}")
    figure.savefig(drawn := BytesIO(), dpi=90)
    Image.open(drawn).convert("RGB").quantize(64, Image.Quantize.FASTOCTREE).save(
        PICTURE, optimize=True
    )
    yield from ()
