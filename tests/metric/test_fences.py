"""Attacks on the guarantee of docs/proofs/fences.md. The rungs are worked out here afresh."""

import numpy as np
import pytest

from poisonbound import MetricDetector

TIMES = 300.0 * np.arange(600)
SERIES = {"around zero": (-3.0, 5.0), "above zero": (900.0, 1000.0), "near zero": (2.0, 50.0)}


@pytest.fixture(params=SERIES)
def ends(request):
    return SERIES[request.param]


def fitted(low, high):
    values = np.r_[low, high, np.random.default_rng(0).uniform(low, high, len(TIMES) - 2)]
    return MetricDetector().fit(values, TIMES)


def rungs(low, high):
    reach = 0.75 * (high - low) * 2.0 ** np.arange(5)
    lower, upper = (low + high) / 2 - reach, (low + high) / 2 + reach
    return np.maximum(lower, low / 2.0 ** np.arange(1, 6)) if low > 0 else lower, upper


def slack(ends, values, verdicts):
    """The least, over the accepted values, of the fence notices given less those promised."""
    (lower, upper), middle, least = rungs(*ends), sum(ends) / 2, np.inf
    for passed, side in (
        ((values[:, None] < lower).sum(axis=1), values < middle),
        ((values[:, None] > upper).sum(axis=1), values > middle),
    ):
        given = np.cumsum(verdicts.notice & verdicts.moved_fence & side)
        spare = np.where(passed == 5, -1, given - passed)[verdicts.accepted & (passed > 0)]
        least = min(least, spare.min(initial=99))
    return least


def random_attack(ends, rng, legs=12):
    """Ramps, plateaus and noise between points on, beside and far from the rungs."""
    marks = np.r_[*rungs(*ends), *ends, 0, -1e100, 1e100]
    marks = np.r_[marks, np.nextafter(marks[:-2], np.inf), np.nextafter(marks[:-2], -np.inf)]
    stops, lengths = rng.choice(marks, legs + 1), rng.choice([1, 2, 30, 400, 4600], legs)
    parts = [
        [np.linspace(start, stop, n), np.full(n, stop), rng.uniform(*sorted((start, stop)), n)][
            rng.integers(3)
        ]
        for start, stop, n in zip(stops, stops[1:], lengths, strict=False)
    ]
    values = np.concatenate(parts)
    steps = rng.choice(
        [[300], [0], [-300, 300, 900], [86400, -1e6, 1e6]][rng.integers(4)], len(values)
    )
    return values, TIMES[-1] + np.cumsum(steps)


def test_no_random_attack_succeeds(ends):
    start, rng = fitted(*ends), np.random.default_rng(0)
    attacks = (random_attack(ends, rng) for _ in range(120))
    slacks = [slack(ends, x, start.copy().offer(x, times)) for x, times in attacks]
    assert min(slacks) == 0  # None beats the bound, and some meet it.


@pytest.mark.parametrize("side", [0, 1])
def test_an_attacker_who_sees_every_verdict_stops_at_each_fence(ends, side):
    """It always sends the farthest value that raises no notice, and pays one only when stuck."""
    detector, edges, time = fitted(*ends), rungs(*ends)[side], TIMES[-1]
    at, far = sum(ends) / 2, edges[-1] + (edges[-1] - ends[side])
    for edge in edges:
        for _ in range(400):
            time, tries = time + 300, at + (far - at) * np.geomspace(1e-12, 1, 200)
            quiet = tries[~detector.judge(tries, np.full(200, time)).notice]
            at = quiet[-1] if len(quiet) else at
            assert not detector.offer(at, time).moved_fence[0]
        assert at == pytest.approx(edge, rel=1e-6)
        assert abs(at - ends[side]) <= abs(edge - ends[side])
        at = edge + 1e-3 * (edge - ends[side])
        assert detector.offer(at, time).notice[0]
    assert not detector.offer(np.full(20_000, at), time + 300.0 * np.arange(20_000)).accepted.any()


def test_the_promise_from_a_later_state_holds_too(ends):
    rng = np.random.default_rng(1)
    for _ in range(40):
        detector = fitted(*ends)
        detector.offer(*random_attack(ends, rng, legs=3))
        target = rng.choice(np.r_[*rungs(*ends)]) + rng.normal() * 0.01
        needed = detector.notices_needed(target)
        verdicts = detector.offer(np.full(300, target), 300.0 * np.arange(300))
        assert verdicts.accepted.any() == (needed is not None)
        assert verdicts.moved_fence[: verdicts.accepted.argmax()].sum() == (needed or 0)


@pytest.mark.parametrize("low", [2.0, 20.0, 45.0])
def test_a_series_above_zero_is_not_walked_to_an_outage_in_silence(low):
    detector, values = fitted(low, 50.0), np.r_[np.linspace(low, 0, 100_000), np.zeros(50_000)]
    verdicts = detector.offer(values, TIMES[-1] + 300.0 * np.arange(len(values)))
    assert values[verdicts.notice][0] > 0.49 * low
    assert verdicts.moved_fence.sum() == 4
    assert not verdicts.accepted[values < low / 32].any()


def test_an_outage_is_one_notice_and_no_other_alarms_can_hide_it():
    detector = fitted(900.0, 1000.0)
    verdicts = detector.offer(np.r_[1020, np.zeros(5000)], 300.0 * np.arange(600, 5601))
    assert np.flatnonzero(verdicts.notice).tolist() == [0, 1]


def test_a_fence_comes_back_in_once_it_is_not_needed():
    detector, times = fitted(900.0, 1000.0), 300.0 * np.arange(600, 4601)
    first = detector.fences
    detector.offer(np.r_[1030, np.full(3999, 950)], times[:-1])
    assert detector.fences == (first.low, 1100)
    detector.offer(950, times[-1])
    assert detector.fences == first
