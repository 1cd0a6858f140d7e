"""All that differs between databases. A new dialect is a subclass and an entry of `DIALECTS`.

The other files write standard SQL, with `||` and the functions exp, length, lower, replace, substr,
trim, ltrim and rtrim. The command's help reads the table, so nothing slow may be imported here.
"""

import math
import re
from collections.abc import Sequence

from tsetlinkit._base.errors import InputError


class Dialect:
    """What SQLite and DuckDB read alike. Methods take and give expressions, except for literals."""

    databases = "SQLite and DuckDB"
    why_no_zones = "SQLite knows no zones"
    why_no_durations = "SQLite and DuckDB store in different ways"
    max_columns, limited_by = 2000, "SQLite"
    """In one result."""
    max_nested_calls = 10
    """SQLite's parser, before 3.46, overflows at about 30 calls within each other."""
    step = "{name} AS MATERIALIZED ({select})"
    """Otherwise SQLite copies an expression to every place that names its column."""
    as_text = "CAST({} AS VARCHAR)".format
    as_integer = "CAST({} AS INTEGER)".format
    as_bigint = "CAST({} AS BIGINT)".format
    position = "instr({text}, {part})".format
    first_code_point = "unicode({})".format
    last_character = "substr({}, -1)".format
    has_nul = "{0} <> substr({0}, 1)".format
    """SQLite's substr stops at a NUL, and no function that both engines have gets past it."""
    has_bit = "({} & {}) > 0".format
    is_float32 = "typeof({}) = 'FLOAT'".format
    may_be_boolean = "typeof({}) IN ('integer', 'real', 'BOOLEAN')".format
    """SQLite stores a Boolean as a number."""

    def identifier(self, name: str) -> str:
        if not name:
            raise InputError("SQL has no empty names. Give the column or table a name.")
        return _quoted(name, '"')

    def text(self, value: str) -> str:
        return _quoted(value, "'")

    def number(self, value: float) -> str:
        """A literal that is read as exactly this double."""
        from fractions import Fraction

        shortest = repr(float(value) + 0.0).removesuffix(".0")
        # SQLite rounds twice, so it can misread a decimal that is nearly between two doubles.
        error = abs(Fraction(shortest) - Fraction(value))
        if error > Fraction(math.ulp(value)) * Fraction(49, 100):
            return f"{value:.17e}"
        # DuckDB reads it as a DECIMAL unless it has an exponent, and converts only short ones well.
        return shortest if len(shortest) <= 15 or "e" in shortest else shortest + "e0"

    def double(self, value: float) -> str:
        """A `number` that makes arithmetic with it floating-point."""
        written = self.number(value)
        return written if "e" in written else written + "e0"

    def is_among(self, value: str, texts: Sequence[str], *, negated: bool = False) -> str:
        if len(texts) == 1:
            return f"{value} {'<>' if negated else '='} {self.text(texts[0])}"
        return f"{value} {'NOT ' * negated}IN ({', '.join(map(self.text, texts))})"

    def floor(self, value: str) -> str:
        """As a BIGINT. SQLite may lack the function, and cuts off where DuckDB's cast rounds."""
        near = self.as_bigint(value)
        return f"{near} - CASE WHEN {near} > {value} THEN 1 ELSE 0 END"

    def failing(self, condition: str, cause: str) -> str:
        """A condition that stops the query instead of being true. Only an overflow does in both."""
        overflow = f"abs(-9223372036854775807 - {self.as_bigint(condition)})"
        return f"{overflow} < 0 /* fails on {cause} */"

    def number_cases(self, cell: str, printed: str, *, float32_as_printed: bool) -> str:
        """The last cases of a CASE that reads a filled cell, of any type, as a double."""
        value = f"CAST({cell} AS DOUBLE PRECISION)"
        if float32_as_printed:
            single = f"CAST({printed} AS DOUBLE)"
            value = f"CASE WHEN {self.is_float32(cell)} THEN {single} ELSE {value} END"
        # SQLite would take the leading digits of any text, or 0.
        rest = f"trim({printed}, '0123456789+-.e ')"
        is_other = f"(typeof({cell}) = 'text' AND ({rest} <> '' OR {printed} LIKE '%-'))"
        return f"WHEN {self.failing(is_other, 'text that is no number')} THEN NULL ELSE {value}"


DIALECTS = {"portable": Dialect()}


def _quoted(value: str, quote: str) -> str:
    if re.search("[\0\ud800-\udfff]", value):
        raise InputError(
            f"SQL cannot hold {value!r}, which has a NUL character or is not valid Unicode. "
            "Rename it and train again, or export to C."
        )
    return quote + value.replace(quote, 2 * quote) + quote
