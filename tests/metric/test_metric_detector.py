"""The metric detector equals its definition, finds what it should, and survives bad input."""

from datetime import datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pytest

from poisonbound import InputError, MetricDetector, NotFittedError
from poisonbound.families.metric.reference import PlainMetric
from poisonbound.families.metric.saving import pack_metric

DAY, WEEK = 86400, 7 * 86400


def seasonal(days, step=300, seed=0, noise=1.0):
    times = np.arange(0, days * DAY, step, dtype=float)
    noises = np.random.default_rng(seed).uniform(-noise, noise, len(times))
    return 100 + 30 * np.sin(2 * np.pi * times / DAY) + noises, times


def fitted_on(values, times, rows):
    return MetricDetector().fit(values[:rows], times[:rows]), values[rows:].copy(), times[rows:]


def rough_stream(kind, rows=5200):
    rng = np.random.default_rng(len(kind))
    values, times = (each[:rows] for each in seasonal(60, step=900))
    if kind == "spikes":
        values[[300, 301, 302, 303, 500]] = 1e4, 1e4, 400, 200, -1e9
        values[4000:] += 25 * (rng.random(rows - 4000) < 0.02)
    if kind == "shuffled times":
        times = times + rng.choice([0, 0, 0, -900, 4000, -20 * DAY, 15 * DAY], rows)
    if kind == "few levels":
        values, times = rng.choice([0, 1, 7, 20.5], rows, p=[0.9, 0.09, 0.009, 0.001]), times / 3.1
    if kind == "flat, then not":
        values[:400], values[450:] = 7, 7
    return values, times


@pytest.mark.parametrize("kind", ["spikes", "shuffled times", "few levels", "flat, then not"])
def test_it_equals_the_plain_detector(kind):
    detector, values, times = fitted_on(*rough_stream(kind), 200)
    plain = PlainMetric(pack_metric(detector.state))
    scores, notices = zip(*map(plain.offer, values.tolist(), times.tolist()), strict=True)
    verdicts = detector.offer(values, times)
    assert verdicts.scores == pytest.approx(np.array(scores), rel=1e-9, abs=1e-9)
    assert verdicts.notice.tolist() == list(notices)
    assert any(notices)
    resumed, probes = PlainMetric(pack_metric(detector.state)), np.linspace(-5, 160, 80).tolist()
    judged = detector.judge(probes, np.full(80, times[-1])).scores
    for each in (plain, resumed):
        assert judged == pytest.approx([each.judge(x, times[-1]).score for x in probes], rel=1e-9)


def test_no_answer_depends_on_later_records_or_on_the_batches():
    whole, values, times = fitted_on(*rough_stream("spikes"), 200)
    pieces, cuts = whole.copy(), [1, 2, 101, 102, 3000]
    parts = zip(np.split(values, cuts), np.split(times, cuts), strict=True)
    scores = np.concatenate([pieces.offer(*part).scores for part in parts])
    assert np.array_equal(scores, whole.offer(values, times).scores)
    assert pieces.state.tobytes() == whole.state.tobytes()


def test_judging_learns_nothing_and_agrees_with_offering():
    detector, values, times = fitted_on(*seasonal(5), 1000)
    before, probes = detector.state.tobytes(), [values[0], 140, 400, 1e9, 0]
    judged = detector.judge(probes, [times[0]] * 5)
    assert detector.state.tobytes() == before
    assert judged.scores.tolist() == [detector.copy().offer(x, times[0]).scores[0] for x in probes]


@pytest.mark.parametrize("factor", [2.0**-200, 2.0**200])
def test_the_units_do_not_matter(factor):
    values, times = rough_stream("spikes")
    found = [fitted_on(x, times, 200) for x in (values, values * factor)]
    one, other = (detector.offer(*rest).notice for detector, *rest in found)
    assert one.tolist() == other.tolist()


