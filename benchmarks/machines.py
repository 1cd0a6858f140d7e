"""The published settings that several benchmarks share."""

from harness.jobs import Job, each_epoch

IMAGES = {"shape": (28, 28)}

CLASSIC = Job("TsetlinClassifier", {"n_clauses": 2000, "T": 50, "s": 10.0, "weighted": False})
WEIGHTED = Job("TsetlinClassifier", {"n_clauses": 2000, "T": 5000, "s": 10.0, "weighted": True})
CONVOLUTION = Job(
    "TsetlinClassifier",
    {"n_clauses": 2000, "T": 5000, "s": 5.0, "weighted": True, "patch_shape": (10, 10)},
    data_options=IMAGES,
)
COALESCED = Job(
    "CoalescedTsetlinClassifier", {"n_clauses": 2500, "T": 3125, "s": 10.0, "focused": True}
)
FUZZY = Job(
    "FuzzyTsetlinClassifier",
    {"n_clauses": 20, "T": 20, "s": 400, "max_literals": 150, "tolerance": 75, "packed": True},
)


def three_epochs(machine: Job, library: str, threads: int) -> Job:
    """Scored after each epoch, off the clock, so that `curves` can draw it."""
    return machine.but(library=library, threads=threads, epochs=each_epoch(3))
