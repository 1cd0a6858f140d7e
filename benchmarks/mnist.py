"""Three epochs on MNIST on one thread, beside pyTsetlinMachine."""

from collections.abc import Iterator

from harness.measuring import measure
from harness.targets import Target, faster_prediction, faster_training
from machines import CLASSIC, WEIGHTED, three_epochs


def run() -> Iterator[Target]:
    for name, machine in ("classic", CLASSIC), ("weighted", WEIGHTED):
        ours = measure(machine.but(epochs=(3,), predictions=9))
        peer = measure(three_epochs(machine, "pyTsetlinMachine", threads=1))
        yield from faster_training(f"{name} training", ours, peer, 25)
        yield faster_prediction(f"{name} prediction", ours, peer, 150)
        yield Target(f"{name}, peak MB above imports and data", ours.added_mb, at_most=150)
