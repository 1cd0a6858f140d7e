"""From bytes to text."""

import codecs
import re

from tsetlinkit._base.errors import InputError
from tsetlinkit._tables.cells import shown

_CURE = 'encoding="NAME" (--encoding NAME)'
# UTF-32 comes first because its little-endian mark begins with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
# A guess among all known encodings too often lands on one that no spreadsheet writes.
_USUAL_LEGACY = [f"cp{page}" for page in (*range(1250, 1258), 850, 866, 874, 932, 949)]
_USUAL_LEGACY += ["big5", "euc_jp", "gb18030", "iso8859_2", "koi8_r", "mac_roman"]
_WESTERN_LETTERS = "àáâãäåæçèéêëìíîïñòóôõöøœùúûüß"
_WESTERN_SIGNS = "€£¥¢§©®™°±µ²½¼·«»¿¡ºª…•“”„\xa0\xb4\xd7\u2013\u2014\u2018\u2019"
_CONTROL_BYTE = re.compile(rb"[\x01-\x08\x0e-\x19]")
_SAMPLE = 1 << 16


def decode(content: bytes, encoding: str | None, notes: list[str]) -> str:
    """The text with plain line ends. A doubtful guess of the encoding adds a note."""
    encoding = encoding or _unicode_form(content) or _legacy_encoding(content, notes)
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"line {line} is not valid {encoding} text. Correct it, or give {_CURE}."
        ) from error
    except (LookupError, ValueError) as error:
        raise InputError(
            f"cannot read it with the encoding {encoding!r}. Give one such as utf-8 or cp1252."
        ) from error
    # Old exports pad with NUL and end with Ctrl-Z.
    text = text.lstrip("\ufeff").replace("\0", "").removesuffix("\x1a")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _unicode_form(content: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if content.startswith(mark):
            return encoding
    head = content[:1024]
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 8 and min(even, odd) < max(even, odd) / 8:
        return "utf-16-le" if odd > even else "utf-16-be"
    if len(_CONTROL_BYTE.findall(head)) > len(head) / 50:
        raise InputError("this is not a table in a known format. Save it as CSV, xlsx or parquet.")
    text = content.decode("utf-8", "replace")
    damaged = text.count("\ufffd") - content.count("\ufffd".encode())
    beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
    # Mostly valid UTF-8 is UTF-8 with damage; any other encoding would garble the rest.
    return "utf-8" if damaged <= beyond_ascii / 3 else None


def _legacy_encoding(content: bytes, notes: list[str]) -> str:
    telling = dict.fromkeys(line for line in content.splitlines() if not line.isascii())
    sample = b"\n".join(telling)
    if _looks_western(sample[:_SAMPLE].decode("cp1252", "replace")):
        return "cp1252"

    from charset_normalizer import from_bytes

    # Without the ASCII cells, which are the same in every encoding and drown the evidence.
    cells = [cell for cell in dict.fromkeys(re.split(rb"[,;\t\n]", sample)) if not cell.isascii()]
    guess = from_bytes(b" ".join(cells), cp_isolation=_USUAL_LEGACY).best()
    if guess is None:
        raise InputError(f"the text is not UTF-8, and its encoding is unclear. Give {_CURE}.")
    example = cells[0].decode(guess.encoding, "replace")
    notes.append(
        f"the text is not UTF-8 and was read as {guess.encoding}, which gives {shown(example)}. "
        f"If that is wrong, give {_CURE}."
    )
    return guess.encoding


def _looks_western(text: str) -> bool:
    """Whether everything beyond ASCII is a usual sign, or an accent within a Latin word."""
    if re.search(r"ì[a-z]", text):  # Italian has it only at the end of a word; this is Czech ě
        return False
    for match in re.finditer(r"[^\x00-\x7f]+", text):
        letters = match[0].strip(_WESTERN_SIGNS).lower()
        neighbours = text[match.start() - 1 : match.start()] + text[match.end() : match.end() + 1]
        in_word = any(map(str.isalpha, neighbours)) or letters in ("", "à", "é", "è")
        if len(letters) > 3 or letters.strip(_WESTERN_LETTERS) or not in_word:
            return False
    return True
