"""The flags that say how a table is read."""

from argparse import ArgumentParser, BooleanOptionalAction

READING = "separator", "encoding", "decimal", "dates", "header", "sheet", "na_values"
"""Their names, which are also those of the reader's options."""


def add_reading(command: ArgumentParser) -> None:
    add = command.add_argument_group("reading the table (detected if left out)").add_argument
    add("--separator", metavar="CHAR", help="one character, `tab` or `space`")
    add("--encoding", metavar="NAME", help="such as utf-8 or cp1250")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, . or ,")
    add("--dates", choices=["dmy", "mdy", "ymd"], help="the order in a date such as 01/02/03")
    add("--header", action=BooleanOptionalAction, help="whether columns have names")
    add("--na-values", action="append", metavar="WORD", help="a further word for an empty cell")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
