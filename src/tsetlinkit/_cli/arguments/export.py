"""The flags of `tsetlin export`."""

from argparse import ArgumentTypeError, Namespace
from typing import Any

from tsetlinkit._cli.arguments.common import READING, Parser, add_model, add_reading, flag_of
from tsetlinkit._export import LANGUAGES
from tsetlinkit._export.sql.dialects import DIALECTS


def add_arguments(command: Parser) -> None:
    command.conflict = _conflict
    add_model(command)
    add = command.add_argument
    add("--to", required=True, type=str.lower, choices=list(LANGUAGES))
    add("-o", "--output", required=True, metavar="PATH", help="the file to write")
    group = command.add_argument_group("options of one target")
    targets_of: dict[str, list[str]] = {}
    command.set_defaults(targets_of=targets_of)

    def option(targets: list[str], flag: str, meaning: str, **settings: Any) -> None:
        """One of `tsetlinkit.export`. Left out, it is None, and the target's default holds."""
        meaning = f"{', '.join(targets)}: {meaning}"
        targets_of[group.add_argument(flag, default=None, help=meaning, **settings).dest] = targets

    types = ["float64", "float32", "int32", "int16", "uint16", "int8", "uint8"]
    meaning = "of raw values: %(choices)s (default: float64)"
    option(["c"], "--input-type", meaning, choices=types, metavar="TYPE")
    meaning = "the prefix of identifiers (default: model), or the module (default: the file's)"
    option(["c", "verilog"], "--name", meaning)
    option(["verilog"], "--pipelined", "take one row a clock", action="store_true")
    meaning = "take empty cells, even if training saw none"
    option(["verilog"], "--missing", meaning, action="store_true")
    meaning = "also write a test bench of these rows, as PATH_tb"
    option(["verilog"], "--rows", meaning, metavar="TABLE")
    meaning = "the database (default: portable, one query for both SQLite and DuckDB)"
    option(["sql"], "--dialect", meaning, choices=list(DIALECTS))
    option(["sql"], "--table", "the table to read (default: data)")
    meaning = "copy a column, such as an ID, to the result"
    option(["sql"], "--keep", meaning, action="append", metavar="COLUMN")
    option(["sql"], "--probabilities", "add one for each class", action="store_true")
    meaning = "add the K columns that raise each row's score most, as reason_1 and so on"
    option(["sql"], "--reasons", meaning, type=int, metavar="K")
    meaning = "word a column's reason like this"
    wording = {"type": _wording, "metavar": "COLUMN=TEXT"}
    option(["sql"], "--reason-name", meaning, action="append", **wording)
    meaning = "stands for an empty cell of text (default: the empty text)"
    option(["onnx"], "--missing-text", meaning, metavar="TEXT")
    add_reading(command)


def _wording(given: str) -> tuple[str, str]:
    column, _, text = given.partition("=")
    if not (column and text):
        raise ArgumentTypeError(f"{given!r} is not COLUMN=TEXT, such as 'Income=Income too low'")
    return column, text


def _conflict(arguments: Namespace) -> str | None:
    for name, targets in arguments.targets_of.items():
        if getattr(arguments, name) is not None and arguments.to not in targets:
            wanted = " or ".join(targets)
            return f"{flag_of(name)} is for --to {wanted}, not {arguments.to}. Leave it out"
    for name in READING:
        if getattr(arguments, name) is not None and arguments.rows is None:
            return (
                f"{flag_of(name)} says how to read the table of --rows. Leave it out, or give one"
            )
    return None
