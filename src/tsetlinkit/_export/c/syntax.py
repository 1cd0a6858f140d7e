"""Pieces of C: templates, types, constants, structs, and users' text made inert."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from importlib.resources import files
from string import Template
from typing import Any, NamedTuple

import numpy as np

_WIDTH = 100
_LONGEST_STRING = 4095
"""That C99 obliges a compiler to take."""
_PLACEHOLDER = re.compile(r"\b(model|member|MODEL|MEMBER)_")
_NUMPY_NAMES = {"double": "float64", "float": "float32"}


@dataclass(frozen=True)
class Prefixes:
    """The prefixes that replace `model_` and `member_`. They differ only in a composite."""

    model: str
    member: str

    def code(self, text: str) -> str:
        """For our own text, never a user's."""

        def prefix(found: re.Match[str]) -> str:
            name: str = getattr(self, found[1].lower())
            return (name.upper() if found[1].isupper() else name) + "_"

        return _PLACEHOLDER.sub(prefix, text)

    def double(self, value: float) -> str:
        """A constant that is exactly this double, though it is a long double first."""
        exact = Fraction(value := float(value))
        step = Fraction(math.ulp(math.nextafter(value, 0)))
        is_safe = abs(Fraction(repr(value)) - exact) < step * Fraction(499, 1000)
        return self.code("MODEL_DOUBLE") + f"({repr(value) if is_safe else f'{value:.20e}'})"

    def fill(self, template: str, **values: object) -> str:
        """The values go in last, so that nothing in them is taken for a placeholder."""
        text = (files(__package__) / "templates" / f"{template}.h.in").read_text("utf-8")
        return Template(self.code(text)).substitute(values).rstrip("\n")


class Field(NamedTuple):
    type: str
    name: str
    length: int | None = None
    """If it is an array."""


def is_prefix(name: object) -> bool:
    if not isinstance(name, str) or len(name) > 30:
        return False
    return bool(re.fullmatch(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*", name))


def sections(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def unsigned_type(highest: int) -> str:
    return next(f"uint{bits}_t" for bits in (8, 16, 32, 64) if highest < 1 << bits)


def signed_type(*extremes: int) -> str:
    largest = max(map(abs, extremes))
    return next(f"int{bits}_t" for bits in (8, 16, 32, 64) if largest < 1 << (bits - 1))


def items(values: Iterable[object]) -> str:
    """Those of an array, filled into lines."""
    lines: list[str] = []
    for value in values:
        if not lines or len(lines[-1]) + len(str(value)) + 2 > _WIDTH:
            lines.append("   ")
        lines[-1] += f" {value},"
    return "\n".join(lines)


def inert(text: object) -> str:
    """As typed, except for what would act within a comment."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", r"\\", shown)


def comment(text: object) -> str:
    return f"/* {inert(text)} */"


def string(text: str) -> str:
    """A literal of the text's UTF-8. A question mark could begin a trigraph."""
    raw = text.encode(errors="surrogatepass")
    spelled = "".join(
        "\\" + chr(byte) if byte in b'"\\?' else chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}"
        for byte in raw
    )
    return "__extension__ " * (len(raw) > _LONGEST_STRING) + f'"{spelled}"'


def identifiers(texts: Iterable[str]) -> list[str]:
    """In capitals, and all different: a repeat gets a number."""
    stems = ["_".join(re.findall("[A-Za-z0-9]+", text))[:24].upper().strip("_") for text in texts]
    taken, counts, found = set(stems), dict[str, int](), []
    for stem in stems:
        name = stem
        if stem in counts or not stem:
            while name in taken:
                counts[stem] = counts.get(stem, 1 if stem else 0) + 1
                name = f"{stem or 'COLUMN'}_{counts[stem]}"
        counts.setdefault(stem, 1)
        taken.add(name)
        found.append(name)
    return found


def declared(fields: Sequence[Field]) -> str:
    return "\n".join(
        f"    {field.type} {field.name}{f'[{field.length}]' * bool(field.length)};"
        for field in fields
    )


def size_of(*fields: Field) -> int:
    """In bytes, with each field aligned to its own size, as on Arm."""
    layout: list[Any] = [
        (field.name, _NUMPY_NAMES.get(field.type, field.type[:-2]), (field.length or 1,))
        for field in fields
    ]
    return np.dtype(layout, align=True).itemsize
