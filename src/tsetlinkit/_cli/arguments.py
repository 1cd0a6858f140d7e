"""The command line's grammar. It imports nothing heavy, so that help is instant."""

import argparse
import csv
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from os.path import realpath
from typing import Any, NoReturn

from tsetlinkit._base.text import printable
from tsetlinkit._base.version import __version__
from tsetlinkit._cli import theory_arguments
from tsetlinkit._export import LANGUAGES
from tsetlinkit._export.sql.dialects import DIALECTS

MACHINE_FLAGS = {
    "--clauses": "n_clauses",
    "-T": "T",
    "-s": "s",
    "--epochs": "n_epochs",
    "--max-literals": "max_literals",
}
TUNED = "n_clauses", "T", "s", "max_literals"
NO_INTERACTIONS = ["none"]

READING = "separator", "encoding", "decimal", "dates", "header", "sheet", "na_values"
"""The flags that say how a table is read, by the names of the reader's options."""


class _Once(argparse.Action):
    """A flag with one value. argparse would drop all but the last without a word.

    Two names may mean that both are wanted. Of two numbers, the later overrides, as scripts expect.
    """

    def __call__(self, parser: Any, namespace: Any, values: Any, flag: str | None = None) -> None:
        if (first := parser.given.get(self.dest, values)) not in [values]:
            twice = f"{flag} is given twice, as {first!r} and {values!r}"
            if self.type not in (int, float):
                parser.error(f"{twice}, but takes one value. Leave one out")
            vars(namespace).setdefault("overridden", []).append(f"{twice}. The last counts.")
        parser.given[self.dest] = values
        setattr(namespace, self.dest, values)


class _Parser(ArgumentParser):
    conflict: Callable[[Namespace], str | None] | None = None
    """Finds flags that are legal alone but not together."""

    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would break when a later flag shares its start.
        super().__init__(allow_abbrev=False, **options)
        self.register("action", None, _Once)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        self.given: dict[str, Any] = {}
        arguments, rest = super().parse_known_args(args, namespace)
        if self.conflict and (message := self.conflict(arguments)):
            self.error(message)
        return arguments, rest

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"tsetlin: error: {printable(message)}. See `{self.prog} --help`.\n")


def parser() -> ArgumentParser:
    root = _Parser(prog="tsetlin", description="Learn readable AND-rules from a table.")
    root.add_argument("--version", action="version", version=f"tsetlinkit {__version__}")
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary, add_arguments in [
        ("fit", "train on a table; show the rules and a cross-validated score", _fit),
        ("predict", "write a prediction for each row of a table", _predict),
        ("evaluate", "score a model on a table with known answers", _evaluate),
        ("rules", "show a model's rules", _rules),
        ("explain", "show why rows get their predictions", _explain),
        ("formulas", "read a model as one formula of logic per class", _formulas),
        ("shrink", "save a smaller model, for inference only", _shrink),
        ("export", "write a model as C, Verilog, ONNX or SQL", _export),
        ("theory", "compute exactly what a small machine learns from noisy data", _theory),
        ("reproduce", "check the claims of the two papers", _reproduce),
    ]:
        add_arguments(command := commands.add_parser(name, help=summary, description=summary))
        if name in ("predict", "rules", "explain"):
            add_verbatim(command)
        if name not in ("evaluate", "formulas", "theory"):
            add_overwrite(command)
    return root


def value_of(arguments: Namespace, flag: str) -> Any:
    return getattr(arguments, MACHINE_FLAGS.get(flag, flag[2:].replace("-", "_")))


def flag_of(name: str) -> str:
    flags = {own: flag for flag, own in MACHINE_FLAGS.items()}
    return flags.get(name, f"--{name.replace('_', '-')}")


def is_given(value: Any) -> bool:
    return value not in (None, []) and value is not False


def wants_machine(arguments: Namespace) -> bool:
    return bool(_machine_flags(arguments))


