"""Python source. Users' text enters it only as a `literal`, or cleaned to a variable's name."""

import inspect
import keyword
import math
import re
import textwrap
import unicodedata
from collections.abc import Iterable

from tsetlinkit._export.python import runtime

WIDTH = 100
_HELPERS = {
    name: helper
    for name, helper in vars(runtime).items()
    if inspect.isfunction(helper) or inspect.isclass(helper)
}
_TAKEN = {"record", "total", "conditions", "degree", "MISSING", "abs", *_HELPERS}
_TYPE_COMMENT = re.compile(r"  # type: ignore.*")


def literal(value: object) -> str:
    """Of text, a number, a Boolean, None, or a tuple of these."""
    if isinstance(value, tuple):
        return f"({', '.join(map(literal, value))}{',' * (len(value) == 1)})"
    if isinstance(value, str):
        written = repr(str(value))
        return written if '"' in value or "'" in value else f'"{written[1:-1]}"'
    if isinstance(value, float) and not math.isfinite(value):
        return "-1e999" if value < 0 else "1e999"
    assert value is None or isinstance(value, int | float)
    return repr(value)


def number(value: float) -> str:
    """Where a whole number compares and computes as the float does."""
    return literal(float(value) + 0.0).removesuffix(".0") if abs(value) < 2**53 else literal(value)


def listing(start: str, items: Iterable[str], end: str, indent: str = "") -> str:
    """On one line if they fit, and else on as few as they need. No item is split."""
    every = list(items)
    if len(line := f"{indent}{start}{', '.join(every)}{',' * (len(every) == 1)}{end}") <= WIDTH:
        return line
    lines = [""]
    for item in every:
        if lines[-1] and len(indent + lines[-1] + item) + 5 > WIDTH:
            lines.append("")
        lines[-1] += f"{item}, "
    inner = (f"{indent}    {line[:-1]}" for line in lines)
    return "\n".join([indent + start, *inner, indent + end])


def wrapped(words: str, indent: str) -> str:
    """A long literal of words that hold no quote, in pieces."""
    lines = textwrap.wrap(words, WIDTH - 20, drop_whitespace=False, break_on_hyphens=False)
    return f"\n{indent}".join(map(literal, lines or [""]))


class Names:
    """Each is new, and hides nothing that the function of votes uses."""

    def __init__(self) -> None:
        self._used = set(_TAKEN)

    def new(self, wanted: str) -> str:
        normal = unicodedata.normalize("NFKC", wanted)  # as Python reads a name
        kept = "".join(
            one if f"x{one}".isidentifier() and one.isprintable() else " " for one in normal
        )
        stem = "_".join(kept.replace("_", " ").split())[:60]
        stem = unicodedata.normalize("NFKC", stem if stem.isidentifier() else f"x{stem}")
        name, count = stem, 1
        while name in self._used or keyword.iskeyword(name):
            name = f"{stem}_{(count := count + 1)}"
        self._used.add(name)
        return name


def helpers(source: str) -> list[str]:
    """The sources of those of `runtime` that this one calls, directly or not."""
    found: dict[str, str] = {}
    unread = [source]
    while unread:
        for name in set(re.findall(r"\b(\w+)\(", unread.pop())) & _HELPERS.keys() - found.keys():
            found[name] = _TYPE_COMMENT.sub("", inspect.getsource(_HELPERS[name])).rstrip()
            unread.append(found[name])
    return [found[name] for name in _HELPERS if name in found]
