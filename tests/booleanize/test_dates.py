from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tsetlinkit import Booleanizer, DataWarning, InputError

DAYS = [date(2021, 2, 20), date(2021, 3, 9), None]
BITS = {
    "d > 2021-03-01": [0, 1, 0],
    "d is missing": [0, 0, 1],
    "month(d) = Feb": [1, 0, 0],
    "month(d) = Mar": [0, 1, 0],
    "weekday(d) = Tue": [0, 1, 0],
    "weekday(d) = Sat": [1, 0, 0],
}
FRAMES = [
    pd.DataFrame({"d": DAYS}),
    pd.DataFrame({"d": pd.to_datetime(DAYS).as_unit("ns")}),
    pd.DataFrame({"d": pd.array(DAYS, dtype="date32[pyarrow]")}),
    pd.DataFrame({"d": ["2021-02-20", "2021-03-09T00:00", ""]}),
    pl.DataFrame({"d": DAYS}),
    pl.DataFrame({"d": DAYS}).cast(pl.Datetime("ms")),
]


def bits(booleanizer, X):
    return dict(zip(booleanizer.get_feature_names_out(), booleanizer.transform(X).T, strict=True))


@pytest.mark.parametrize("frame", FRAMES)
def test_every_library_gives_the_same_bits(frame):
    booleanizer = Booleanizer().fit(frame)
    assert booleanizer.get_feature_names_out().tolist() == list(BITS)
    for other in FRAMES:
        assert booleanizer.transform(other).T.tolist() == list(BITS.values())


def test_an_array_of_dates():
    X = np.array(DAYS, dtype="M8[D]")[:, None]
    assert Booleanizer().fit_transform(X).T.tolist() == list(BITS.values())


@pytest.mark.parametrize("seconds", [20, 10**4, 10**6, 10**9])
def test_each_bit_means_what_its_name_says(seconds):
    steps = np.random.default_rng(0).integers(-seconds * 1000, seconds * 1000, 500)
    d = pd.Series(steps.astype("M8[ms]"))
    X = d.to_frame("d")
    found = bits(Booleanizer().fit(X), X)
    parts = {"month(d)": d.dt.strftime("%b"), "weekday(d)": d.dt.strftime("%a")}
    for name, bit in found.items():
        subject, _, value = name.split(" ", 2)
        if subject in parts:
            expected = parts[subject] == value
        else:
            expected = d > pd.Timestamp(value) if subject == "d" else d.dt.hour > float(value)
        assert bit.tolist() == expected.tolist(), name
    assert sum(name.startswith("d > ") for name in found) >= 14


def test_times_are_read_on_the_clock_of_training():
    times = pd.to_datetime(["2021-03-01 01:00", "2021-03-01 20:00"]).tz_localize("Asia/Tokyo")
    booleanizer = Booleanizer().fit(pd.DataFrame({"d": times}))
    assert booleanizer.get_feature_names_out().tolist() == ["d > 2021-03-01 10:00", "hour(d) > 10"]
    for same in (
        pd.DataFrame({"d": times.tz_convert("America/Lima")}),
        pd.DataFrame({"d": times.astype(object)}, dtype=object),
        pd.DataFrame({"d": ["2021-02-28T16:00Z", "2021-03-01T20:00+09:00"]}),
        pl.from_pandas(pd.DataFrame({"d": times})),
    ):
        assert booleanizer.transform(same).tolist() == [[0, 0], [1, 1]]
    with pytest.raises(InputError, match=r"'d' had a time zone.*tz_localize\('Asia/Tokyo'\)"):
        booleanizer.transform(pd.DataFrame({"d": times.tz_localize(None)}))


@pytest.mark.parametrize("value", ["09.03.2021", 20210309])
def test_other_values_are_refused_at_prediction(value):
    with pytest.raises(InputError, match=f"held dates in training but now holds '{value}'"):
        Booleanizer().fit(FRAMES[0]).transform(pd.DataFrame({"d": [value]}))


def test_dates_with_stray_text_warn():
    with pytest.warns(DataWarning, match="looks like dates.*'soon'"):
        booleanizer = Booleanizer().fit(pd.DataFrame({"d": ["2021-02-20", "2021-03-09", "soon"]}))
    assert booleanizer.get_feature_names_out()[0] == "d = 2021-02-20"


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_durations_are_refused(frame):
    with pytest.raises(InputError, match="for a duration, its days or seconds"):
        Booleanizer().fit(frame({"d": [timedelta(1), timedelta(2)]}))
