"""The flags of `tsetlin info`, and the one of `tsetlin fit` whose values it shows."""

import argparse
from typing import Any

from tsetlinkit._cli.arguments.common import Parser, add_model


def add_arguments(command: Parser) -> None:
    add_model(command)
    command.add_argument("--json", action="store_true", help="write one JSON object")


def add_metadata(command: Parser) -> None:
    meaning = "a note of your own to save with the model; repeatable"
    command.add_argument("--metadata", action=_Note, metavar="KEY=VALUE", help=meaning)


class _Note(argparse.Action):
    """Gathers a dict. A value stays text, so that a version 1.10 does not become 1.1."""

    def __call__(self, parser: Any, namespace: Any, values: Any, flag: str | None = None) -> None:
        key, equals, value = values.partition("=")
        if not (equals and (key := key.strip())):
            parser.error(f"{flag} {values!r} is not a key and a value, as in owner=risk")
        if key in (notes := namespace.metadata or {}):
            parser.error(f"{flag} gives {key!r} twice. Leave one out")
        namespace.metadata = notes | {key: value}
