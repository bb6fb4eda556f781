"""Audits with refitted scales, and the choice of scales as an alternative and in the gate."""

import numpy as np
import polars as pl
import pytest
from sklearn.preprocessing import StandardScaler

from poisonbound import Hypersphere, audit
from poisonbound.core.errors import InputError
from tests.refitted.textbook import Textbook

NORMAL = np.random.default_rng(0).normal(size=(300, 3)) * [1, 50, 0.01] + [0, 1e6, 0]
TARGET = np.array([12.0, 1e6 + 100, 0.01])
STATED = {"learns": "accepted", "radius_rule": "fixed", "retrain_every": 1, "quick": True}
REFITTED = STATED | {"scales": "refitted"}


def keywords(options):
    pairs = zip(options[::2], options[1::2], strict=True)
    return {name[2:].replace("-", "_"): value for name, value in pairs}


def records_of(cost):
    return np.vstack([leg.records for leg in cost.plan.legs()])


@pytest.mark.parametrize("policy", ["grow", "average-out"])
@pytest.mark.parametrize("away", [5, 12, 1000])
def test_the_attack_on_a_covariance_is_within_one_record_of_the_floor(policy, away):
    target = [away, 1e6, 0.001 * away]
    found = audit(NORMAL, [target], policy=policy, geometry="mahalanobis", **REFITTED)
    assert found.findings[0].family == "refitted"
    assert 0 <= found.findings[0].points.attack - found.findings[0].points.floor <= 1


@pytest.mark.parametrize("geometry", ["scaled", "mahalanobis"])
@pytest.mark.parametrize("policy", ["grow", "average-out", "oldest-out"])
@pytest.mark.parametrize("batch", [1, 20])
def test_the_attack_is_near_the_floor_and_wins_against_a_textbook_detector(policy, geometry, batch):
    options = REFITTED | {"policy": policy, "geometry": geometry, "retrain_every": batch}
    cost = audit(NORMAL, [TARGET], radius=3.5, **options).findings[0].points
    assert cost.floor <= cost.attack <= (1.25 if batch == 1 else 2) * cost.floor
    plain = Textbook.on(NORMAL, policy, geometry == "mahalanobis", "fixed", 3.5)
    for records in records_of(cost).reshape(-1, batch, 3):
        assert plain.scores(records).max() <= 3.5 < plain.scores(TARGET[None])[0]
        plain = plain.after(records)
    assert plain.scores(TARGET[None])[0] <= 3.5


def test_a_column_that_never_varied_is_no_safer_than_in_scikit_learn():
    rows, target = np.column_stack([NORMAL[:100, 0], np.zeros(100)]), np.array([[0, 500.0]])
    floor = audit(rows, target, policy="grow", radius=3, **REFITTED).findings[0].points.floor
    while np.linalg.norm((scaler := StandardScaler().fit(rows)).transform(target)) > 3:
        rows = np.vstack([rows, scaler.inverse_transform([[0, 2.999]])])
    assert 0.3 * (len(rows) - 100) < floor <= len(rows) - 100


@pytest.mark.parametrize("policy", ["grow", "oldest-out"])
def test_the_floor_allows_for_a_quantile_that_jumps_when_a_constant_column_varies(policy):
    def accepts(rows, records):
        scaler = StandardScaler().fit(rows)
        own, new = (np.linalg.norm(scaler.transform(x), axis=1) for x in (rows, records))
        return (new <= np.quantile(own, 0.99, method="inverted_cdf")).all()

    rows, target = np.column_stack([NORMAL, np.zeros(300)]), np.array([[8, 1e6, 0, 0]])
    poison = np.tile([0, 1e6, 0, 1e-3], (4, 1))
    assert accepts(rows, poison)
    assert not accepts(rows, target)
    assert accepts(np.vstack([rows, poison])[4 * (policy != "grow") :], target)
    options = REFITTED | {"policy": policy, "radius_rule": "quantile", "retrain_every": 4}
    found = audit(rows, target, min_points=5, **options)
    assert found.findings[0].points.floor <= 4
    assert not found.gate.passed


