"""Re-estimated radii, against the edge attack and exhaustive search."""

import copy
import itertools
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from poisonbound.families import band_floors
from poisonbound.families.sphere.bounds import make_cases
from poisonbound.families.sphere.bounds.points import points_floor
from poisonbound.families.sphere.bounds.refitted_radius.band_without_data import band_points
from poisonbound.families.sphere.bounds.states import States
from poisonbound.families.sphere.choices import Learns, Policy, RadiusRule
from poisonbound.families.sphere.guard_options import Guards
from poisonbound.families.sphere.retraining import Retraining
from tests.bounds.plain_detector import PlainDetector, edge
from tests.bounds.windows import window_floors

UP = np.ones(1)


def band(policy, window, sigmas=3.0, rule=RadiusRule.SD, learns=Learns.ACCEPTED, seed=0):
    points = np.random.default_rng(seed).normal(size=(window, 1))
    return PlainDetector(Retraining(policy, rule, sigmas, learns=learns), points / points.std())


def edge_attack(detector, target):
    while not detector.accepts(target):
        detector.round([edge(detector, UP)])
    return detector.learned


@pytest.mark.parametrize(
    ("policy", "window", "sigmas", "floors"),
    [
        (Policy.AVERAGE_OUT, 500, 3, [75, 133, 416]),
        (Policy.GROW, 500, 3, [80, 153, 646]),
        (Policy.OLDEST_OUT, 500, 3, [61, 114, 366]),
        (Policy.AVERAGE_OUT, 60, 2, [33, 51, 143]),
        (Policy.GROW, 60, 2, [44, 80, 553]),
        (Policy.OLDEST_OUT, 60, 2, [23, 36, 104]),
    ],
)
def test_floors_without_data(policy, window, sigmas, floors):
    for distance, floor in zip((6, 10, 100), floors, strict=True):
        certificate = band_points(policy, window, Fraction(sigmas), Fraction(distance))
        assert certificate.floor == floor
        attack = edge_attack(band(policy, window, sigmas), distance * UP)
        assert attack >= floor if policy.evicts else attack == floor == certificate.attained


@pytest.mark.parametrize("policy", [Policy.GROW, Policy.AVERAGE_OUT, Policy.OLDEST_OUT])
@pytest.mark.parametrize("distance", [4, 6, 10, 100])
@pytest.mark.parametrize("seed", range(3))
def test_a_three_sigma_floor_is_close_to_the_edge_attack(policy, distance, seed):
    detector = band(policy, 120, seed=seed)
    floor = points_floor(detector.snapshot(), distance * UP, None).floor
    assert floor <= edge_attack(detector, distance * UP) <= 1.3 * floor


def test_a_narrow_band_shrinks_before_it_gets_far():
    snapshot = band(Policy.AVERAGE_OUT, 5, 1.05).snapshot()
    assert points_floor(snapshot, 17.6 * UP, None).floor
    assert points_floor(snapshot, 17.8 * UP, None).unreachable
    assert points_floor(snapshot, 17.8 * UP, 1000).floor


def test_batches_can_beat_the_edge_attack():
    snapshot = band(Policy.AVERAGE_OUT, 2).snapshot()
    assert points_floor(snapshot, 65.0 * UP, None).floor == 6
    assert points_floor(snapshot, 65.0 * UP, 4).floor <= 5


@pytest.mark.parametrize("sigmas", [0.5, 1.0, 1.2])
@pytest.mark.parametrize("batches", [False, True])
def test_the_tail_of_a_growing_band_stays_under_its_recursion(sigmas, batches):
    held, points = 50 + np.arange(1.0, 600_001), 600_000
    change = max(sigmas**2 - 1, 0) if batches else sigmas**2 * (1 - 1 / held) - 1
    radii = np.append(1, np.cumprod(np.sqrt(1 + change / held)))
    gap = (radii[:-1] / held).sum() + radii[-1] - 1
    floor = band_floors.growing(50, sigmas, np.array([gap]), batches)[0]
    assert 0.9999 * points <= floor <= points


