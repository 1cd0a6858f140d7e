"""Where the families of machines differ: their first state, their settings, their epochs."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.errors import warn
from tsetlinkit._engines.schedule import Epoch, Schedule
from tsetlinkit._fitted.inference_only import FittedVotes
from tsetlinkit._fitted.state import FittedMachine
from tsetlinkit._model.automata import MAX_STATES, Hyperparameters, Machine, alternating_polarity
from tsetlinkit._model.clauses import Matching
from tsetlinkit._model.images import Patches
from tsetlinkit._model.target import Target
from tsetlinkit._training.memory import check_fits
from tsetlinkit._training.parameters import learning_of, rarity_of

Order = NDArray[np.intp]


@dataclass(frozen=True)
class Family(ABC):
    parameters: Mapping[str, Any]
    """An estimator's, already checked."""
    rarity: float = 1.0
    """Scales the defaults of the settings; see `rarity_of`."""

    def suited_to(self, fitted: FittedMachine) -> Self:
        """With the defaults that follow from the model's first batch."""
        machine, shares = fitted.machine, fitted.literal_shares
        if machine.negations or machine.matching.patches or shares is None:
            return self
        return replace(self, rarity=rarity_of(shares[: machine.n_bits]))

    @abstractmethod
    def blank(self, target: Target, n_bits: int, patches: Patches | None, seed: int) -> Machine:
        """A machine that has learnt nothing. Its states take no memory until it is copied."""

    @abstractmethod
    def schedule(
        self, epoch: Epoch, order: Order, labels: NDArray[Any], shape: tuple[int, ...]
    ) -> Schedule:
        """The steps of an epoch, for a machine whose weights have this shape."""

    def learning(self, machine: Machine) -> Hyperparameters:
        return learning_of(self.parameters, self.rarity)

    def structure(self, machine: Machine) -> dict[str, Any]:
        """The parameters that cannot change while training goes on, as the machine has them."""
        return {
            "n_clauses": len(machine.polarity),
            "n_states": machine.n_states,
            "negations": machine.negations,
        }

    def holds(self, machine: Machine, target: Target) -> bool:
        """Whether a machine from a file is one of this family."""
        blank = self._smallest(target)
        return bool(
            (machine.shared, len(machine.weights)) == (blank.shared, len(blank.weights))
            and (machine.matching.tolerance is None) == (blank.matching.tolerance is None)
            and (machine.include_threshold is None) == (blank.include_threshold is None)
            and (machine.matching.patches is None or "patch_shape" in self.parameters)
            and (target.classes is None) == isinstance(self, Regression)
            and (target.classes is None) == (target.vote_limit is not None)
            and ((machine.polarity == 1).all() if machine.shared else not target.multilabel)
        )

    def could_shrink_to(self, votes: FittedVotes) -> bool:
        machine = self._smallest(votes.target)
        alike = replace(machine, matching=votes.voter.matching, shared=votes.shared)
        return len(machine.weights) == len(votes.voter.bias) and self.holds(alike, votes.target)

    def _smallest(self, target: Target) -> Machine:
        return type(self)({**self.parameters, "n_clauses": 1}).blank(target, 1, None, 0)

    def _n_outputs(self, target: Target) -> int:
        return 1 if target.classes is None else len(target.classes)

    @property
    def _n_clauses(self) -> int:
        return int(self.parameters["n_clauses"])

    @property
    def _drop(self) -> float:
        return float(self.parameters["drop_clause"])

    def _banks(
        self, n_banks: int, polarity: NDArray[np.int8], n_bits: int, matching: Matching
    ) -> Machine:
        threshold = self.parameters.get("include_threshold")
        one_clause = Machine.blank(
            1,
            polarity[:1],
            n_bits,
            int(self.parameters.get("n_states", MAX_STATES)),
            matching=matching,
            negations=bool(self.parameters["negations"]),
            include_threshold=threshold and int(threshold),
        )
        shape = n_banks, len(polarity), one_clause.states.shape[2]
        return replace(
            one_clause,
            # From one number, so that a copy is in C order.
            states=np.broadcast_to(one_clause.states[0, 0, 0], shape),
            weights=np.broadcast_to(one_clause.weights[0, 0], shape[:2]),
            thresholds=np.zeros(n_banks, dtype=np.int32),
            polarity=polarity,
        )


