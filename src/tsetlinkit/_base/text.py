"""Users' text, made safe for a terminal."""

import re

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """On one line, with control characters spelled out so that they cannot act."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))


def counted(count: float, noun: str, style: str = "") -> str:
    """Such as "1 row" and "2 rows". `style` formats the number."""
    number = format(count, style)
    return f"{number} {noun}{'s' * (number != '1')}"


def as_sentence(text: str) -> str:
    """With a capital first letter. Unlike `str.capitalize`, it leaves names as they are."""
    return text[:1].upper() + text[1:]