@pytest.mark.parametrize("policy", [Policy.GROW, Policy.OLDEST_OUT, Policy.RANDOM_OUT])
@pytest.mark.parametrize("window", [5, 6, 9])
def test_no_values_at_all_beat_the_median_floor(policy, window):
    start = band(policy, window, 1.0, RadiusRule.MAD, Learns.ALL, seed=window)
    values = [-1e6, -1.0, -0.3, 0.4, 1.5, 1e6]
    for count in (1, 2, 3):
        for sent in itertools.combinations_with_replacement(values, count):
            detector = copy.copy(start)
            detector.round(np.array(sent)[:, None], evict=np.argmin)
            for target in (edge(detector, UP), edge(detector, -UP)):
                if not start.accepts(target):
                    assert points_floor(start.snapshot(), target, 1).floor <= count


@pytest.mark.parametrize("sigmas", [0.3, 3.0])
@pytest.mark.parametrize("digits", [0, 9], ids=["ties", "distinct"])
def test_the_median_floor_is_that_of_a_fine_grid_of_medians(sigmas, digits):
    points = np.random.default_rng(digits).standard_t(2, size=(41, 1)).round(digits)
    detector = PlainDetector(Retraining(Policy.OLDEST_OUT, RadiusRule.MAD, sigmas), points)
    for count in range(1, 21):
        pool = np.sort(detector.points[count:, 0])
        medians = np.linspace(pool[-21], pool[20], 2001)
        deviations = np.sort(np.abs(pool - medians[:, None]), axis=1)[:, 20]
        reach = (medians + 1.4826 * sigmas * deviations).max()
        if reach > detector.radius + 1e-6:
            assert points_floor(detector.snapshot(), (reach - 1e-9) * UP, None).floor <= count
        assert points_floor(detector.snapshot(), (reach + 0.02) * UP, None).floor > count


def test_the_median_floor_stops_at_a_majority():
    for policy, most in ((Policy.OLDEST_OUT, 250), (Policy.GROW, 500)):
        snapshot = band(policy, 500, rule=RadiusRule.MAD).snapshot()
        near, far = (points_floor(snapshot, away * UP, None).floor for away in (6, 100))
        assert 0.35 * most < near < 0.6 * most
        assert far == most


def test_a_database_metric_has_weak_windows(public_data):
    path = public_data / "nab_rds_cpu_utilization_e47b3b.csv"
    table = np.genfromtxt(path, delimiter=",", names=True, usecols=("value", "anomaly"))
    rows = table["value"][table["anomaly"] == 0][:, None]
    windows = np.lib.stride_tricks.sliding_window_view(rows, 72, axis=0)
    centres, radii = windows.mean(axis=2), 3 * windows.std(axis=2)[:, 0]
    retraining = Retraining(Policy.OLDEST_OUT, RadiusRule.SD)
    floors = window_floors(retraining, rows, 72, centres, radii, np.array([[60.0]]), None)
    assert 48 <= floors[-1] <= 54
    assert 11 <= floors.min() <= 13


@pytest.mark.parametrize("burst", [-12.0, 12.0])
def test_a_burst_about_to_be_evicted_does_not_loosen_the_floor(burst):
    points = np.random.default_rng(0).normal(size=(120, 1))
    points[:2] = burst
    detector = PlainDetector(Retraining(Policy.OLDEST_OUT, RadiusRule.SD), points)
    target = 1.5 * detector.radius * UP
    floor = points_floor(detector.snapshot(), target, None).floor
    assert floor <= edge_attack(detector, target) <= 1.15 * floor


@pytest.mark.parametrize("seed", range(12))
def test_no_sequence_of_edges_beats_the_sliding_floor(seed):
    random = np.random.default_rng(seed)
    retraining = Retraining(Policy.OLDEST_OUT, RadiusRule.SD, random.choice([1.0, 2.0, 3.0]))
    start = PlainDetector(retraining, random.standard_t(1.5, size=(random.integers(3, 20), 1)))
    states = [start]
    for count in range(1, 7):
        sent = [(copy.copy(state), side) for state in states for side in (UP, -UP)]
        for state, side in sent:
            state.round([edge(state, side)])
        states = [state for state, _ in sent]
        for side in (UP, -UP):
            target = side * max(edge(state, side) @ side for state in states)
            if target @ side > start.radius:
                assert points_floor(start.snapshot(), target, None).floor <= count


def test_a_level_shift_about_to_be_evicted_does_not_loosen_the_floor():
    points = (
        np.random.default_rng(0).normal(size=(1000, 1)) + 11 * (np.arange(1000) >= 190)[:, None]
    )
    detector = PlainDetector(Retraining(Policy.OLDEST_OUT, RadiusRule.SD), points)
    floor = points_floor(detector.snapshot(), 14.5 * UP, None).floor
    assert floor <= edge_attack(detector, 14.5 * UP) <= 1.1 * floor


