"""HTML in which text is escaped unless it was built here."""

from collections.abc import Iterable, Sequence
from html import escape

from tsetlinkit._base.text import printable


class Markup(str):
    """Already HTML. Any other string is someone's text."""


def joined(parts: Iterable[object]) -> Markup:
    return Markup(
        "".join(part if isinstance(part, Markup) else escape(printable(part)) for part in parts)
    )


def tag(name: str, /, *content: object, **attributes: object) -> Markup:
    """`class_` gives `class`, and `aria_label` gives `aria-label`."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_value(value)}"'
        for key, value in attributes.items()
    )
    return Markup(f"<{name}{written}>{joined(content)}</{name}>")


def table(header: Sequence[object], rows: Iterable[Sequence[object]], kind: str) -> Markup:
    """Each row's first cell names it. The wrapper scrolls where the screen is too narrow."""
    head = tag("thead", tag("tr", *(tag("th", cell, scope="col") for cell in header)))
    body = (
        tag("tr", tag("th", first, scope="row"), *(tag("td", cell) for cell in rest))
        for first, *rest in rows
    )
    return tag("div", tag("table", head, tag("tbody", *body), class_=kind), class_="scroll")


def _value(value: object) -> str:
    return f"{value:.1f}" if isinstance(value, float) else escape(printable(value))
