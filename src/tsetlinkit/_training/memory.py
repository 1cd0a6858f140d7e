"""The memory that training a machine takes."""

from tsetlinkit._base.limits import check_memory
from tsetlinkit._model.automata import Machine

_BYTES_OF_A_VOTE = 40
"""As a weight, as the engine's bit planes, and in a voter while that is built."""


def check_fits(machine: Machine, n_copies: int) -> None:
    """Besides the copies, the engine needs a working form of at least one bank."""
    machine.check_size()
    n_banks, n_clauses, n_literals = machine.states.shape
    check_memory(
        (n_copies * n_banks + 1) * n_clauses * n_literals + _BYTES_OF_A_VOTE * machine.weights.size,
        f"Training {n_banks * n_clauses:,} clauses of {n_literals:,} automata each",
        f"Lower n_clauses{', set negations=False' if machine.negations else ''} or keep fewer "
        "columns.",
    )
