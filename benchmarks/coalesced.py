"""Three epochs of shared clauses on MNIST on one thread, beside the faster of two peers."""

from collections.abc import Iterator

from harness.jobs import OURS
from harness.measuring import fastest, measure
from harness.targets import Target, faster_training
from machines import COALESCED, three_epochs


def run() -> Iterator[Target]:
    library = fastest(COALESCED, ("green_tsetlin", "tmu"))
    ours, peer = (measure(three_epochs(COALESCED, name, threads=1)) for name in (OURS, library))
    yield from faster_training(f"training beside {library}", ours, peer, 15)
