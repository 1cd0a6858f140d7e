"""Three epochs on MNIST on two threads, beside the fastest peer."""

from collections.abc import Iterator

from harness.measuring import fastest, measure
from harness.targets import Target, faster_training
from machines import CLASSIC, WEIGHTED, three_epochs

PEERS = "pyTsetlinMachineParallel", "green_tsetlin", "tmu"


def run() -> Iterator[Target]:
    for name, machine in ("classic", CLASSIC), ("weighted", WEIGHTED):
        library = fastest(machine.but(threads=2), PEERS)
        two = measure(machine.but(epochs=(3,), predictions=9, threads=2))
        peer = measure(three_epochs(machine, library, threads=2))
        yield from faster_training(f"{name} training beside {library}", two, peer, 25)
