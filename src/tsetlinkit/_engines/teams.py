"""How many threads should share a bank. The choice changes the time, never the model."""

from functools import cache
from math import ceil

from joblib import cpu_count

from tsetlinkit._model.automata import Machine

_CLAUSES_PER_WORD = 64
_MEETING = 0.15
"""What it costs a team, in microseconds, to add up its votes on one row."""
_WAITING = 1.15
"""A team goes at the pace of whichever member has the most to do on each row."""

_cores = cache(cpu_count)


def threads_and_team_size(machine: Machine, n_threads: int) -> tuple[int, int]:
    """The split with the least estimated time. Members wait busily, so each needs a core."""
    if n_threads == 1:
        return 1, 1
    n_banks, n_clauses = machine.states.shape[:2]
    n_cores, n_words = min(n_threads, _cores()), ceil(n_clauses / _CLAUSES_PER_WORD)
    per_clause = _microseconds_per_clause(machine)

    def time(size: int) -> float:
        work = min(n_clauses, ceil(n_words / size) * _CLAUSES_PER_WORD) * per_clause
        per_row = work if size == 1 else work * _WAITING + _MEETING * size.bit_length()
        return ceil(n_banks / (n_cores // size)) * per_row

    size = min(range(1, min(n_cores, n_words) + 1), key=time)
    return n_threads if size == 1 else n_cores, size


def _microseconds_per_clause(machine: Machine) -> float:
    """Roughly, for one row."""
    per_literal = 2e-6 if machine.matching.tolerance else 3e-7
    time = 5e-4 + per_literal * machine.states.shape[2]
    if patches := machine.matching.patches:
        time += 8e-3 * ceil(patches.positions[0] * patches.positions[1] / 512)
    return time
