"""Constant columns and singular covariances, against scikit-learn's own estimators."""

import itertools

import numpy as np
import polars as pl
import pytest
from sklearn.covariance import EmpiricalCovariance
from sklearn.preprocessing import StandardScaler

from poisonbound import audit
from poisonbound.families.refitted import singular
from poisonbound.families.refitted.audit.states import fresh_blocks, running_blocks
from poisonbound.families.refitted.bounds.floors import best_floor
from poisonbound.families.refitted.constant_columns import records_to_constant
from poisonbound.families.refitted.design import Design
from poisonbound.families.refitted.detector import Refitted

NOISE = np.random.default_rng(0).normal(size=(1200, 4))
SCALES = {"scales": "refitted", "learns": "accepted", "retrain_every": 1, "quick": True}
FIXED = SCALES | {"radius": 3.5}
COVARIANCE = FIXED | {"geometry": "mahalanobis"}
POLICIES = ["grow", "average-out", "oldest-out", "random-out", "nearest-out"]


def scaler(rows, records):
    return np.linalg.norm(StandardScaler().fit(rows).transform(records), axis=1)


def covariance(rows, records):
    return EmpiricalCovariance().fit(rows).mahalanobis(records) ** 0.5


def wins(score, rows, cost, target, policy="oldest-out", radius=lambda rows: 3.5):
    """Whether scikit-learn, refitted after each round, accepts an attack and then its target."""
    (leg,), learned, count = cost.plan.legs(), 0, len(rows)
    for number in np.unique(leg.rounds):
        records = leg.records[leg.rounds == number]
        assert score(rows, records).max() <= radius(rows)
        if policy == "random-out":
            rows = rows.copy()
            rows[Design(policy, False, []).random_place(learned, count)], learned = (
                records,
                learned + 1,
            )
        else:
            rows = np.vstack([rows, records])[len(records) * (policy == "oldest-out") :]
    return score(rows, np.array([target]))[0] <= radius(rows)


def sparse(count, *places):
    return np.isin(np.arange(count), places).astype(float)


@pytest.mark.parametrize("policy", ["oldest-out", "random-out"])
@pytest.mark.parametrize("last", [0, 17])
def test_the_attack_evicts_what_keeps_a_sparse_column_from_being_constant(policy, last):
    rows, target = np.column_stack([NOISE[:60, 0], 1e-4 * sparse(60, 0, last)]), [0, 2.0]
    evicted = (Design(policy, False, []).random_place(x, 60) for x in itertools.count())
    left, needed = {0, last}, last + 1
    if policy == "random-out":
        needed = next(n for n, x in enumerate(evicted, 1) if not (left := left - {x}))
    found = audit(rows, [target], policy=policy, min_attack=needed + 1, **FIXED)
    cost = found.findings[0].points
    assert cost.floor <= cost.attack <= needed
    assert cost.replayed_by == "reference"
    assert wins(scaler, rows, cost, target, policy)
    assert "an attack of length" in found.gate.failures[0]


def test_it_flattens_several_columns_and_widens_the_rest_meanwhile():
    flags = np.column_stack([sparse(200, 3), 7.1 + sparse(200, 20)])
    rows, target = np.column_stack([NOISE[:200, 0], flags]), [8, 1.5, 8.6]
    cost = audit(rows, [target], policy="oldest-out", **FIXED).findings[0].points
    assert cost.floor <= cost.attack <= 1.5 * cost.floor
    assert cost.trace.strategy == "constant columns"
    assert wins(scaler, rows, cost, target)


def test_a_column_that_always_varies_is_flattened_if_its_units_are_small():
    rows, target = NOISE[:80, :2] * [1, 1e-9], [0, 1.0]
    cost = audit(rows, [target], policy="oldest-out", **FIXED).findings[0].points
    assert 79 == cost.floor <= cost.attack <= 80
    assert wins(scaler, rows, cost, target)


def test_a_batch_that_replaces_a_whole_moving_average_makes_a_column_constant():
    rows, options = NOISE[:80, :2] * [1, 1e-9], FIXED | {"retrain_every": 80}
    cost = audit(rows, [[0, 1.0]], policy="average-out", **options).findings[0].points
    assert cost.floor == cost.attack == 80
    assert wins(scaler, rows, cost, [0, 1.0])


def test_nearest_out_evicts_a_row_for_its_own_copy():
    rows = np.random.default_rng(0).normal(size=(30, 60))
    rows[:, 0] = 0.01 * sparse(30, 11)
    options = FIXED | {"policy": "nearest-out", "radius": 10}
    assert audit(rows, 2 * np.eye(1, 60), **options).findings[0].points.attack == 1