class Classic(Family):
    """A bank for each class. A row trains its own, and one other."""

    def blank(self, target: Target, n_bits: int, patches: Patches | None, seed: int) -> Machine:
        polarity = alternating_polarity(self._n_clauses)
        return self._banks(self._n_outputs(target), polarity, n_bits, Matching(patches))

    def schedule(
        self, epoch: Epoch, order: Order, labels: NDArray[Any], shape: tuple[int, ...]
    ) -> Schedule:
        return epoch.multiclass(order, labels, shape, self._drop)


class Regression(Family):
    """One bank, whose clauses all vote upwards."""

    def suited_to(self, fitted: FittedMachine) -> Self:
        parameters = {**self.parameters, "T": fitted.target.vote_limit}
        return replace(super().suited_to(fitted), parameters=parameters)

    def blank(self, target: Target, n_bits: int, patches: Patches | None, seed: int) -> Machine:
        return self._banks(1, np.ones(self._n_clauses, dtype=np.int8), n_bits, Matching(patches))

    def schedule(
        self, epoch: Epoch, order: Order, labels: NDArray[Any], shape: tuple[int, ...]
    ) -> Schedule:
        return epoch.schedule(0 * order, order, labels[order], shape, self._drop)


class Coalesced(Family):
    """One bank, with a signed weight from each clause to each class or label."""

    def blank(self, target: Target, n_bits: int, patches: Patches | None, seed: int) -> Machine:
        pool = self._banks(1, np.ones(self._n_clauses, dtype=np.int8), n_bits, Matching(patches))
        shape = self._n_outputs(target), self._n_clauses
        check_fits(pool.sharing(np.broadcast_to(np.int32(1), shape)), 1)  # before signs are drawn
        return pool.sharing(Epoch(seed, 0).signs(shape))

    def learning(self, machine: Machine) -> Hyperparameters:
        T = self.parameters["T"] or max(1, int(self._n_clauses / self.rarity))
        return learning_of({**self.parameters, "T": T, **_SIGNED_WEIGHTS}, self.rarity)

    def schedule(
        self, epoch: Epoch, order: Order, labels: NDArray[Any], shape: tuple[int, ...]
    ) -> Schedule:
        if labels.ndim == 2:
            share = min(1.0, (self.parameters["q"] or math.inf) / max(1, shape[0] - 1))
            return epoch.multilabel(order, labels, shape, self._drop, absent_share=share)
        focused = bool(self.parameters["focused"])
        return epoch.shared_multiclass(order, labels, shape, self._drop, focused=focused)


_SIGNED_WEIGHTS = {"weighted": True, "weight_floor": None, "selection": "proportional"}


class Fuzzy(Family):
    """A bank for each class, and a row trains them all. Two classes share one of twice the size."""

    def blank(self, target: Target, n_bits: int, patches: Patches | None, seed: int) -> Machine:
        tolerance = int(self.parameters["tolerance"] or max(1, math.isqrt(n_bits) // 2))
        n_banks = self._n_outputs(target)
        polarity = alternating_polarity(self._n_clauses * (2 if n_banks == 1 else 1))
        return self._banks(n_banks, polarity, n_bits, Matching(tolerance=tolerance))

    def _n_outputs(self, target: Target) -> int:
        n_classes = super()._n_outputs(target)
        return 1 if n_classes == 2 else n_classes

    def learning(self, machine: Machine) -> Hyperparameters:
        given, tolerance, n_bits = self.parameters, machine.matching.tolerance or 1, machine.n_bits
        if given["s"] and round(n_bits / given["s"]) == 0:
            warn(
                f"With s={given['s']} and {n_bits} bits, round(bits / s) is 0, so no clause ever "
                f"forgets. Use an s of at most {n_bits}, or leave it at None."
            )
        return Hyperparameters(
            T=int(given["T"] or math.isqrt(2 * self._n_clauses * tolerance)),
            s=float(given["s"] or max(1, min(n_bits, 2.5 * math.sqrt(n_bits) / self.rarity))),
            max_literals=int(given["max_literals"] or max(8, 2 * tolerance / self.rarity)),
        )

    def schedule(
        self, epoch: Epoch, order: Order, labels: NDArray[Any], shape: tuple[int, ...]
    ) -> Schedule:
        return epoch.against_all(order, labels, shape, self._drop)

    def structure(self, machine: Machine) -> dict[str, Any]:
        n_banks, n_clauses = machine.weights.shape
        return {
            "n_clauses": n_clauses // (2 if n_banks == 1 else 1),
            "negations": machine.negations,
            "tolerance": machine.matching.tolerance,
            "include_threshold": machine.include_threshold,
        }
