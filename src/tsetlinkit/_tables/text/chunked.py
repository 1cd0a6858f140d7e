"""Delimited text, for a scan."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from tsetlinkit._tables.forms import Summary
from tsetlinkit._tables.frames import GridTable
from tsetlinkit._tables.grid import Grid
from tsetlinkit._tables.layout.extent import Extent
from tsetlinkit._tables.layout.start import Start, find_start
from tsetlinkit._tables.options import Options
from tsetlinkit._tables.source import Source
from tsetlinkit._tables.text.delimited import Delimited


@dataclass
class TextFindings:
    """What the passes over a file have found, so that a narrowed scan need not repeat them."""

    texts: dict[bool, Delimited] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    extents: dict[Hashable, Extent] = field(default_factory=dict)
    summaries: dict[Hashable, dict[Hashable, Summary]] = field(default_factory=dict)


def chunked_text(
    source: Source, options: Options, block_bytes: int, findings: TextFindings, notes: list[str]
) -> GridTable:
    padded = options.training.has_padding
    if padded not in findings.texts:
        findings.notes = []
        findings.texts[padded] = Delimited(source, options, block_bytes, findings.notes)
    notes += findings.notes
    text = findings.texts[padded]

    def measure(blocks: Iterator[Grid]) -> Start:
        start = find_start(text.grids(), options)
        if (padded, start) not in findings.extents:
            findings.extents[padded, start] = Extent(start, blocks)
        return start

    key = padded, text.first_pass(measure)
    table = GridTable(text.grids, findings.extents[key], options, text.favours_point, notes)
    table.summaries = findings.summaries.setdefault(key, {})
    return table
