"""The control of the unlimited model: the same machines, whose automata never move."""

from contextlib import AbstractContextManager
from dataclasses import replace
from unittest.mock import patch

STARTS = 0.25, 0.5, 1.0
"""The literals that a new clause includes, as multiples of the default."""


def frozen_automata(start: float) -> AbstractContextManager[object]:
    """Within it, only weights learn. A clause that hardly ever fires is still drawn anew."""
    from tsetlinkit._guided import settings

    literals = start * settings.DEFAULT.start_literals
    frozen = replace(settings.DEFAULT, feedback=0, forgetting=0, neglect=0, start_literals=literals)
    return patch.object(settings, "DEFAULT", frozen)
