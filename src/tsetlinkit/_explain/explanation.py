"""Explanations as data and as text."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base.bits import Bits
from tsetlinkit._base.text import printable
from tsetlinkit._explain.model import Model
from tsetlinkit._rules.rules import Rules

_ROWS_IN_REPR = 3
_COLUMNS_SHOWN = 10
_RULES_SHOWN = 20


class Explanation:
    """For each row, `baseline` plus its `contributions` is its score.

    The score is that of `decision_function`, or the unclipped prediction of a regressor. With more
    than two classes, `baseline`, `scores` and `contributions` have a last axis for the class.
    """

    def __init__(
        self,
        model: Model,
        bits: Bits,
        baseline: NDArray[np.float64],
        contributions: NDArray[np.float64],
        rules: Rules,
    ) -> None:
        self._model, self._bits, self._rules = model, bits, rules
        self._baseline, self._contributions = baseline, contributions
        self._sums = model.sums(bits)

    @property
    def columns(self) -> list[str]:
        return list(self._model.inputs)

    @property
    def baseline(self) -> Any:
        return _squeezed(self._baseline)[()]

    @property
    def scores(self) -> NDArray[np.float64]:
        return _squeezed(self._model.target.scores(self._sums))

    @property
    def contributions(self) -> NDArray[np.float64]:
        """(rows, columns)"""
        return _squeezed(self._contributions)

    def fired(self, row: int = 0) -> Rules:
        """The rules that hold on the row at this position."""
        clauses = self._model.voter.literals
        fires = self._model.engine.clause_outputs(clauses, self._bits.take(np.array([row])))[0]
        return self._rules._like(r for r in self._rules if not r._conditions or fires[r._clause])

    def to_frame(self) -> pd.DataFrame:
        """The contributions; with more than two classes, those to each row's predicted class."""
        shown = self._contributions[np.arange(len(self)), :, self._shown_scores()]
        return pd.DataFrame(shown, columns=self.columns)

    def __len__(self) -> int:
        return len(self._bits)

    def __getitem__(self, rows: int | slice) -> "Explanation":
        chosen = np.atleast_1d(np.arange(len(self))[rows])
        bits, contributions = self._bits.take(chosen), self._contributions[chosen]
        return Explanation(self._model, bits, self._baseline, contributions, self._rules)

    def __str__(self) -> str:
        return "\n\n".join(self[row]._text() for row in range(len(self)))

    def __repr__(self) -> str:
        rest = len(self) - _ROWS_IN_REPR
        return str(self[:_ROWS_IN_REPR]) + f"\n\n... and {rest} more rows" * (rest > 0)

    def _shown_scores(self) -> NDArray[np.intp]:
        return self._model.target.scores(self._sums).argmax(axis=1)

    def _text(self) -> str:
        target, shown = self._model.target, self._shown_scores()[0]
        prediction, score = target.predictions(self._sums)[0], target.scores(self._sums)[0, shown]
        shares = self.to_frame().iloc[0]
        shares = shares[shares != 0].sort_values(key=abs, ascending=False, kind="stable")
        rows = [("baseline", self._baseline[shown]), *shares.iloc[:_COLUMNS_SHOWN].items()]
        if len(shares) > _COLUMNS_SHOWN:
            rows.append(
                (f"{len(shares) - _COLUMNS_SHOWN} more", shares.iloc[_COLUMNS_SHOWN:].sum())
            )
        largest = max(abs(score), *(abs(value) for _, value in rows))
        decimals = max(0, 2 - int(np.floor(np.log10(largest or 1))))
        if target.classes is None:
            head = f"Prediction {prediction:.{decimals}f}"
        else:
            of = target.classes[shown if len(self._baseline) > 1 else 1]
            head = f"Prediction {prediction}; the score for {of} is {score:+.{decimals}f}"
        lines = [head, *(f"  {value:+10.{decimals}f}  {name}" for name, value in rows)]
        fired = self.fired()
        rules = str(fired[:_RULES_SHOWN]) + f"\n  ... {len(fired)} hold" * (
            len(fired) > _RULES_SHOWN
        )
        return "\n".join([*map(printable, lines), rules])


def _squeezed(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return values[..., 0] if values.shape[-1] == 1 else values
