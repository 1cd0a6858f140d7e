"""All that differs between databases. A new dialect is a subclass and an entry of `DIALECTS`.

The other files write standard SQL, with `||` and the functions length, lower, replace, round,
substr, trim, ltrim and rtrim. The command's help reads the table, so nothing slow may be imported.
"""

import math
import re
from collections.abc import Callable, Sequence

from tsetlinkit._base.errors import InputError

_LONGEST_CHAIN = 100
"""SQLite and DuckDB refuse a depth beyond 1,000, and each operator of a chain is a level."""
_GROUP = 20
"""DuckDB plans a long sum sooner if its brackets are short."""


class Dialect:
    """What SQLite and DuckDB read alike. Methods take and give expressions, except for literals."""

    databases = "SQLite and DuckDB"
    max_columns, limited_by = 2000, "SQLite"
    """In one result."""
    max_name_bytes = math.inf
    max_nested_calls, max_nested_steps = 15, 3
    """SQLite's parser, before 3.46, overflows at about 30 calls within each other."""
    longest_list = 4.0
    """DuckDB makes a join of a longer IN, and a join loses the order of the rows."""
    subqueries_lose_order = True
    is_lateral = False
    """The steps read the table's row in a lateral subquery, so that they hide no index."""
    has_timestamps = False
    """Otherwise dates are compared as ISO text."""
    spaced: Callable[[str], str] | None = None
    """A text with one blank for each run of any blanks, if a function does that."""
    normalized: Callable[[str], str] | None = None
    """Likewise a text in Unicode form NFKC."""
    is_float32: Callable[[str], str] | None = "typeof({}) = 'FLOAT'".format
    is_decimal = "typeof({}) LIKE 'DECIMAL%'".format
    is_text = "typeof({}) IN ('text', 'VARCHAR')".format
    may_be_boolean = "typeof({}) IN ('integer', 'real', 'BOOLEAN')".format
    """SQLite stores a Boolean as a number."""
    as_text = "CAST({} AS VARCHAR)".format
    as_exact_text = 'CAST({} AS VARCHAR) COLLATE "binary"'.format
    """Without the column's collation, which may ignore case."""
    as_double = "CAST({} AS DOUBLE)".format
    as_integer = "CAST({} AS INTEGER)".format
    as_bigint = "CAST({} AS BIGINT)".format
    floor = "CAST(round({} - 0.5) AS BIGINT)".format
    """Of a half or more. SQLite may lack the function, and cuts off where DuckDB's cast rounds."""
    exp = "exp({})".format
    position = "instr({text}, {part})".format
    first_code_point = "unicode({})".format
    last_character = "substr({}, -1)".format
    has_nul = "{0} <> substr({0}, 1)".format
    """SQLite's substr stops at a NUL, and no function that both engines have gets past it."""
    has_bit = "({} & {}) > 0".format
    character = (
        "CASE WHEN typeof(0) = 'integer' THEN CAST(x'{0:02X}' AS VARCHAR) "
        "ELSE printf('%c', {0}) END"
    ).format
    """From its ASCII code."""

    def identifier(self, name: str) -> str:
        if not name:
            raise InputError("SQL has no empty names. Give the column or table a name.")
        return _quoted(name, '"')

    def name_key(self, name: str) -> bytes:
        """Equal for names that the database takes for one."""
        return name.encode().lower()

    def text(self, value: str) -> str:
        """Tabs and line breaks are spelled out, as editors and transfers change them."""
        pieces = [
            self.character(ord(piece)) if at % 2 else _quoted(piece, "'")
            for at, piece in enumerate(re.split("([\t\n\r])", value))
            if piece or not value
        ]
        return pieces[0] if len(pieces) == 1 else f"({chained(' || ', pieces)})"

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
        if 1 < len(texts) <= self.longest_list:
            return f"{value} {'NOT ' * negated}IN ({', '.join(map(self.text, texts))})"
        each = [f"{value} {'<>' if negated else '='} {self.text(text)}" for text in texts]
        return each[0] if len(each) == 1 else f"({chained(' AND ' if negated else ' OR ', each)})"

    def is_listed(self, value: str, texts: Sequence[str]) -> str:
        """As `is_among`, but it writes a long expression only once."""
        if len(texts) <= self.longest_list:
            return self.is_among(value, texts)
        return f"CASE {value} {' '.join(f'WHEN {self.text(one)} THEN 1' for one in texts)} END = 1"

    def in_runs(self, number: str, runs: Sequence[tuple[int, str]], beyond: str) -> str:
        """The text of the first run whose end the number is below."""
        cases = " ".join(f"WHEN {number} < {end} THEN {self.text(text)}" for end, text in runs)
        return f"CASE {cases} ELSE {self.text(beyond)} END"

    def fence(self, n_columns: int) -> str:
        """After a step, it has each column computed once, and not wherever the column is named.

        SQLite does not merge this union into the outer query, but still moves a filter into it.
        """
        return f"UNION ALL SELECT {', '.join(['NULL'] * n_columns)} WHERE 0"

    def failing(self, condition: str, cause: str) -> str:
        """A condition that stops the query instead of being true. Only an overflow does in both."""
        overflow = f"abs(-9223372036854775807 - {self.as_bigint(condition)})"
        return f"{overflow} < 0 /* fails on {cause} */"

    def typed_number(self, cell: str, *, float32_as_printed: bool, may_be_boolean: bool) -> str:
        """The cases of a CASE that read a cell as a double, if that needs no look at its text."""
        in_sqlite = f"WHEN typeof({cell}) IN ('real', 'integer') THEN {self.as_double(cell)} "
        return in_sqlite + _typed_in_duckdb(cell, float32_as_printed=float32_as_printed)

    def no_number(self, cell: str) -> str:
        """The case that stops at other text, if a cast does not. SQLite would take 0 for it."""
        # Compared with a number, a text becomes one only if all of it is one.
        is_other = f"typeof({cell}) = 'text' AND {self.as_text(cell)} <> CAST({cell} AS NUMERIC)"
        return f"WHEN {self.failing(is_other, 'text that is no number')} THEN NULL "