def _machine_flags(arguments: Namespace) -> list[str]:
    given = [flag for flag in MACHINE_FLAGS if value_of(arguments, flag) is not None]
    return ["--machine"] * arguments.machine + ["--tune"] * (arguments.tune is not None) + given


def _fit(command: _Parser) -> None:
    command.conflict = _fit_conflict
    _large_table(command)
    add = command.add_argument
    add("--target", required=True, metavar="COLUMN", help="the column to predict")
    add("--task", choices=["classification", "regression"], help="(default: by the target)")
    add("-o", "--output", metavar="MODEL", help="where to save the model")
    add("--report", metavar="PAGE.html", help="write one page about the model, to send on")
    _columns(add, "--ignore", "leave out")
    _columns(add, "--text", "read as text")
    _lists(add, "--ordered", _named_list, "COLUMN=A,B,C", "its categories, lowest first")
    _lists(add, "--thresholds", _named_list, "COLUMN=T1,T2", "cut its numbers or dates only there")
    add("--weight", metavar="COLUMN", help="how much each row counts; not an input")
    add("--validation", metavar="TABLE", help="stop --unlimited or --machine by these other rows")
    add("--balanced", action="store_true", help="give every class the same total weight")
    add("--seed", type=int, default=0, metavar="N", help="a seed gives one model (default: 0)")
    add("--jobs", type=int, default=-1, metavar="N", help="threads (default: one per core)")
    add("--scheduler", metavar="ADDRESS", help="train on the Dask cluster at tcp://HOST:PORT")
    add("--checkpoint", metavar="FILE", help="save progress here, and go on from it after a crash")
    add("--quiet", action="store_true", help="show no progress")
    add = command.add_argument_group("a rule model (the default)").add_argument
    add("--max-rules", type=int, metavar="K", help="at most K rules (default: 20)")
    add("--max-conditions", type=int, metavar="K", help="at most K in a rule (default: 3)")
    add("--unlimited", action="store_true", help="lift both limits: accurate, too long to read")
    _columns(add, "--increasing", "more of it never lowers the score")
    _columns(add, "--decreasing", "more of it never raises the score")
    add("--min-rows", type=int, metavar="N", help="a rule must hold for at least N rows")
    _lists(add, "--interactions", _list, "A,B", "columns that may share a rule, or `none`")
    add(
        "--weight-type",
        choices=["auto", "counts", "relative"],
        help="whether a weight repeats its row (default: auto, if all are whole)",
    )
    add("--resamples", type=int, metavar="N", help="show how sure each rule is, from N more fits")
    add = command.add_argument_group("a plain machine (each flag implies --machine)").add_argument
    add("--machine", action="store_true", help="the Tsetlin machine as published")
    add("--clauses", dest="n_clauses", type=int, metavar="N", help="clauses per class")
    add("-T", dest="T", type=int, metavar="N", help="the vote target")
    add("-s", dest="s", type=float, help="specificity, from 1")
    add("--epochs", dest="n_epochs", type=int, metavar="N", help="passes over the rows")
    add("--max-literals", type=int, metavar="N", help="a soft limit on the length of clauses")
    add("--tune", type=float, metavar="SECONDS", help="search for the settings that are not given")
    add = command.add_argument_group("the cross-validated score").add_argument
    add("--folds", type=int, default=5, metavar="N", help="0 skips it (default: 5)")
    add("--group", metavar="COLUMN", help="keep each of its values in one fold; not an input")
    add("--time", metavar="COLUMN", help="score each stretch by training on its past; not an input")


