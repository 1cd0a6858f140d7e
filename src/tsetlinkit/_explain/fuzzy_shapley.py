"""Shapley values of fuzzy rules."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import AnyBits, Floats, RaggedArray
from tsetlinkit._engines.base import Engine
from tsetlinkit._explain.attribution import CELLS_AT_ONCE, Attribution
from tsetlinkit._explain.reference import Reference, conditions_of
from tsetlinkit._explain.shapley import add_by_input, quadrature
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.model import Model

Complex = NDArray[np.complex128]

_IN_CACHE = 1 << 14
"""Complex numbers in the array that each step multiplies."""
_MOST_ROWS = 512


class FuzzyShapley(Attribution):
    """Shapley values, exact to six digits or more.

    A clause gives max(0, L - s), where s is the sum of the failures c_j of its columns. On whole
    numbers that is the real part of a short sum of terms a z^s (see `_powers`), and z^s is a
    product over the columns. So each term is like an AND-rule of `Shapley`, with z^c_j in place of
    x_j, and its mean on the reference in place of q_j.
    """

    method = "shapley"
    description = ""

    def __init__(self, model: Model, engine: Engine, frequencies: Floats) -> None:
        super().__init__(model, engine)
        clauses = model.clauses
        conditions, self._asked = conditions_of(clauses.literals, self.literal_inputs)
        self._inputs = self.literal_inputs[conditions.items[conditions.starts[:-1]]]
        # Tolerance beyond the number of literals only adds a constant.
        self._tolerances = np.minimum(clauses.max_outputs, np.diff(clauses.literals.starts))
        self._most = int(self._tolerances.max(initial=1))
        everywhere = np.full(len(conditions), self._most, dtype=np.int32)
        self._counters = replace(Clauses.without_votes(conditions), tolerances=everywhere)
        self._chances = Reference(model.columns, frequencies).failures(conditions, self._most)
        means = (clauses.max_outputs - self._tolerances).astype(np.float64)
        for tolerance, alike in self._blocks(1):
            powers, factors = _powers(tolerance)
            asked = self._asked.take(alike)
            terms = np.multiply.reduceat(self._mean_powers(asked.items, powers), asked.starts[:-1])
            means[alike] += (terms @ factors).real
        self.baseline = model.scores(clauses.bias) + means @ self.weights

    def _cells_per_row(self) -> int:
        return max(len(self._inputs) // 4, CELLS_AT_ONCE // _MOST_ROWS)

    def _of(self, bits: AnyBits) -> Floats:
        outputs = self.engine.clause_outputs(self._counters, bits)
        counts = np.subtract(self._most, outputs, out=outputs).T.astype(np.uint16, order="C")
        found = np.zeros((*self.shape, len(bits)))
        for tolerance, clauses in self._blocks(len(bits)):
            asked = self._asked.take(clauses)
            values = self._values(tolerance, asked, counts[asked.items].clip(0, tolerance))
            weights = self.weights[clauses][asked.owners()]
            add_by_input(found, self._inputs[asked.items], weights, values)
        # The rounding errors are spread in proportion, so that the sum is right and a 0 stays 0.
        sums = self.engine.class_sums(self.model.clauses, bits)
        errors, sizes = (self.model.scores(sums) - self.baseline).T - found.sum(axis=0), abs(found)
        found += sizes * (errors / np.where(sizes.any(axis=0), sizes.sum(axis=0), 1))
        return found.transpose(2, 0, 1)

    def _values(self, tolerance: int, asked: RaggedArray, counts: NDArray[np.uint16]) -> Floats:
        """Like `counts`, (the conditions of some clauses, rows), for weights of 1."""
        powers, factors = _powers(tolerance)
        means, lengths = self._mean_powers(asked.items, powers), np.diff(asked.starts)
        # Only the columns in which a row differs from the reference raise the integrand's degree.
        same = np.take_along_axis(self._chances[asked.items].toarray(), counts, axis=1)
        differing = np.add.reduceat((1 - same).clip(0), asked.starts[:-1]).max(axis=1)
        n_nodes = np.minimum((lengths + 1) // 2, (3 + 1.5 * np.sqrt(differing)).astype(np.int64))
        values = np.empty(counts.shape)
        for n in np.unique(n_nodes).tolist():
            alike = np.flatnonzero(n_nodes == n)
            alike = alike[np.argsort(-lengths[alike], kind="stable")]
            step = max(1, _IN_CACHE // (counts.shape[1] * n * len(factors)))
            for block in np.split(alike, range(step, len(alike), step)):
                place, clause = np.nonzero(np.arange(lengths[block[0]])[:, None] < lengths[block])
                own = asked.starts[block][clause] + place
                values[own] = _integrals(counts[own], means[own], np.bincount(place), tolerance, n)
        return values

    def _blocks(self, depth: int) -> Iterator[tuple[int, NDArray[np.intp]]]:
        """Some clauses of one tolerance: few enough for `depth` numbers to each condition."""
        lengths = np.diff(self._asked.starts)
        for tolerance in np.unique(self._tolerances[lengths > 0]).tolist():
            alike = np.flatnonzero(self._tolerances == tolerance)
            step = max(1, CELLS_AT_ONCE // 4 // (lengths[alike].max() * (depth + self._most)))
            for clauses in np.split(alike, range(step, len(alike), step)):
                yield tolerance, clauses

    def _mean_powers(self, conditions: NDArray[np.int32], powers: Complex) -> Complex:
        """(conditions, terms), on the reference."""
        capped = np.minimum(np.arange(self._most + 1), len(powers) - 1)
        return np.asarray(self._chances[conditions] @ powers[capped])


def _integrals(
    counts: NDArray[np.uint16],
    means: Complex,
    n_asking: NDArray[np.intp],
    tolerance: int,
    n_nodes: int,
) -> Floats:
    """The Shapley values of a few clauses, which are in order of length, the longest first.

    `counts` and `means` hold the first condition of each clause, then the second of each that has
    one, and so on. `n_asking` says how many have each.
    """
    (powers, factors), (t, node_weights) = _powers(tolerance), quadrature(n_nodes)
    # A condition has few distinct counts, so the rows look their terms up in a table.
    keys = counts + (tolerance + 1) * np.arange(len(counts))[:, None]
    seen = np.zeros((len(counts), tolerance + 1), dtype=bool)
    seen.ravel()[keys] = True
    entries, (condition, count) = (seen.cumsum() - 1)[keys], np.nonzero(seen)
    changes = (powers[count] - means[condition])[:, None]
    terms = means[condition, None] + t[:, None] * changes
    gains = np.conj(changes / terms).reshape(len(count), -1).view(np.float64)
    terms = terms.reshape(len(count), -1)

    by_place = [entries[a:b] for a, b in pairwise([0, *np.cumsum(n_asking).tolist()])]
    product = np.tile(np.outer(node_weights, factors).ravel(), (*by_place[0].shape, 1))
    for own in by_place:
        product[: len(own)] *= terms.take(own, axis=0)
    reals = product.view(np.float64)
    if len(product) == 1:  # for many rows, the whole table is quicker than looking it up
        return np.take_along_axis(gains @ reals[0].T, entries, axis=0)
    return np.vstack([np.vecdot(reals[: len(own)], gains.take(own, axis=0)) for own in by_place])


@lru_cache(256)
def _powers(tolerance: int) -> tuple[Complex, Complex]:
    """z^s for s from 0 to the tolerance L, and the a for which Re(sum of a z^s) is max(0, L - s).

    It is a Fourier series of period n > L, on a circle so small that the later periods vanish. A
    smaller circle would lose more digits in 1 / z^s. The conjugate half of the terms is left out.
    """
    n = 2 * math.ceil((1.25 * tolerance + 1) / 2)
    z = 1e-16 ** (1 / (n + tolerance)) * np.exp(1j * np.pi * np.arange(1, n, 2) / n)
    counts = np.arange(tolerance + 1)
    powers = z ** counts[:, None]
    return powers, 2 / n * (tolerance - counts) @ (1 / powers)