@pytest.mark.parametrize(
    ("rows", "change", "said"),
    [
        (np.s_[72:73], -20, "is usual at this time of day"),
        (np.s_[72:73], 40, "above the upper fence at 146.4. That fence moves to 192.8"),
        (np.s_[72:73], 2000, "above the upper limit of 842.5"),
        (np.s_[216:217], -70.1, "below the lower limit of 2.15"),
    ],
)
def test_each_kind_of_anomaly_is_noticed_with_its_reason(rows, change, said):
    detector, values, times = fitted_on(*seasonal(8), 7 * 288)
    values[rows] += change
    verdicts = detector.offer(values, times)
    assert np.flatnonzero(verdicts.notice).tolist() == [rows.start]
    assert said in verdicts.reason(rows.start)
    assert verdicts.reason(0) is None


def test_a_value_between_two_usual_levels_is_new():
    times = 300.0 * np.arange(1001)
    detector = MetricDetector().fit(np.random.default_rng(0).choice([10, 90], 1000), times[:-1])
    assert "no recent value lay between 10.6" in detector.judge(50, times[-1]).reason(0)
    assert "outside its recent range of 10 to 90" in detector.judge(93, times[-1]).reason(0)


def test_a_small_lasting_shift_is_noticed_in_the_mean():
    values, times = seasonal(15, noise=10)
    values[-100:] = 100
    detector, values, times = fitted_on(values[:-50], times[:-50], 14 * 288)
    verdicts = detector.offer(values, times)
    assert any("over the last 12" in (verdicts.reason(x) or "") for x in range(len(values)))


def test_an_honest_change_of_level_is_absorbed_after_a_notice():
    detector, values, times = fitted_on(*seasonal(20), 7 * 288)
    verdicts = detector.offer(values + 30, times)
    assert 1 <= verdicts.notice.sum() <= 3
    assert verdicts.accepted[288:].all()


