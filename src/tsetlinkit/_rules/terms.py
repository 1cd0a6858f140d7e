"""Conjunctions as sets of cell values, so that logic knows that `x > 7` implies `x > 5`."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from tsetlinkit._model.columns import Column, bit_sources, first_bits

Cases = frozenset[int]
"""Some of the cases that a column's bits tell apart.

With n value bits, cases 0 to n are the bins between thresholds, or the categories and then "any
other". Case n + 1, only in a column that had gaps in training, is an empty cell.
"""

Term = dict[int, Cases]
"""The cases allowed in each column that has a condition.

The words of a text and the parts of a date share one empty case, which only one of them has. A term
with a condition on another of them always excludes that case.
"""


class Space:
    """The rows that a booleanizer's columns can describe."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns, self.sources = columns, bit_sources(columns)
        self._first_bits = first_bits(columns)
        with_gaps = {column.name: at for at, column in enumerate(columns) if column.has_gaps}
        self._gap_holders = {
            at: with_gaps[column.name]
            for at, column in enumerate(columns)
            if column.name in with_gaps and not column.has_gaps
        }

    def cases(self, at: int) -> Cases:
        return frozenset(range(self.columns[at].n_bits + 1))

    def allowed(self, term: Term, at: int) -> Cases:
        return term.get(at, self.cases(at))

    def cases_with(self, bit: int) -> Cases:
        """Those in which the bit is 1."""
        at, position = self.sources[bit]
        n = self.columns[at].n_value_bits
        if position == n:
            return frozenset([n + 1])
        one_hot = self.columns[at].kind == "category"
        return frozenset([position] if one_hot else range(position + 1, n + 1))

    def term(self, literals: Iterable[int]) -> Term | None:
        """None if no row satisfies the literals."""
        term: Term = {}
        for literal in literals:
            negated, bit = divmod(literal, len(self.sources))
            at, cases = self.sources[bit][0], self.cases_with(bit)
            if negated:
                cases = self._filled(at) - cases
            term[at] = self.allowed(term, at) & cases
        for at in self._implied_filled(term):
            term[at] = self.allowed(term, at) & self._filled(at)
        return term if all(term.values()) else None

    def implies(self, narrow: Term, wide: Term) -> bool:
        return all(self.allowed(narrow, at) <= cases for at, cases in wide.items())

    def split(self, term: Term) -> Iterator[Term]:
        """Terms that clauses can express: none allows both an empty cell and a value."""
        term = {at: cases for at, cases in term.items() if cases != self.cases(at)}
        options = []
        for at in sorted({*term, *self._implied_filled(term)}):
            cases = self.allowed(term, at)
            parts = cases & self._filled(at), cases - self._filled(at)
            options.append([(at, part) for part in parts if part])
        for choice in product(*options):
            # An empty cell has no words or parts, so no formula can depend on them there.
            empty = {at for at, cases in choice if not cases & self._filled(at)}
            yield {at: cases for at, cases in choice if self._gap_holders.get(at) not in empty}

    def literals(self, term: Term) -> list[int]:
        """The fewest literals that say a term which came from `term` or `split`."""
        said = {at for at in self._implied_filled(term) if term.get(at) == self._filled(at)}
        needed = sorted(term.keys() - said)
        return [literal for at in needed for literal in self._literals(at, term[at])]

    def _implied_filled(self, term: Term) -> set[int]:
        """The columns that hold the empty case for a word or part with a condition."""
        return {self._gap_holders[at] for at in term if at in self._gap_holders}

    def _filled(self, at: int) -> Cases:
        return frozenset(range(self.columns[at].n_value_bits + 1))

    def _literals(self, at: int, cases: Cases) -> list[int]:
        n, plain = self.columns[at].n_value_bits, self._first_bits[at]
        negated = plain + len(self.sources)
        if cases == {n + 1}:
            return [plain + n]
        if cases == self._filled(at):
            return [negated + n]
        if self.columns[at].kind != "category":
            low, high = min(cases), max(cases)
            return [plain + low - 1] * (low > 0) + [negated + high] * (high < n)
        if n in cases:
            return [negated + case for case in range(n) if case not in cases]
        return [plain + min(cases)]