class SQLite(Dialect):
    databases = "SQLite"
    longest_list = math.inf
    subqueries_lose_order = False
    is_float32 = None
    floor = "CAST({} AS INTEGER)".format
    character = "char({})".format

    def typed_number(self, cell: str, *, float32_as_printed: bool, may_be_boolean: bool) -> str:
        # Numbers sort before all text. The plus keeps the column's type out of the comparison.
        return f"WHEN +{cell} < '' OR {cell} IS NULL THEN {self.as_double(cell)} "


class _Typed(Dialect):
    """A database whose columns have one type each, and whose casts fail on a wrong text."""

    max_nested_calls, max_nested_steps = 100, 6
    has_timestamps = True
    floor = "CAST(floor({}) AS BIGINT)".format
    character = "chr({})".format

    def failing(self, condition: str, cause: str) -> str:
        return f"CAST(CASE WHEN {condition} THEN 'The model cannot read {cause}' END AS BOOLEAN)"

    def no_number(self, cell: str) -> str:
        return ""


class DuckDB(_Typed):
    databases = "DuckDB"
    max_columns, limited_by = 10_000, "the export"
    spaced = r"regexp_replace({}, '[\s\xa0]+', ' ', 'g')".format
    is_text = "typeof({}) = 'VARCHAR'".format

    def is_listed(self, value: str, texts: Sequence[str]) -> str:
        if len(texts) <= self.longest_list:
            return self.is_among(value, texts)
        return f"list_position([{', '.join(map(self.text, texts))}], {value}) > 0"

    def fence(self, n_columns: int) -> str:
        return ""

    def typed_number(self, cell: str, *, float32_as_printed: bool, may_be_boolean: bool) -> str:
        return _typed_in_duckdb(cell, float32_as_printed=float32_as_printed)


