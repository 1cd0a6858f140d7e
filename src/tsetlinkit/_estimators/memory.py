"""Refusing a machine that cannot fit, before the system kills the process for it."""

import math
import os
from contextlib import suppress
from pathlib import Path

from tsetlinkit._base.errors import InputError
from tsetlinkit._model.machine import Machine

_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"
_ALWAYS_FITS = 1 << 26


def memory_limit() -> float:
    """In bytes: the computer's memory, or its container's share. Infinite if unknown."""
    limits = [math.inf]
    with suppress(AttributeError, OSError, ValueError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limit for limit in limits if limit > 0)


def check_fits(machine: Machine, n_copies: int) -> None:
    """Besides the copies, the engine needs a working form of at least one bank."""
    n_banks, n_clauses, n_literals = machine.states.shape
    needed = (n_copies * n_banks + 1) * n_clauses * n_literals
    if needed <= _ALWAYS_FITS or needed <= (limit := memory_limit()):
        return
    raise InputError(
        f"{n_banks * n_clauses:,} clauses of {n_literals:,} automata each need "
        f"{needed / 1e9:,.1f} GB to train, and there are {limit / 1e9:,.1f} GB of memory. Lower "
        f"n_clauses{', set negations=False' if machine.negations else ''} or keep fewer columns."
    )