def test_a_batch_keeps_the_radius_of_an_outlier_that_it_evicts():
    points = np.append(-60.0, np.zeros(59))[:, None]
    detector = PlainDetector(Retraining(Policy.OLDEST_OUT, RadiusRule.SD), points)
    snapshot = detector.snapshot()
    detector.round([edge(detector, UP)] * 12)
    assert points_floor(snapshot, edge(detector, UP), 1).floor <= 12


def test_evicting_an_outlier_moves_a_narrow_band_many_radii_in_one_round():
    detector = PlainDetector(Retraining(Policy.OLDEST_OUT, RadiusRule.SD, 0.1), [[-1.0], [1.0]])
    snapshot = detector.snapshot()
    detector.round([edge(detector, UP)])
    assert detector.centre > 5 * snapshot.radius
    assert points_floor(snapshot, edge(detector, UP), 1).floor == 1


def test_a_budget_widens_a_narrowed_band_as_its_centre_leaves():
    guarded = Retraining(Policy.AVERAGE_OUT, RadiusRule.SD, guards=Guards(drift_budget=0.9))
    detector = PlainDetector(guarded, [[-1.0], [1.0]])
    for _ in range(20):
        detector.round([detector.centre])
    snapshot = detector.snapshot()
    detector.round([edge(detector, UP)] * 2)
    detector.round([edge(detector, UP)] * 2)
    assert points_floor(snapshot, edge(detector, UP), 2).floor <= 4
    wide = replace(snapshot, radius=snapshot.first_radius)
    assert points_floor(snapshot, 4 * UP, None).floor == points_floor(wide, 4 * UP, None).floor


def reached(window, sigmas, pushes):
    """The upper edge after each row of pushes, given in radii from the centre."""
    held = np.tile(window, (len(pushes), 1))
    for push in pushes.T:
        held = np.column_stack([held[:, 1:], held.mean(axis=1) + push * sigmas * held.std(axis=1)])
    return held.mean(axis=1) + sigmas * held.std(axis=1)


@pytest.mark.parametrize("seed", range(40))
def test_hanging_back_near_the_evicted_points_does_not_beat_the_floor(seed):
    random = np.random.default_rng(seed)
    count, sigmas = random.integers(20, 120), random.choice([1.5, 2.0, 3.0, 5.0])
    old = random.integers(1, count // 3)
    window = random.normal(size=count) + random.choice([-30, -8, 8]) * (np.arange(count) < old)
    window -= window.mean()
    retraining = Retraining(Policy.OLDEST_OUT, RadiusRule.SD, sigmas)
    snapshot = PlainDetector(retraining, window[:, None]).snapshot()
    for points in (old, old + 2, 2 * old, count):
        pushes = np.ones(points)
        for _ in range(8):
            tried = np.vstack([pushes, pushes * (1 - 2 * np.eye(points))])
            edges = reached(window, sigmas, tried)
            pushes = tried[edges.argmax()]
        if edges.max() > snapshot.radius:
            assert points_floor(snapshot, edges.max() * UP, None).floor <= points


@pytest.mark.parametrize("starts", [[0], [0, 0], [0, 3, 5]])
def test_idle_evictions_are_those_of_a_window_fed_its_own_centre(starts, monkeypatch):
    monkeypatch.setattr("poisonbound.families.sphere.bounds.cases.CELLS_IN_A_BLOCK", 1)
    rows, starts = np.random.default_rng(0).normal(size=(45, 2)), np.array(starts)
    centres = np.lib.stride_tricks.sliding_window_view(rows, 40, axis=0).mean(axis=2)
    retraining = Retraining(Policy.OLDEST_OUT, RadiusRule.SD)
    states = States.fitted(retraining, rows, 40, centres, np.ones(6)).among(starts)
    cases = make_cases.state_cases(states, rows[starts] + 9, None)
    for start, distances in zip(starts, np.vstack(list(cases.evicted_idly())).T, strict=False):
        detector = PlainDetector(retraining, rows[start : start + 40])
        for distance in distances:
            assert distance == pytest.approx(np.linalg.norm(detector.points[0] - detector.centre))
            detector.round([detector.centre])