def _fit_conflict(arguments: Namespace) -> str | None:
    def given(*flags: str) -> list[str]:
        return [flag for flag in flags if is_given(value_of(arguments, flag))]

    limits, splits = given("--max-rules", "--max-conditions"), given("--group", "--time")
    of_rules = limits + given("--unlimited", "--increasing", "--decreasing", "--min-rows")
    of_rules += given("--interactions", "--weight-type", "--resamples")
    has_no_folds = arguments.folds == 0 and arguments.tune is None  # a search has its own
    for these, those, why in [
        (_machine_flags(arguments), of_rules, "one is for a plain machine, one for a rule model"),
        (given("--unlimited"), limits, "one lifts the limit that the other sets"),
        (given("--tune"), given("--checkpoint"), "a second search may find other settings"),
        (splits[:1], splits[1:], "folds can follow only one column"),
        (["--folds 0"] * has_no_folds, splits[:1], "without folds it has no effect"),
    ]:
        if these and those:
            return f"{these[0]} contradicts {those[0]}: {why}. Leave one out"
    if arguments.tune is not None and None not in [getattr(arguments, name) for name in TUNED]:
        return "--clauses, -T, -s and --max-literals leave --tune nothing to search. Leave one out"
    for flag in "--group", "--time", "--weight":
        if value_of(arguments, flag) == arguments.target:
            return f"{flag} names the target. Name another column"
    if arguments.validation is not None and not (arguments.unlimited or wants_machine(arguments)):
        return "--validation needs --unlimited or --machine: a few rules use no validation rows"
    if arguments.validation and realpath(arguments.validation) == realpath(arguments.table):
        return "--validation names the training table. Give other rows, or leave it out"
    if arguments.weight_type and arguments.weight is None:
        return "--weight-type needs --weight COLUMN"
    if NO_INTERACTIONS in arguments.interactions and len(arguments.interactions) > 1:
        return "--interactions none contradicts any other --interactions. Leave one out"
    named = [name for name, _ in arguments.ordered + arguments.thresholds]
    for name in (name for name in named if named.count(name) > 1):
        return f"{name!r} has more than one --ordered or --thresholds. Give it one list"
    return None


def _predict(command: ArgumentParser) -> None:
    _model(command)
    _large_table(command)
    add = command.add_argument
    add("-o", "--output", metavar="OUT.csv", help="where to write (default: standard output)")
    add("--probabilities", action="store_true", help="add a column for each class")
    _columns(add, "--keep", "copy over")
    add("--strict", action="store_true", help="fail on any warning about the data")


def _evaluate(command: ArgumentParser) -> None:
    _model(command)
    _large_table(command)
    add = command.add_argument
    add("--target", metavar="COLUMN", help="the answers (default: as in training)")
    add("--weight", metavar="COLUMN", help="how much each row counts")


def _rules(command: ArgumentParser) -> None:
    _model(command)
    add = command.add_argument
    add("--top", type=int, metavar="K", help="only the K heaviest (for each class)")
    add("-o", "--output", metavar="OUT.csv", help="write them as a table")


def _explain(command: ArgumentParser) -> None:
    _model(command)
    _table(command)
    add = command.add_argument
    add(
        "--row",
        type=int,
        nargs="+",
        action="extend",
        metavar="N",
        help="data rows, from 1 (default: the first few; with -o, all)",
    )
    add("--flip", action="store_true", help="find the smallest change that alters the prediction")
    add("--to", metavar="VALUE", help="the class to flip to, or the number to cross")
    add("-o", "--output", metavar="OUT.csv", help="write each column's share of each row's score")


def _formulas(command: ArgumentParser) -> None:
    _model(command)
    _table(command)
    add = command.add_argument
    add("--top", type=int, default=10, metavar="K", help="clauses per class (default: 10)")
    add("--latex", action="store_true", help="write LaTeX")


def _shrink(command: _Parser) -> None:
    command.conflict = _shrink_conflict
    _model(command)
    add = command.add_argument
    add("-o", "--output", required=True, metavar="SMALL", help="where to save the smaller model")
    add("--max-bytes", type=int, metavar="N", help="prune until the exported C's tables fit")
    add("--validation", dest="table", metavar="TABLE", help="rows to prune against and score on")
    add = command.add_mutually_exclusive_group().add_argument
    add("--target", metavar="COLUMN", help="their answers (default: as in training)")
    add("--no-target", action="store_true", default=None, help="they have no answers")
    add_reading(command)


