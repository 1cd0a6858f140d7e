import pandas as pd
import pytest
from scans import check_scan

from tsetlinkit import InputError, read_table


@pytest.fixture
def frame_of(tmp_path):
    """Read text or bytes from a file whose name says nothing about the format.

    Every file that a test reads is also scanned in tiny chunks, which must give the same.
    """

    def frame_of(content, **options):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        check_scan(path, max(3, len(content) // 20), **options)
        return read_table(path, **options)

    return frame_of


@pytest.fixture
def read(frame_of):
    """The same, as lists by column with None for missing."""

    def read(content, **options):
        return {
            name: [None if pd.isna(value) else value for value in column.tolist()]
            for name, column in frame_of(content, **options).items()
        }

    return read


@pytest.fixture
def refusal(frame_of):
    """The message with which the content is refused, which is always one line."""

    def refusal(content, **options):
        with pytest.raises(InputError) as caught:
            frame_of(content, **options)
        assert len(str(caught.value).splitlines()) == 1
        return str(caught.value)

    return refusal
