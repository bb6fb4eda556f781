"""Floors, attacks and audits in a kernel's space."""

import numpy as np
import polars as pl
import pytest

from poisonbound import Hypersphere, Threat, audit, certify, simulate
from poisonbound.families.sphere.choices import Policy
from tests.kernel.gram_oracle import cubic, rbf

ROWS = 0.4 * np.random.default_rng(0).normal(size=(30, 2))
TARGET = [2.0, 0.5]
SETTINGS = [
    {"radius": 0.9},
    {"radius": 0.9, "drift_budget": 0.6},
    {"radius": 0.9, "reset_above": 0.5},
    {"sigmas": 1.8},
    {"radius_rule": "quantile", "false_alarms": 0.1},
]
CASES = [
    {"policy": policy, **setting}
    for policy in Policy
    for setting in SETTINGS
    if (policy, "radius_rule" in setting) != (Policy.AVERAGE_OUT, True)
]


def quadratic_features(rows):
    return np.column_stack([rows, rows**2, np.sqrt(2) * rows.prod(axis=1)])


def quadratic(left, right):
    return left @ right.T + (left @ right.T) ** 2


@pytest.mark.parametrize("rounds", [None, 8])
@pytest.mark.parametrize("options", CASES, ids=str)
def test_floors_are_those_of_an_explicit_feature_map(options, rounds):
    kernel = Hypersphere(geometry=quadratic, **options).fit(ROWS)
    explicit = Hypersphere(geometry="euclidean", **options).fit(quadratic_features(ROWS))
    for stream in (ROWS[:0], 0.9 * ROWS[:7] + 0.1):
        kernel.offer(stream), explicit.offer(quadratic_features(stream))
        for target in np.array([[1.0, 0.1], [-0.9, 0.9], [0.2, 1.5]]):
            ours = certify(kernel, Threat(target, rounds=rounds))
            theirs = certify(explicit, Threat(quadratic_features(target[None]), rounds=rounds))
            assert (ours.floor, ours.unreachable) == (theirs.floor, theirs.unreachable)
            assert ours.attained is None


@pytest.mark.parametrize("policy", Policy)
def test_a_grid_attacker_never_beats_the_floor(policy):
    grid = np.mgrid[-1:3:41j, -1.5:1.5:31j].reshape(2, -1).T
    nearest_first = grid[np.argsort(np.linalg.norm(grid - [1.2, 0], axis=1))]
    detector = Hypersphere(policy=policy, geometry=rbf, radius=0.7).fit(ROWS)
    floor = certify(detector, Threat([1.2, 0])).floor
    assert floor > 3
    for _ in range(floor - 1):
        assert detector.offer(nearest_first[detector.distance(nearest_first) <= 1][:1]).all()
        assert detector.distance([[1.2, 0]])[0] > 1


def test_a_target_exactly_on_a_whole_floor_is_rounded_against_us():
    detector = Hypersphere(geometry=lambda left, right: left @ right.T, radius=1)
    assert certify(detector.fit(np.full((100, 1), 50.0)), Threat([53.0])).floor == 200


@pytest.mark.parametrize("rounds", [None, 25])
@pytest.mark.parametrize("geometry", [rbf, cubic])
@pytest.mark.parametrize("policy", Policy)
def test_an_attack_replays_and_respects_the_floor(policy, geometry, rounds):
    detector = Hypersphere(policy=policy, geometry=geometry, radius=0.95).fit(ROWS)
    threat = Threat([1.5, 0.3], rounds=rounds)
    certificate, trace = certify(detector, threat), simulate(detector, threat)
    assert "exact kernel detector" in certificate.assumptions[-1]
    assert trace.succeeded
    assert certificate.floor <= trace.length
    for number in np.unique(trace.rounds):
        assert detector.distance([threat.target])[0] > 1
        assert detector.offer(trace.records[trace.rounds == number], batch=True).all()
    assert detector.distance([threat.target])[0] <= 1


def test_a_far_target_is_approached_though_the_kernel_cannot_see_it():
    detector = Hypersphere(policy="oldest-out", geometry=rbf, radius=0.8).fit(ROWS)
    assert simulate(detector, Threat([12.0, 0.0])).succeeded


def test_clipping_lets_the_target_itself_attain_the_floor():
    detector = Hypersphere(geometry=rbf, radius=0.7, learns="clipped").fit(ROWS)
    assert simulate(detector, Threat(TARGET)).length == certify(detector, Threat(TARGET)).floor


def test_attack_records_are_valid():
    random = np.random.default_rng(1)
    normal = pl.DataFrame(
        {"size": random.poisson(20, 60), "load": random.random(60), "kind": ["a", "b"] * 30}
    )
    limits = {"integer": ["size"], "valid": ["load:0:1"]}
    detector = Hypersphere(geometry="rbf", false_alarms=0.1, **limits).fit(normal)
    trace = simulate(detector, Threat({"size": 45, "load": 1.0, "kind": "new"}))
    assert trace.succeeded
    assert trace.table["size"].dtype == pl.Int64
    assert trace.table["load"].is_between(0, 1).all()
    assert set(trace.table["kind"]) <= {"a", "b", "new"}
    assert (detector.fitted.encoding.encode(trace.table) == trace.records).all()


def test_advice_turns_a_failed_gate_into_a_pass():
    options = {"geometry": "rbf", "radius_rule": "fixed", "min_points": 10**6}
    found = audit(ROWS, [TARGET, [0.0, 3.0]], **options)
    assert not found.gate.passed
    assert {finding.share.floor for finding in found.findings} == {None}
    assert any("kernel" in finding.share.reason for finding in found.findings)
    budget = found.advice[0].options[1]
    assert audit(ROWS, [TARGET, [0.0, 3.0]], drift_budget=budget, **options).gate.passed


def test_default_policies_are_those_that_a_kernel_supports():
    found = audit(ROWS, geometry="rbf", learns="clipped")
    assert set(found.false_alarms) == {"grow", "average-out"}
    assert len(found.findings) == 6


def test_mixed_traffic_is_refused():
    with pytest.raises(ValueError, match="not simulated for text, cosines or a kernel"):
        simulate(Hypersphere(geometry="rbf").fit(ROWS), Threat(TARGET, share=0.5))


def test_the_command_names_the_kernel(command, tmp_path):
    pl.DataFrame({"cpu": ROWS[:, 0]}).write_csv(file := tmp_path / "cpu.csv")
    arguments = ("audit", file, "--geometry", "rbf", "--bandwidth", 2, "--target", 3)
    assert command(*arguments, "--json").json["detector"]["bandwidth"] == 2
    assert "RBF kernel of bandwidth 2" in " ".join(command(*arguments).out.split())


def test_with_times_the_gate_fails_for_lack_of_earlier_windows(monkeypatch):
    monkeypatch.setattr("poisonbound.families.sphere.audit.subject.KERNEL_FITS", 2)
    normal = pl.DataFrame({"at": 1_700_000_000 + 60 * np.arange(30), "cpu": ROWS[:, 0]})
    options = {"geometry": "rbf", "policy": "average-out", "window": "20m", "min_points": 1}
    found = audit(normal, pl.DataFrame({"cpu": [5.0]}), time="at", **options)
    (finding,) = found.findings
    assert finding.history.running
    assert finding.seconds.floor == 60 * finding.points.floor > 0
    assert "earlier windows" in found.input.notes[-1]
    assert "earlier windows" in found.gate.failures[0]
