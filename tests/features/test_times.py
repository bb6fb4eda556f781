import math
from datetime import UTC, datetime

import polars as pl
import pytest

from poisonbound.core.errors import InputError
from poisonbound.features.durations import format_duration, parse_duration
from poisonbound.features.times import read_times

MOMENT = datetime(2026, 3, 29, 14, 5, tzinfo=UTC)
SECONDS = int(MOMENT.timestamp())


@pytest.mark.parametrize(
    "cell",
    [
        "2026-03-29 14:05:00",
        "2026-03-29T14:05:00.000Z",
        "2026-03-29T16:05+02:00",
        "2026-03-29 08:35:00 -0530",
        "2026/3/29 14:05",
        "29.03.2026 14:05",
        "29.03.26, 14:05:00",
        "3/29/2026 2:05 PM",
        "29/03/2026 14:05",
        "29/Mar/2026:14:05:00 +0000",
        "Sun, 29 Mar 2026 14:05:00 GMT",
        "March 29, 2026 2:05pm",
        "2026-03-29 16:05:00 CEST",
        "2026-03-29 16:05:00 +0200 CEST",
        "2026-03-29 16:05 GMT+02:00",
        "3/29/2026 10:05 AM EDT",
        "20260329140500",
        str(SECONDS),
        SECONDS * 1000,
        SECONDS * 10**9,
        MOMENT,
    ],
)
def test_spellings_of_one_moment(cell):
    times = read_times(pl.Series([cell, None]))
    assert times[0] == SECONDS
    assert math.isnan(times[1])


def test_a_clock_change():
    times = read_times(pl.Series(["2026-03-29 01:30+01:00", "2026-03-29 03:10+02:00"]))
    assert times[1] - times[0] == 40 * 60


def test_noon_midnight_and_mixed_precision():
    cells = ["2026-03-29 00:00:00", "2026-03-29", "2026-03-29 12:00 AM", "2026-03-29 12:00:00,5 PM"]
    times = read_times(pl.Series(cells))
    assert (times - times[0]).tolist() == [0, 0, 0, 43200.5]


def test_a_late_date_settles_the_order():
    times = read_times(pl.Series(["03/11/2026", "03/12/2026", "03/12/2026", "03/13/2026"]))
    assert times[1] - times[0] == 86400


@pytest.mark.parametrize(
    ("cells", "spelling", "apart"),
    [
        (["01/02/2026", "02/02/2026"], "%d/%m/%Y", 86400),
        (["01/02/2026", "02/02/2026"], "%m/%d/%Y", 31 * 86400),
        ([46000.0, 46000 + 1 / 288], "days", 300),
        ([46023, 46024], "days", 86400),
        ([46023, 46024], "s", 1),
        (["01/02/2026 10:00:00", "02/02/2026 10:00:30"], "%d/%m/%Y", 86430),
    ],
)
def test_two_readings_are_refused_until_the_format_is_given(cells, spelling, apart):
    with pytest.raises(InputError, match="`time_format"):
        read_times(pl.Series(cells))
    first, second = read_times(pl.Series(cells), spelling)
    assert second - first == apart


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("soon", "row 2 of column 'when' holds 'soon'"),
        ("2026-02-30 10:00:00", "row 2 of column 'when'"),
        ("2026-03-29 25:00:00", "row 2 of column 'when'"),
        ("2026-03-29 10:00:00 CET", "some without"),
        ("2026-03-29 10:00:00+02:00", "some without"),
    ],
)
def test_unreadable_times(cell, cause):
    with pytest.raises(InputError, match=cause):
        read_times(pl.Series("when", ["2026-03-29 09:00:00", cell]))


@pytest.mark.parametrize(
    ("written", "spelling"),
    [
        ("2026-10-25 {} {}", None),
        ("2026-10-25 {} {}", "%Y-%m-%d %H:%M %Z"),
        ("2026-10-25 {}{}", "%Y-%m-%d %H:%M%Z"),
        ("Sun Oct 25 {} {} 2026", "%a %b %d %H:%M %Z %Y"),
    ],
)
@pytest.mark.parametrize("zones", [("CEST", "CET"), ("+02:00", "+01:00")])
def test_a_zone_is_never_dropped(written, spelling, zones):
    if zones[0][0] == "+" and spelling and "M%Z" in spelling:
        zones = ("UTC+02:00", "UTC+01:00")
    cells = [written.format("02:55", zones[0]), written.format("02:00", zones[1])]
    times = read_times(pl.Series(cells), spelling)
    assert (times - datetime(2026, 10, 25, 1, tzinfo=UTC).timestamp()).tolist() == [-300, 0]


def test_a_zone_written_into_the_pattern_counts():
    assert read_times(pl.Series(["29.03.2026 16h05 CEST"]), "%d.%m.%Y %Hh%M CEST")[0] == SECONDS


@pytest.mark.parametrize("spelling", [None, "%Y-%m-%d %H:%M %Z"])
def test_an_unknown_zone_is_refused_until_its_offset_replaces_it(spelling):
    with pytest.raises(InputError, match=r"'IST'.*replace it by its offset"):
        read_times(pl.Series(["2026-03-29 19:35 IST"]), spelling)
    assert read_times(pl.Series(["2026-03-29 19:35 +05:30"]), spelling)[0] == SECONDS


def test_durations():
    assert [*map(parse_duration, ["90m", "1.5h", "1 h 30 min", "5400000ms"])] == [5400] * 4
    assert [*map(format_duration, [0, 59.9, 3599, 7200, 3 * 86400 + 60])] == [
        "0 s",
        "59 s",
        "59 min 59 s",
        "2 h",
        "3 days",
    ]


@pytest.mark.parametrize("text", ["6", "h", "-1h", "0s", "6x", "1M", "9" * 400 + "h"])
def test_bad_durations(text):
    with pytest.raises(InputError, match="`window"):
        parse_duration(text)
