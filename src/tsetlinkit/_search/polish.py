"""Improving a clause one condition at a time."""

from dataclasses import dataclass

import numpy as np

from tsetlinkit._base.bits import Words, pack
from tsetlinkit._engines.statistics import Floats
from tsetlinkit._search.gains import Gains
from tsetlinkit._search.layout import Clause
from tsetlinkit._search.problem import Problem

_FIRST_PRICE, _FURTHER_PRICE = 1.0, 2.5
"""The gain that a rule must bring, and each further bound or listed value in it."""
_MOST_LISTED = 4
"""Values in a set."""
_LEAST_GAIN = 0.5
_MOST_ADDITIONS = 7


@dataclass(frozen=True, order=True)
class Candidate:
    merit: float
    """Its gain, less a price for each thing that it says."""
    clause: Clause


class Polisher:
    def __init__(self, problem: Problem) -> None:
        layout = self.layout = problem.layout
        self.max_conditions = problem.max_conditions
        self.cells = layout.cells(problem.bits)
        self._literal_masks = problem.masks([(literal,) for literal in range(2 * layout.n_bits)])
        self._everywhere = pack(np.ones((1, len(problem.bits)), dtype=bool))[0]
        self._is_category = np.tile(layout.is_category, 2)
        self._categories = np.flatnonzero(layout.is_category)
        self._seen = self._categories[self._literal_masks[self._categories].any(axis=1)]
        # A literal that is true on all rows or on none says nothing.
        counts = np.bitwise_count(self._literal_masks).sum(axis=1)
        self._useless = np.where((counts == 0) | (counts == len(problem.bits)), np.inf, 0)

    def mask(self, clause: Clause) -> Words:
        return np.bitwise_and.reduce(self._literal_masks[list(clause)]) & self._everywhere

    def price(self, clause: Clause) -> float:
        size = 0
        for piece in self._pieces(clause):
            column = self.layout.columns[self.layout.column_of[piece[0]]]
            is_in = (
                self._is_category[piece[0]] and self._other(piece[0]) + self.layout.n_bits in piece
            )
            size += (
                max(1, column.n_value_bits - len(piece)) if is_in and len(piece) > 1 else len(piece)
            )
        return _FIRST_PRICE + _FURTHER_PRICE * (size - 1)

    def polished(self, gains: Gains, start: Candidate) -> Candidate:
        """Take the best addition, replacement or removal of a piece until none helps."""
        best, tried = start, set()
        for _ in range(2 * int(min(self.max_conditions, _MOST_ADDITIONS) + 1)):
            bases = [
                tuple(sorted(set(best.clause) - set(piece))) for piece in self._pieces(best.clause)
            ]
            untried = [base for base in [best.clause, *bases] if base not in tried]
            if not untried:
                break
            tried.add(untried[0])
            found = self._best_extension(gains, untried[0])
            if found.merit > best.merit + _LEAST_GAIN:
                best = found
        return best

    def _pieces(self, clause: Clause) -> list[Clause]:
        """Each literal, except that those on the categories of one column go together."""
        pieces: dict[int, Clause] = {}
        for literal in clause:
            key = -1 - self.layout.column_of[literal] if self._is_category[literal] else literal
            pieces[key] = (*pieces.get(key, ()), literal)
        return list(pieces.values())

    def _other(self, literal: int) -> int:
        at = self.layout.column_of[literal]
        return int(self.layout.first_bits[at]) + self.layout.columns[at].n_value_bits - 1

    def _best_extension(self, gains: Gains, base: Clause) -> Candidate:
        """The base itself, or the base with any one literal or set of categories."""
        layout, sign, price = self.layout, self.layout.sign(base), self.price(base)
        cells = gains.projected(gains.cell_sums(self.mask(base), self.cells))
        found = [Candidate(gains.of(cells[-1:], sign)[0] - price if base else -np.inf, base)]

        used = np.zeros(len(layout.columns), dtype=bool)
        used[layout.column_of[list(base)]] = True
        has_room, in_used = used.sum() < self.max_conditions, used[layout.column_of]
        allowed = np.where(in_used, ~self._is_category, has_room) & (layout.signs * sign >= 0)
        merits = gains.of(layout.literal_sums(cells), sign or layout.signs) - self._useless
        literal = int(np.where(allowed, merits, -np.inf).argmax())
        if allowed[literal]:
            clause = self._with_literal(base, literal)
            found.append(Candidate(merits[literal] - price - _FURTHER_PRICE, clause))
        bits = self._seen[~in_used[self._seen]]
        if has_room and len(bits):
            merit, literals = self._best_set(gains, cells, bits, sign)
            found.append(Candidate(merit - price, tuple(sorted([*base, *literals]))))
        return max(found)

    def _with_literal(self, base: Clause, literal: int) -> Clause:
        layout = self.layout
        if not layout.is_ordered[literal % layout.n_bits]:
            return tuple(sorted({*base, literal}))
        side = layout.column_of[literal], literal // layout.n_bits
        rivals = [
            other
            for other in base
            if (layout.column_of[other], other // layout.n_bits) == side
            and layout.is_ordered[other % layout.n_bits]
        ]
        tightest = (min if side[1] else max)([literal, *rivals])
        return tuple(sorted({*base, tightest} - (set(rivals) - {tightest})))

    def _best_set(
        self, gains: Gains, cells: Floats, bits: np.ndarray, sign: int
    ) -> tuple[float, list[int]]:
        """In each column, the few categories that pull hardest one way; or all but those."""
        layout, sums = self.layout, cells[bits]
        columns, slopes = layout.column_of[bits], sums[:, : gains.n_outputs]
        pull = slopes[:, np.square(slopes).sum(axis=0).argmax()]
        pull = pull / (sums[:, gains.n_outputs] + gains.penalty)
        order = np.concatenate([np.lexsort((pull, columns)), np.lexsort((-pull, columns))])
        firsts = np.searchsorted(columns, columns)
        ends = np.searchsorted(columns, columns, side="right")
        firsts, ends = (np.concatenate([at, at + len(bits)]) for at in (firsts, ends))
        running = np.concatenate([np.zeros((1, sums.shape[1])), np.cumsum(sums[order], axis=0)])
        sizes = np.arange(1, len(order) + 1) - firsts
        sets = np.flatnonzero((sizes > 1) & (sizes <= _MOST_LISTED) & (2 * sizes <= ends - firsts))
        if not len(sets):
            return -np.inf, []
        inside = running[sets + 1] - running[firsts[sets]]
        outside = running[ends[sets]] - running[sets + 1]
        merits = gains.of(np.concatenate([inside, outside]), sign) - _FURTHER_PRICE * np.tile(
            sizes[sets], 2
        )
        is_outside, best = divmod(int(merits.argmax()), len(sets))
        listed = bits[order[firsts[sets[best]] : sets[best] + 1]]
        if not is_outside:
            own = self._categories[
                layout.column_of[self._categories] == layout.column_of[listed[0]]
            ]
            listed = np.setdiff1d(own, listed)
        return float(merits.max()), (listed + layout.n_bits).tolist()
