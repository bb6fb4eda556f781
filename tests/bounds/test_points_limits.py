"""Guards, rounding and extreme values."""

import math

import numpy as np
import pytest

from poisonbound.families import band_floors
from poisonbound.families.sphere.bounds import rounding
from poisonbound.families.sphere.bounds.points import points_floor, target_floors
from poisonbound.families.sphere.choices import Learns, Policy, RadiusRule
from poisonbound.families.sphere.engine import policies
from poisonbound.families.sphere.guard_options import Guards
from poisonbound.families.sphere.retraining import Retraining
from poisonbound.families.sphere.snapshot import Snapshot
from tests.bounds.plain_detector import PlainDetector, edge

UP = np.ones(1)
POINTS = np.linspace(-1, 1, 100)[:, None]
RULES = [
    (policy, rule)
    for policy in Policy
    for rule in RadiusRule
    if not (policy is Policy.AVERAGE_OUT and rule.needs_points)
]


def fresh(policy=Policy.AVERAGE_OUT, learns=Learns.ACCEPTED, **guards):
    return PlainDetector(Retraining(policy, learns=learns, guards=Guards(**guards)), POINTS, 1.0)


@pytest.mark.parametrize("policy", Policy)
@pytest.mark.parametrize("learns", Learns)
def test_a_budget_is_measured_from_the_anchor(policy, learns):
    detector = fresh(policy, learns, drift_budget=0.5)
    for _ in range(30):
        detector.round([edge(detector, -UP)], evict=np.argmax)
    assert points_floor(detector.snapshot(), 1.5 * UP, None).floor
    assert points_floor(detector.snapshot(), -1.500001 * UP, None).unreachable


def test_the_leak_floor_is_met_and_has_a_limit():
    detector = fresh(leak=0.02)
    assert points_floor(detector.snapshot(), 1.5001 * UP, 10**6).unreachable
    certificate = points_floor(detector.snapshot(), 1.45 * UP, None)
    while not detector.accepts(1.45 * UP):
        detector.round([edge(detector, UP)])
    assert certificate.floor == certificate.attained == detector.learned == 114


def test_a_rate_limit_needs_a_deadline_to_stop_anything():
    snapshot = fresh(rate_limit=10).snapshot()
    assert points_floor(snapshot, 3 * UP, None).floor == 200
    assert points_floor(snapshot, 3 * UP, 20).attained == 200
    assert points_floor(snapshot, 3 * UP, 19).unreachable


def test_reset_stops_a_sphere_that_must_keep_the_trusted_rows():
    snapshot = fresh(reset_above=0.05).snapshot()
    limit = 2 + POINTS[5]
    assert points_floor(snapshot, limit, None).floor
    assert points_floor(snapshot, limit + 1e-9, None).unreachable


def test_learning_everything_costs_one_record():
    assert points_floor(fresh(learns=Learns.ALL).snapshot(), 1e6 * UP, 1).floor == 1


def test_rounding_far_from_the_anchor_is_allowed_for():
    window, start = 200_000, 1e6
    centre, points = start, 0
    while start + 3 - centre > 1:
        centre, points = centre + 1 / window, points + 1
    snapshot = Snapshot(Retraining(), window, start * UP, 1.0, start * UP, 0.0, 1.0)
    assert 399_900 < points_floor(snapshot, (start + 3) * UP, None).floor <= points < 400_000


@pytest.mark.parametrize("policy", [Policy.GROW, Policy.AVERAGE_OUT, Policy.OLDEST_OUT])
@pytest.mark.parametrize("gap", [0.07, 1.1, 2, 8])
def test_rounding_costs_at_most_one_record(policy, gap):
    certificate = points_floor(fresh(policy).snapshot(), (1 + gap) * UP, None)
    assert 0 <= certificate.attained - certificate.floor <= 1


@pytest.mark.parametrize(("policy", "rule"), RULES)
@pytest.mark.parametrize("rounds", [None, 10**9])
def test_huge_gaps_get_printable_floors(policy, rule, rounds):
    snapshot = PlainDetector(Retraining(policy, rule), POINTS, 1.0).snapshot()
    targets = np.array([[5], [40], [1e3], [1e6], [1e20], [1e200], [1.7e308]])
    certificates = [points_floor(snapshot, target, rounds) for target in targets]
    floors = target_floors(snapshot, targets, rounds)
    if math.isnan(floors[0]):
        assert all(certificate.reason for certificate in certificates)
        return
    assert (floors >= floors[0]).all()
    for certificate in certificates:
        assert len(str(certificate.floor)) < 400
        assert certificate.floor or (rounds and certificate.unreachable)


