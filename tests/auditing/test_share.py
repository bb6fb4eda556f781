"""Mixed traffic as users meet it: certify, simulate, the audit and its gate."""

import numpy as np
import polars as pl
import pytest

from poisonbound import Hypersphere, InputError, Threat, audit, certify, simulate
from poisonbound.core.claim import Basis
from poisonbound.families.sphere.choices import Policy
from poisonbound.report.tables import all_tables

NORMAL = np.random.default_rng(0).normal(size=(2000, 2))
TARGET = [9.0, 0.0]


def share_of(normal=NORMAL, target=TARGET, policy="average-out", **options):
    return audit(normal, [target], policy=policy, **options).findings[0].share


@pytest.mark.parametrize("width", [2, 10])
def test_the_floor_is_over_half_of_the_attack(width):
    normal = np.random.default_rng(1).normal(size=(5000, width))
    radius = Hypersphere().fit(normal).radius
    share = share_of(normal, list(3 * radius * np.eye(width)[0]))
    assert 0.27 < share.attack < 0.32
    assert share.attack / 2 < share.floor < share.attack
    assert (share.horizon, share.risk) == (100_000, 0.01)


def test_a_plain_simulation_agrees_with_the_attacks_share():
    share = share_of(window=200, geometry="euclidean", radius=3, horizon=4000).attack
    random, wins = np.random.default_rng(5), []
    for tried in (0.9 * share, 1.1 * share):
        centres, won = np.tile(NORMAL[-200:].mean(axis=0), (100, 1)), np.zeros(100, bool)
        for _ in range(4000):
            offsets, headings = NORMAL[random.integers(2000, size=100)] - centres, TARGET - centres
            offsets *= np.linalg.norm(offsets, axis=1, keepdims=True) <= 3
            distances = np.linalg.norm(headings, axis=1, keepdims=True)
            won |= distances[:, 0] <= 3
            hostile = random.random((100, 1)) < tried
            centres += np.where(hostile, 3 * headings / distances, offsets) / 200
        wins.append(won.mean())
    assert wins[0] < 0.5 < wins[1]


def test_a_detour_beats_the_straight_line_to_a_thin_axis():
    thin = NORMAL * [1, 0.1]
    assert share_of(thin, [0, 7.7], geometry="euclidean").attack < 0.32
    detector = Hypersphere(geometry="euclidean").fit(thin)
    trace = simulate(detector, Threat([0, 7.7], share=0.34))
    assert trace.succeeded
    assert "detour" in trace.strategy


def test_clipping_raises_both_sides():
    share = share_of(learns="clipped")
    assert 0.45 < share.floor < share.attack < 0.52


def test_learning_everything_falls_to_one_arrival():
    for policy in ("average-out", "grow"):
        share = share_of(policy=policy, learns="all", horizon=10_000)
        assert share.floor is None
        assert 0.1 < share.attack * 10_000 < 3


@pytest.mark.parametrize(
    "options",
    [
        *({"policy": policy} for policy in Policy),
        {"policy": "oldest-out", "sigmas": 3},
        {"policy": "grow", "radius_rule": "quantile"},
        {"geometry": "mahalanobis", "learns": "clipped"},
        {"drift_budget": 0.2},
        {"reset_above": 0.1},
    ],
)
def test_a_mixed_run_replays_on_the_detector(options):
    detector = Hypersphere(window=100, **options).fit(NORMAL)
    threat, before = Threat([5.0, 0.0], share=0.7, horizon=1500), detector.centroid
    trace = simulate(detector, threat)
    assert np.array_equal(detector.centroid, before)
    assert np.array_equal(simulate(detector, threat).records, trace.records)
    assert {*map(tuple, trace.records[~trace.hostile])} <= {*map(tuple, NORMAL)}
    assert trace.hostile.mean() == pytest.approx(0.7, abs=2 / trace.length**0.5)
    assert detector.offer(trace.records)[trace.hostile].all()
    assert (detector.distance([threat.target])[0] <= 1) == trace.succeeded
    assert trace.succeeded or (trace.length, trace.stopped) == (1500, "the horizon ended")


def test_hostile_records_are_valid():
    counts = np.random.default_rng(0).poisson(20, size=(1000, 3)).astype(float)
    detector = Hypersphere(window=200, integer=["x1", "x2", "x3"], valid=["x2:0:40"]).fit(counts)
    trace = simulate(detector, Threat([55, 40, 20], share=0.5))
    assert trace.succeeded
    assert np.array_equal(trace.records, trace.records.round())
    assert trace.records[:, 1].max() <= 40
    assert detector.offer(trace.records)[trace.hostile].all()


