"""A machine read as logic, an OR of ANDs for each class: as text, in LaTeX and in SymPy."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from tsetlinkit._base.extras import require
from tsetlinkit._base.text import printable
from tsetlinkit._model.columns import DURATION, MOMENT, word_text
from tsetlinkit._model.conditions import Condition, category_text, name_text

_SPELLED_OUT = {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def require_sympy() -> ModuleType:
    return require("sympy", extra="formulas", purpose="Reading a machine as formulas")


@dataclass(frozen=True, repr=False)
class Formula:
    """When a class is meant, according to its heaviest clauses. `str` gives it as text."""

    fidelity: float
    """The fraction of rows on which it is true exactly when the model predicts its class."""
    simplified: bool
    """False if time ran out, so that only terms implied by others were removed."""
    _terms: tuple[tuple[Condition, ...], ...]
    _columns_with_missing: frozenset[str] = field(compare=False)

    def __str__(self) -> str:
        return self._joined(str, " AND ", " OR ", "always", "never")

    def __repr__(self) -> str:
        return f"<Formula, fidelity {self.fidelity:.1%}: {printable(self)}>"

    def to_latex(self) -> str:
        """For math mode, with amsmath."""
        return self._joined(latex, r" \land ", r" \lor ", r"\top", r"\bot")

    def to_sympy(self) -> Any:
        """A Boolean expression. Numeric columns are symbols in inequalities."""
        sympy = require_sympy()

        def in_sympy(condition: Condition) -> Any:
            return symbolic(condition, has_missing=condition.column in self._columns_with_missing)

        return sympy.Or(*(sympy.And(*map(in_sympy, term)) for term in self._terms))

    def _joined(self, write: Any, and_: str, or_: str, true: str, false: str) -> str:
        def written(term: tuple[Condition, ...]) -> str:
            text = and_.join(map(write, term)) or true
            return f"({text})" if len(term) > 1 and len(self._terms) > 1 else text

        return or_.join(map(written, self._terms)) or false


class Formulas(Mapping[Any, Formula]):
    """A formula for each class. They drop weights and opposing clauses, so mind the fidelity."""

    fidelity: float
    """The fraction of rows on which the predicted class's formula is true, and no other."""
    accuracy: float | None
    """The same for the true class, if y was given."""

    def __init__(self, by_class: Mapping[Any, Formula], fidelity: float, accuracy: float | None):
        self._by_class, self.fidelity, self.accuracy = dict(by_class), fidelity, accuracy

    def __getitem__(self, label: Any) -> Formula:
        return self._by_class[label]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._by_class)

    def __len__(self) -> int:
        return len(self._by_class)

    def __repr__(self) -> str:
        lines = []
        for label, formula in self.items():
            note = "" if formula.simplified else "; not simplified, for lack of time"
            lines.append(f"{label} (fidelity {formula.fidelity:.1%}{note})")
            terms = [" AND ".join(map(str, term)) or "always" for term in formula._terms]
            lines += [
                f"  {'OR' if at else '  '} {term}" for at, term in enumerate(terms or ["never"])
            ]
        return "\n".join(map(printable, [*lines, self._summary()]))

    def to_latex(self) -> str:
        """An `align*` environment with a line for each class, and one for the fidelity."""
        lines = [rf"{latex_text(k)} &\iff {formula.to_latex()}" for k, formula in self.items()]
        body = " \\\\\n".join([*lines, f"&{latex_text(self._summary())}"])
        return f"\\begin{{align*}}\n{body}\n\\end{{align*}}"

    def _summary(self) -> str:
        summary = f"Together they give the model's answer on {self.fidelity:.1%} of the rows"
        right = "" if self.accuracy is None else f", and the right one on {self.accuracy:.1%}"
        return f"{summary}{right}."


def latex_text(text: object) -> str:
    escaped = re.sub(
        r"[\\^~<>|#$%&_{}]",
        lambda found: _SPELLED_OUT.get(found[0], "\\" + found[0]),
        printable(text),
    )
    return rf"\text{{{escaped}}}"


def latex(condition: Condition) -> str:
    name = latex_text(condition.subject)
    if condition.word is not None:
        return latex_text(condition)
    if condition.is_true is not None:
        return name if condition.is_true else rf"\lnot {name}"
    if condition.equals is not None:
        return f"{name} = {latex_text(condition.equals)}"
    if condition.one_of:
        return rf"{name} \in \{{{', '.join(map(latex_text, condition.one_of))}\}}"
    if len(condition.not_in) == 1:
        return rf"{name} \neq {latex_text(condition.not_in[0])}"
    if condition.not_in:
        return rf"{name} \notin \{{{', '.join(map(latex_text, condition.not_in))}\}}"
    write = latex_text if condition.part in (MOMENT, DURATION) else _latex_number
    low, high = (
        write(condition.bound_text(bound)) for bound in (condition.above, condition.at_most)
    )
    if math.isfinite(condition.at_most):
        return f"{low} < " * math.isfinite(condition.above) + rf"{name} \leq {high}"
    return f"{name} > {low}" if math.isfinite(condition.above) else latex_text(condition)


def _latex_number(text: str) -> str:
    return re.sub(r"e\+?(-?)0*(\d+)", r" \\cdot 10^{\1\2}", text)


def symbolic(condition: Condition, *, has_missing: bool) -> Any:
    """Numbers are compared as numbers, dates as seconds since 1970. Other facts are symbols."""
    sympy = require_sympy()

    def is_category(category: str) -> Any:
        return sympy.Symbol(f"{condition.subject} = {category_text(category)}")

    def number(value: float) -> Any:
        return sympy.Integer(int(value)) if float(value).is_integer() else sympy.Float(value)

    contains = "" if condition.word is None else f" contains {word_text(condition.word)}"
    name = condition.title if condition.is_true is None else condition.subject
    column = sympy.Symbol(name + contains)
    missing = sympy.Symbol(f"{name_text(condition.column)} is missing")
    if condition.is_missing:
        return missing
    if condition.equals is not None:
        return is_category(condition.equals)
    if condition.one_of:
        return sympy.Or(*map(is_category, condition.one_of))
    facts = [~missing] * has_missing + [~is_category(category) for category in condition.not_in]
    if condition.is_true is not None:
        facts.append(column if condition.is_true else ~column)
    if math.isfinite(condition.above):
        facts.append(column > number(condition.above))
    if math.isfinite(condition.at_most):
        facts.append(column <= number(condition.at_most))
    return sympy.And(*facts)
