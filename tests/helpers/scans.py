"""Comparing a scan of a file with reading it whole."""

import warnings

import pandas as pd

from tsetlinkit._base.errors import InputError
from tsetlinkit._tables.options import Options
from tsetlinkit._tables.read import Scan, read_whole
from tsetlinkit._tables.source import Source


def scan_of(path, chunk_bytes, **options):
    return Scan(Source(path), Options(**options), chunk_bytes)


def outcome(read):
    """The frame or the InputError, and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            return read(), sorted(str(warning.message) for warning in caught)
        except InputError as error:
            return error, []


def check_scan(path, chunk_bytes, **options):
    """Both give the same frame and warnings, or both refuse. Returns the frame or scan's error."""
    whole, warned = outcome(lambda: read_whole(Source(path), Options(**options)))
    chunks, scan = [], None

    def joined():
        nonlocal scan
        scan = scan_of(path, chunk_bytes, **options)
        chunks.extend(scan.chunks())
        return pd.concat(chunks)

    scanned, scan_warned = outcome(joined)
    assert type(scanned) is type(whole), (whole, scanned)
    if isinstance(whole, pd.DataFrame):
        pd.testing.assert_frame_equal(scanned, whole, check_exact=True)
        assert (scan.names, scan.n_rows, scan_warned) == (list(whole), len(whole), warned)
        for chunk in chunks:
            assert chunk.attrs == whole.attrs
            assert list(chunk.dtypes) == list(whole.dtypes)
    return scanned
