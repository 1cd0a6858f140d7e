"""From bytes to whole lines of text."""

import codecs
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain

from tsetlinkit._base.errors import InputError
from tsetlinkit._tables.cells import shown
from tsetlinkit._tables.limits import MAX_ROW_CHARACTERS, check_row_length
from tsetlinkit._tables.source import Source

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
_GUESSING_SAMPLE = 1 << 22


def find_encoding(source: Source, block_bytes: int, notes: list[str]) -> str:
    """From all of the content. A doubtful guess adds a note."""
    if encoding := _marked_encoding(source.head(1024)[0]):
        return encoding
    n_damaged = n_beyond_ascii = 0
    for block in _beyond_ascii(source.blocks(block_bytes)):
        text = block.decode("utf-8", "replace")
        n_damaged += text.count("\ufffd") - block.count("\ufffd".encode())
        n_beyond_ascii += len(text) - len(text.encode("ascii", "ignore"))
    # Mostly valid UTF-8 is UTF-8 with damage; any other encoding would garble the rest.
    if n_damaged <= n_beyond_ascii / 3:
        return "utf-8"
    return _legacy_encoding(_beyond_ascii(source.blocks(block_bytes)), notes)


def decoded(blocks: Iterator[bytes], encoding: str) -> Iterator[str]:
    """The text with plain line ends."""
    held, line, at_start = "", 1, True
    try:
        for text in _decoded(blocks, encoding):
            text = text.lstrip("\ufeff") if at_start else text
            at_start = at_start and not text
            # Old exports pad with NUL and end with Ctrl-Z. A CR may be the first half of CR LF.
            text = held + text.replace("\0", "")
            held = text[-1:] if text.endswith(("\r", "\x1a")) else ""
            text = text.removesuffix(held)
            if "\r" in text:
                text = text.replace("\r\n", "\n").replace("\r", "\n")
            line += text.count("\n")
            if not text.isascii():
                text.encode()  # a few codecs can give half a character
            yield text
    except UnicodeDecodeError as error:
        raise InputError(
            f"line {line + (held == chr(13))} is not valid {encoding} text. "
            f"Correct it, or give {_CURE}."
        ) from error
    except InputError:
        raise
    except (LookupError, ValueError) as error:
        raise InputError(
            f"cannot read it with the encoding {encoding!r}. Give one such as utf-8 or cp1252."
        ) from error


def _decoded(blocks: Iterator[bytes], encoding: str) -> Iterator[str]:
    """Gives all the text before a bad byte, and then raises."""
    b"a".decode(encoding, "ignore")  # refuses the codecs that are not for text
    first = b""
    while len(first) < 4 and (block := next(blocks, b"")):
        first += block
    name = codecs.lookup(encoding).name
    if name in ("utf-16", "utf-32") and not first.startswith(tuple(_MARKS)):
        name += "-le"
    decoder = codecs.getincrementaldecoder(name)()
    for block in chain([first], blocks, [b""]):
        state = decoder.getstate()
        try:
            yield decoder.decode(block, final=not block)
        except UnicodeDecodeError as error:
            decoder.setstate(state)
            yield decoder.decode(block[: max(0, len(block) - len(error.object) + error.start)])
            raise


def _marked_encoding(head: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 8 and min(even, odd) < max(even, odd) / 8:
        return "utf-16-le" if odd > even else "utf-16-be"
    if len(_CONTROL_BYTE.findall(head)) > len(head) / 50:
        raise InputError("this is not a table in a known format. Save it as CSV, xlsx or parquet.")
    return None


def _beyond_ascii(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Runs of whole lines, without those that are all ASCII."""
    rest = b""
    for block in blocks:
        rest += block
        cut = max(rest.rfind(b"\n"), rest.rfind(b"\r")) + 1
        cut = len(rest) if len(rest) > 4 * MAX_ROW_CHARACTERS else cut
        if not rest.isascii():
            yield rest[:cut]
        rest = rest[cut:]
    yield rest


def _legacy_encoding(blocks: Iterable[bytes], notes: list[str]) -> str:
    telling: dict[bytes, None] = {}
    size = 0
    for line in (line for block in blocks for line in block.splitlines()):
        if not line.isascii() and line not in telling:
            telling[line] = None
            if (size := size + len(line)) > _GUESSING_SAMPLE:
                break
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


_OPENING_FENCE = re.compile(r"\A(\s*)```\w*(?=\n)")


def whole_lines(texts: Iterable[str]) -> Iterator[str]:
    """Each piece ends with a line that is not blank. Blank lines at the very end are dropped."""
    rest, line = "", 1
    for text in texts:
        rest += text
        ended = rest[: rest.rfind("\n") + 1]
        if filled := len(ended.rstrip()):
            check_row_length(ended.find("\n"), line)
            cut = ended.find("\n", filled) + 1
            yield rest[:cut]
            line += rest.count("\n", 0, cut)
            rest = rest[cut:]
        check_row_length(len(rest), line)
    if rest.strip():
        yield rest + "\n"


def is_fenced(pieces: Iterator[str]) -> bool:
    """Whether the text stands in a Markdown code block."""
    if not _OPENING_FENCE.match(first := next(pieces, "")):
        return False
    (last,) = deque(chain([first], pieces), maxlen=1)
    return ("\n" + last).rstrip().endswith("\n```")


def unfenced(pieces: Iterator[str]) -> Iterator[str]:
    """The lines of the fence are emptied, not removed, to keep the numbering."""
    held = _OPENING_FENCE.sub(r"\1", next(pieces))
    for piece in pieces:
        yield held
        held = piece
    yield held.rstrip().removesuffix("```")
