"""Literals, names and long expressions that SQLite and DuckDB read alike."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction

from tsetlinkit._base.errors import InputError

_LONGEST_CHAIN = 100
"""Both engines refuse an expression deeper than 1,000, and each operator of a chain is a level."""
_GROUP = 20
"""DuckDB plans a long sum sooner if its brackets are short."""


def text(value: str) -> str:
    return "'" + _writable(value).replace("'", "''") + "'"


def identifier(name: str) -> str:
    if not name:
        raise InputError("SQL has no empty names. Give the column or table a name.")
    return '"' + _writable(name).replace('"', '""') + '"'


def _writable(value: str) -> str:
    if any(one == "\0" or "\ud800" <= one <= "\udfff" for one in value):
        raise InputError(
            f"SQL cannot hold {value!r}, which has a NUL character or is not valid Unicode. "
            "Rename it and train again, or export to C."
        )
    return value


def number(value: float) -> str:
    """A literal that both engines turn into exactly this double."""
    shortest = repr(float(value) + 0.0).removesuffix(".0")
    # SQLite rounds twice, so it can misread a decimal that is nearly between two doubles.
    if abs(Fraction(shortest) - Fraction(value)) > Fraction(math.ulp(value)) * Fraction(49, 100):
        return f"{value:.17e}"
    # DuckDB reads it as a DECIMAL unless it has an exponent, and converts only short ones exactly.
    return shortest if len(shortest) <= 15 or "e" in shortest else shortest + "e0"


def double(value: float) -> str:
    """A `number` that makes arithmetic with it floating-point."""
    written = number(value)
    return written if "e" in written else written + "e0"


def label(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return double(value)
    return str(value) if isinstance(value, int) else text(str(value))


def is_among(value: str, texts: Sequence[str], *, negated: bool = False) -> str:
    if len(texts) == 1:
        return f"{value} {'<>' if negated else '='} {text(texts[0])}"
    return f"{value} {'NOT ' * negated}IN ({', '.join(map(text, texts))})"


def failing(condition: str, cause: str) -> str:
    """A condition that stops the query instead of being true. The engines share no other way."""
    overflow = f"abs(-9223372036854775807 - CAST({condition} AS BIGINT))"
    return f"{overflow} < 0 /* fails on {cause} */"


def replaced(value: str, pairs: Iterable[tuple[str, str]]) -> str:
    """Of expressions, one replacement after another."""
    for old, new in pairs:
        value = f"replace({value}, {old}, {new})"
    return value


def chained(operator: str, terms: Sequence[str]) -> str:
    """The terms with the operator between them, in parentheses where they are many."""
    longest = _GROUP if len(terms) > _LONGEST_CHAIN else _LONGEST_CHAIN
    while len(terms) > longest:
        groups = (terms[at : at + _GROUP] for at in range(0, len(terms), _GROUP))
        terms = [f"({operator.join(group)})" for group in groups]
    return operator.join(terms)


class Names:
    """Gives out names that differ in more than case, which both engines ignore."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {name.lower() for name in taken}

    def new(self, wish: str) -> str:
        name, n_tries = wish, 1
        while name.lower() in self._taken:
            n_tries += 1
            name = f"{wish}_{n_tries}"
        self._taken.add(name.lower())
        return name
