"""Refusing a request that passes a limit or cannot fit in memory. docs/limits.md states both."""

import math
import os
import sys
from contextlib import suppress
from pathlib import Path

from tsetlinkit._base.errors import InputError, TooLargeError

MAX_COLUMNS = 1 << 26
MAX_BITS_OF_A_COLUMN = 1 << 20
"""Its thresholds, its categories or its words."""
MAX_CLASSES = 1 << 20
"""Or labels."""
MAX_CLASSES_OF_A_FILE = 1 << 16
"""In a scan or for the command. An encoded row holds its class in 16 bits."""
MAX_CLAUSES = 1 << 24
MAX_CLAUSE_BITS = (1 << 23) - 1
"""In training, the engine holds a literal in 24 bits."""
MAX_STEPS = 2_000_000_000
"""Of one pass over rows in memory. The engine numbers steps and rows in 32 bits."""
MAX_VOTE = (1 << 31) - 1
"""The size of a weight, a threshold or a bias. Sums of them have 64 bits."""
MAX_DESCRIPTION_BYTES = 100_000_000
"""safetensors reads no longer header."""

_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"
_ALWAYS_FITS = 1 << 26


def check_limit(count: int, limit: int, what: str, hint: str) -> None:
    """`what` follows the count, as in "There are 70,000,000 `columns`"."""
    if count > limit:
        raise InputError(f"There are {count:,} {what}, and the limit is {limit:,}. {hint}")


def memory_limit() -> float:
    """In bytes: the computer's memory, its container's share or `ulimit -v`. Else infinite."""
    limits = [math.inf]
    with suppress(AttributeError, OSError, ValueError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    if sys.platform != "win32":
        import resource

        limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)


def check_memory(n_bytes: float, what: str, hint: str) -> None:
    """Raise "`what` would need 30.0 GB, and there are 16.0 GB of memory. `hint`" if it is so."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (limit := memory_limit()):
        raise TooLargeError(
            f"{what} would need {n_bytes / 1e9:,.1f} GB, and there are {limit / 1e9:,.1f} GB of "
            f"memory. {hint}"
        )
