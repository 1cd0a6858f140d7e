"""When two spellings stand for one category."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable

TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


def plain(text: str) -> str:
    """Without padding, a final period, or typeset quotes and dashes."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(TYPOGRAPHY)
    return " ".join(text.split()).removesuffix(".")


def folded(text: str) -> str:
    # Folding can take an accent apart from its letter.
    return unicodedata.normalize("NFC", plain(text).casefold())


def respellings(values: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """For each value that is another spelling of exactly one known text, that text."""
    alike = defaultdict(list)
    for text in known:
        alike[folded(text)].append(text)
    found = {}
    for value in values:
        texts = alike.get(folded(value), [])
        if len(texts) > 1:
            texts = [text for text in texts if plain(text) == plain(value)]
        if len(texts) == 1:
            found[value] = texts[0]
    return found
