from datetime import date, datetime, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from dateutil import tz

from tsetlinkit import Booleanizer, DataWarning, InputError, RuleClassifier, TsetlinClassifier, load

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


@pytest.mark.parametrize("value", ["09.03.2021", 20210309, "9 March 2021"])
def test_other_spellings_are_read_at_prediction(value):
    booleanizer = Booleanizer().fit(FRAMES[0])
    assert booleanizer.transform(pd.DataFrame({"d": [value]})).tolist() == [[1, 0, 0, 1, 1, 0]]


@pytest.mark.parametrize(
    ("value", "cause"),
    [("soon", "now holds 'soon'"), (44264, "now holds '44264'"), ("09/03/2021", "day or month")],
)
def test_other_values_are_refused_at_prediction(value, cause):
    with pytest.raises(InputError, match=f"held dates in training.*{cause}"):
        Booleanizer().fit(FRAMES[0]).transform(pd.DataFrame({"d": [value]}))


def test_dates_with_stray_text_warn():
    with pytest.warns(DataWarning, match="looks like dates.*'soon'"):
        booleanizer = Booleanizer().fit(pd.DataFrame({"d": ["2021-02-20", "2021-03-09", "soon"]}))
    assert booleanizer.get_feature_names_out()[0] == "d = 2021-02-20"


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    ("values", "bit"),
    [
        ([timedelta(1), timedelta(9), None], "d > 5 days"),
        ([timedelta(seconds=-50), timedelta(seconds=-40), None], "d > -0:00:50"),
        ([time(11, 40), time(12, 20), None], "d > 12:00"),
        (["11:40 AM", "12:20 PM", "n/a"], "d > 12:00"),
        (["0 days 00:01:07", "0 days 00:01:22", ""], "d > 0:01:10"),
    ],
)
def test_durations_and_times_of_day(frame, values, bit):
    X = frame({"d": values})
    found = bits(Booleanizer().fit(X), X)
    assert {name: own.tolist() for name, own in found.items()} == {
        bit: [0, 1, 0],
        "d is missing": [0, 0, 1],
    }


def test_a_number_is_no_time_and_a_time_no_number():
    times, numbers = pd.DataFrame({"d": ["1:00", "2:00"]}), pd.DataFrame({"d": [60, 120]})
    for first, then, held in (times, numbers, "times"), (numbers, times, "numbers"):
        with pytest.raises(InputError, match=f"held {held} in training"):
            Booleanizer().fit(first).transform(then)


def test_times_in_own_cut_offs_rules_and_files(tmp_path):
    X = pd.DataFrame({"start": [f"{at // 60}:{at % 60:02}" for at in range(0, 1440, 7)]})
    y = np.arange(0, 1440, 7) > 750
    model = RuleClassifier().fit(X, y)
    model.save(tmp_path / "model")
    (rule,) = (str(rule) for rule in load(tmp_path / "model").rules() if rule.conditions)
    assert rule == "start > 12:30"
    assert TsetlinClassifier.from_rules({True: [rule]}, X, y).score(X, y) == 1
    own = Booleanizer(thresholds={"start": ["9:00", time(17, 30)]}).fit(X)
    assert own.get_feature_names_out().tolist() == ["start > 9:00", "start > 17:30"]


@pytest.mark.parametrize("dtype", [None, object, str])
@pytest.mark.parametrize(
    "zone", [tz.gettz("Asia/Tokyo"), tz.tzstr("JST-9"), tz.tzoffset(None, 19_800), tz.tzutc()]
)
def test_hours_are_those_of_any_kind_of_zone(zone, dtype):
    moments = [datetime(2024, 1, 1 + at // 24, at % 24, tzinfo=zone) for at in range(480)]
    X = pd.DataFrame({"at": pd.Series(moments, dtype=dtype)})
    model = RuleClassifier().fit(X, np.arange(480) % 24 >= 18)
    assert [str(rule) for rule in model.rules() if rule.conditions] == ["hour(at) > 17"]


@pytest.mark.parametrize("dtype", [object, str])
def test_a_zone_without_a_name_whose_offset_changes_warns_of_utc(dtype):
    zone = tz.tzstr("CET-1CEST")
    moments = pd.Series([datetime(2024, month, 1, tzinfo=zone) for month in (1, 7)], dtype=dtype)
    with pytest.warns(DataWarning, match="those of UTC"):
        Booleanizer().fit(pd.DataFrame({"at": moments}))


def test_periods_are_their_first_days():
    X = pd.DataFrame({"d": pd.period_range("2021-02", periods=2, freq="M")})
    assert Booleanizer().fit(X).get_feature_names_out().tolist() == [
        "d > 2021-02-01",
        "month(d) = Feb",
        "month(d) = Mar",
    ]