@pytest.mark.parametrize("step", [60, 300, 3600])
@pytest.mark.parametrize(
    ("trusted_days", "days", "noticed"),
    [(14, [15, 25], [15, 25]), (14, [15, 22, 29, 40], [15]), (16, [15, 25], [])],
    ids=["an incident is forgotten", "a weekly event is learned", "a trusted spike is kept"],
)
def test_an_incident_hides_the_next_for_nine_days_at_most(step, trusted_days, days, noticed):
    values, times = seasonal(41, step)
    values[np.isin(times, (np.array(days) + 0.25) * DAY)] = 140
    detector, values, times = fitted_on(values, times, trusted_days * DAY // step)
    alarms = times[~detector.offer(values, times).accepted & (values == 140)]
    assert (alarms // DAY).tolist() == noticed


@pytest.mark.parametrize("spikes", [(101, 102), (1e6, 1e6)], ids=["tests", "limits"])
@pytest.mark.parametrize(
    ("step", "quiet"), [(10, 100), (300, 100), (1800, 17), (3600, 9), (21600, 2)]
)
def test_an_episode_ends_after_100_quiet_records_or_500_minutes(step, quiet, spikes):
    times = step * np.arange(400.0)
    start = MetricDetector().fit(np.full(200, 100.0), times[:200])
    for between, notices in ((quiet - 1, 1), (quiet, 2)):
        values = np.r_[spikes[0], np.full(between, 100.0), spikes[1]]
        verdicts = start.copy().offer(values, times[200 : 200 + len(values)])
        assert not verdicts.accepted[-1]
        assert verdicts.notice.sum() == notices


@pytest.mark.parametrize("step", [10, 60, 300, 3600])
@pytest.mark.parametrize("trusted_days", [3, 14])
def test_a_weekly_cycle_raises_no_notice_after_it_has_been_seen(step, trusted_days):
    values, times = seasonal(70, step)
    is_weekend = times % WEEK >= 5 * DAY
    values[is_weekend] *= 0.4
    detector, values, times = fitted_on(values, times, trusted_days * DAY // step)
    notices = times[detector.offer(values, times).notice]
    assert not (notices > 2 * WEEK).any()
    assert notices.size or trusted_days > 7


def spike_is_noticed(detector, values, times):
    values = values.copy()
    values[-200] -= 10
    return detector.offer(values, times).notice[-200]


@pytest.mark.parametrize("wild", [1e100, -1e100])
def test_one_wild_value_moves_no_fence_and_blinds_no_test(wild):
    detector, values, times = fitted_on(*seasonal(10), 2000)
    fences, values[5] = detector.fences, wild
    assert spike_is_noticed(detector, values, times)
    assert detector.fences == fences


def test_one_wild_trusted_value_does_not_set_the_fences():
    values, times = seasonal(10)
    clean = fitted_on(values, times, 2000)[0]
    values[5] = 1e30
    detector, values, times = fitted_on(values, times, 2000)
    assert detector.limits == pytest.approx(clean.limits, rel=1e-3)
    assert spike_is_noticed(detector, values, times)


@pytest.mark.parametrize("fault", ["repeated", "skipped", "backward", "far off", "all the same"])
def test_odd_timestamps_leave_it_working(fault):
    values, times = seasonal(12)
    values[-200] = 140
    if fault == "skipped":
        values, times = (np.delete(each, np.s_[2100:2900]) for each in (values, times))
    times[2100:2110] = {"repeated": times[2100], "backward": 0, "far off": 9e10}.get(
        fault, times[2100:2110]
    )
    detector, values, times = fitted_on(values, times * (fault != "all the same"), 2000)
    verdicts = detector.offer(values, times)
    assert verdicts.notice[-200]
    assert verdicts.notice.sum() <= 3


@pytest.mark.parametrize("level", [0.0, 45.0, -1e-20, 1e100])
def test_a_flat_series_is_quiet_until_it_moves(level):
    times = 300.0 * np.arange(9000)
    detector, values, times = fitted_on(np.full(9000, level), times, 100)
    values[-1] = 0.999 * level or 0.001
    assert np.flatnonzero(~detector.offer(values, times).accepted).tolist() == [len(values) - 1]


def test_times_come_in_any_usual_form():
    values, seconds = seasonal(2)
    stamps, east = seconds.astype("datetime64[s]"), timezone(timedelta(hours=2))
    forms = [
        stamps.astype("datetime64[ns]"),
        stamps.tolist(),
        [datetime.fromtimestamp(each, east) for each in seconds],
        pd.Series(stamps).dt.tz_localize("UTC").dt.tz_convert(east),
        pl.Series(stamps.astype("datetime64[ms]")),
    ]
    expected = MetricDetector().fit(values, seconds).state.tobytes()
    for times in forms:
        assert MetricDetector().fit(pl.Series(values), times).state.tobytes() == expected


@pytest.mark.parametrize(
    ("values", "times", "message"),
    [
        ([1, np.nan], [0, 1], "value of record 2 is nan"),
        ([1, None], [0, 1], "value of record 2 is nan"),
        ([1, "lots"], [0, 1], "values must be numbers"),
        ([1, 2], [0, 1.7e12], "seconds since 1970"),
        ([1, 2], np.array([0, "NaT"], "datetime64[s]"), "time of record 2"),
        ([1, 2], None, "2 values and 1 times|times must be"),
        ([1, 2], [0], "2 values and 1 times"),
        ([[1, 2], [3, 4]], [0, 1], "in one column"),
    ],
)
def test_a_bad_record_is_refused_and_none_is_learned(values, times, message):
    detector = MetricDetector().fit(*seasonal(1))
    before = detector.state.tobytes()
    with pytest.raises(InputError, match=message):
        detector.offer(values, times)
    assert detector.state.tobytes() == before


def test_it_needs_trusted_rows():
    with pytest.raises(NotFittedError):
        MetricDetector().offer(1, 0)
    with pytest.raises(InputError, match="at least 2"):
        MetricDetector().fit([1], [0])
