"""For patches and fuzzy clauses, whose Shapley values have no cheap closed form.

Each vote is shared equally among the conditions that earned it.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

from tsetlinkit._base.bits import AnyBits, Bits
from tsetlinkit._base.lists import RaggedArray
from tsetlinkit._explain.attribution import Attribution, Floats
from tsetlinkit._explain.model import Model
from tsetlinkit._model.images import Patches


class FuzzyShares(Attribution):
    """What a clause would vote if all its conditions failed goes to the baseline."""

    method = "held conditions"
    description = "Each vote is shared among the conditions that hold; these are not Shapley values"

    def __init__(self, model: Model, tolerance: int) -> None:
        super().__init__(model)
        self.tolerance, self.lengths = tolerance, np.diff(model.voter.literals.starts)
        self.least = np.maximum(0, tolerance - self.lengths)
        self.baseline = model.target.scores(model.voter.bias) + self.least @ self.weights
        self.includes = _incidence(model.voter.literals, len(model.literal_inputs))
        inputs = RaggedArray.of(np.ones_like(model.literal_inputs), model.literal_inputs)
        self.to_inputs = _incidence(inputs, len(model.inputs))

    def _cells_per_row(self) -> int:
        return max(self.includes.shape)

    def _of(self, bits: AnyBits) -> Floats:
        voter, holds = self.model.voter, bits.literals()
        outputs = self.model.engine.clause_outputs(voter.literals, bits, voter.matching)
        n_holding = self.lengths - (self.tolerance - outputs)  # wherever the clause fires
        each = (outputs - self.least) / np.maximum(n_holding, 1)
        found = np.empty((len(bits), *self.shape))
        for score, weights in enumerate(self.weights.T):
            voting = np.flatnonzero(weights)
            offered = (each[:, voting] * weights[voting]) @ self.includes[voting]
            found[:, :, score] = (offered * holds) @ self.to_inputs
        return found


class PatchShares(Attribution):
    """A clause that asks only for a position fires on all images or none: it is the baseline's."""

    method = "matching patches"
    description = (
        "Each vote is shared among the pixels that its matching patches test; "
        "these are not Shapley values"
    )

    def __init__(self, model: Model, patches: Patches) -> None:
        super().__init__(model)
        self.patches, voter = patches, model.voter
        includes = _incidence(voter.literals, 2 * patches.n_bits)
        either_way = includes[:, : patches.n_bits] + includes[:, patches.n_bits :]
        self.tests = either_way[:, patches.n_position_bits :]
        """(clauses, bits of the window)"""
        self.n_tests = self.tests.sum(axis=1)
        blank = Bits.of(np.zeros((1, patches.n_image_bits)))
        constant = model.engine.clause_outputs(voter.literals, blank, voter.matching)[0]
        constant = constant & (self.n_tests == 0)
        self.baseline = model.target.scores(voter.bias) + constant @ self.weights
        image = model.literal_inputs[: patches.n_image_bits].reshape(
            -1, patches.width, patches.planes
        )
        window = patches.window_height, patches.window_width, patches.planes
        self.inputs = sliding_window_view(image, window).ravel()
        """For each bit of the window in each position, the input column that it comes from."""

    def _cells_per_row(self) -> int:
        return max(len(self.weights), 2 * self.patches.n_image_bits)

    def _of(self, bits: AnyBits) -> Floats:
        engine, voter, patches = self.model.engine, self.model.voter, self.patches
        fires = engine.clause_outputs(voter.literals, bits, voter.matching) & (self.n_tests > 0)
        found = np.zeros((len(bits), *self.shape))
        for row, image in enumerate(bits.literals()[:, : patches.n_image_bits]):
            if not (firing := np.flatnonzero(fires[row])).size:
                continue
            as_rows = Bits.of(patches.literals(image)[:, : patches.n_bits])
            matches = engine.clause_outputs(voter.literals.take(firing), as_rows)
            each = self.weights[firing].T / (matches.sum(axis=0) * self.n_tests[firing])
            matched, tests = sparse.csr_array(matches), self.tests[firing].toarray()
            for score, shares in enumerate(each):
                earned = matched @ (tests * shares[:, None])
                found[row, :, score] = np.bincount(self.inputs, earned.ravel(), self.shape[0])
        return found


def _incidence(lists: RaggedArray, width: int) -> sparse.csr_array:
    entries = np.ones(len(lists.items), dtype=np.int8), lists.items, lists.starts
    return sparse.csr_array(entries, shape=(len(lists), width))
