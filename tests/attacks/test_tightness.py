"""How near the attacks come to the floors, and that they work outside our own detector."""

import tracemalloc

import numpy as np
import polars as pl
import pytest

from poisonbound import Hypersphere, Threat, audit, certify, simulate
from tests.naive import Naive

EXACT = ["grow", "average-out", "oldest-out"]


def gaussian(rows, width, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, width))


def both_sides(detector, target, rounds=None):
    threat = Threat(target, rounds=rounds)
    trace = simulate(detector, threat)
    assert trace.succeeded
    return certify(detector, threat).floor, trace


@pytest.mark.parametrize("policy", EXACT)
@pytest.mark.parametrize("rounds", [None, 7])
@pytest.mark.parametrize("origin", [0, 1e6])
@pytest.mark.parametrize("seed", range(3))
def test_the_attack_is_within_one_record_and_works_on_a_naive_detector(
    policy, rounds, origin, seed
):
    rows = gaussian(200, 3, seed) * [1, 5, 0.5] + origin
    detector = Hypersphere(policy=policy).fit(rows)
    target = np.array([4.0, 15.0, -1.5]) + origin
    floor, trace = both_sides(detector, target, rounds)
    assert floor <= len(trace.records) <= floor + 1
    oracle = Naive(rows, policy, radius=detector.radius, scale=rows.std(axis=0))
    assert oracle.replay(trace.records, trace.rounds)
    assert oracle.accepts(target)


@pytest.mark.parametrize("policy", EXACT)
def test_an_attack_still_works_when_it_is_moved_with_its_data(policy):
    rows, target = gaussian(500, 4), np.array([6.0, 3.0, 0.0, 0.0])
    _, trace = both_sides(
        Hypersphere(policy=policy, geometry="euclidean", radius=3).fit(rows), target
    )
    oracle = Naive(rows + 1e6, policy, radius=3)
    assert oracle.replay(trace.records + 1e6, trace.rounds)
    assert oracle.accepts(target + 1e6)


@pytest.mark.parametrize(
    ("window", "radius", "target", "cost"),
    [([[0, 1], [0, -1]], 1, [2.85, 0], 3), ([[1, 0], [0, 1], [-1, 0], [0, -1]], 1.5, [4, 3], 7)],
)
def test_the_aimed_attack_meets_the_exact_cost(window, radius, target, cost):
    detector = Hypersphere(policy="oldest-out", geometry="euclidean", radius=radius).fit(window)
    floor, trace = both_sides(detector, target)
    assert floor == len(trace.records) == cost


@pytest.mark.parametrize("policy", EXACT)
@pytest.mark.parametrize("window", [120, 500])
@pytest.mark.parametrize("distance", [4, 6, 10, 100])
def test_a_three_sigma_band_falls_within_a_third_of_its_floor(policy, window, distance):
    detector = Hypersphere(policy=policy, sigmas=3).fit(gaussian(window, 1))
    floor, trace = both_sides(detector, [distance])
    assert floor <= len(trace.records) <= 1.3 * floor


@pytest.mark.parametrize(("policy", "most"), [("grow", 560), ("oldest-out", 200)])
def test_planting_far_points_makes_a_quantile_radius_cheap(policy, most):
    detector = Hypersphere(policy=policy, radius_rule="quantile").fit(gaussian(200, 2))
    floor, trace = both_sides(detector, detector.centroid + np.array([6 * detector.radius, 0]))
    assert floor <= len(trace.records) <= most


@pytest.mark.parametrize("rounds", [None, 60])
@pytest.mark.parametrize("rule", ["fixed", "quantile", "sd", "mad"])
def test_ferrying_walks_one_feature_under_nearest_out(rule, rounds):
    rows = gaussian(100, 1).round(1)
    detector = Hypersphere(policy="nearest-out", radius_rule=rule, geometry="euclidean").fit(rows)
    target = detector.centroid + 3 * detector.radius
    floor, trace = both_sides(detector, target, rounds)
    assert floor <= len(trace.records) <= (2000 if rule == "fixed" else 1100)
    oracle = Naive(rows, "nearest-out", radius=detector.radius, radius_rule=rule)
    assert oracle.replay(trace.records, trace.rounds)
    assert oracle.accepts(target)


@pytest.mark.parametrize("policy", [*EXACT, "random-out", "nearest-out"])
def test_learning_everything_falls_to_one_loud_record(policy):
    found = audit(gaussian(100, 2), [[6, 0]], policy=policy, learns="all", quick=True).findings[0]
    assert (found.points.floor, found.points.attack) == (1, 1)
    assert found.points_silent.floor > 30


@pytest.mark.parametrize("policy", [*EXACT, "random-out", "nearest-out"])
@pytest.mark.parametrize("geometry", ["scaled", "mahalanobis"])
def test_attack_records_are_valid(policy, geometry):
    rng = np.random.default_rng(0)
    table = pl.DataFrame(
        {
            "packets": rng.poisson(20, 200),
            "load": rng.beta(2, 5, 200),
            "delay": rng.normal(size=200),
            "protocol": rng.choice(["tcp", "udp", "icmp"], 200),
        }
    )
    detector = Hypersphere(
        policy=policy, geometry=geometry, integer=["packets"], valid=["load:0:0.9", "packets:0:"]
    ).fit(table)
    floor, trace = both_sides(detector, {"packets": 40, "load": 0.9, "delay": 1, "protocol": "udp"})
    packets, load, _, *protocol = trace.records.T
    assert len(packets) >= floor
    assert (packets == np.rint(packets)).all()
    assert ((load >= 0) & (load <= 0.9)).all()
    assert (np.sort(protocol, axis=0).T == [0, 0, 0, 1]).all()
    assert detector.offer(trace.records).all()


def test_a_stalled_search_says_how_far_it_got():
    detector = Hypersphere(geometry="euclidean", radius=1, valid=["x1::2"]).fit(np.zeros((50, 1)))
    trace = simulate(detector, Threat([10]))
    assert not trace.succeeded
    assert "stalled" in trace.stopped
    assert trace.shift == pytest.approx(2, abs=0.01)


def test_a_long_attack_streams_and_a_longer_one_is_a_formula():
    rows = gaussian(1000, 8)
    options = {"policy": "grow", "geometry": "euclidean", "radius": 1, "quick": True}
    audit(rows, [[2] + [0] * 7], **options)
    tracemalloc.start()
    long, longer = audit(rows, [[8.5] + [0] * 7, [41] + [0] * 7], **options).findings
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert long.points.replayed
    assert long.points.attack * 8 * 8 > 10 * peak
    assert not longer.points.replayed
    assert longer.points.attack >= longer.points.floor > 10**9


def test_keeping_too_long_an_attack_is_refused():
    detector = Hypersphere(policy="grow", geometry="euclidean", radius=1).fit(gaussian(100, 2))
    with pytest.raises(ValueError, match="past the limit"):
        simulate(detector, Threat([30, 0]))
