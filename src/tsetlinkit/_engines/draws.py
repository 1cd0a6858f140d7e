"""The random decisions of one bank. native/kernels/shared/draws.hpp makes the same ones.

An event is a step as counted by its own bank, from 0 in each epoch.
"""

from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base import stream

SELECTION, COINS, TAPE, PATCH, RIVAL = range(5)

OWN_COIN_LITERALS = 64
TAPE_OFFSETS = 1 << 17
TAPE_EVENTS = 1024


def selected(bank_key: stream.Keys, event: int, n: int, chance: int) -> NDArray[np.bool_]:
    """An independent coin for each of n clauses."""
    return stream.draw(stream.derive(bank_key, SELECTION, event), np.arange(n)) < chance


def coins(
    bank_key: stream.Keys, event: int, clause: int, n_literals: int, chance: int
) -> NDArray[np.bool_]:
    """The 1/s coins of a Type I update, one for each literal.

    A narrow clause tosses coins of its own. For a wide one that would be most of the work of
    training, so it reads them at a random offset on a tape of tossed coins, which is replaced
    every TAPE_EVENTS events. The coins of one update are still independent, and an automaton meets
    the same coin in two updates with probability 1 / TAPE_OFFSETS at most.
    """
    event_key = stream.derive(bank_key, COINS, event)
    if n_literals <= OWN_COIN_LITERALS:
        key, first = event_key, clause * OWN_COIN_LITERALS
    else:
        key = stream.derive(bank_key, TAPE, event // TAPE_EVENTS)
        first = int(stream.draw(event_key, clause)) % TAPE_OFFSETS
    return stream.draw(key, first + np.arange(n_literals)) < chance


def forgotten(bank_key: stream.Keys, event: int, clause: int, n: int, n_bits: int) -> list[int]:
    """The n bits that a fuzzy clause forgets, drawn with replacement."""
    key = stream.derive(bank_key, COINS, event, clause)
    return stream.below(n_bits, key, np.arange(n)).tolist()


def patch(bank_key: stream.Keys, event: int, clause: int, n_matches: int) -> int:
    """Which of its matching patches a clause learns from."""
    return int(stream.below(n_matches, stream.derive(bank_key, PATCH, event), clause))


def rival(bank_key: stream.Keys, event: int, odds: list[int]) -> int | None:
    """A position, with a probability in proportion to its odds. None if all are 0."""
    point = int(stream.derive(bank_key, RIVAL, event)) * sum(odds) >> 64
    return next((at for at, total in enumerate(accumulate(odds)) if point < total), None)
