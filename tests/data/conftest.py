import numpy as np
import pandas as pd
import pytest

from tsetlinkit._data import on_disk, sampling
from tsetlinkit._tables.options import Options
from tsetlinkit._tables.read import Scan
from tsetlinkit._tables.source import Source


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    """So that a few thousand rows take many chunks and blocks, and the sample misses most."""
    monkeypatch.setattr(on_disk, "_BLOCK_ROWS", 256)
    monkeypatch.setattr(sampling, "_SAMPLE_ROWS", 300)
    monkeypatch.setattr(Scan.__init__, "__defaults__", (1 << 14,))


@pytest.fixture
def rows():
    """`y` follows from the quantity `v`."""
    rng, n_rows = np.random.default_rng(0), 3000
    frame = pd.DataFrame(
        {
            "a": rng.normal(size=n_rows).round(2),
            "b": rng.integers(0, 100, n_rows),
            "c": rng.choice(list("pqrs"), n_rows),
            "g": np.where(rng.random(n_rows) < 0.1, np.nan, rng.random(n_rows).round(2)),
        }
    )
    v = frame.a + 2 * (frame.c == "p") - frame.g.isna() + 0.2 * rng.normal(size=n_rows)
    return frame.assign(v=v.round(2), y=np.where(v > 0.8, "high", "low"))


@pytest.fixture
def scan_of(tmp_path):
    def scan(frame, suffix="csv", chunk_bytes=1 << 14):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.{suffix}"
        (frame.to_parquet if suffix == "parquet" else frame.to_csv)(path, index=False)
        return Scan(Source(path), Options(), chunk_bytes)

    return scan
