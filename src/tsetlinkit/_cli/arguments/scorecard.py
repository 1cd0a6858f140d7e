"""The flags of `tsetlin scorecard`."""

from argparse import Namespace

from tsetlinkit._cli.arguments.common import (
    READING,
    Parser,
    add_model,
    add_reading,
    add_verbatim,
    flag_of,
)


def add_arguments(command: Parser) -> None:
    command.conflict = _conflict
    add_model(command)
    add = command.add_argument
    add("table", nargs="?", metavar="TABLE", help="rows to count, and to measure the rounding on")
    add("-o", "--output", metavar="CARD.csv", help="write the card as a table")
    for flag, default, meaning in [
        ("--points", 600, "the total that stands for --odds"),
        ("--odds", 50, "N to 1 against the positive class"),
        ("--pdo", 20, "the points that double the odds"),
    ]:
        add(flag, type=float, default=default, metavar="N", help=f"{meaning} (default: {default})")
    add = command.add_mutually_exclusive_group().add_argument
    add("--target", metavar="COLUMN", help="the table's answers (default: as in training)")
    add("--no-target", action="store_true", default=None, help="the table has no answers")
    add_verbatim(command)
    add_reading(command)


def _conflict(arguments: Namespace) -> str | None:
    for name in ("target", "no_target", *READING):
        if arguments.table is None and getattr(arguments, name) is not None:
            return f"{flag_of(name)} needs a TABLE"
    return None