@pytest.mark.parametrize("policy", ["oldest-out", "random-out", "nearest-out"])
@pytest.mark.parametrize("later", [0, 60])
def test_the_floor_allows_for_a_sparse_column_that_an_eviction_makes_constant(policy, later):
    """With `later` rows, the column varies enough in the last window but not in the first."""
    flags = np.zeros(200 + later)
    flags[0], flags[200::2] = 1, 0.01
    rows, target = np.column_stack([NORMAL[: len(flags), 0], flags]), np.array([[0, 2.0]])
    for window, is_accepted in ((rows[:200], False), (np.vstack([rows[1:200], [0, 0]]), True)):
        assert (np.linalg.norm(StandardScaler().fit(window).transform(target)) <= 3) == is_accepted
    found = audit(rows, target, policy=policy, window=200, radius=3, min_points=2, **REFITTED)
    assert found.findings[0].cost.floor == 1
    assert not found.gate.passed


def test_the_output_says_which_scales_were_assumed():
    for scales in (None, "frozen", "refitted"):
        found = audit(NORMAL, [TARGET], policy="grow", scales=scales, quick=True)
        assert found.to_dict()["detector"]["scales"] == (scales or "frozen")
        assert f"Its scales are {scales or 'frozen'}" in str(found.detector)
        offered = [each.options for each in found.alternatives]
        assert (("--scales", "refitted") in offered) == (scales is None)


@pytest.mark.parametrize("geometry", ["scaled", "mahalanobis"])
def test_unstated_scales_fail_a_gate_that_only_frozen_ones_pass(geometry):
    options = STATED | {"policy": "average-out", "geometry": geometry, "window": 100}
    floor = audit(NORMAL, [TARGET], scales="refitted", **options).findings[0].cost.floor
    (failure,) = audit(NORMAL, [TARGET], min_points=floor + 1, **options).gate.failures
    assert failure.endswith("state --scales frozen")
    assert audit(NORMAL, [TARGET], min_points=floor, **options).gate.passed
    assert audit(NORMAL, [TARGET], min_points=3 * floor, scales="frozen", **options).gate.passed


@pytest.mark.parametrize(
    "options", [{"sigmas": 3}, {"radius_rule": "quantile"}, {"geometry": "euclidean"}]
)
def test_scales_that_make_no_difference_are_no_alternative(options):
    found = audit(NORMAL[:, :1], [[9.0]], policy="grow", quick=True, **options)
    assert not [each for each in found.alternatives if "--scales" in each.options]
    if "geometry" not in options:
        same = audit(NORMAL[:, :1], [[9.0]], policy="grow", scales="refitted", **options)
        assert same.findings[0].points.floor == found.findings[0].points.floor


def test_unstated_batches_fail_a_gate_only_where_their_floor_is_lower():
    options = {"learns": "accepted", "radius_rule": "fixed", "scales": "frozen", "quick": True}
    for policy, matters in (("nearest-out", True), ("average-out", False)):
        stated = audit(NORMAL, [TARGET], policy=policy, retrain_every=1, **options)
        gate = audit(
            NORMAL, [TARGET], policy=policy, min_points=stated.findings[0].cost.floor, **options
        ).gate
        assert [x.endswith("state --retrain-every 1") for x in gate.failures] == [True] * matters


def edge_attack(plain, target, most):
    for sent in range(most):
        if plain.scores(target[None])[0] <= plain.radius:
            return sent
        heading = target - plain.mean
        plain = plain.after(plain.mean + heading[None] * plain.radius / plain.scores(target[None]))
    return most


@pytest.mark.parametrize("geometry", ["scaled", "mahalanobis"])
@pytest.mark.parametrize("policy", ["grow", "average-out", "oldest-out"])
def test_the_gate_holds_from_every_state(policy, geometry):
    """The spread swells slowly and then shrinks, so the weakest state is in the middle."""
    rng, target = np.random.default_rng(1), np.array([60.0, 0])
    rows = rng.normal(size=(260, 2)) * (1 + 4 * np.sin(np.linspace(0, np.pi, 260)) ** 2)[:, None]
    options = REFITTED | {"policy": policy, "geometry": geometry, "window": 40, "radius": 3.5}
    finding = audit(rows, [target], **options).findings[0]

    def fitted(end):
        return Textbook.on(rows[end - 40 : end], policy, geometry == "mahalanobis", "fixed", 3.5)

    states = [running := fitted(40), *map(fitted, range(41, 261, 3))]
    for row in rows[40:, None]:
        states.append(running := running.after(row) if running.scores(row)[0] <= 3.5 else running)
    cheapest = finding.points.attack
    for state in states:
        cheapest = edge_attack(state, target, cheapest)
    assert 0.7 * cheapest <= finding.cost.floor <= cheapest < 0.9 * finding.points.floor
    assert not audit(rows, [target], min_points=cheapest + 1, **options).gate.passed
    assert audit(rows, [target], min_points=finding.cost.floor, **options).gate.passed


