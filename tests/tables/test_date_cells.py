import io
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest

from tsetlinkit import DataWarning

EVE = datetime(2024, 12, 31)


def table(*cells):
    return "v;k\n" + "".join(f"{cell};{at}\n" for at, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        *((cell, EVE) for cell in ("2024-12-31", "2024/12/31", "31.12.2024", "12/31/2024")),
        *((cell, EVE) for cell in ("31 Dec 2024", "31-DEC-2024", "Tuesday, December 31st, 2024")),
        ("2024年12月31日", EVE),
        *((cell, datetime(2024, 10, 1)) for cell in ("2024-10", "10/2024", "Oct 2024", "2024-Q4")),
        *((cell, timedelta(hours=14.5)) for cell in ("14:30", "2:30 pm", "0 days 14:30:00")),
        ("2 days, 1:00:00.5", timedelta(2, 3600.5)),
        ("-1 days +23:59:00", timedelta(minutes=-1)),
        ("3:45.5", timedelta(seconds=225.5)),
        ("1.2.2024", datetime(2024, 2, 1)),
        ("9999-12-31", datetime(9999, 12, 31)),
        ("31/12/2024 2:30 PM", datetime(2024, 12, 31, 14, 30)),
        ("12/31/2024 12:05:09 am", datetime(2024, 12, 31, 0, 5, 9)),
        ("2024-12-31T14:30:05.25", datetime(2024, 12, 31, 14, 30, 5, 250000)),
        ("2024-12-31T23:30-01:30", datetime(2025, 1, 1, 1, tzinfo=UTC)),
    ],
)
def test_spellings(read, cell, expected):
    assert read(table(cell, "", "n/a"))["v"] == [expected, None, None]


def test_what_settles_the_order_of_day_and_month(read, refusal):
    february, january = datetime(2024, 2, 1), datetime(2024, 1, 2)
    message = refusal(table("01/01/2024", "01/02/2024"))
    assert "line 3 has '01/02/2024' in column 'v', which may mean 2024-02-01 or 2024-01" in message
    assert "--dates" in message
    assert read(table("01/02/2024"), dates="dmy")["v"] == [february]
    assert read(table("01/02/2024"), dates="mdy")["v"] == [january]
    assert read(table("01/02/2024", "31/12/2024"))["v"] == [february, EVE]
    assert read("v,w\n01/02/2024,12/31/2024\n")["v"] == [january]
    assert read(table("2024-01-02"), dates="dmy")["v"] == [january]
    assert "no date with the day first" in refusal(table("31/12/2024", "12/31/2024"))
    assert "no date with the month first" in refusal(table("31/12/2024"), dates="mdy")


def test_short_years_warn(read):
    with pytest.warns(DataWarning, match="'31/12/24'.*read as 2024-12-31"):
        assert read(table("31/12/24", "1/2/55"))["v"] == [EVE, datetime(1955, 2, 1)]
    with pytest.warns(DataWarning, match="two digits"):
        assert read(table("24/12/31"), dates="ymd")["v"] == [EVE]


@pytest.mark.parametrize("stray", ["soon", "2024-02-30", "2024-12-31T10:00Z"])
def test_a_stray_is_refused_unless_the_column_is_declared_text(read, refusal, stray):
    cells = ["2024-12-30", "2024-12-31", stray]
    assert f"line 4 has {stray!r} in column 'v'" in refusal(table(*cells))
    assert read(table(*cells), types={"v": "text"})["v"] == cells


def test_declared_dates(read, refusal):
    assert read(table("20241231"))["v"] == [20241231]
    assert read(table("20241231"), types={"v": "date"})["v"] == [EVE]
    assert read(table(""), types={"v": "date"})["v"] == [None]
    assert "must hold dates" in refusal(table("45657"), types={"v": "date"})


def test_parquet_keeps_the_zone(frame_of):
    times = pd.to_datetime(["2024-12-31 23:30", None]).tz_localize("Asia/Tokyo").as_unit("us")
    buffer = io.BytesIO()
    pd.DataFrame({"v": times}).to_parquet(buffer)
    pd.testing.assert_series_equal(frame_of(buffer.getvalue())["v"], pd.Series(times, name="v"))


def test_one_offset_is_kept_and_several_become_utc(frame_of):
    assert frame_of(table("2024-06-01T18:00:00+09:00"))["v"][0].hour == 18
    with pytest.warns(DataWarning, match="those of UTC"):
        assert (
            frame_of(table("2024-06-01T18:00+02:00", "2024-12-01T18:00+01:00"))["v"][0].hour == 16
        )


def test_times_of_two_and_of_three_parts_are_ambiguous(refusal):
    assert "hours:minutes:seconds" in refusal(table("19:30", "1:02:03"))
    assert "may mean hours or minutes" in refusal(table("15:00", "54:59"))
