"""The rounds of one run of a search, to and from the checkpoint in force."""

from typing import Any

from numpy.typing import NDArray

from tsetlinkit._base.bits import RaggedArray
from tsetlinkit._files.checkpoint import current_checkpoint
from tsetlinkit._search.problem import Fit, Problem

_ARRAYS = "starts", "literals", "weights", "intercept"


class Journal:
    """Without a checkpoint, it holds nothing and saves nothing."""

    def __init__(self, problem: Problem, *settings: object) -> None:
        self._checkpoint = current_checkpoint()
        if self._checkpoint:
            rows = *problem.bits.arrays(), problem.loss.targets, problem.loss.weights
            limits = problem.layout.signs, float(problem.max_conditions), problem.seed
            self._slot = self._checkpoint.next_slot(*rows, *limits, *settings)

    def recalled(self, number: int) -> Fit | None:
        """What an earlier run found in that round."""
        if not self._checkpoint or f"{number}.starts" not in self._slot.arrays:
            return None
        starts, literals, *votes = (self._slot.arrays[f"{number}.{n}"].copy() for n in _ARRAYS)
        bounds = zip(starts[:-1].tolist(), starts[1:].tolist(), strict=True)
        return Fit([tuple(literals[first:end].tolist()) for first, end in bounds], *votes)

    def record(self, number: int, fit: Fit) -> Fit:
        if self._checkpoint:
            clauses = RaggedArray.joined(fit.clauses)
            arrays: list[NDArray[Any]] = [clauses.starts, clauses.items, fit.weights, fit.intercept]
            self._slot.arrays |= {f"{number}.{n}": a for n, a in zip(_ARRAYS, arrays, strict=True)}
            if self._checkpoint.is_due:
                self._checkpoint.save()
        return fit
