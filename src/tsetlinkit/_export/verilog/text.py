"""Numbers, statements and comments as Verilog spells them."""

import re
import textwrap

_LINE = 100
_LONGEST_COMMENT = 400
"""Some lexers have a fixed buffer for a line."""
_ACTIVE = re.compile(
    r"[`\\]|(?<=[/(])\*|(?<=[/*])/|(?<=\*)\)"
    r"|s(?=ynthesis|ynopsys)|p(?=ragma|arallel_case)|t(?=ranslate_o)|f(?=ull_case)|v(?=erilator)",
    re.IGNORECASE | re.ASCII,
)
"""One character of each directive, comment mark, attribute mark and word of a pragma."""


def number(value: int, width: int) -> str:
    """The low bits of the value, in two's complement."""
    return f"{width}'d{value % 2**width}"


def signed_number(value: int, width: int) -> str:
    return f"{width}'sd{value}"


def vector(width: int) -> str:
    return f"[{width - 1}:0]"


def statement(text: str) -> str:
    if len(text) <= _LINE - 2:
        return f"  {text}"
    return textwrap.fill(
        text, _LINE, initial_indent="  ", subsequent_indent="    ", break_long_words=False
    )


def paragraph(text: str) -> list[str]:
    """A comment in our own words."""
    return [f"// {line}" for line in textwrap.wrap(text, _LINE - 3, break_on_hyphens=False)]


def entry(key: str, users_text: object) -> list[str]:
    """A line of a table in a comment. The text never begins one, where tools look for pragmas."""
    text = str(users_text)
    starts = range(0, len(text) or 1, _LONGEST_COMMENT)
    return [
        f"//   {'...' if at else key:<19} {_inert(text[at : at + _LONGEST_COMMENT])}".rstrip()
        for at in starts
    ]


def _inert(text: str) -> str:
    """What a tool could act on, or a reader could not see, becomes an escape as in Python."""
    text = _ACTIVE.sub(lambda found: f"\\x{ord(found[0]):02x}", text)
    return "".join(one if one.isprintable() else ascii(one)[1:-1] for one in text)
