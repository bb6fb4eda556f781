"""Stored windows with a fixed radius, against literal attacks and brute force."""

import itertools
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from poisonbound.families.sphere.bounds import make_cases
from poisonbound.families.sphere.bounds.nearest_out import nearest_out_ceiling
from poisonbound.families.sphere.bounds.oldest_out import (
    oldest_out_batches,
    oldest_out_deadline,
    oldest_out_flat,
    oldest_out_grid,
    oldest_out_scan,
)
from poisonbound.families.sphere.bounds.points import points_floor, target_floors
from poisonbound.families.sphere.bounds.states import States
from poisonbound.families.sphere.bounds.without_data import Learner
from poisonbound.families.sphere.choices import Policy
from poisonbound.families.sphere.guard_options import Guards
from poisonbound.families.sphere.retraining import Retraining
from tests.bounds.plain_detector import PlainDetector, edge, unit
from tests.bounds.windows import window_floors

SLIDING = Retraining(Policy.OLDEST_OUT)


def slid(window, schedule, push=1):
    """The centre after each batch is sent at the centre + push."""
    window = list(window)
    for batch in schedule:
        window = (window + [sum(window) / len(window) + push] * batch)[-len(window) :]
    return sum(window) / len(window)


def schedules(points, rounds):
    for cuts in itertools.combinations_with_replacement(range(points + 1), rounds - 1):
        yield np.diff([0, *cuts, points])


@pytest.mark.parametrize("seed", range(40))
def test_the_aimed_attack_meets_the_exact_cost(seed):
    random = np.random.default_rng(seed)
    detector = PlainDetector(SLIDING, random.normal(size=(random.integers(1, 16), 3)), 2.0)
    target = unit(random.normal(size=3)) * random.choice([2.5, 6.1, 20.1, 90.1])
    certificate = points_floor(detector.snapshot(), target, None)
    assert certificate.floor == certificate.attained
    singles = [1] * certificate.attained
    missing = target - slid(detector.points, singles, push=0)
    reach = slid([0] * detector.count, singles)
    push = unit(missing) * min(2 * (1 - 1e-12), np.linalg.norm(missing) / reach)
    for _ in singles:
        detector.round([detector.centre + push])
    assert detector.accepts(target)


@pytest.mark.parametrize("seed", range(60))
def test_no_schedule_beats_the_deadline_floor(seed):
    random = np.random.default_rng(seed)
    window = random.standard_t(random.choice([2, 30]), size=random.integers(2, 9)) / 2
    window -= window.mean()
    points, rounds = random.integers(1, 2 * len(window) + 3), int(random.integers(1, 5))
    shift = max(slid(window, schedule) for schedule in schedules(points, rounds))
    snapshot = PlainDetector(SLIDING, window[:, None], 1.0).snapshot()
    certificate = points_floor(snapshot, np.array([1 + max(shift, 1e-3)]), rounds)
    assert shift < 1e-3 or certificate.floor <= points
    if certificate.schedule and np.abs(window).max() <= 1:
        assert sum(certificate.schedule) == certificate.floor
        assert len(certificate.schedule) <= rounds
        assert slid(window, certificate.schedule) >= shift - 1e-9


@pytest.mark.parametrize(("gap", "rounds"), [(0.5, 1), (0.5, 3), (1, 10), (1.6, 10)])
def test_the_deadline_schedule_is_an_attack_at_the_floor(gap, rounds):
    detector = PlainDetector(SLIDING, np.random.default_rng(0).normal(size=(300, 1)), 2.6)
    target = np.array([2.6 * (1 + gap)])
    certificate = points_floor(detector.snapshot(), target, rounds)
    assert certificate.floor > points_floor(detector.snapshot(), target, None).floor
    for batch in certificate.schedule:
        detector.round([edge(detector, np.ones(1))] * batch)
    assert detector.accepts(target)
    assert detector.learned == certificate.floor


def test_evicting_an_outlier_gains_more_than_a_radius_a_round():
    snapshot = PlainDetector(SLIDING, [[-9.0], [3.0], [3.0], [3.0]], 1.0).snapshot()
    assert points_floor(snapshot, np.array([3.5]), 1).floor == 1
    assert points_floor(snapshot, np.array([3.51]), 1).unreachable


def test_a_budget_can_make_the_attack_cheaper():
    window, target = [[5.0], [1.0], [-6.0]], np.array([1.5])
    guarded = Retraining(Policy.OLDEST_OUT, guards=Guards(drift_budget=0.5))
    assert points_floor(PlainDetector(SLIDING, window, 1.0).snapshot(), target, None).floor == 6
    assert points_floor(PlainDetector(guarded, window, 1.0).snapshot(), target, None).floor <= 3