def test_a_deadline_is_simulated_in_batches_and_has_no_floor():
    share = share_of(window=100, rounds=50, horizon=2000)
    assert share.floor is None
    assert 0.2 < share.attack < 0.5
    detector = Hypersphere(window=100).fit(NORMAL)
    trace = simulate(detector, Threat(TARGET, rounds=50, share=0.6, horizon=2000))
    for number in np.unique(trace.rounds):
        detector.offer(trace.records[trace.rounds == number], batch=True)
    assert trace.rounds.max() <= 50
    assert detector.distance([TARGET])[0] <= 1


def test_certify_follows_a_running_detector():
    detector, threat = Hypersphere().fit(NORMAL), Threat(TARGET, horizon=100_000)
    claim = certify(detector, threat).share
    assert (claim.value, claim.basis) == (pytest.approx(share_of().floor), Basis.PROVED)
    detector.offer(simulate(detector, Threat(TARGET)).records[:1500])
    assert certify(detector, threat).share.value is None


def test_the_floor_does_not_depend_on_the_units_or_the_other_policies():
    moved = audit(
        NORMAL * 1000 + 1e9, [np.multiply(TARGET, 1000) + 1e9], policy=["grow", "average-out"]
    )
    found = {finding.policy: finding.share for finding in moved.findings}
    assert found["average-out"].floor == pytest.approx(share_of().floor, rel=1e-4)
    assert found["grow"].no_attack == "not simulated without a horizon"


@pytest.mark.parametrize("options", [{"drift_budget": 0.5}, {"horizon": 1000}])
def test_an_impossible_attack_has_a_share_of_one(options):
    share = share_of(**options)
    assert (share.floor, share.attack) == (1, None)


def test_an_accepted_target_needs_no_share():
    share = share_of(target=[0.0, 0.0])
    assert (share.floor, share.attack) == (None, 0)


def test_an_absurd_horizon_is_cut_short_and_says_so(monkeypatch):
    monkeypatch.setattr("poisonbound.families.sphere.attacks.goal.WORK", 10**7)
    share = share_of(learns="all", horizon=10**12)
    assert "only the first" in share.assumptions[-1]
    far = share_of(target=[1e6, 0.0], horizon=10**12)
    assert far.floor > 0.15
    assert (far.attack, far.no_attack) == (None, "not simulated; too long for the step budget")
    with pytest.raises(InputError, match="limit"):
        share_of(horizon=10**13)


def test_the_gate_holds_the_nearest_of_all_targets_to_the_share():
    targets = [TARGET] * 150 + [[0.0, 4.0]]
    least = share_of(target=targets[-1]).floor
    assert least < 0.9 * share_of().floor
    stated = {"learns": "accepted", "radius_rule": "fixed", "scales": "frozen", "retrain_every": 1}
    passing, failing = (
        audit(NORMAL, targets, policy="average-out", min_share=least * factor, **stated).gate
        for factor in (0.999, 1.001)
    )
    assert passing.passed
    assert "least proved share" in failing.failures[0]


def test_the_gate_fails_where_no_share_is_proved():
    ordered = NORMAL[np.argsort(NORMAL[:, 1])]
    for normal, policy in ((ordered, "average-out"), (NORMAL, "oldest-out")):
        gate = audit(normal, [TARGET], policy=policy, min_share=0.001).gate
        assert "no share is proved" in gate.failures[0]
    assert audit(ordered, [TARGET], min_share=0.99, drift_budget=0.2).gate.passed


def test_the_finding_and_the_gate_start_from_the_weakest_window():
    values = np.random.default_rng(0).normal(size=20_000)
    values[5000:5400] += 0.4
    table = pl.DataFrame({"at": 1.7e9 + 60 * np.arange(20_000), "value": values})
    target = pl.DataFrame({"value": [6.0]})
    options = {"policy": "average-out", "window": 400, "radius": 3, "horizon": 370}
    assert audit(table[-5000:], target, time="at", **options).findings[0].share.floor == 1
    found = audit(table, target, time="at", min_share=0.9, **options)
    assert found.findings[0].share.floor < 0.9
    assert "least proved share" in found.gate.failures[0]


def test_the_table_leaves_out_accepted_targets_and_rows_without_a_figure():
    def last_table(targets, policy):
        return list(all_tables(audit(NORMAL, targets, policy=policy, window=200)))[-1]

    targets = [[0.0, 0.0], TARGET, [0.0, 8.0]]
    table = last_table(targets, ["average-out", "oldest-out"])
    assert [row[1] for row in table.rows] == ["average-out"] * 2
    assert [note.split(":")[0] for note in table.notes] == ["oldest-out"]
    assert len(last_table(targets, "oldest-out").rows) == 1
    assert "Share" not in last_table(targets[:1], "average-out").title


def test_the_search_ends_where_normal_traffic_breaches_by_itself():
    rows = np.random.default_rng(0).normal(size=(200, 1))
    rows[-2:] = 0
    options = {"policy": "average-out", "window": 2, "learns": "clipped", "horizon": 2000}
    share = audit(rows, [[3.0]], radius=2.5, **options).findings[0].share
    assert share.floor is None
    assert share.attack < 1 / 2000
