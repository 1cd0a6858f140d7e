"""`tsetlin reproduce`"""

import sys
import textwrap
from argparse import Namespace
from collections import Counter
from importlib import import_module

from tsetlinkit._base import signatures
from tsetlinkit._base.atomic import write_atomically
from tsetlinkit._base.extras import require
from tsetlinkit._base.text import printable
from tsetlinkit._cli import outputs
from tsetlinkit._cli.printing import WIDTH, print_aligned
from tsetlinkit._reproduce.findings import Section
from tsetlinkit._reproduce.page import page

_PAPERS = ("convergence", "perceptron")


def run(arguments: Namespace) -> None:
    output = _output(arguments)
    if arguments.paper != "convergence":
        require("sympy", extra="formulas", purpose="Checking the claims on formulas")
    papers: dict[str, list[Section]] = {}
    for name in _PAPERS if arguments.paper == "all" else [arguments.paper]:
        paper = import_module(f"tsetlinkit._reproduce.{name}")
        print(f"{paper.TITLE}\n{'=' * len(paper.TITLE)}", flush=True)
        for section in paper.sections():
            _print_section(section)
            papers.setdefault(paper.TITLE, []).append(section)
        verdicts = Counter(f.verdict.value for part in papers[paper.TITLE] for f in part.findings)
        print(f"\n{', '.join(f'{count} {verdict}' for verdict, count in verdicts.items())}\n")
    if output is not None:
        write_atomically(output, page(papers).encode())
        print(printable(f"Wrote {output}, with the figures."))


def _output(arguments: Namespace) -> str | None:
    """Where the page goes, settled before the minutes of work."""
    if arguments.no_page:
        return None
    output = arguments.output or f"{arguments.paper}.html"
    outputs.check_file(arguments, "-o", output, signatures.REPRODUCTION)
    try:
        require("matplotlib", extra="plots", purpose="The page with the figures")
    except ImportError as error:
        if arguments.output:
            raise
        print(f"tsetlin: warning: {error}", file=sys.stderr)
        return None
    return output


def _print_section(section: Section) -> None:
    print(f"\n{section.title}")
    for finding in section.findings:
        for lead, text in (finding.verdict.value, finding.claim), ("", f"-> {finding.computed}"):
            print(
                textwrap.fill(
                    text, WIDTH, initial_indent=f"  {lead:16}", subsequent_indent=" " * 18
                )
            )
    if section.table:
        print()
        print_aligned(section.table)
    sys.stdout.flush()
