"""The flags that all commands with an output share."""

from argparse import ArgumentParser


def add_overwrite(command: ArgumentParser) -> None:
    meaning = "replace an existing file even if it is no earlier output of this kind"
    command.add_argument("--overwrite", action="store_true", help=meaning)


def add_verbatim(command: ArgumentParser) -> None:
    meaning = "in CSV, put no quote before a cell that a spreadsheet would run as a formula"
    command.add_argument("--verbatim", action="store_true", help=meaning)
