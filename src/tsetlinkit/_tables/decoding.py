"""From bytes to whole lines of text."""

import io
import re
from collections.abc import Iterator
from functools import partial

from tsetlinkit._base.errors import InputError
from tsetlinkit._tables.cells import shown
from tsetlinkit._tables.limits import MAX_ROW_CHARACTERS, check_row_length
from tsetlinkit._tables.source import Source

ENCODING_CURE = 'encoding="NAME" (--encoding NAME)'
LONE_CR = "\r\r\n"
"""Stands for a CR alone, so that all lines end in LF and a cell can still be restored."""
_UNICODE = [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]
# With more code pages to choose from, Western text is too often taken for another.
_CODE_PAGES = ["cp1252", "cp1251", "cp1254", "cp932", "gb18030"]
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", *_UNICODE, *_CODE_PAGES]
_HEAD_BYTES = 1 << 24
_BEYOND_ASCII = re.compile(r'[ \w]{0,20}[^\0-\x7f][^,;\t|"\r\n]*')


def find_encoding(source: Source, notes: list[str]) -> str:
    import chardet

    head = source.head(_HEAD_BYTES)
    encoding = chardet.detect(
        head,
        include_encodings=_ENCODINGS,
        no_match_encoding=None,
        max_bytes=len(head),
        compat_names=False,
    )["encoding"]
    if encoding is None:
        raise InputError(
            f"this is no table in a known format or encoding. If it is text, give {ENCODING_CURE}."
        )
    if encoding in _CODE_PAGES:
        text = head.decode(encoding, "replace")
        first = len(text) - len(text.lstrip(bytes(range(128)).decode()))
        cell = "".join(_BEYOND_ASCII.findall(text[max(0, first - 20) : first + 40])[:1]).strip()
        notes.append(
            f"the text is not UTF-8 and was read as {encoding}, which gives {shown(cell)}. "
            f"If that is wrong, give {ENCODING_CURE}."
        )
    return "utf-8" if encoding == "ascii" else encoding


def decoded(source: Source, encoding: str, size: int, errors: str = "strict") -> Iterator[str]:
    """Pieces of about that size. Each ends with a line break, unless it is the last or too long."""
    with source.open() as stream:
        try:
            with io.TextIOWrapper(stream, encoding, errors, newline="") as text:
                for piece in iter(partial(text.read, size), ""):
                    piece += text.readline(MAX_ROW_CHARACTERS + 1)
                    source.check_unchanged()
                    # A few codecs can give half a character, which raises here.
                    yield piece if piece.isascii() else piece.encode().decode()
        except InputError:
            raise
        except (LookupError, ValueError) as error:
            if errors == "strict" and isinstance(error, UnicodeDecodeError):
                place = f"line {_first_bad_line(source, encoding, size)} is not valid {encoding}"
                raise InputError(f"{place} text. Correct it, or give {ENCODING_CURE}.") from error
            raise InputError(
                f"cannot read it with the encoding {encoding!r}. "
                "Give one such as utf-8, utf-16-le or cp1252."
            ) from error


def _first_bad_line(source: Source, encoding: str, size: int) -> int:
    pieces = decoded(source, encoding, size, "replace")
    lines = (line for piece in pieces for line in io.StringIO(piece, newline=""))
    return next((at for at, line in enumerate(lines, 1) if "\N{REPLACEMENT CHARACTER}" in line), 1)


def whole_lines(source: Source, encoding: str, size: int) -> Iterator[str]:
    """Each piece ends with a line that is not blank. Blank lines at the very end are dropped."""
    gap, line, is_fenced = "", 1, False
    for piece in decoded(source, encoding, size):
        piece = re.sub("\r(?!\n)", LONE_CR, piece)
        last = piece.rfind("\n", 0, -1) + 1
        if len(piece) - last > MAX_ROW_CHARACTERS:
            check_row_length(len(piece) - last, line + (gap + piece[:last]).count("\n"))
        # Old exports pad with NUL and end with Ctrl-Z.
        piece = gap + piece.replace("\0", "").removesuffix("\x1a").removesuffix("\n") + "\n"
        if line == 1:
            piece = piece.lstrip("\ufeff")
            is_fenced = is_fenced or bool(re.match(r"\s*```\w*\r*\n", piece))
        if is_fenced:  # as a Markdown code block is
            piece = re.sub(r"(?m)^```\w*\r*$", "", piece)
        cut = piece.find("\n", filled) + 1 if (filled := len(piece.rstrip())) else 0
        if cut:
            yield piece[:cut]
        gap, line = piece[cut:], line + piece.count("\n", 0, cut)
        check_row_length(len(gap), line)