@pytest.mark.parametrize("policy", ["grow", "oldest-out"])
def test_a_constant_column_is_left_constant_where_that_is_cheaper(policy):
    rows, target = np.column_stack([NOISE[:200, 0], np.full(200, 0.1)]), [9, 1.1]
    cost = audit(rows, [target], policy=policy, **FIXED).findings[0].points
    assert cost.attack <= 1.5 * cost.floor
    assert wins(scaler, rows, cost, target, policy)


@pytest.mark.parametrize("policy", ["grow", "oldest-out"])
@pytest.mark.parametrize(("constant", "batch"), [(1, 4), (4, 1), (2, 2)])
def test_the_attack_makes_a_quantile_jump_by_varying_constant_columns(policy, constant, batch):
    def radius(rows):
        return np.quantile(scaler(rows, rows), 0.99, method="inverted_cdf")

    rows = np.column_stack([NOISE[:300, :2], np.zeros((300, constant))])
    options = SCALES | {"policy": policy, "radius_rule": "quantile", "retrain_every": batch}
    found = audit(rows, [target := [8, 0] + [0] * constant], min_attack=5, **options)
    assert found.findings[0].points.attack == 4
    assert wins(scaler, rows, found.findings[0].points, target, policy, radius)
    assert not found.gate.passed


@pytest.mark.parametrize(("geometry", "score"), [("scaled", scaler), ("mahalanobis", covariance)])
def test_the_gate_attacks_from_the_one_state_in_which_a_column_is_nearly_constant(geometry, score):
    """Only the gap after row 500 leaves a window of 200 with a single 1 as its oldest row."""
    flags = sparse(1200, 100, 290, 310, 500, 700, 890, 1080, 1190)
    rows, target = np.column_stack([NOISE[:, 0], flags]), [0, 3.0]
    options = FIXED | {"policy": "oldest-out", "window": 200, "geometry": geometry, "radius": 16}
    found = audit(rows, [target], min_attack=2, **options)
    history = found.findings[0].history
    assert (history.attack, history.row) == (1, 700)
    assert found.findings[0].points.attack > 1
    assert wins(score, rows[500:700], history.cost, target, radius=lambda _: 16)
    assert not found.gate.passed


def test_unstated_scales_fail_a_gate_on_attacks_through_a_sparse_column():
    rows = np.column_stack([NOISE[:300, 0], sparse(300, 0)])
    options = FIXED | {"policy": "oldest-out", "scales": None}
    found = audit(rows, [[0, 2.0]], min_attack=2, **options)
    assert found.alternatives[0].points.attack == 1
    assert found.gate.failures[0].endswith("state --scales frozen")


SINGULAR = {
    "constant": (np.column_stack([NOISE[:200, :2], np.full(200, 0.5)]), [0, 0, 50]),
    "a sum": (np.column_stack([NOISE[:200, :2], NOISE[:200, :2].sum(axis=1)]), [20, 20, -20]),
    "small units": (NOISE[:200, :3] * [1, 1, 1e-9], [0, 0, 1e-3]),
    "few rows": (np.eye(3), [9, 9, 9]),
}


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("kind", SINGULAR)
def test_a_singular_covariance_accepts_what_it_ignores_and_has_no_floor_above_1(policy, kind):
    rows, hidden = SINGULAR[kind]
    targets = np.array([hidden, [30, -30, 0]])
    assert (covariance(rows, targets) <= 3.5).tolist() == [True, False]
    found = audit(rows, targets, policy=policy, min_attack=2, detected_only=True, **COVARIANCE)
    assert [(x.points.floor, x.points.attack) for x in found.findings] == [(0, 0), (1, 1)]
    assert found.findings[1].points.theorem == "singular covariance"
    assert not found.gate.passed
    assert "The covariance is singular (in " in found.input.notes[0]
    if kind == "constant" and policy in ("grow", "oldest-out", "random-out"):
        assert "(in x3)" in found.input.notes[0]
        assert wins(covariance, rows, found.findings[1].points, targets[1], policy)


def test_categories_make_a_covariance_singular():
    table = pl.DataFrame({"size": NOISE[:90, 0], "kind": ["a", "a", "b"] * 30})
    targets = pl.DataFrame({"size": [0.0, 9.0], "kind": ["never seen", "a"]})
    found = audit(table, targets, policy="grow", **COVARIANCE)
    assert [each.points.floor for each in found.findings] == [0, 1]
    assert found.findings[1].points.replayed
    assert "(in kind)" in found.input.notes[0]


def test_a_drift_budget_on_a_singular_covariance_keeps_out_only_what_it_sees():
    rows, hidden = SINGULAR["constant"]
    found = audit(rows, [hidden, [30, 0, 0]], policy="grow", drift_budget=1, **COVARIANCE)
    assert [(x.cost.floor, x.cost.unreachable) for x in found.findings] == [
        (0, False),
        (None, True),
    ]