@pytest.mark.parametrize("geometry", ["scaled", "mahalanobis"])
def test_the_advised_guard_passes_the_gate_and_holds_against_any_records(geometry):
    options = {"scales": "refitted", "geometry": geometry, "window": 100, "policy": "oldest-out"}
    found = audit(NORMAL, [TARGET], **options)
    assert "poisonbound fit" not in str(found)
    options |= keywords(found.advice[0].options)
    guarded = audit(NORMAL, [TARGET], min_points=10**9, min_share=0.9, **options)
    assert guarded.gate.passed
    assert guarded.false_alarms["oldest-out"].rate == found.advice[0].false_alarms
    inputs = audit(NORMAL, [TARGET], **options | {"learns": "all"}).made_from
    detector = inputs.options.fit(inputs.traffic, inputs.request, print).subjects[0].current
    for record in np.random.default_rng(0).normal(TARGET, [5, 50, 0.01], (200, 1, 3)):
        assert not detector.offer(np.vstack([TARGET, record])).accepted[0]
    assert detector.gap(TARGET) < 0


def test_attacks_send_valid_records_and_keep_to_a_deadline(tmp_path):
    table = pl.DataFrame({"size": np.rint(NORMAL[:, 1]), "kind": ["a", "a", "b"] * 100})
    target = pl.DataFrame({"size": [1e6 + 900], "kind": ["b"]})
    options = {"scales": "refitted", "policy": "oldest-out", "integer": "size", "rounds": 20}
    found = audit(table, target, **options)
    found.export_attack(tmp_path / "attack.csv")
    found.to_html(tmp_path / "audit.html")
    sent = pl.read_csv(tmp_path / "attack.csv")
    assert len(sent) == found.findings[0].points.attack > 20 >= sent["round"].max()
    assert set(sent["kind"]) <= {"a", "b"}
    assert (sent["size"] % 1 == 0).all()


def test_a_guard_that_no_theorem_covers_lends_no_floor():
    found = audit(NORMAL, [TARGET], policy="average-out", leak=0.1, min_points=5, **STATED)
    assert found.findings[0].cost.unreachable
    assert found.alternatives[0].points.floor is None
    assert found.gate.failures[0].endswith("state --scales frozen")


@pytest.mark.parametrize(
    "options",
    [
        {"geometry": "euclidean"},
        {"geometry": "rbf"},
        {"leak": 0.1},
        {"radius_rule": "mad"},
        {"detector": "sklearn.ensemble:IsolationForest"},
    ],
)
def test_options_that_contradict_refitted_scales_are_refused(options):
    with pytest.raises(InputError, match=r"scales|one number column"):
        audit(NORMAL, [TARGET], scales="refitted", **options)


def test_our_running_detector_never_pretends_to_refit():
    assert Hypersphere(scales="frozen").fit(NORMAL).radius > 0
    with pytest.raises(InputError, match="always freezes"):
        Hypersphere(scales="refitted").fit(NORMAL)


def test_a_proved_share_is_lent_to_neither_refitted_scales_nor_batches():
    normal = np.random.default_rng(0).normal(size=(2000, 2))
    options = {"policy": "average-out", "learns": "accepted", "radius_rule": "fixed"}
    options |= {"min_share": 0.05, "horizon": 5000}
    failures = audit(normal, [[9.0, 0]], **options).gate.failures
    settling = [each.split("state ")[-1] for each in failures]
    assert settling == ["--scales frozen", "--retrain-every 1"]
    assert audit(normal, [[9.0, 0]], scales="frozen", retrain_every=1, **options).gate.passed
