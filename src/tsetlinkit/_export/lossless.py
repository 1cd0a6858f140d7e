"""Fewer clauses and literals that give the same sums."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tsetlinkit._base.bits import RaggedArray
from tsetlinkit._base.limits import MAX_VOTE
from tsetlinkit._export.cases import FailureCounts
from tsetlinkit._model.clauses import Clause, Clauses, largest_size, narrowed
from tsetlinkit._model.columns import Column, literal_inputs
from tsetlinkit._rules.simplification import CaseSpace


class Lossless(NamedTuple):
    clauses: Clauses
    origins: NDArray[np.intp]
    """For each of its clauses, the first of the former ones that said the same."""


def lossless(clauses: Clauses, columns: Sequence[Column]) -> Lossless:
    """Without implied literals, and clauses that are constant, repeated or cancelled out.

    `columns` say what the bits of a clause mean. The sums stay the same on the bits of any row,
    but not on bits that no row gives, such as `x > 7` without `x > 5`. If merged votes would
    overflow, only the clauses without a literal or without a vote go. If any tolerance is above 1,
    or any column has a `fill`, every clause keeps its literals, and merges only with those that
    have the same ones and the same tolerance.
    """
    logic = _Logic(columns, clauses)
    items, starts = clauses.literals.items.tolist(), clauses.literals.starts.tolist()
    n_clauses = len(clauses.literals)
    firsts: dict[tuple[Clause, int], int] = {}
    places, constants = np.full(n_clauses, -1), np.zeros(n_clauses, dtype=np.int64)
    for at, tolerance in enumerate(clauses.max_outputs.tolist()):
        meaning = logic.meaning(at, items[starts[at] : starts[at + 1]], tolerance)
        if isinstance(meaning, int):
            constants[at] = meaning
        else:
            places[at] = firsts.setdefault((meaning, tolerance), at)

    votes, bias = _merged(clauses, places, constants)
    overflows = max(largest_size(votes.data), largest_size(bias)) > MAX_VOTE
    if overflows:
        is_empty = np.diff(starts) == 0
        places = np.where(is_empty, -1, np.arange(n_clauses))
        votes, bias = _merged(clauses, places, constants * is_empty)

    n_votes = np.diff(votes.indptr)
    origins = np.flatnonzero(n_votes)
    kept = replace(
        clauses.take(origins),
        outputs=RaggedArray.of(n_votes[origins], votes.indices),
        weights=narrowed(votes.data, "A weight"),
        bias=narrowed(bias, "A bias"),
    )
    if not (overflows or logic.keeps_literals):
        tightest = [meaning for (meaning, _), at in firsts.items() if n_votes[at]]
        kept = replace(kept, literals=RaggedArray.joined(tightest))
    return Lossless(kept, origins)


def _merged(
    clauses: Clauses, places: NDArray[np.intp], constants: NDArray[np.int64]
) -> tuple[sparse.csr_array, NDArray[np.int64]]:
    """The votes of each clause added at its place, and the bias with those of constant clauses."""
    matrix, live = clauses.matrix(), np.flatnonzero(places >= 0)
    merging = np.ones(len(live), dtype=np.int64), (places[live], live)
    votes = sparse.csr_array(merging, shape=(len(places),) * 2) @ matrix
    votes.eliminate_zeros()
    votes.sort_indices()
    return votes, clauses.bias + constants @ matrix


class _Logic:
    """What a clause's literals come to, given that those of one input column are related."""

    def __init__(self, columns: Sequence[Column], clauses: Clauses) -> None:
        self._space, self._clauses = CaseSpace(columns), clauses
        # With a fill, `is missing` holds together with other literals, which no `Term` allows.
        has_fills = any(column.fill is not None for column in columns)
        self.keeps_literals = has_fills or bool((clauses.max_outputs > 1).any())
        self._column_of = [at for at, _ in self._space.sources] * 2
        self._input_of = literal_inputs(columns).tolist()
        self._has_catch_all = [None in column.categories for column in columns]
        self._known: dict[Clause, Clause | None] = {}

    def meaning(self, at: int, literals: list[int], tolerance: int) -> Clause | int:
        """The same for clauses that say the same; or the clause's output, if that is constant."""
        if not literals:
            return tolerance if self._clauses.is_fuzzy else 0
        if self.keeps_literals:
            return 0 if self._fewest_failures[at] >= tolerance else tuple(sorted(literals))
        tightest: list[int] = []
        for group in _grouped(literals, self._input_of):
            if (own := self._tightest(group)) is None:
                return 0
            tightest += own
        patches = self._clauses.patches
        if patches and all(one % patches.n_bits < patches.n_position_bits for one in tightest):
            return 1  # it asks for a position alone, and some patch is there
        return tuple(sorted(tightest))

    def _tightest(self, group: Clause) -> Clause | None:
        """The fewest literals that say the same of one input column. None if nothing can hold."""
        if len(group) == 1 and not self._has_catch_all[self._column_of[group[0]]]:
            return group
        if group not in self._known:
            self._known[group] = self._rewritten(group)
        return self._known[group]

    def _rewritten(self, group: Clause) -> Clause | None:
        if any(self._space.columns[self._column_of[one]].line for one in group):
            return group  # no digit implies another
        term = self._space.term(group)
        if term is None:
            return None
        for at, cases in term.items():
            if self._has_catch_all[at]:
                # `CaseSpace` allows for a value that sets no bit, but here every value sets one.
                possible = cases - {self._space.columns[at].n_value_bits}
                if not possible:
                    return None
                term[at] = possible if len(possible) == 1 else cases
        return tuple(self._space.literals(term))

    @cached_property
    def _fewest_failures(self) -> list[int]:
        """Of each clause's literals, whatever the cells hold."""
        counts = FailureCounts(self._clauses.literals, self._space.columns)
        fewest = np.zeros(len(self._clauses.literals), dtype=np.int64)
        for at in np.flatnonzero(counts.most_literals > 1).tolist():
            fewest += counts.of(at).min(axis=1)
        return list(fewest.tolist())


def _grouped(literals: list[int], owners: list[int]) -> Iterator[Clause]:
    owner = owners.__getitem__
    return (tuple(group) for _, group in groupby(sorted(literals, key=owner), owner))
