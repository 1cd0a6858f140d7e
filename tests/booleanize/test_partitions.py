"""A booleanizer from the counts of parts is that of the whole table."""

import numpy as np
import pandas as pd
import pytest
from local_sites import LocalSites

from tsetlinkit import Booleanizer, DataWarning, InputError
from tsetlinkit._booleanize.booleanizer import fit_shared
from tsetlinkit._booleanize.inputs import as_table


def shared(parts, **parameters):
    sites = LocalSites([as_table(part) for part in parts])
    return fit_shared(Booleanizer(**parameters), sites), b"".join(sites.sent)


def cut(frame, n_parts):
    return [frame.iloc[rows] for rows in np.array_split(np.arange(len(frame)), n_parts)]


def test_columns_that_look_different_in_each_part():
    rng, row = np.random.default_rng(0), np.arange(400)
    moments = pd.Timestamp("2020-01-01") + pd.to_timedelta(row * 7, "h")
    notes = [" ".join(rng.choice(["red", "cold", "wet", "big", "old", "new"], 6)) for _ in row]
    frame = pd.DataFrame(
        {
            "constant in each": row // 100,
            "first 0 and 1": np.where(row < 100, row % 2, row % 37).astype(np.float32),
            "first empty": np.where(row < 100, np.nan, rng.normal(size=400)),
            "flag": row >= 300,
            "empty": np.nan,
            "late text": pd.Series([None] * 100 + list(rng.choice(["a", "b"], 300)), dtype=object),
            "numbers, then text": pd.Series([*(row[:300] % 3), *["x"] * 100], dtype=object),
            "declared": pd.Categorical(row // 150),
            "many": [f"c{at}" for at in rng.integers(0, 90, 400)],
            "id": [f"id{at}" for at in row],
            "moment": moments.tz_localize("UTC").tz_convert("Europe/Oslo"),
            "date as text": np.where(row < 100, " ", moments.strftime("%Y-%m-%d")),
            "note": np.where(row < 100, "", notes),
        }
    )
    whole = Booleanizer().fit(frame)
    for n_parts in 1, 4, 40:
        assert shared(cut(frame, n_parts))[0]._columns == whole._columns
    assert {column.kind for column in whole._columns} == {"number", "boolean", "category", "word"}


def test_an_array_of_text_has_numbers_only_if_every_part_has():
    array = np.array([[str(at % 5), str(at % 3) if at < 30 else "more"] for at in range(40)])
    columns = shared(np.split(array, 4))[0]._columns
    assert columns == Booleanizer().fit(array)._columns
    assert [column.kind for column in columns] == ["number", "category"]


@pytest.mark.parametrize("ordered", [False, True])
def test_sketches_cut_near_the_quantiles_even_of_a_rare_tail(ordered):
    rng = np.random.default_rng(1)
    values = np.where(rng.random(200_000) < 0.9, 0, rng.lognormal(size=200_000))
    frame = pd.DataFrame({"x": np.sort(values) if ordered else values})
    booleanizer, sent = shared(cut(frame, 8), n_thresholds=10)
    sizes = np.bincount(np.searchsorted(booleanizer._columns[0].thresholds, values[values > 0]))
    assert len(sizes) == 11
    assert sizes[1:] / sizes[1:].mean() == pytest.approx(1, abs=0.5)
    assert len(sent) < 8 * 10_000


def test_neither_free_text_nor_ids_leave_a_part():
    row = range(3000)
    frame = pd.DataFrame(
        {"id": [f"secret{at}" for at in row], "note": [f"call me on {at} today" for at in row]}
    )
    booleanizer, sent = shared(cut(frame, 10))
    assert booleanizer._columns == Booleanizer().fit(frame)._columns
    assert b"today" in sent
    assert b"secret" not in sent
    assert b"call me" not in sent


def test_a_stray_in_one_part_warns_once():
    frame = pd.DataFrame({"size": [*map(str, range(39)), "unknown"]})
    with pytest.warns(DataWarning, match="looks like numbers.*'unknown'") as caught:
        shared(cut(frame, 4))
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"b": [1, 2]}, "differ in their columns"),
        ({"a": [1, 2]}, "mixes dates"),
        ({"a": pd.date_range("2020", periods=2, tz="UTC")}, "time zone in some"),
    ],
)
def test_parts_that_cannot_be_one_table(other, message):
    with pytest.raises(InputError, match=message):
        shared([pd.DataFrame({"a": pd.date_range("2020", periods=2)}), pd.DataFrame(other)])


@pytest.mark.parametrize("per_message", [300, 1 << 18])
def test_a_category_that_each_part_holds_once_is_kept(per_message, monkeypatch):
    monkeypatch.setattr("tsetlinkit._booleanize.fitting._DIGESTS", per_message)
    frame = pd.DataFrame({"shop": [f"secret{at}" if at % 100 else "hot" for at in range(3000)]})
    sites = LocalSites([as_table(part) for part in cut(frame, 30)])
    assert fit_shared(Booleanizer(), sites)._columns == Booleanizer().fit(frame)._columns
    assert b"secret" not in b"".join(sites.sent)
    assert max(map(len, sites.sent)) < 20_000


def test_ties_among_very_many_categories_go_as_in_one_table():
    frame = pd.DataFrame({"shop": [f"s{at % 2500}" for at in range(3000)]})
    assert shared(cut(frame, 30))[0]._columns == Booleanizer().fit(frame)._columns
