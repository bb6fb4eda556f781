"""``min_attack`` and ``detected_only``, for our own detectors and for probed ones."""

import numpy as np
import polars as pl
import pytest
from sklearn.covariance import EllipticEnvelope

from poisonbound import InputError, Tally, audit
from poisonbound.families.sphere.attacks.goal import Goal

NORMAL = np.random.default_rng(0).normal(size=(200, 2))
FAR, NEAR, ACCEPTED = [9.0, 0.0], [4.5, 0.0], [0.0, 0.0]
SPHERE = {"policy": "average-out", "learns": "accepted", "radius_rule": "fixed", "scales": "frozen"}
KINDS = {
    "sphere": SPHERE,
    "probed": {"detector": EllipticEnvelope(contamination=0.02, support_fraction=1)},
}
each_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


def audited(targets, kind, **gate):
    return audit(NORMAL, targets, window=100, quick=True, **kind, **gate)


@each_kind
def test_min_attack_fails_just_above_the_attack_and_never_claims_a_proof(kind):
    length = audited([FAR], kind, min_attack=1).findings[0].cost.attack
    passed, failed = (audited([FAR], kind, min_attack=length + more) for more in (0, 1))
    assert passed.gate.passed
    assert "proves nothing" in " ".join(str(passed).split())
    assert "--min-attack proves nothing" in passed.to_dict()["gate"]["notes"][0]
    assert f"an attack of length {length} gets the target in row 1" in failed.gate.failures[0]


@each_kind
def test_min_attack_tries_the_nearest_target_though_it_has_no_finding(kind):
    typical = audited([FAR], kind, min_attack=1).findings[0].cost.attack
    found = audited([FAR] * 150 + [NEAR], kind, min_attack=typical)
    assert found.findings[0].cost.attack == typical
    assert "the target in row 151" in found.gate.failures[0]


def test_min_attack_fails_beyond_a_probes_arrivals():
    def gate(least):
        return audited([[1e6, 0.0]], KINDS["probed"], probe_arrivals=50, min_attack=least).gate

    assert gate(50).passed
    (failure,) = gate(51).failures
    assert "cover only 50 records" in failure
    assert "lower --min-attack to 50, or raise --probe-arrivals" in failure


def test_min_attack_fails_above_the_floor_where_the_attack_is_too_long_to_replay():
    def gated(least, **options):
        return audited([[60.0, 0.0]], SPHERE | {"policy": "grow"}, min_attack=least, **options)

    cost = gated(1).findings[0].cost
    assert cost.not_replayed == "too long to replay"
    assert gated(cost.floor // 2).gate.passed
    assert not gated(2 * cost.floor).gate.passed
    assert gated(2 * cost.floor, drift_budget=1).gate.passed


@pytest.mark.parametrize(
    ("budget", "reason"), [(1, "too long to replay"), (None, "the step budget ran out")]
)
def test_min_attack_fails_where_the_search_ends_between_floor_and_attack(
    monkeypatch, budget, reason
):
    kind = SPHERE | {"policy": "nearest-out"}
    whole = audited([FAR], kind, min_attack=1).findings[0].cost
    assert whole.floor < whole.attack - 1
    monkeypatch.setattr(Goal, "longest", lambda *_: budget or whole.attack - 2)
    failure, *_ = audited([FAR], kind, min_attack=whole.attack).gate.failures
    assert reason in failure
    assert "--drift-budget" in failure


def test_min_attack_covers_the_choices_that_were_left_unstated():
    assert audited([FAR], SPHERE, min_attack=50).gate.passed
    (failure, *_) = audited([FAR], {"policy": "average-out"}, min_attack=50).gate.failures
    assert "may use --learns all, and then an attack of length" in failure


@each_kind
def test_detected_only_leaves_out_accepted_targets_and_counts_them(kind):
    assert "--detected-only" in audited([FAR, ACCEPTED], kind, min_attack=2).gate.failures[0]
    found = audited([FAR, ACCEPTED], kind, min_attack=2, detected_only=True)
    assert (found.gate.passed, found.gate.left_out) == (True, Tally(1, 2))
    assert found.to_dict()["gate"]["left_out"] == {"count": 1, "of": 2}
    assert "left 1 of 2 targets out" in " ".join(str(found).split())


def test_detected_only_still_judges_the_floors_of_the_others():
    floor = audited([FAR], SPHERE, min_points=1).findings[0].cost.floor
    gates = (
        audited([ACCEPTED, FAR], SPHERE, min_points=floor + more, detected_only=True).gate
        for more in (-5, 1)
    )
    assert [gate.passed for gate in gates] == [True, False]


def test_a_detector_that_detects_nothing_does_not_pass():
    gate = audited([ACCEPTED], SPHERE, min_points=1, detected_only=True).gate
    assert "leaves none to judge" in gate.failures[0]


@pytest.mark.parametrize("gate", [{}, {"max_false_alarms": 0.1}])
def test_detected_only_needs_a_threshold_on_poison(gate):
    with pytest.raises(InputError, match="`detected_only` needs"):
        audited([FAR], SPHERE, detected_only=True, **gate)


def test_a_fleet_adds_up_what_its_groups_left_out():
    table = pl.DataFrame(NORMAL, schema=["x", "y"]).with_columns(host=pl.Series(["a", "b"] * 100))
    targets = pl.DataFrame([FAR, ACCEPTED], schema=["x", "y"], orient="row")
    fleet = audit(table, targets, by="host", min_attack=2, detected_only=True, quick=True, **SPHERE)
    assert (fleet.gate.passed, fleet.gate.left_out) == (True, Tally(2, 4))
    assert "proves nothing" in " ".join(str(fleet).split())
