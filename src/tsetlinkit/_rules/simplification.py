"""Shorter formulas that say the same. Exact minimization is exponential, so it works on parts."""

import time
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import Any

from tsetlinkit._rules.terms import Cases, Space, Term

_MOST_BITS = 7
"""In one call of SymPy, which cannot be interrupted. Its cost is exponential in this."""


def absorbed(space: Space, terms: Sequence[Term]) -> list[Term]:
    """Without the terms that imply another."""
    kept: list[Term] = []
    for term in terms:
        if not any(space.implies(term, other) for other in kept):
            kept = [other for other in kept if not space.implies(other, term)] + [term]
    return kept


def simplified(space: Space, terms: Sequence[Term], seconds: float) -> list[Term] | None:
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


def _size(space: Space, terms: Sequence[Term]) -> tuple[int, int]:
    return sum(len(space.literals(term)) for term in terms), len(terms)


def _groups(space: Space, terms: list[Term]) -> Iterator[list[Term]]:
    if len(terms) > 2:
        yield terms
    for first, second in combinations(terms, 2):
        # One term can widen the other only if it covers it in all columns but one.
        for narrow, wide in (first, second), (second, first):
            if sum(not space.allowed(narrow, at) <= cases for at, cases in wide.items()) == 1:
                yield [first, second]
                break


def _minimized(space: Space, group: list[Term]) -> list[Term] | None:
    """None if the group has too many bits. Patterns that no row can have are free to use."""
    from sympy import And, Or, SOPform, false, symbols

    shared = {at: cases for at, cases in group[0].items() if all(t.get(at) == cases for t in group)}
    rest = [{at: cases for at, cases in term.items() if at not in shared} for term in group]
    bits = _bits_of(space, rest)
    if len(bits) > _MOST_BITS:
        return None
    truth = dict(_patterns(space, rest, bits))
    variables = symbols(f"b:{len(bits)}")
    formula = SOPform(
        variables,
        [list(pattern) for pattern, holds in truth.items() if holds],
        [list(pattern) for pattern in product((0, 1), repeat=len(bits)) if pattern not in truth],
    )
    bit_of = dict(zip(variables, bits, strict=True))
    cubes = [And.make_args(cube) for cube in Or.make_args(formula) if cube != false]
    wider = [_term_of(space, cube, bit_of) for cube in cubes]
    parts = [part for term in wider if all(term.values()) for part in space.split(shared | term)]
    return absorbed(space, parts)


def _bits_of(space: Space, terms: list[Term]) -> list[int]:
    """Those that the terms use, and `is missing` for their columns: negations depend on it."""
    bits = {literal % len(space.sources) for term in terms for literal in space.literals(term)}
    for at in {at for term in terms for at in term if space.columns[at].has_gaps}:
        bits.update(space.literals({at: frozenset([space.columns[at].n_bits])}))
    return sorted(bits)


def _patterns(
    space: Space, terms: list[Term], bits: list[int]
) -> Iterator[tuple[tuple[int, ...], bool]]:
    """Each pattern of the bits that a row can have, and whether a term holds on it."""
    examples: dict[int, dict[tuple[int, ...], int]] = {}
    for at in sorted({space.sources[bit][0] for bit in bits}):
        own = [space.cases_with(bit) for bit in bits if space.sources[bit][0] == at]
        examples[at] = {tuple(int(case in ones) for ones in own): case for case in space.cases(at)}
    for parts in product(*examples.values()):
        row = {at: examples[at][part] for at, part in zip(examples, parts, strict=True)}
        yield sum(parts, ()), any(all(row[at] in term[at] for at in term) for term in terms)


def _term_of(space: Space, cube: Any, bit_of: dict[Any, int]) -> Term:
    term: dict[int, Cases] = {}
    for factor in cube:
        for variable in factor.free_symbols:
            at, ones = space.sources[bit_of[variable]][0], space.cases_with(bit_of[variable])
            allowed = space.allowed(term, at)
            term[at] = allowed & ones if factor == variable else allowed - ones
    return term