@pytest.mark.parametrize("last", [0, 9, 79])
def test_evictions_that_make_a_covariance_singular_end_its_floor(last):
    rows = np.column_stack([NOISE[:80, :2], sparse(80, 0, last) if last < 79 else NOISE[:80, 2]])
    cost = (
        audit(rows, [target := [1e6, 0, 0]], policy="oldest-out", **COVARIANCE).findings[0].points
    )
    assert cost.floor == min(last + 1, 77) <= cost.attack <= cost.floor + 3
    assert last == 79 or wins(covariance, rows, cost, target)


@pytest.mark.parametrize("policy", ["grow", "oldest-out"])
def test_stretching_a_column_in_large_units_hides_one_in_small_units(policy):
    rows, target = NOISE[:100, :2] * [1e4, 1e-3], np.array([[0, 1e3]])
    found = audit(rows, target, policy=policy, **COVARIANCE).findings[0].points
    for sent in range(200):
        if covariance(rows, target)[0] <= 3.5:
            break
        matrix = np.cov(rows.T, bias=True)
        record = rows.mean(axis=0) + (-1) ** sent * 3.49 * matrix[0] / matrix[0, 0] ** 0.5
        assert covariance(rows, record[None])[0] <= 3.5
        rows = np.vstack([rows, record])[policy != "grow" :]
    assert 0.5 * sent < found.floor <= found.attack <= sent < 60


@pytest.mark.parametrize("policy", ["oldest-out", "random-out"])
def test_no_choice_of_evictions_leaves_less_scatter_than_is_claimed(policy):
    rng, exact = np.random.default_rng(0), 0
    for _ in range(40):
        count, width = rng.integers(5, 13), rng.integers(1, 3)
        rows = rng.normal(size=(count, width)) * (rng.random((count, width)) < rng.choice([0.4, 1]))
        rows = rows @ rng.normal(size=(width, width)) * 10.0 ** rng.integers(-3, 3, width)
        after, scatter = singular.records_to_singular(Design(policy, True, []), rows, 3)

        def least(evicted, rows=rows, scatter=scatter):
            choices = itertools.combinations(rows[::-1], len(rows) - evicted)
            kept = np.array(list(itertools.islice(choices, 1 if policy == "oldest-out" else None)))
            kept = (kept - kept.mean(axis=1, keepdims=True)) / np.sqrt(scatter)
            return np.linalg.eigvalsh(kept.swapaxes(1, 2) @ kept)[:, 0].min()

        assert not after or least(after - 1) >= 1 - 1e-6
        exact += after > 0 and least(after) < 1e-3
    assert exact >= 5


@pytest.mark.parametrize("policy", ["oldest-out", "random-out"])
@pytest.mark.parametrize("batch", [1, 7])
def test_a_block_of_states_claims_no_more_than_each_of_them(policy, batch):
    rng = np.random.default_rng(0)
    rows = NOISE[:, :3] * (rng.random((1200, 3)) < [1, 0.3, 0.04])
    design = Design(policy, False, np.ones(3, bool), radius=8.0)
    blocks = list(fresh_blocks(design, rows, np.where(np.arange(1200) < 139, 0, 140)))
    blocks += running_blocks(Refitted.start(design, rows[:140]), rows, batch)
    for block in blocks[::7]:
        states = [block.detector(place) for place in range(len(block.ends))]
        own = np.min([records_to_constant(design, each.stored) for each in states], axis=0)
        assert (block.fits.constant_after <= own).all()
        assert (block.fits.constant_after >= 0.75 * own - 2).all()


def test_a_column_counts_as_constant_wherever_the_scaler_says_so():
    rows = np.column_stack([NOISE[:1000, 0], 1e9 + sparse(1000, 0) + 2e-3 * sparse(1000, 990)])
    detector = Refitted.start(Design("oldest-out", False, np.ones(2, bool), radius=3.5), rows)
    target, record = np.array([0, 1e9 + 2]), np.array([[0, 1e9]])
    assert scaler(rows, target[None]) > 3.5 > scaler(np.vstack([rows[1:], record]), target[None])
    assert best_floor(detector, target, batches=False)[0] == 1
    assert detector.offer(record).accepted[0]
    assert detector.judge(target[None]).accepted[0]


@pytest.mark.parametrize(
    ("score", "ones", "target"),
    [(scaler, [0], [0, 2.0]), (covariance, [], [30, 0]), (covariance, [0], [30, 0])],
)
def test_probing_finds_these_attacks_on_the_users_own_detector(score, ones, target):
    rows = np.column_stack([NOISE[:200, 0], sparse(200, *ones)])
    options = {"window": 200, "retrain_every": 1, "probe_arrivals": 20, "quick": True}
    found = audit(rows, [target], detector=score, min_attack=3, **options)
    cost = found.findings[0].points
    assert (cost.trace.strategy, cost.replayed) == ("flat", True)
    assert "an attack of length" in found.gate.failures[0]