class PostgreSQL(_Typed):
    databases = limited_by = "PostgreSQL"
    max_columns, max_name_bytes = 1600, 63
    longest_list = math.inf
    subqueries_lose_order, is_lateral = False, True
    spaced = r"regexp_replace({}, E'\\s+', ' ', 'g')".format
    normalized = "normalize({}, NFKC)".format
    is_float32 = "pg_typeof({}) = 'real'::regtype".format
    is_decimal = "pg_typeof({}) = 'numeric'::regtype".format
    is_text = "pg_typeof({}) = ANY ('{{text,varchar,bpchar}}'::regtype[])".format
    may_be_boolean = "pg_typeof({}) <> ALL ('{{text,varchar,bpchar}}'::regtype[])".format
    as_text = "CAST({} AS TEXT)".format
    as_exact_text = 'CAST({} AS TEXT) COLLATE "C"'.format
    as_double = "CAST({} AS FLOAT8)".format
    exp = "exp(least(greatest({}, -708), 709))".format
    """Beyond these it raises an error."""
    position = "strpos({text}, {part})".format
    first_code_point = "ascii({})".format
    last_character = "right({}, 1)".format

    def name_key(self, name: str) -> bytes:
        return name.encode()[: int(self.max_name_bytes)]

    def text(self, value: str) -> str:
        """What a backslash means in a plain string depends on a setting."""
        quoted = _quoted(value, "'")
        escaped = quoted.translate({9: r"\t", 10: r"\n", 13: r"\r", 92: r"\\"})
        return quoted if escaped == quoted else f"E{escaped}"

    def double(self, value: float) -> str:
        return f"{self.number(value)}::FLOAT8"

    def in_runs(self, number: str, runs: Sequence[tuple[int, str]], beyond: str) -> str:
        """It would take a minute to compile a CASE of all Unicode's letters to machine code."""
        ends = ", ".join(str(end) for end, _ in runs)
        texts = ", ".join(map(self.text, [*(text for _, text in runs), beyond]))
        return f"(ARRAY[{texts}])[1 + width_bucket({number}, ARRAY[{ends}])]"

    def fence(self, n_columns: int) -> str:
        return "OFFSET 0"

    def typed_number(self, cell: str, *, float32_as_printed: bool, may_be_boolean: bool) -> str:
        if may_be_boolean:  # that has no cast to a double, even in a case that is never reached
            text = self.as_text(cell)
            return f"WHEN {text} IN ('0', 'false') THEN 0 WHEN {text} IN ('1', 'true') THEN 1 "
        types = "float8,int8,int4,numeric,int2" + ",real" * (not float32_as_printed)
        is_typed = f"pg_typeof({cell}) = ANY ('{{{types}}}'::regtype[])"
        return f"WHEN {is_typed} THEN NULLIF({self.as_double(cell)}, 'NaN') "


DIALECTS = {"portable": Dialect(), "sqlite": SQLite(), "duckdb": DuckDB(), "postgres": PostgreSQL()}


def chained(operator: str, terms: Sequence[str]) -> str:
    """The terms with the operator between them, in parentheses where they are many."""
    longest = _GROUP if len(terms) > _LONGEST_CHAIN else _LONGEST_CHAIN
    while len(terms) > longest:
        groups = (terms[at : at + _GROUP] for at in range(0, len(terms), _GROUP))
        terms = [f"({operator.join(group)})" for group in groups]
    return operator.join(terms)


def _typed_in_duckdb(cell: str, *, float32_as_printed: bool) -> str:
    """It takes NaN for the greatest number."""
    others = "'text', 'VARCHAR'" + ", 'FLOAT'" * float32_as_printed
    return f"WHEN typeof({cell}) NOT IN ({others}) THEN NULLIF(CAST({cell} AS DOUBLE), 'NaN') "


def _quoted(value: str, quote: str) -> str:
    if re.search("[\0\ud800-\udfff]", value):
        raise InputError(
            f"SQL cannot hold {value!r}, which has a NUL character or is not valid Unicode. "
            "Rename it and train again, or export to C."
        )
    return quote + value.replace(quote, 2 * quote) + quote
