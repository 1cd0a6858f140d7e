"""What is left of a machine once it is shrunk: its votes, without the automata."""

from dataclasses import dataclass
from typing import NoReturn

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.parameters import BOOLEAN, whole
from tsetlinkit._fitted.state import Fitted
from tsetlinkit._model.calibration import Calibration
from tsetlinkit._model.clauses import MAX_TOLERANCE, Clauses


class InferenceOnlyError(InputError, AttributeError):
    """Also an AttributeError, so that `hasattr(model, "states_")` is false."""


@dataclass(frozen=True, kw_only=True)
class FittedVotes(Fitted):
    clauses: Clauses
    calibration: Calibration
    shared: bool
    """Whether the machine's clauses were, which decides how its rules read."""

    @property
    def voter(self) -> Clauses:
        return self.clauses

    @property
    def machine(self) -> NoReturn:
        """Whatever needs the automata comes through here or through `history`."""
        raise InferenceOnlyError(
            "This model was shrunk for inference only. It has no automata, so it cannot train on "
            "or show its arrays and history. Use the model that it was shrunk from, or rules()."
        )

    history = machine

    def check(self) -> None:
        BOOLEAN.check("shared", self.shared)
        if self.voter.matching.tolerance is not None:
            whole(1, MAX_TOLERANCE).check("tolerance", self.voter.matching.tolerance)
        self.voter.check(2 * self._checked_clause_bits(self.voter.matching.patches))
        super().check()
        self.calibration.check()
