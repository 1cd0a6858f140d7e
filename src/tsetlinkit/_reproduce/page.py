"""One self-contained HTML page of findings."""

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from html import escape

from tsetlinkit._reproduce.findings import Picture, Section
from tsetlinkit.plots._axes import rendered

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="generator" content="tsetlin reproduce">
"""
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c1c1c; max-width: 62rem; margin: 2rem auto;
       padding: 0 1rem }
h2 { margin-top: 3rem; border-bottom: 2px solid }
table { border-collapse: collapse; margin: 1rem 0; font-variant-numeric: tabular-nums }
th, td { text-align: left; vertical-align: top; padding: .35rem .7rem;
         border-bottom: 1px solid #ddd }
.findings { width: 100%; table-layout: fixed }
.findings th:last-child { width: 8rem }
.confirmed { color: #17692f } .corrected { color: #8a5a00 } .not_reproduced { color: #b3261e }
.wide { overflow-x: auto }
figure { margin: 1.5rem 0 } img { max-width: 100% } figcaption { color: #555 }
"""


def page(papers: Mapping[str, Sequence[Section]]) -> str:
    parts = [
        f'{_HEAD}<meta name="viewport" content="width=device-width">',
        f"<title>The papers, checked</title><style>{_STYLE}</style><h1>The papers, checked</h1>",
    ]
    for title, sections in papers.items():
        parts += [f"<h2>{escape(title)}</h2>", *map(_section, sections)]
    return "\n".join([*parts, "</html>\n"])


def _section(section: Section) -> str:
    findings = "".join(
        f"<tr>{_cells('td', [finding.claim, finding.computed])}"
        f'<td class="{finding.verdict.name.lower()}"><b>{finding.verdict.value}</b></td></tr>'
        for finding in section.findings
    )
    header = _cells("th", ["Claim", "Computed", "Verdict"])
    parts = [
        f"<h3>{escape(section.title)}</h3>",
        f'<table class="findings"><tr>{header}</tr>{findings}</table>',
    ]
    if section.table:
        rows = (_cells("td" if at else "th", row) for at, row in enumerate(section.table))
        parts.append(f'<div class="wide"><table><tr>{"</tr><tr>".join(rows)}</tr></table></div>')
    return "\n".join([*parts, *map(_figure, section.pictures)])


def _cells(tag: str, cells: Iterable[object]) -> str:
    return "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells)


def _figure(picture: Picture) -> str:
    png = rendered(picture.plot, picture.inches, picture.panels, format="png")
    caption, source = escape(picture.caption), b64encode(png).decode()
    return (
        f'<figure><img width="{round(96 * picture.inches[0])}" alt="{caption}" '
        f'src="data:image/png;base64,{source}"><figcaption>{caption}</figcaption></figure>'
    )
