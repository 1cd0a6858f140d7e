import random
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tsetlinkit import DataWarning, InputError, read_table
from tsetlinkit._tables.write import csv_bytes

SHARED = Path(__file__).resolve().parents[3] / "shared" / "data" / "tables"
WORDS = ["a,b", "c;d", 'say "e"', "two\nlines", "größe", "none", "x|y", "tab\there", None]


@pytest.mark.parametrize("seed", range(25))
def test_a_written_frame_is_read_back_exactly(frame_of, seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(1, 30)
    frame = pd.DataFrame(
        {
            "whole": rng.integers(-(2**63), 2**63 - 1, rows),
            "real": rng.normal(size=rows) * 10.0 ** rng.integers(-300, 300, rows),
            "gaps": np.where(rng.random(rows) < 0.3, np.nan, rng.random(rows)),
            "truth": rng.random(rows) < 0.5,
            "text": pd.array(["first", *rng.choice(WORDS, rows - 1)], dtype="string"),
        }
    )
    frame = frame[rng.permutation(frame.columns).tolist()]
    pd.testing.assert_frame_equal(frame_of(csv_bytes(frame)), frame, check_exact=True)
    for separator in ";\t":
        saved = frame.to_csv(index=False, sep=separator, decimal=",")
        pd.testing.assert_frame_equal(frame_of(saved), frame, check_exact=True)


def test_any_text_gives_a_frame_or_an_error_of_one_line(frame_of):
    rng = random.Random(0)
    pieces = [*',,,;\t\n\n\n\n" #.-%$()1120ab\xa0\u200b', "NA", "true", "Total", "1e999", "sep="]
    messages = []
    for _ in range(1500):
        content = "".join(rng.choices(pieces, k=rng.randrange(25)))
        options = {
            "header": rng.choice([None, None, True, False]),
            "separator": rng.choice([None, None, None, ",", " "]),
        }
        try:
            with warnings.catch_warnings(action="ignore", category=DataWarning):
                frame = frame_of(content, **options)
        except InputError as error:
            messages.append(str(error))
        else:
            assert not frame.empty, content
            assert frame.columns.is_unique, content
    assert {len(message.splitlines()) for message in messages} == {1}


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the shared tables")
@pytest.mark.parametrize("path", sorted(SHARED.glob("*.csv*")), ids=lambda path: path.name)
def test_the_shared_tables_agree_with_pandas(path):
    frame, expected = read_table(path), pd.read_csv(path)
    assert frame.columns.tolist() == expected.columns.tolist()
    for name, column in expected.items():
        if column.dtype.kind not in "bif":
            column = column.astype("string").str.strip()
        pd.testing.assert_series_equal(frame[name], column, rtol=1e-12)
