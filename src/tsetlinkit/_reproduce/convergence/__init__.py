"""The claims of the convergence paper, held to the exact chain and to the native engine."""

from collections.abc import Iterator

from tsetlinkit._reproduce.convergence import engine, noise_free, noisy, remarks, two_bits
from tsetlinkit._reproduce.findings import Section

TITLE = "On the Convergence of Tsetlin Machines for the IDENTITY- and NOT Operators"


def sections() -> Iterator[Section]:
    yield noise_free.scenario_tables()
    yield noise_free.theorem()
    yield noisy.lemma_and_thresholds()
    yield noisy.one_pattern_or_none()
    yield noisy.two_patterns()
    yield noisy.rare_patterns()
    yield remarks.remarks()
    yield two_bits.gates()
    yield engine.against_the_chain()
