"""Three epochs of shared clauses on MNIST on one thread, beside the faster of two peers."""

from collections.abc import Iterator

from harness.measuring import fastest, measure
from harness.targets import Target, faster_training
from machines import COALESCED, three_epochs


def run() -> Iterator[Target]:
    library = fastest(COALESCED, ("green_tsetlin", "tmu"))
    ours = measure(COALESCED.but(epochs=(3,)))
    peer = measure(three_epochs(COALESCED, library, threads=1))
    yield from faster_training(f"training beside {library}", ours, peer, 15)
