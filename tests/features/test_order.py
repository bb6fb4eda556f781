"""The order of rows: newest-first tables, and the hour that a wall clock repeats."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest

from poisonbound import audit
from poisonbound.core.errors import InputError
from poisonbound.features.groups import split_groups
from poisonbound.features.roles import Roles
from poisonbound.features.traffic import split_traffic
from poisonbound.features.vetting import vet_as_given

TIMED = Roles(time="at")


def autumn(minutes=5, zone="Europe/Berlin", day=(10, 24)):
    """Two days across the end of summer time, on a wall clock."""
    start, rows = datetime(2026, *day, tzinfo=UTC), 2880 // minutes
    moments = [start + timedelta(minutes=minutes * n) for n in range(rows)]
    clock = [each.astimezone(ZoneInfo(zone)).replace(tzinfo=None) for each in moments]
    return pl.DataFrame({"at": clock, "cpu": np.random.default_rng(0).normal(40, 2, rows)})


def spelled(frame, pattern):
    return frame.with_columns(pl.col("at").dt.to_string(pattern))


def values(traffic):
    return traffic.normal[:, 0].tolist()


@pytest.mark.parametrize("minutes", [1, 5, 30, 45, 60])
@pytest.mark.parametrize("place", [("Europe/Berlin", (10, 24)), ("America/New_York", (10, 31))])
@pytest.mark.parametrize("pattern", [None, "%F %T", "%d.%m.%Y %H:%M", "%Y%m%d%H%M"])
def test_a_repeated_hour_keeps_its_order(minutes, place, pattern):
    frame = autumn(minutes, *place)
    saved = spelled(frame, pattern) if pattern else frame
    hosts = pl.concat(saved.with_columns(host=pl.lit(name)) for name in "ab")
    parts = split_groups(hosts, Roles(time="at", by="host"))
    alone = [split_traffic(each, TIMED) for each in (saved, saved.reverse())]
    for traffic in (*alone, parts[1].traffic()):
        assert values(traffic) == frame["cpu"].to_list()
        assert traffic.interval == 60 * minutes


@pytest.mark.parametrize(
    "mix", [lambda x: x.sort("at"), lambda x: x.sample(len(x), shuffle=True, seed=0)]
)
def test_an_hour_that_is_already_interleaved_is_refused_until_it_has_offsets(mix):
    frame = autumn()
    with pytest.raises(InputError, match=r"repeat an hour at row.*offset"):
        split_traffic(mix(frame), TIMED)
    offsets = pl.Series(["+02:00"] * 300 + ["+01:00"] * 276)
    exact = spelled(frame, "%F %T").with_columns(pl.col("at") + offsets)
    assert values(split_traffic(mix(exact), TIMED)) == frame["cpu"].to_list()


def test_frames_that_know_their_zone():
    times = pd.date_range("2026-10-24", periods=576, freq="5min", tz="Europe/Berlin")
    cpu = autumn()["cpu"].to_list()
    polars = pl.DataFrame({"at": times.to_pydatetime().tolist(), "cpu": cpu})
    for frame in (
        pd.DataFrame({"at": times, "cpu": cpu})[::-1],
        polars.sample(576, shuffle=True, seed=0),
    ):
        traffic = split_traffic(frame, TIMED)
        assert (values(traffic), traffic.notes) == (cpu, ())
        assert traffic.times[0] == times[0].timestamp()


@pytest.mark.parametrize("late", [1, 3, 11])
def test_a_late_row_at_night_is_only_sorted(late):
    frame = autumn(day=(6, 1))
    order = list(range(len(frame)))
    order.insert(5 + late, order.pop(5))
    traffic = split_traffic(frame[order], TIMED)
    assert (values(traffic), traffic.notes) == (frame["cpu"].to_list(), ())


@pytest.mark.parametrize("seed", range(5))
def test_a_busy_log_is_never_taken_for_a_clock_change(seed):
    rng = np.random.default_rng(seed)
    seconds = np.cumsum(rng.exponential(20, 20_000)) + rng.normal(0, 15, 20_000)
    at = pl.Series((1.7e9 + seconds.round()) * 1000).cast(pl.Int64).cast(pl.Datetime("ms"))
    frame = pl.DataFrame({"at": at, "cpu": rng.normal(size=len(at))})
    assert split_traffic(frame, TIMED).notes == ()
    assert values(split_traffic(frame)) == frame["cpu"].to_list()


@pytest.mark.parametrize("pattern", [None, "%F %T", "%d/%m/%Y %H:%M", "%s", "%H:%M", "%F %T IST"])
def test_without_time_the_rows_must_be_oldest_first(pattern):
    frame = spelled(autumn(day=(6, 1)), pattern) if pattern else autumn(day=(6, 1))
    frame = frame.rename({"at": "timestamp"})
    assert values(split_traffic(frame)) == frame["cpu"].to_list()
    with pytest.raises(InputError, match="`time='timestamp'"):
        split_traffic(frame.reverse())
    kept = split_traffic(frame.reverse(), Roles(ignore="timestamp"))
    assert values(kept) == frame["cpu"].to_list()[::-1]


def test_each_group_has_its_own_order():
    frame = autumn(day=(6, 1))
    hosts = pl.concat(frame.with_columns(host=pl.lit(name)) for name in "ab")
    options = {"by": "host", "policy": "average-out", "quick": True, "jobs": 1}
    assert not audit(hosts, [[60.0]], **options).errors
    with pytest.raises(InputError, match="not in time order"):
        audit(hosts.reverse(), [[60.0]], **options)


def test_labelled_rows_at_the_end_are_no_step_back():
    frame = autumn(day=(6, 1)).with_columns(y=0)
    frame = pl.concat([frame, frame.head(3).with_columns(y=1)])
    assert len(split_traffic(frame, Roles(label="y")).targets) == 3


def test_row_numbers_that_fall_mean_newest_first():
    frame = autumn().drop("at").with_row_index("id")
    with pytest.raises(InputError, match="`time='id'"):
        split_traffic(frame.reverse())
    assert values(split_traffic(frame.reverse(), Roles(time="id"))) == frame["cpu"].to_list()


@pytest.mark.parametrize("roles", [Roles(), Roles(time="at", label="label")])
def test_rows_that_are_learned_as_given_must_be_sorted_and_filtered(roles):
    frame = autumn(day=(6, 1)).with_columns(label=(pl.col("cpu") > 45).cast(int)).reverse()
    for unready, cause in ((frame.sort("at"), "label"), (frame.filter(label=0), "time order")):
        with pytest.raises(InputError, match=f"{cause}.*sort and filter"):
            vet_as_given(unready, roles)
    vet_as_given(frame.sort("at").filter(label=0), roles)


def test_a_pandas_index_of_times_must_be_oldest_first():
    cpu = autumn()["cpu"].to_list()
    frame = pd.DataFrame({"cpu": cpu}, pd.date_range("2026-01-01", periods=576, freq="5min"))[::-1]
    with pytest.raises(InputError, match="sort_index"):
        split_traffic(frame)
    assert values(split_traffic(frame.sort_index())) == cpu
