"""A condition in LaTeX and in SymPy."""

import math
import re
from typing import Any

from tsetlinkit._base.notation import DURATION
from tsetlinkit._base.text import printable
from tsetlinkit._model.columns import MOMENT, word_text
from tsetlinkit._model.conditions import Condition, category_text, name_text

_SPELLED_OUT = {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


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


def symbolic(condition: Condition, *, has_gaps: bool) -> Any:
    """Numbers are compared as numbers, dates as seconds since 1970. Other facts are symbols."""
    import sympy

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
    facts = [~missing] * has_gaps + [~is_category(category) for category in condition.not_in]
    if condition.is_true is not None:
        facts.append(column if condition.is_true else ~column)
    if math.isfinite(condition.above):
        facts.append(column > number(condition.above))
    if math.isfinite(condition.at_most):
        facts.append(column <= number(condition.at_most))
    return sympy.And(*facts)
