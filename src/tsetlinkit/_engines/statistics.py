"""Sums of real numbers over packed clause outputs, so that no matrix of floats is needed.

A mask holds a bit per row. Arrays with a number per row are (outputs, rows).
"""

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import AnyBits, RaggedArray, Words, empty_words
from tsetlinkit._engines import _native
from tsetlinkit._engines.native import NativeEngine

Floats = NDArray[np.float64]

_HISTOGRAM_PADDING = 4


class Statistics(NativeEngine):
    def masks(self, clauses: RaggedArray, bits: AnyBits) -> Words:
        """For each clause, the rows on which it fires."""
        masks = empty_words(len(clauses), len(bits))
        _native.clause_masks(self.kernel, self.n_threads, clauses, bits, masks)
        return masks

    def sums(self, masks: Words, values: Floats) -> Floats:
        """(masks, outputs)"""
        sums = np.empty((len(masks), len(values)))
        _native.masked_sums(self.kernel, self.n_threads, masks, values, sums)
        return sums

    def add_scores(self, masks: Words, weights: Floats, scores: Floats) -> None:
        """Add each mask's `weights`, (masks, outputs), to the scores of its rows."""
        _native.add_scores(self.kernel, self.n_threads, masks, weights, scores)

    def descend(
        self,
        masks: Words,
        derivatives: tuple[Floats, Floats],
        weights: Floats,
        signs: NDArray[np.int8],
        penalties: Floats,
        n_sweeps: int,
    ) -> tuple[Floats, Floats]:
        """Steps of the weights and the intercept towards the least of a quadratic loss.

        With (g, h) = derivatives and d the change in a row's score, that loss is the sum of
        h d^2 / 2 - g d, plus penalty * weight^2 / 2. A sign of +1 or -1 holds a weight there.
        """
        moved, intercept = weights.copy(), np.empty(weights.shape[1])
        _native.descend(
            self.kernel,
            self.n_threads,
            masks,
            *derivatives,
            moved,
            signs,
            penalties,
            n_sweeps,
            intercept,
        )
        return moved - weights, intercept

    def histograms(
        self, masks: Words, cells: RaggedArray, n_cells: int, channels: Floats
    ) -> Floats:
        """(channels, masks, cells): the sums over the masked rows that list each cell."""
        width = len(channels) + -len(channels) % _HISTOGRAM_PADDING
        by_row, sums = np.zeros((len(cells), width)), np.zeros((len(masks) * n_cells, width))
        by_row[:, : len(channels)] = channels.T
        _native.histogram(self.kernel, self.n_threads, masks, cells, by_row, sums)
        return sums.T[: len(channels)].reshape(len(channels), len(masks), n_cells)
