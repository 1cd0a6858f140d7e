"""The second paper: integer clause weights, the perceptron, and the machine as logic."""

from collections.abc import Iterator

from tsetlinkit._reproduce.findings import Section
from tsetlinkit._reproduce.perceptron import equivalence, gates, iris

TITLE = "On the Equivalence of the Weighted Tsetlin Machine and the Perceptron"

_SPLITS = 100


def sections(n_splits: int = _SPLITS) -> Iterator[Section]:
    yield gates.section()
    yield equivalence.section()
    yield iris.accuracy(n_splits)
    yield iris.boundaries(n_splits // 2)
    yield iris.specificity(n_splits)
    yield iris.formulas(n_splits // 2)
    yield iris.drop_clause(n_splits)