@pytest.mark.parametrize("window", [1, 2, 3, 7])
def test_the_flat_window_in_closed_form(window):
    offsets = [Fraction(0)] * window
    for points in range(1, 140 * window):
        offsets = [*offsets[1:], 1 + sum(offsets) / window]
        if points < 4 * window or points % 37 == 0 or points > 138 * window:
            excess = oldest_out_flat.single_shift(window, points) - sum(offsets) / window
            assert 0 <= excess < 1e-30


@pytest.mark.parametrize("window", [1, 2, 5])
def test_the_flat_window_under_a_deadline(window):
    flat = [Fraction(0)] * window
    for rounds in (1, 2, 3):
        best = [max(slid(flat, each) for each in schedules(sent, rounds)) for sent in range(17)]
        for points, shift in list(enumerate(best))[1:]:
            excess = oldest_out_flat.max_shift(window, points, rounds) - shift
            assert excess >= 0
            assert excess < 1e-25 or not oldest_out_flat.is_solved(window, points, rounds)
            bracket = oldest_out_flat.min_points(window, shift, rounds)
            assert bracket.floor <= best.index(shift) <= bracket.attained


def test_the_programme_leaves_a_floor_past_its_range():
    assert oldest_out_deadline.min_points([0.0] * 10, 30.0, 40, floor=167).floor == 167


def test_the_nearest_out_ceiling_is_just_above_its_sum():
    for window, spread, points in itertools.product([1, 5, 100], [0, 0.5, 40], [1, 7, 500]):
        total = np.sqrt(1 + spread + np.arange(points) / window).sum() / window
        ceiling = nearest_out_ceiling.max_shift(window, np.array([points]), np.array([spread]))[0]
        assert total <= ceiling <= total + 0.05 / window**2


def test_the_expected_cost_of_random_out_is_no_floor():
    certificate = Learner(Policy.RANDOM_OUT, 100).points(Fraction(2))
    detector = PlainDetector(Retraining(Policy.RANDOM_OUT), np.tile([[-1.0], [1.0]], (50, 1)), 1.0)
    while not detector.accepts(np.array([3.0])):
        detector.round([edge(detector, np.ones(1))], evict=np.argmin)
    assert certificate.floor <= detector.learned < certificate.expected == 200


@pytest.mark.parametrize("seed", range(40))
def test_no_long_schedule_beats_the_price_of_its_rounds(seed):
    random = np.random.default_rng(seed)
    window = random.standard_t(random.choice([1.5, 30]), size=random.integers(2, 30))
    window -= window.mean()
    snapshot = PlainDetector(SLIDING, window[:, None], 1.0).snapshot()
    schedule = random.integers(1, len(window) + 1, size=random.integers(3, 12))
    for _ in range(150):
        moved = schedule + random.permutation([1, -1] + [0] * (len(schedule) - 2))
        if moved.min() >= 0 and slid(window, moved) > slid(window, schedule):
            schedule = moved
    target, rounds = np.array([1 + slid(window, schedule)]), len(schedule)
    assert points_floor(snapshot, target, rounds).floor <= schedule.sum()
    ceiling = oldest_out_batches.max_shift(len(window), int(schedule.sum()), rounds)
    assert slid([Fraction(0)] * len(window), schedule) <= ceiling


def test_a_tight_deadline_raises_a_far_targets_floor():
    snapshot = PlainDetector(SLIDING, np.zeros((1000, 1)), 1.0).snapshot()
    assert points_floor(snapshot, np.array([6.0]), None).floor == 2669
    assert points_floor(snapshot, np.array([6.0]), 10).floor == 3427
    rows, target = np.zeros((1000, 1)), np.array([[6.0]])
    assert window_floors(SLIDING, rows, 1000, rows[:1], np.ones(1), target, 10) == [3250]


def test_a_far_target_can_cost_less_than_a_near_one():
    rows, targets = np.array([[-30.0], [10.0], [10.0], [10.0]]), np.array([[1.5], [7.5]])
    detector = PlainDetector(SLIDING, rows, 1.0)
    assert target_floors(detector.snapshot(), targets, None).tolist() == [10, 1]
    detector.round([detector.centre])
    assert detector.accepts(targets[1])
    assert window_floors(SLIDING, rows, 4, np.zeros((1, 1)), np.ones(1), targets, None) == [1]


def test_a_centre_that_only_rounding_has_moved_keeps_its_floor():
    guarded = Retraining(Policy.OLDEST_OUT, guards=Guards(drift_budget=2.0))
    points = np.linspace([0, -1], [0, 1], 200)
    fresh, target = PlainDetector(guarded, points, 1.0).snapshot(), np.array([1.5, 0])
    rounded = replace(fresh, centre=np.full(2, 1e-17))
    assert points_floor(rounded, target, 3) == points_floor(fresh, target, 3)
    assert points_floor(fresh, target, 3).schedule


