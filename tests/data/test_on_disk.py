import errno
import io
import tempfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tsetlinkit import Booleanizer, InputError, RuleRegressor
from tsetlinkit._base import stream
from tsetlinkit._booleanize.column_kind import DEFAULT_LIMITS
from tsetlinkit._booleanize.inputs import as_table
from tsetlinkit._data.on_disk import codes_for
from tsetlinkit._data.sampling import overview_of
from tsetlinkit._data.targets import TargetReader
from tsetlinkit._model.task import Regression
from tsetlinkit._rule_search.preparation import rule_booleanizer


def every_kind(rng, n_rows=700):
    frame = pd.DataFrame(
        {
            "flag": rng.integers(0, 2, n_rows),
            "real": rng.normal(size=n_rows),
            "many": rng.integers(0, 300, n_rows).astype(str),
            "id": [f"i{at}" for at in range(n_rows)],
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 9999, n_rows), "h"),
            "kind": rng.choice(list("abc"), n_rows),
        }
    )
    return frame.assign(many="m" + frame.many)


@pytest.mark.filterwarnings("ignore::tsetlinkit.DataWarning")
@pytest.mark.parametrize("limit", [1, 16, 63, 64, 300])
@pytest.mark.parametrize("trained_with_gaps", [False, True])
def test_codes_give_back_the_bits(limit, trained_with_gaps):
    rng = np.random.default_rng(limit)
    full = every_kind(rng)
    gappy = full.mask(rng.random(full.shape) < 0.1)
    table = as_table(gappy if trained_with_gaps else full)
    for booleanizer in (
        Booleanizer(limit, max_categories=limit).fit(table),
        rule_booleanizer(Booleanizer(limit, max_categories=limit), table, DEFAULT_LIMITS),
    ):
        codes = codes_for(booleanizer)
        for frame in full, gappy, gappy.assign(kind="new"):
            bits = booleanizer._encode(as_table(frame), "")
            assert_array_equal(codes.bits(codes.of(bits)).literals(), bits.literals())


def test_a_number_takes_a_byte_and_a_word_at_most_two_bits():
    rng = np.random.default_rng(0)
    numbers = codes_for(Booleanizer(64).fit(rng.normal(size=(500, 30))))
    assert numbers.width * numbers.dtype.itemsize == 30
    booleanizer = Booleanizer().fit(X := rng.random((50, 640)) < 0.5)
    flags, bits = codes_for(booleanizer), booleanizer._encode(as_table(X), "")
    assert flags.width * flags.dtype.itemsize == 160
    assert_array_equal(flags.bits(flags.of(bits)).literals(), bits.literals())


def test_the_overview_is_the_same_for_any_chunks_and_holds_what_is_rare(rows):
    rows = rows.assign(day=pd.Timestamp("2024-03-01") + pd.to_timedelta(rows.index, "min"))
    rows.loc[2500, "c"], rows.loc[2600, "a"] = "rare", np.nan
    rows.loc[2700, "day"] = pd.Timestamp("2023-07-01")
    whole = overview_of([rows], 10)
    cut = overview_of((rows.iloc[at : at + 70] for at in range(0, len(rows), 70)), 10)
    pd.testing.assert_frame_equal(whole.rows, cut.rows)
    assert whole.n_rows == cut.n_rows == 3000
    assert {2500, 2600, 2700} <= set(cut.rows.index)
    assert 300 <= len(cut.rows) < 370
    assert np.bincount(cut.rows.index // 1000).min() > 70


@pytest.fixture
def numbered(scan_of):
    """Coded rows whose answers are their positions in the file."""
    frame = pd.DataFrame({"x": np.arange(2100) % 7, "at": np.arange(2100)})
    dataset = RuleRegressor()._dataset(scan_of(frame), "at", None, TargetReader(Regression()))
    return lambda: dataset.bits(Booleanizer().fit(frame[["x"]]))


def test_mixed_parts_hold_every_row_once_and_each_spans_the_file(numbered):
    with numbered() as coded:
        first, second = ([p.y for p in coded._mixed(stream.derive(0, n))] for n in (1, 2))
        assert_array_equal(np.concatenate([p.y for p in coded._in_order()]), range(2100))
    assert_array_equal(np.sort(np.concatenate(first)), range(2100))
    for part in first:
        assert np.bincount(part.astype(int) // 210, minlength=10).min() >= 10
    assert set(first[0]) != set(second[0])


def test_held_out_rows_are_in_no_part(numbered):
    with numbered() as coded:
        rest, held_out = coded.hold_out(coded.task, 0.2, 0)
        for parts in rest._mixed(stream.derive(0, 1)), rest._in_order(), rest.parts(100):
            seen = np.concatenate([part.y for part in parts])
            assert_array_equal(np.sort(np.append(seen, held_out.y)), range(2100))
    assert 400 < len(held_out.y) == 2100 - rest.counts.sum() <= 420


def test_the_file_has_no_name(numbered, tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    with numbered() as coded:
        assert len(coded.file) == 2100
        assert not list(folder.iterdir())
    folder.rmdir()
    with pytest.raises(FileNotFoundError, match="scratch"), numbered():
        pass


def test_a_full_disk_is_named_with_the_cure(numbered, monkeypatch):
    class SmallDisk(io.BytesIO):
        def write(self, content):
            if self.tell() >= 5000:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(content[:1000])

    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: SmallDisk())
    with pytest.raises(InputError, match=r"no room in .* set TMPDIR"), numbered():
        pass
