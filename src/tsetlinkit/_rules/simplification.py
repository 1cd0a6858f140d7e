"""Shorter formulas that say the same.

A conjunction is read as sets of cell values (`CaseSpace`), which shows that `x > 7` implies
`x > 5`. Exact minimization is exponential, so a formula is minimized in parts.
"""

import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, product
from typing import Any

from tsetlinkit._model.columns import Column, bit_sources, first_bits

_MOST_BITS = 7
"""In one call of SymPy, which cannot be interrupted. Its cost is exponential in this."""


Cases = frozenset[int]
"""Some of the cases that a column's bits tell apart.

With n value bits, cases 0 to n are the bins between thresholds, or the categories and then "any
other". Case n + 1, only in a column that had missing values in training, is an empty cell.
"""

Term = dict[int, Cases]
"""The cases allowed in each column that has a condition.

The words of a text and the parts of a date share one empty case, which only one of them has. A term
with a condition on another of them always excludes that case.
"""


class CaseSpace:
    """The rows that a booleanizer's columns can describe."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns, self.sources = columns, bit_sources(columns)
        self._first_bits = first_bits(columns)
        with_missing = {column.name: at for at, column in enumerate(columns) if column.has_missing}
        self._missing_holders = {
            at: with_missing[column.name]
            for at, column in enumerate(columns)
            if column.name in with_missing and not column.has_missing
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
            yield {at: cases for at, cases in choice if self._missing_holders.get(at) not in empty}

    def literals(self, term: Term) -> list[int]:
        """The fewest literals that say a term which came from `term` or `split`."""
        said = {at for at in self._implied_filled(term) if term.get(at) == self._filled(at)}
        needed = sorted(term.keys() - said)
        return [literal for at in needed for literal in self._literals(at, term[at])]

    def _implied_filled(self, term: Term) -> set[int]:
        """The columns that hold the empty case for a word or part with a condition."""
        return {self._missing_holders[at] for at in term if at in self._missing_holders}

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


def absorbed(space: CaseSpace, terms: Sequence[Term]) -> list[Term]:
    """Without the terms that imply another."""
    kept: list[Term] = []
    for term in terms:
        if not any(space.implies(term, other) for other in kept):
            kept = [other for other in kept if not space.implies(other, term)] + [term]
    return kept


def simplified(space: CaseSpace, terms: Sequence[Term], seconds: float) -> list[Term] | None:
    """Minimize the whole if it is small, else pairs of terms, until nothing gains.

    None if that takes too long: a half-done result would depend on the speed of the computer.
    """
    deadline = time.monotonic() + seconds
    terms = absorbed(space, terms)
    while True:
        for group in _groups(space, terms):
            if time.monotonic() >= deadline:
                return None
            shorter = _minimized(space, group)
            if shorter is not None and _size(space, shorter) < _size(space, group):
                terms = absorbed(space, shorter + [term for term in terms if term not in group])
                break
        else:
            return terms


def _size(space: CaseSpace, terms: Sequence[Term]) -> tuple[int, int]:
    return sum(len(space.literals(term)) for term in terms), len(terms)


def _groups(space: CaseSpace, terms: list[Term]) -> Iterator[list[Term]]:
    if len(terms) > 2:
        yield terms
    for first, second in combinations(terms, 2):
        # One term can widen the other only if it covers it in all columns but one.
        for narrow, wide in (first, second), (second, first):
            if sum(not space.allowed(narrow, at) <= cases for at, cases in wide.items()) == 1:
                yield [first, second]
                break


def _minimized(space: CaseSpace, group: list[Term]) -> list[Term] | None:
    """None if the group has too many bits. Patterns that no row can have are free to use."""
    from sympy import And, Or, SOPform, false, symbols

    shared = {at: cases for at, cases in group[0].items() if all(t.get(at) == cases for t in group)}
    rest = [{at: cases for at, cases in term.items() if at not in shared} for term in group]
    bits = _bits_of(space, rest)
    if len(bits) > _MOST_BITS:
        return None
    table = dict(_patterns(space, rest, bits))
    variables = symbols(f"b:{len(bits)}")
    formula = SOPform(
        variables,
        [list(pattern) for pattern, holds in table.items() if holds],
        [list(pattern) for pattern in product((0, 1), repeat=len(bits)) if pattern not in table],
    )
    bit_of = dict(zip(variables, bits, strict=True))
    cubes = [And.make_args(cube) for cube in Or.make_args(formula) if cube != false]
    wider = [_term_of(space, cube, bit_of) for cube in cubes]
    parts = [part for term in wider if all(term.values()) for part in space.split(shared | term)]
    return absorbed(space, parts)


def _bits_of(space: CaseSpace, terms: list[Term]) -> list[int]:
    """Those that the terms use, and `is missing` for their columns: negations depend on it."""
    bits = {literal % len(space.sources) for term in terms for literal in space.literals(term)}
    for at in {at for term in terms for at in term if space.columns[at].has_missing}:
        bits.update(space.literals({at: frozenset([space.columns[at].n_bits])}))
    return sorted(bits)


def _patterns(
    space: CaseSpace, terms: list[Term], bits: list[int]
) -> Iterator[tuple[tuple[int, ...], bool]]:
    """Each pattern of the bits that a row can have, and whether a term holds on it."""
    examples: dict[int, dict[tuple[int, ...], int]] = {}
    for at in sorted({space.sources[bit][0] for bit in bits}):
        own = [space.cases_with(bit) for bit in bits if space.sources[bit][0] == at]
        examples[at] = {tuple(int(case in ones) for ones in own): case for case in space.cases(at)}
    for parts in product(*examples.values()):
        row = {at: examples[at][part] for at, part in zip(examples, parts, strict=True)}
        yield sum(parts, ()), any(all(row[at] in term[at] for at in term) for term in terms)


def _term_of(space: CaseSpace, cube: Any, bit_of: dict[Any, int]) -> Term:
    term: dict[int, Cases] = {}
    for factor in cube:
        for variable in factor.free_symbols:
            at, ones = space.sources[bit_of[variable]][0], space.cases_with(bit_of[variable])
            allowed = space.allowed(term, at)
            term[at] = allowed & ones if factor == variable else allowed - ones
    return term