def largest_shifts(window, rounds, most):
    """The best of every schedule, for each number of records."""
    best, states = np.zeros(most + 1), [(0, window)]
    for _ in range(rounds):
        states = [
            (sent + batch, [*held, *[max(sum(held) / len(held), 0) + 1] * batch][-len(held) :])
            for sent, held in states
            for batch in range(min(len(held), most - sent) + 1)
        ]
    for sent, held in states:
        best[sent] = max(best[sent], sum(held) / len(held))
    return best


@pytest.mark.parametrize("cells", [1, 2, 3, 64])
@pytest.mark.parametrize("seed", range(8))
def test_no_schedule_passes_the_ceiling_between_the_cells(seed, cells, monkeypatch):
    monkeypatch.setattr(oldest_out_grid, "CELLS", cells)
    random = np.random.default_rng(seed)
    count, rounds = random.integers(5, 10), random.integers(2, 5)
    window = random.standard_t(2, size=count) * (seed % 2)
    window -= window.mean()
    starts = oldest_out_grid.head_starts(-np.cumsum(window))
    ceilings = oldest_out_grid.ceilings(starts, 3 * (len(starts) - 1), rounds)
    between = np.interp(
        np.arange(3 * count + 1), np.linspace(0, 3 * count, len(ceilings)), ceilings
    )
    for points, shift in enumerate(largest_shifts(window.tolist(), rounds, 3 * count)):
        assert shift <= between[points] + 1e-12
        assert oldest_out_grid.min_points(starts, count, shift, rounds, points) == points


@pytest.mark.parametrize(
    "schedule",
    [
        (140, 140, 120, 120, 120, 120, 120, 120, 135, 136),
        (230, 200, 180, 160, 160, 130, 180, 200, 230, 255),
        (400, 320, 280, 400, 320, 330, 350, 310, 340, 475),
        (1000, 500, 500, 1000),
    ],
)
def test_a_far_targets_floor_is_close_to_a_good_schedule(schedule):
    gap, rounds = slid([0.0] * 1000, schedule), len(schedule)
    snapshot = PlainDetector(SLIDING, np.zeros((1000, 1)), 1.0).snapshot()
    without_data = oldest_out_flat.min_points(1000, Fraction(gap), rounds)
    for floor in (points_floor(snapshot, np.array([1 + gap]), rounds).floor, without_data.floor):
        assert 0.96 * sum(schedule) <= floor <= sum(schedule)


@pytest.mark.parametrize("budget", [1e-10, 0.1])
def test_a_projection_can_lift_a_centre_that_is_behind_its_anchor(budget):
    guarded = Retraining(Policy.OLDEST_OUT, guards=Guards(drift_budget=budget))
    detector, ahead = PlainDetector(guarded, [[2, 10], [-2, -10]], 1.0), np.array([1.0, 0])
    detector.centre = detector.mean = -0.9 * budget * ahead
    detector.points += detector.centre
    snapshot, target = detector.snapshot(), detector.centre + (1 + budget / 2) * ahead
    detector.round([edge(detector, ahead)])
    assert detector.accepts(target)
    assert points_floor(snapshot, target, None).floor == 1
    assert points_floor(snapshot, target, 1).floor == 1


def test_a_far_target_keeps_the_head_start_that_evictions_give():
    window = np.repeat([-0.5, 0.5], 50)
    snapshot = PlainDetector(SLIDING, window[:, None], 1.0).snapshot()
    schedule = (20,) * 12
    floor = points_floor(snapshot, np.array([1 + slid(window, schedule)]), len(schedule)).floor
    assert 0.98 * sum(schedule) <= floor <= sum(schedule)


@pytest.mark.parametrize("window", [1, 2, 16, 45])
@pytest.mark.parametrize("cells", [1, 10**4])
def test_a_scan_by_blocks_follows_the_edge_attack_on_each_window(window, cells, monkeypatch):
    monkeypatch.setattr("poisonbound.families.sphere.bounds.cases.CELLS_IN_A_BLOCK", cells)
    rows = np.random.default_rng(window).normal(size=(window + 2, 1))
    centres = np.lib.stride_tricks.sliding_window_view(rows, window, axis=0).mean(axis=2)
    states = States.fitted(SLIDING, rows, window, centres, np.full(3, 2.0))
    cases = make_cases.state_cases(states, np.full((3, 1), 1e6), None)
    reaches = np.vstack(list(itertools.islice(oldest_out_scan.unheld_reaches(cases), 12)))
    for start, expected in enumerate(reaches.T):
        values = rows[start : start + window, 0].tolist()
        for reach in expected:
            values = [*values[1:], np.mean(values) + 2]
            assert np.mean(values) + 2 == pytest.approx(centres[start, 0] + reach, rel=1e-12)
