"""The grammar of `tsetlin export`."""

import argparse
from typing import Any, NamedTuple

from tsetlinkit._cli.reading_arguments import READING


class Option(NamedTuple):
    """A flag for an option of `tsetlinkit.export`. Left out, the target's default holds."""

    targets: tuple[str, ...]
    flag: str
    settings: dict[str, Any]
    """For `add_argument`."""

    @property
    def name(self) -> str:
        return self.settings.get("dest", self.flag[2:].replace("-", "_"))


OPTIONS = [
    Option(
        ("c",),
        "--input-type",
        {
            "choices": ["float64", "float32", "int32", "int16", "uint16", "int8", "uint8"],
            "metavar": "TYPE",
            "help": "of raw values: %(choices)s (default: float64)",
        },
    ),
    Option(
        ("c", "verilog"),
        "--name",
        {"help": "the prefix of identifiers (default: model), or the module (default: the file's)"},
    ),
    Option(("verilog",), "--pipelined", {"action": "store_true", "help": "take one row a clock"}),
    Option(
        ("verilog",),
        "--missing",
        {"action": "store_true", "help": "take empty cells, even if training saw none"},
    ),
    Option(
        ("verilog",),
        "--rows",
        {"metavar": "TABLE", "help": "also write a test bench of these rows, as PATH_tb"},
    ),
    Option(("sql",), "--table", {"help": "the table to read (default: data)"}),
    Option(
        ("sql",),
        "--keep",
        {
            "action": "append",
            "metavar": "COLUMN",
            "help": "copy a column, such as an ID, to the result",
        },
    ),
    Option(("sql",), "--probabilities", {"action": "store_true", "help": "add one for each class"}),
    Option(
        ("onnx",),
        "--missing-text",
        {"metavar": "TEXT", "help": "stands for an empty cell of text (default: the empty text)"},
    ),
]


def add_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--to", required=True, type=str.lower, choices=["c", "verilog", "onnx", "sql"])
    add("-o", "--output", required=True, metavar="PATH", help="the file to write")
    add = command.add_argument_group("options of one target").add_argument
    for option in OPTIONS:
        meaning = f"{', '.join(option.targets)}: {option.settings['help']}"
        settings: dict[str, Any] = option.settings | {"default": None, "help": meaning}
        add(option.flag, **settings)


def conflict(arguments: argparse.Namespace) -> str | None:
    for option in OPTIONS:
        if getattr(arguments, option.name) is not None and arguments.to not in option.targets:
            targets = " or ".join(option.targets)
            return f"{option.flag} is for --to {targets}, not {arguments.to}. Leave it out"
    for name in READING:
        if getattr(arguments, name) is not None and arguments.rows is None:
            flag = name.replace("_", "-")
            return f"--{flag} says how to read the table of --rows. Leave it out, or give one"
    return None
