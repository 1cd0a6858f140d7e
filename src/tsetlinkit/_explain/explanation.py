"""Explanations as data and as text."""

from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base.bits import AnyBits, RaggedArray
from tsetlinkit._base.parameters import whole
from tsetlinkit._base.text import printable
from tsetlinkit._explain.attribution import Attribution
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.columns import BLANK, first_bits, word_text
from tsetlinkit._model.conditions import name_text
from tsetlinkit._model.missing_values import Part, parts
from tsetlinkit._rules.extraction import RuleExtractor
from tsetlinkit._rules.graded import cell_text, fill_text, fill_value
from tsetlinkit._rules.rules import Rules

_ROWS_IN_REPR = 3
_COLUMNS_SHOWN = 10
_RULES_SHOWN = 20
_WORDS_SHOWN = 6


class Explanation:
    """For each row, `baseline` plus its `contributions` is its score.

    The score is that of `decision_function`, or the unclipped prediction of a regressor. With more
    than two classes, or with labels, `baseline`, `scores` and `contributions` have a last axis for
    the class. Contributions and rules are worked out when they are first asked for.
    """

    def __init__(
        self,
        attribution: Attribution,
        extractor: RuleExtractor,
        bits: AnyBits,
        index: pd.Index | None,
    ) -> None:
        self._attribution, self._extractor = attribution, extractor
        self._model, self._engine = attribution.model, attribution.engine
        self._bits, self._index = bits, index
        self._sums = self._engine.class_sums(self._model.clauses, bits)

    @property
    def method(self) -> str:
        """What the contributions are.

        "shapley": exact Shapley values. "matching patches", for convolution: each vote is shared
        equally among the pixels that the clause tests in the patches that match. "held conditions",
        for fuzzy clauses: each vote is shared equally among the conditions that hold.
        """
        return self._attribution.method

    @property
    def columns(self) -> list[str]:
        return list(self._model.input_names)

    @property
    def baseline(self) -> Any:
        return self._squeezed(self._attribution.baseline)[()]

    @property
    def scores(self) -> NDArray[np.float64]:
        return self._squeezed(self._model.scores(self._sums))

    @property
    def contributions(self) -> NDArray[np.float64]:
        """(rows, columns)"""
        return self._squeezed(self._contributions)

    def fired(self, row: int = 0) -> Rules:
        """The rules that hold on this row, by position. See `Rule.part` and `Rule.line`."""
        whole(-len(self), len(self) - 1).check("row", row)
        clauses, bits = self._model.rule_clauses, self._bits.take(np.array([row]))
        outputs = self._engine.clause_outputs(clauses, bits)[0]
        holding = [at for at in np.flatnonzero(outputs).tolist() if at not in self._model.lines]
        in_part = [*self._parts_holding(bits), *self._lines_holding(bits)]
        rules = self._extractor.rules(self._model.support, holding, in_part)
        if not clauses.is_fuzzy:
            return rules
        failed = (clauses.max_outputs - outputs).tolist()
        return rules._part(
            [replace(one, failed=failed[one._clause] if one._conditions else 0) for one in rules]
        )

    def to_frame(self) -> pd.DataFrame:
        """The contributions; where each class has a score, those to each row's highest.

        If X was a pandas frame, this has its index.
        """
        shown = self._contributions[np.arange(len(self)), :, self._shown_scores()]
        return pd.DataFrame(shown, self._index, self.columns)

    def __len__(self) -> int:
        return len(self._bits)

    def __getitem__(self, rows: int | slice) -> "Explanation":
        chosen = np.atleast_1d(np.arange(len(self))[rows])
        index = None if self._index is None else self._index[chosen]
        part = Explanation(self._attribution, self._extractor, self._bits.take(chosen), index)
        if "_contributions" in vars(self):
            part._contributions = self._contributions[chosen]
        return part

    def __str__(self) -> str:
        return "\n\n".join(self[row]._text() for row in range(len(self)))

    def __repr__(self) -> str:
        rest = len(self) - _ROWS_IN_REPR
        return str(self[:_ROWS_IN_REPR]) + f"\n\n... and {rest} more rows" * (rest > 0)

    @cached_property
    def _contributions(self) -> NDArray[np.float64]:
        return self._attribution.contributions(self._bits)

    def _parts_holding(self, row: AnyBits) -> list[Part]:
        """The ways in which rules hold in part on this row's missing values."""
        model = self._model
        candidates = list(parts(model.rule_clauses.literals, model.if_missing or (), model.columns))
        if not candidates:
            return []
        clauses = Clauses.without_votes(RaggedArray.joined([part.literals for part in candidates]))
        return list(compress(candidates, self._engine.clause_outputs(clauses, row)[0].tolist()))

    def _lines_holding(self, row: AnyBits) -> list[Part]:
        """Each line on which this row has a step, as a part of so many steps."""
        found, literals = [], self._model.rule_clauses.literals
        true = row.literals()[0] if self._model.lines else np.zeros(0)
        for rule, (_, line) in self._model.lines.items():
            (first,) = literals[rule].tolist()
            if steps := true[first + 1 :][: line.n_digits] @ (1 << np.arange(line.n_digits)):
                found.append(Part(rule, (first,), (), int(steps)))
        return found

    def _squeezed(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        is_one_score = values.shape[-1] == 1 and not self._model.task.is_multilabel
        return values[..., 0] if is_one_score else values

    def _shown_scores(self) -> NDArray[np.intp]:
        return self._model.scores(self._sums).argmax(axis=1)

    def _text(self) -> str:
        task, lines = self._model.task, list[str]()
        prediction, shown = self._model.predict(self._sums)[0], self._shown_scores()
        if task.is_multilabel:
            names = task.classes[prediction > 0].tolist()
            shown = np.flatnonzero(prediction) if names else shown
            prediction = ", ".join(map(str, names)) or "no label"
        for at in shown.tolist():
            score, table = self._table(at)
            if task.is_regression:
                head = f"Prediction {prediction:.{len(score.partition('.')[2])}f}"
            else:
                of = task.classes[at if len(self._attribution.baseline) > 1 else -1]
                lead = "The" if lines else f"Prediction {prediction}; the"
                head = f"{lead} score for {of} is {score}"
            lines += [head, *table]
        if description := self._attribution.description:
            lines.append(f"{description}.")
        if self._extractor.is_graded:  # too many and too long to say more than the columns do
            return "\n".join(map(printable, lines))
        fired = self.fired()
        rest = f"\n  ... {len(fired)} hold" * (len(fired) > _RULES_SHOWN)
        return "\n".join([*map(printable, lines), fired._brief(_RULES_SHOWN) + rest])

    def _table(self, at: int) -> tuple[str, list[str]]:
        """One score of the first row, and the lines that add up to it."""
        score = self._model.scores(self._sums)[0, at]
        values = self._contributions[0, :, at]
        order = np.argsort(-abs(values), kind="stable")[: np.count_nonzero(values)]
        rows = [("baseline", self._attribution.baseline[at])]
        rows += [(self._column_text(column), values[column]) for column in order[:_COLUMNS_SHOWN]]
        if (rest := order[_COLUMNS_SHOWN:]).size:
            rows.append((f"{len(rest)} more", values[rest].sum()))
        largest = max(abs(score), *(abs(value) for _, value in rows[: 1 + _COLUMNS_SHOWN]))
        decimals = max(0, 2 - int(np.floor(np.log10(largest or 1))))
        lines = [f"  {value:+10.{decimals}f}  {name}" for name, value in rows]
        return f"{score:+.{decimals}f}", lines

    def _column_text(self, at: int) -> str:
        """Its name. Where no rules follow, what the model can tell of the first row's cell."""
        name, columns = self._model.input_names[at], self._model.columns
        places = [place for place, column in enumerate(columns) if column.name == name]
        if self._extractor.is_graded and (words := self._words(places)):
            return f"{name_text(name)} contains {words}"
        if not self._extractor.is_graded or len(places) > 1:
            return '"baseline"' if name == "baseline" else name
        column, first = columns[places[0]], first_bits(columns)[places[0]]
        holds = self._bits.literals()[0].reshape(2, -1)[:, first : first + column.n_bits]
        if not (column.has_missing and holds[0, -1]) and holds.any():
            return cell_text(column, holds.ravel())
        counts = "" if column.fill is None else f", so counts as {fill_text(fill_value(column))}"
        return f"{name_text(name)} is missing{counts}"

    def _words(self, places: list[int]) -> str:
        """Of these columns, the first row's words that the rules test most often."""
        columns, n_bits = self._model.columns, self._model.n_bits
        true, firsts = self._bits.literals()[0], first_bits(columns)
        n_tests = np.bincount(self._model.clauses.literals.items % n_bits, minlength=n_bits)
        words = [at for at in places if columns[at].kind == "word" and columns[at].part != BLANK]
        held = [at for at in words if true[firsts[at]] and n_tests[firsts[at]]]
        held.sort(key=lambda at: -n_tests[firsts[at]])
        texts = [word_text(columns[at].part) for at in held[:_WORDS_SHOWN]]
        return ", ".join(texts + ["..."] * (len(held) > _WORDS_SHOWN))
