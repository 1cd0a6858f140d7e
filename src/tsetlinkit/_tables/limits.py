"""The sizes in which a table is read, and past which it is refused."""

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.limits import check_memory

MAX_FILE_COLUMNS = 250_000
MAX_ROW_CHARACTERS = 1 << 24
# While a table is read whole: the chunks, and the frame that joins them.
BYTES_PER_CELL = 16
BLOCK_BYTES = 1 << 21

_SCAN_CURE = "Read it in chunks with scan_table, from a CSV or parquet file."


def widened(block_bytes: int, n_columns: int) -> int:
    """Each column of a block costs a fixed time, so a wide table needs larger blocks."""
    return block_bytes * min(max(1, n_columns // 256), 16) // (1 if n_columns >= 8 else 2) or 1


def check_width(n_columns: int, place: str) -> None:
    if n_columns > MAX_FILE_COLUMNS:
        raise InputError(
            f"{place} has {n_columns:,} columns, and the limit is {MAX_FILE_COLUMNS:,}. "
            "Keep fewer, or give the model a sparse matrix."
        )


def check_row_length(n_characters: int, line: int) -> None:
    if n_characters > MAX_ROW_CHARACTERS:
        raise InputError(
            f"line {line} begins a row or a gap of more than {MAX_ROW_CHARACTERS:,} characters, "
            "which is the limit. Shorten it, or close a quote that it leaves open."
        )


def check_fits_whole(n_bytes: float) -> None:
    check_memory(n_bytes, "reading it whole", _SCAN_CURE)
