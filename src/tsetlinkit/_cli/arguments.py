"""The command line's grammar. It imports nothing heavy, so that help is instant."""

import argparse
from typing import Any, NoReturn

from tsetlinkit import __version__
from tsetlinkit._base.text import printable
from tsetlinkit._cli import theory_arguments


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would break when a later flag shares its start.
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"tsetlin: error: {printable(message)}. See `{self.prog} --help`.\n")


def parser() -> argparse.ArgumentParser:
    root = _Parser(prog="tsetlin", description="Learn readable AND-rules from a table.")
    root.add_argument("--version", action="version", version=f"tsetlinkit {__version__}")
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary, add_arguments in [
        ("fit", "train on a table; show a held-out score and the main rules", _fit),
        ("predict", "write a prediction for each row of a table", _predict),
        ("evaluate", "score a model on a table with known answers", _evaluate),
        ("rules", "show a model's rules", _rules),
        ("formulas", "read a model as one formula of logic per class", _formulas),
        ("theory", "compute exactly what a small machine learns from noisy data", _theory),
        ("reproduce", "check the claims of the two papers", _reproduce),
    ]:
        add_arguments(commands.add_parser(name, help=summary, description=summary))
    return root


def _fit(command: argparse.ArgumentParser) -> None:
    _table(command)
    add = command.add_argument
    add("--target", required=True, metavar="COLUMN", help="the column to predict")
    add("-o", "--output", metavar="MODEL", help="where to save the model")
    add("--ignore", action="append", default=[], metavar="COLUMN", help="leave out; repeatable")
    add("--text", action="append", default=[], metavar="COLUMN", help="read as text; repeatable")
    add("--seed", type=int, default=0, metavar="N", help="a seed gives one model (default: 0)")
    add("--jobs", type=int, default=-1, metavar="N", help="threads (default: one per core)")
    add("--quiet", action="store_true", help="show no progress")
    add = command.add_argument_group("the machine (defaults as in TsetlinClassifier)").add_argument
    add("--clauses", dest="n_clauses", type=int, metavar="N", help="clauses per class")
    add("-T", dest="T", type=int, metavar="N", help="the vote target")
    add("-s", dest="s", type=float, help="specificity, from 1")
    add("--epochs", dest="n_epochs", type=int, metavar="N", help="passes over the rows")
    add("--max-literals", type=int, metavar="N", help="a soft limit on the length of clauses")
    add("--balanced", action="store_true", help="give every class the same total weight")


def _predict(command: argparse.ArgumentParser) -> None:
    _model(command)
    _table(command)
    add = command.add_argument
    add("-o", "--output", metavar="OUT.csv", help="where to write (default: standard output)")
    add("--probabilities", action="store_true", help="add a column for each class")
    add("--keep", action="append", default=[], metavar="COLUMN", help="copy over; repeatable")


def _evaluate(command: argparse.ArgumentParser) -> None:
    _model(command)
    _table(command)
    command.add_argument("--target", metavar="COLUMN", help="the answers (default: as in training)")


def _rules(command: argparse.ArgumentParser) -> None:
    _model(command)
    add = command.add_argument
    add("--top", type=int, metavar="K", help="only the K heaviest in favour of each class")
    add("-o", "--output", metavar="OUT.csv", help="write them as a table")


def _theory(command: argparse.ArgumentParser) -> None:
    theory_arguments.add_arguments(command, _table)


def _formulas(command: argparse.ArgumentParser) -> None:
    _model(command)
    _table(command)
    add = command.add_argument
    add("--top", type=int, default=10, metavar="K", help="clauses per class (default: 10)")
    add("--latex", action="store_true", help="write LaTeX")


def _reproduce(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("paper", choices=["convergence", "perceptron", "all"])
    add(
        "-o",
        "--output",
        metavar="PAGE.html",
        help="the page with the figures (default: PAPER.html)",
    )
    add("--no-page", action="store_true", help="only print")


def _model(command: argparse.ArgumentParser) -> None:
    command.add_argument("model", metavar="MODEL", help="a file written by `tsetlin fit -o`")


def _table(command: argparse.ArgumentParser) -> None:
    command.add_argument("table", metavar="TABLE", help="CSV, TSV, xlsx or parquet; - for stdin")
    add = command.add_argument_group("reading the table (detected if left out)").add_argument
    add("--separator", metavar="CHAR", help="one character, `tab` or `space`")
    add("--encoding", metavar="NAME", help="such as utf-8 or cp1250")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, . or ,")
    add("--dates", choices=["dmy", "mdy", "ymd"], help="the order in a date such as 01/02/03")
    add("--header", action=argparse.BooleanOptionalAction, help="whether columns have names")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
