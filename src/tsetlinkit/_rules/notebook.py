"""The HTML that all results share in a notebook."""

from html import escape

from tsetlinkit._base.text import printable


def cell(html: str) -> str:
    """The classes keep a notebook from reading text between dollar signs as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


def paragraph(text: str) -> str:
    return f"<p>{escaped(text)}</p>"


def escaped(text: object) -> str:
    return escape(printable(text))


def cell_style(side: str) -> str:
    """Of a table's cell. Styles are inline, as all cells of a notebook share its style sheets."""
    return f"text-align:{side};padding:0.15em 0.5em"