@pytest.mark.parametrize(("policy", "rule"), RULES)
def test_no_radius_and_no_spread_never_move(policy, rule):
    snapshot = PlainDetector(Retraining(policy, rule), np.ones((4, 1)), 0.0).snapshot()
    assert points_floor(snapshot, UP, None).unreachable
    assert target_floors(snapshot, np.array([[0.0], [1.0]]), 3).tolist() == [0, math.inf]


@pytest.mark.parametrize(("policy", "rule"), RULES)
@pytest.mark.parametrize("rounds", [None, 5])
def test_no_radius_away_from_the_anchor_still_gets_an_answer(policy, rule, rounds):
    points = np.full((4, 1), 0.3)
    snapshot = Snapshot(Retraining(policy, rule), 4, points[0], 0.0, points[0], 0.0, 1.0, points)
    certificate = points_floor(snapshot, UP, rounds)
    assert certificate.floor or certificate.reason


def test_no_radius_can_still_slide_by_eviction():
    detector = PlainDetector(Retraining(Policy.OLDEST_OUT), [[-3.0], [3.0]], 0.0)
    snapshot = detector.snapshot()
    detector.round([detector.centre])
    assert points_floor(snapshot, detector.centre, None).floor == 1


def test_the_engine_recomputes_its_sums_as_often_as_the_allowance_assumes():
    assert policies.TURNOVERS + 2 <= rounding.UNCHECKED_WINDOWS
    assert policies.CANCELLATION * rounding.UNCHECKED_FALL >= 1


@pytest.mark.parametrize(("policy", "rule"), RULES)
@pytest.mark.parametrize(("radius", "target"), [(1e-170, 2e-170), (1.0, math.inf)])
def test_overflow_and_underflow_prove_nothing_unreachable(policy, rule, radius, target):
    points = POINTS * radius
    snapshot = Snapshot(Retraining(policy, rule), 100, 0 * UP, radius, 0 * UP, 0.0, radius, points)
    assert not points_floor(snapshot, target * UP, None).unreachable
    assert target_floors(snapshot, target * UP[None], None)[0] not in (0, math.inf)


def test_a_narrowing_band_concedes_the_rounding_of_all_its_records():
    snapshot = PlainDetector(Retraining(Policy.GROW, RadiusRule.SD, 0.5), POINTS).snapshot()
    gap = np.array([1.66])
    floor = points_floor(snapshot, snapshot.radius * (1 + gap), None).floor
    rounded = gap - floor * rounding.EPSILON * (1 + gap) / 2
    assert 10**8 < floor <= band_floors.growing(100, 0.5, rounded, batches=False)[0]


def held_back(policy, lag):
    """A centre at the edge of its budget, with the mean `lag` beyond it."""
    retraining, mean = Retraining(policy, guards=Guards(drift_budget=2.0)), (2 + lag) * UP
    return Snapshot(retraining, 100, 2 * UP, 1.0, mean, POINTS.var(), 1.0, POINTS + mean)


@pytest.mark.parametrize("policy", [Policy.RANDOM_OUT, Policy.NEAREST_OUT])
def test_a_proof_about_the_mean_is_not_lent_to_a_centre_held_back(policy):
    assert points_floor(held_back(policy, 0.5), -UP, None).floor == 1


def test_a_growing_mean_that_is_ahead_of_its_centre_counts_as_progress():
    floors = target_floors(held_back(Policy.GROW, 0.5), np.array([[-1.1], [-1.5]]), None)
    nearer = target_floors(fresh(Policy.GROW).snapshot(), np.array([[2.6], [3.0]]), None)
    assert floors.tolist() == nearer.tolist()


def test_a_quantile_starts_from_the_radius_that_its_budget_has_clipped():
    retraining = Retraining(Policy.GROW, RadiusRule.QUANTILE, guards=Guards(drift_budget=3.0))
    clipped = Snapshot(retraining, 100, 0 * UP, 1.0, 0 * UP, 1.4, 1.0, 2 * POINTS)
    assert points_floor(clipped, 3.1 * UP, None).floor == math.ceil(101 * (3.1 / 2 - 1) / 2)
