"""The fast ways through a text must give exactly what the careful ones give."""

import csv
import io
import itertools
import random

import numpy as np
import pandas as pd
import pytest
from scans import outcome

from tsetlinkit import read_table
from tsetlinkit._tables import grid
from tsetlinkit._tables.grid import PackedRows

CELLS = ["0", "-0", "7", "+12", "1234", "007", "-007", "9" * 15, "9" * 16, "1e3", "1E-400", "1e"]
CELLS += ["1.5", "5.", ".5", "0.0", "1.234", "-12.345", "0.123", "1234.567", "1.234e3", "01.234"]
CELLS += ["1.1", "1.10", "1.15", "-1.1", "01.1", "2.10", "2.05", "2.0", "1.1e1", "1.1e0"]
CELLS += [cell.replace(".", ",") for cell in CELLS if "." in cell]
CELLS += ["", "NA", "-", ".", "nan", "1-2", "1.2.3", "1,234,567"]


def test_plain_numbers(tmp_path, monkeypatch):
    rng, path, n_fast = random.Random(0), tmp_path / "table", 0
    for _ in range(400):
        cells = rng.choices(rng.sample(CELLS, rng.randint(1, 3)), k=5)
        n_fast += grid.plain_numbers("\n".join([*cells, ""]).encode(), str) is not None
        path.write_text("v;w\n" + "".join(f"{cell};x\n" for cell in cells))
        options = {"header": True, "decimal": rng.choice([None, ".", ","])}
        fast, _ = outcome(lambda: read_table(path, **options))  # noqa: B023
        with monkeypatch.context() as patch:
            patch.setattr(grid, "_is_worth_trying", lambda _: False)
            careful, _ = outcome(lambda: read_table(path, **options))  # noqa: B023
        if isinstance(careful, pd.DataFrame):
            pd.testing.assert_frame_equal(fast, careful, check_exact=True)
            assert fast.attrs == careful.attrs
        else:
            assert str(fast) == str(careful)
    assert n_fast > 150


@pytest.mark.parametrize("with_arrow", [True, False])
def test_floats_are_those_of_python(monkeypatch, with_arrow):
    monkeypatch.setattr(grid, "_HAS_ARROW", with_arrow)
    short = ["".join(parts) for n in range(1, 6) for parts in itertools.product("1.+-e", repeat=n)]
    rng = np.random.default_rng(0)
    long = [
        f"{value:.25e}" for value in rng.normal(size=300) * 10.0 ** rng.integers(-320, 300, 300)
    ]
    for text in (*short, *long, "1e999", "9007199254740993", "9007199254740993.0000000001"):
        arguments = text.encode() + b"\n", np.array([len(text)])
        try:
            expected = float(text)
        except ValueError:
            with pytest.raises(ValueError, match="convert"):
                grid.to_floats(*arguments)
        else:
            assert grid.to_floats(*arguments)[0] == expected


def test_packed_rows_are_those_of_the_csv_module():
    rng, n_packed = random.Random(0), 0
    cells = ["", "a", "é", '"b"', '""', '"', 'c"d', '"e,f"', '"g""h"', '"i\nj"', "k,l"]
    for _ in range(2000):
        pool = rng.sample(cells, 3)
        text = "".join(",".join(rng.choices(pool, k=2)) + "\n" for _ in range(2))
        if packed := PackedRows.of(text, ","):
            n_packed += 1
            rows = list(map(tuple, csv.reader(io.StringIO(text), strict=True)))
            assert list(packed) == rows
            assert rows[1] in packed
            assert packed.column(1).decode() == "".join(row[1] + "\n" for row in rows)
    assert n_packed > 200