def _shrink_conflict(arguments: Namespace) -> str | None:
    if arguments.max_bytes is not None and arguments.max_bytes < 1:
        return f"--max-bytes must be at least 1, not {arguments.max_bytes}"
    for name in ("max_bytes", "target", "no_target", *READING):
        if arguments.table is None and getattr(arguments, name) is not None:
            return f"{flag_of(name)} needs --validation TABLE"
    return None


def _export(command: _Parser) -> None:
    command.conflict = _export_conflict
    _model(command)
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
    meaning = "; ".join(f"{name} is for {one.databases}" for name, one in DIALECTS.items())
    option(["sql"], "--dialect", meaning, choices=list(DIALECTS))
    option(["sql"], "--table", "the table to read (default: data)")
    meaning = "copy a column, such as an ID, to the result"
    option(["sql"], "--keep", meaning, action="append", metavar="COLUMN")
    option(["sql"], "--probabilities", "add one for each class", action="store_true")
    meaning = "stands for an empty cell of text (default: the empty text)"
    option(["onnx"], "--missing-text", meaning, metavar="TEXT")
    add_reading(command)


def _export_conflict(arguments: Namespace) -> str | None:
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


def _theory(command: ArgumentParser) -> None:
    theory_arguments.add_arguments(command, _table, add_overwrite)


def _reproduce(command: ArgumentParser) -> None:
    add = command.add_argument
    add("paper", choices=["convergence", "perceptron", "all"])
    meaning = "the page with the figures (default: PAPER.html)"
    add("-o", "--output", metavar="PAGE.html", help=meaning)
    add("--no-page", action="store_true", help="only print")


def _columns(add: Callable[..., object], flag: str, meaning: str) -> None:
    _lists(add, flag, str, "COLUMN", meaning)


def _lists(
    add: Callable[..., object], flag: str, read: Callable[[str], Any], form: str, meaning: str
) -> None:
    add(flag, action="append", default=[], type=read, metavar=form, help=f"{meaning}; repeatable")


def _list(text: str) -> list[str]:
    """As a line of CSV, so that an item in double quotes may hold a comma."""
    try:
        items = [item.strip() for item in next(csv.reader([text], skipinitialspace=True))]
    except csv.Error:
        items = []
    if not items or "" in items:
        raise argparse.ArgumentTypeError(f"{text!r} is not a list such as a,b,c")
    return items


def _named_list(text: str) -> tuple[str, list[str]]:
    name, _, items = text.partition("=")
    if not name.strip() or not items:
        raise argparse.ArgumentTypeError(f"{text!r} is not a column and a list, as in size=1,2,3")
    return name.strip(), _list(items)


def _model(command: ArgumentParser) -> None:
    command.add_argument("model", metavar="MODEL", help="a file written by `tsetlin fit -o`")


def _table(command: ArgumentParser) -> None:
    command.add_argument("table", metavar="TABLE", help="CSV, xlsx, parquet and more; - for stdin")
    add_reading(command)


def _large_table(command: ArgumentParser) -> None:
    _table(command)
    command.add_argument(
        "--chunked",
        action=argparse.BooleanOptionalAction,
        help="read the table in chunks, in bounded memory (default: if the file is large)",
    )


def add_reading(command: ArgumentParser) -> None:
    add = command.add_argument_group("reading the table (detected if left out)").add_argument
    add("--separator", metavar="CHAR", help="one character, `tab` or `space`")
    add("--encoding", metavar="NAME", help="such as utf-8 or cp1250")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, . or ,")
    add("--dates", choices=["dmy", "mdy", "ymd"], help="the order in a date such as 01/02/03")
    add("--header", action=argparse.BooleanOptionalAction, help="whether columns have names")
    add("--na-values", action="append", metavar="WORD", help="a further word for an empty cell")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")


def add_overwrite(command: ArgumentParser) -> None:
    meaning = "replace an existing file even if it is no earlier output of this kind"
    command.add_argument("--overwrite", action="store_true", help=meaning)


def add_verbatim(command: ArgumentParser) -> None:
    meaning = "in CSV, put no quote before a cell that a spreadsheet would run as a formula"
    command.add_argument("--verbatim", action="store_true", help=meaning)
