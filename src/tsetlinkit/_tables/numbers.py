"""Numbers as people write them."""

import re
import unicodedata
from typing import NamedTuple

_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
# What programs write, and float() reads.
PLAIN = re.compile(rf"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+){_EXPONENT}")

_CURRENCY = r"(?:US|[RAC])?\$|[€£¥₹₩₽₺₪¢]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN"
# A single letter counts only after a space: 5g and 4h may be codes.
_UNIT = r"%|kr\.?|zł|Kč|[mck]m|[mk]g|m[lLs]|lbs?|oz|ft|min|kWh?|km/h|mph|°[CF]?|(?<= )[mglLsh]"
_DRESSED = re.compile(
    rf"(?P<sign>[+-]?)(?:(?P<before>{_CURRENCY}) ?(?P<inner_sign>[+-]?))?"
    rf"(?P<digits>[0-9.,](?:[0-9.,' ]*[0-9.])?{_EXPONENT}) ?(?P<after>{_CURRENCY}|{_UNIT})?"
)
_SAME_UNITS = {
    "US$": "$", "USD": "$", "EUR": "€", "GBP": "£", "INR": "₹", "PLN": "zł", "kr.": "kr",
    "lbs": "lb", "mL": "ml", "L": "l",
}  # fmt: skip
_INFINITY = re.compile(r"[+-]?inf(?:inity)?", re.IGNORECASE | re.ASCII)
_TYPESET = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")


def _digits_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9][0-9]{{0,2}}(?P<mark>[{thousands}' ])[0-9]{{3}}(?:(?P=mark)[0-9]{{3}})*"
    lakhs = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if thousands == "," else ""
    whole = f"(?:[0-9]+|{grouped}{lakhs})"
    return re.compile(rf"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+){_EXPONENT}")


_DIGITS = {".": _digits_pattern(".", ","), ",": _digits_pattern(",", ".")}
_TO_PLAIN = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}\.[0-9]{3}")


class Number(NamedTuple):
    """A cell in plain spelling under each decimal mark, or None where the mark does not fit."""

    with_point: str | None
    with_comma: str | None
    unit: str = ""

    def plain(self, decimal: str) -> str | None:
        return self.with_point if decimal == "." else self.with_comma


def same_unit(first: str, second: str) -> bool:
    return _SAME_UNITS.get(first, first) == _SAME_UNITS.get(second, second)


def parse_number(cell: str) -> Number | None:
    """The readings of a tidy cell, or None if it is no number."""
    if PLAIN.fullmatch(cell):
        if "." not in cell:
            return Number(cell, cell)
        return Number(cell, cell.replace(".", "") if _MAYBE_THOUSANDS.fullmatch(cell) else None)
    if _INFINITY.fullmatch(cell):
        return Number(cell, cell)
    if not cell.isascii():
        # NFKC turns full-width digits into plain ones, but would also turn 10² into 102.
        if any(char.isnumeric() and not char.isdecimal() for char in cell):
            return None
        cell = unicodedata.normalize("NFKC", cell).translate(_TYPESET)
    if cell.startswith("(") and cell.endswith(")"):
        cell = "-" + cell[1:-1]
    elif cell.endswith("-") and len(cell) > 2:  # as in accounts; but 2- is a grade
        cell = "-" + cell[:-1].rstrip()
    match = _DRESSED.fullmatch(cell)
    return _undressed(match) if match else None


def _undressed(match: re.Match[str]) -> Number | None:
    sign = match["sign"] + (match["inner_sign"] or "")
    unit, digits = match["before"] or match["after"] or "", match["digits"]
    if len(sign) > 1 or (match["before"] and match["after"]):
        return None
    point, comma = (
        _scaled(sign + digits.translate(_TO_PLAIN[mark]), unit)
        if _DIGITS[mark].fullmatch(digits)
        else None
        for mark in ".,"
    )
    return Number(point, comma, unit) if point or comma else None


def _scaled(plain: str, unit: str) -> str:
    """Percentages become fractions through the exponent, since dividing would round twice."""
    if unit != "%":
        return plain
    digits, _, exponent = plain.lower().partition("e")
    return f"{digits}e{float(exponent or 0) - 2:.0f}" if len(exponent) < 9 else plain
