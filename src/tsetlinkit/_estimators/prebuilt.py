"""Estimators that can start from a machine that was built rather than trained."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from tsetlinkit._base.errors import InputError
from tsetlinkit._booleanize.encoder import Encoder
from tsetlinkit._booleanize.table import as_table
from tsetlinkit._estimators.machine import MachineEstimator
from tsetlinkit._model.automata import Machine
from tsetlinkit._model.clauses import Matching
from tsetlinkit._model.target import Target
from tsetlinkit._training import preparation


class Prebuilt(MachineEstimator):
    @classmethod
    def _warm(cls, parameters: dict[str, Any]) -> Self:
        model = cls(**{"warm_start": True} | parameters)
        model._checked_parameters()
        return model

    def _start_from_arrays(
        self, machine: Machine, target: Target, n_clauses_given: int | None
    ) -> Self:
        """The machine's clauses must be laid out as this estimator's parameters say."""
        n_clauses = self._family().structure(machine)["n_clauses"]
        if n_clauses_given not in (None, n_clauses):
            raise InputError(f"The arrays hold {n_clauses} clauses a class. Leave n_clauses out.")
        if self.booleanizer is not None and not self.booleanizer.__sklearn_is_fitted__():
            raise InputError("The booleanizer must be fitted. Pass the source's `booleanizer_`.")
        patch_shape = getattr(self, "patch_shape", None)
        if patch_shape is not None and self.booleanizer is None:
            raise InputError(
                "With patch_shape, the arrays do not tell the size of an image. "
                "Pass the source's `booleanizer_` as booleanizer."
            )
        all_bits = as_table(np.zeros((1, machine.n_bits), dtype=np.uint8))
        booleanizer = preparation.fitted_booleanizer(self.booleanizer, all_bits)
        if patch_shape is not None:
            machine = replace(machine, matching=Matching(booleanizer._patches(patch_shape)))
        return self.set_params(n_clauses=n_clauses)._start_from(booleanizer, target, machine)

    def _start_from(self, booleanizer: Encoder, target: Target, machine: Machine) -> Self:
        family = self._family()
        state = preparation.untrained(family, booleanizer, target, machine)
        state.check()
        self._state = state
        return self
