"""Independent attackers try to beat the floors for refitted scales."""

import itertools

import numpy as np
import pytest

from poisonbound.families.refitted.bounds.allocation import ruled_out
from poisonbound.families.refitted.bounds.cases import Cases, reach_of, widest_radius
from poisonbound.families.refitted.bounds.floors import best_floor, missing_theorem, quick_floors
from poisonbound.families.refitted.bounds.sliding import Sliding, quantile_radii
from poisonbound.families.refitted.collapse import Collapse
from poisonbound.families.refitted.design import Design
from poisonbound.families.refitted.detector import Refitted
from poisonbound.families.refitted.fits import Fits, moments_of, stack
from tests.refitted.textbook import Textbook

POLICIES = ["grow", "average-out", "oldest-out", "random-out"]


def ours(plain):
    width = plain.rows.shape[1]
    setting = {"fixed": "radius", "sd": "sigmas", "quantile": "false_alarms"}[plain.rule]
    design = Design(
        plain.policy,
        plain.covariance,
        np.ones(width, bool),
        radius_rule=plain.rule,
        most_spread=width,
        **{setting: plain.setting},
    )
    return Refitted.start(design, plain.rows)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def small_case(rng, policy, covariance, rule):
    count, width = rng.integers(5, 30), rng.integers(1, 4)
    rows = rng.standard_t(3, (count, width)) @ rng.normal(size=(width, width))
    rows = rows[np.argsort(rows[:, 0])] if rng.random() < 0.4 else rows
    setting = rng.choice([0, 0.1, 0.3]) if rule == "quantile" else rng.uniform(0.8, 4)
    return Textbook.on(rows, policy, covariance, rule, float(setting))


def walked(plain, pushes, closes, places):
    for part in np.split(np.arange(len(pushes)), np.flatnonzero(closes[:-1]) + 1):
        plain = plain.after(plain.at(pushes[part]), places[part])
    return plain


def farthest(plain, heading):
    """The accepted record that lies farthest along a heading."""
    return plain.at(unit(heading @ plain.root) * (1 - 1e-9))


def climbed(rng, plain, records, batches):
    """Hill-climb over the pushes, batches and evictions. Returns a record that got accepted."""
    width, count = plain.rows.shape[1], len(plain.rows)
    aim = unit(rng.normal(size=width) ** rng.choice([1, 3]))
    heading = np.linalg.solve(plain.root, aim)
    best = np.tile(aim, (records, 1)), np.ones(records, bool), np.argsort(plain.rows @ heading)
    best = *best[:2], np.resize(best[2], records)
    reach = farthest(walked(plain, *best), heading)
    for _ in range(25):
        pushes, closes, places = (each.copy() for each in best)
        at = rng.integers(records, size=rng.integers(1, 3))
        pushes[at] = unit(pushes[at] * rng.choice([1, -1]) + 0.3 * rng.normal(size=width))
        closes[at] ^= batches and rng.random() < 0.5
        places[at[0]] = rng.integers(count) if rng.random() < 0.3 else places[at[0]]
        tried = farthest(walked(plain, pushes, closes, places), heading)
        if tried @ heading > reach @ heading:
            best, reach = (pushes, closes, places), tried
    return reach


@pytest.mark.parametrize("batches", [False, True])
@pytest.mark.parametrize("covariance", [False, True])
@pytest.mark.parametrize(
    ("policy", "rule"),
    [
        *itertools.product(POLICIES, ["fixed"]),
        *itertools.product(["grow", "oldest-out", "random-out"], ["quantile"]),
        ("average-out", "sd"),
    ],
)
def test_no_climbing_attacker_beats_the_floor(policy, rule, covariance, batches):
    rng, shares = np.random.default_rng(len(policy) + 2 * covariance + batches), []
    for _ in range(6):
        plain, records = small_case(rng, policy, covariance, rule), int(rng.integers(1, 12))
        target, detector = climbed(rng, plain, records, batches), ours(plain)
        if not detector.judge(target[None]).accepted[0]:
            fits = Fits.alone(detector)
            quick = quick_floors(
                detector.design, Cases.of(fits, fits.gaps(target[None])[0]), batches
            )
            shares.append(max(best_floor(detector, target, batches)[0], quick[0]) / records)
    assert (0.1 if rule == "quantile" else 0.6) < max(shares) <= 1


@pytest.mark.parametrize("covariance", [False, True])
@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("batches", [False, True])
def test_no_short_sequence_of_edges_batches_and_evictions_beats_the_floor(
    policy, covariance, batches
):
    rows = np.array([[-3, 0.5], [0.2, -1], [1, 1], [1.8, -0.5]])
    plain = Textbook.on(rows, policy, covariance, "fixed", 2.5)
    moves = unit(np.array([[1, 0], [-1, 0], [1, 1], [0, 1.0]]))
    schedules = [[1, 1, 1], [0, 1, 1], [1, 0, 1], [0, 0, 1]][: 4 if batches else 1]
    evictions = list(itertools.permutations(range(4), 3))[:: 5 if policy == "random-out" else 24]
    reached = [
        walked(plain, np.array(pushes), np.array(closes), np.array(places))
        for pushes in itertools.product(moves, repeat=3)
        for closes in schedules
        for places in evictions
    ]
    floors = [
        best_floor(ours(plain), max((farthest(x, way) for x in reached), key=way.dot), batches)[0]
        for way in moves
    ]
    # Two evictions can leave four records on a line, where their covariance is singular.
    assert max(floors) == (2 if covariance and policy in ("oldest-out", "random-out") else 3)


@pytest.mark.parametrize("policy", POLICIES)
def test_the_bound_on_one_column_holds_for_the_growth_that_a_run_used(policy):
    """Runs are long and smooth here, so that they come close to the bound."""
    rng, near_misses = np.random.default_rng(0), 0
    for _ in range(60):
        count, records = rng.integers(10, 60), rng.integers(1, 80)
        rows = rng.normal(size=(count, 1)) + rng.normal() * np.linspace(-1, 1, count)[:, None]
        rows = (rows - rows.mean()) / rows.std()
        plain, growth = Textbook.on(rows, policy, False, "fixed", 1.0), 0.0
        for score in np.linspace(*rng.uniform(0, 2.5, 2), records):
            plain = plain.after(plain.at(np.array([[score]])), [plain.rows.argmin()])
            growth += np.log1p(score**2 / (len(plain.rows) if policy == "grow" else count))
        target = plain.at(np.array([radius := rng.uniform(0.2, 3)]))
        sent, one = np.full((1, 1), 1.0 * records), np.ones((1, 1))
        sizes = count * one, count * one
        cases = Cases(np.abs(target) * one, 0 * one, *sizes, one, one, np.inf * one, one, one)
        reach = reach_of(Design(policy, False, np.ones(1, bool)), cases, sent, sent, batches=False)
        if policy == "oldest-out":
            reach = Sliding.of(rows, target, np.ones(records + 1)).reach(sent, sent)
        reach = reach._replace(most=growth * one, radius=radius * one)
        assert not ruled_out(reach, 1)[0]
        near_misses += ruled_out(reach._replace(gap=1.25 * reach.gap), 1)[0]
    assert near_misses >= 5


def test_no_run_buys_a_columns_variance_for_less_than_its_price_in_phases():
    rng, shares = np.random.default_rng(0), []
    for _ in range(60):
        count, records = rng.integers(24, 120), 12 * rng.integers(1, 12)
        rows = rng.normal(size=(count, 1)) + rng.normal() * np.linspace(-1, 1, count)[:, None]
        rows = (rows - rows.mean()) / rows.std()
        scores = np.linspace(*rng.uniform(0, 2, 2), records) * rng.choice([1, -1]) ** np.arange(
            records
        )
        plain, taken = Textbook.on(rows, "oldest-out", False, "fixed", 1.0), 0.0
        for score in scores:
            taken += (score * plain.root[0, 0]) ** 2 / count
            plain = plain.after(plain.at(np.array([[score]])))
        window = Sliding.of(rows, np.ones(1), np.full(records + 1, rng.uniform(0.5, 2)))
        phases, starts = window.phases(records, records), np.arange(12) * min(records, count) // 12
        paid = phases.prices @ np.add.reduceat(np.log1p(scores**2 / count), starts)
        shares.append(phases.costs(taken * np.array([1 - 1e-9, 1 + 1e-9]))[0, 1] / paid)
    assert 0.95 < max(shares) <= 1


@pytest.mark.parametrize("order", ["together", "in turn", "both sides first"])
def test_no_order_of_widening_many_columns_beats_the_floor_of_a_sliding_window(order):
    rows = np.random.default_rng(0).normal(size=(300, 6))
    plain = start = Textbook.on(rows, "oldest-out", False, "fixed", 4.0)
    for sent in range(180):
        push = np.eye(6)[sent // 5 % 6] if order == "in turn" else unit(np.ones(6))
        sign = (-1) ** sent if order == "both sides first" and sent < 40 else 1
        plain = plain.after(plain.at(sign * push[None]))
    floor = best_floor(ours(start), farthest(plain, np.ones(6)), batches=False)[0]
    assert (150 if order == "together" else 90) < floor <= 180


@pytest.mark.parametrize("covariance", [False, True])
@pytest.mark.parametrize("policy", ["grow", "oldest-out", "random-out"])
def test_a_quantile_never_outgrows_its_bound(policy, covariance):
    rng, shares = np.random.default_rng(0), []
    for _ in range(30):
        rows = rng.normal(size=(rng.integers(30, 80), 2))
        plain = Textbook.on(rows, policy, covariance, "quantile", float(rng.choice([0, 0.05])))
        detector, steps = ours(plain), np.arange(8.0)
        cases = Cases.of(Fits.alone(detector), np.zeros((1, 1 if covariance else 2)))
        with np.errstate(all="ignore"):
            bounds = widest_radius(detector.design, cases, steps)[0]
        if policy == "oldest-out":
            bounds = np.fmin(bounds, quantile_radii(plain.scores(rows), plain.radius, len(steps)))
        for bound in bounds[1:]:
            order = np.argsort(plain.scores(plain.rows))
            away = -unit(np.linalg.solve(plain.root, plain.rows[order[-1]] - plain.mean))
            plain = plain.after(plain.at(away[None] * rng.choice([0, 0.4, 1])), [order[-2]])
            shares.append(plain.radius / bound)
    assert 0.9 < max(shares) <= 1


@pytest.mark.parametrize("covariance", [False, True])
def test_the_nearest_gaps_of_a_block_are_below_those_of_each_state(covariance):
    rng = np.random.default_rng(0)
    rows = rng.standard_t(2, (80, 3)) + np.linspace(0, 5, 80)[:, None]
    design = Design("grow", covariance, np.ones(3, bool), radius=2.0)
    states = [Refitted.start(design, rows[start : start + 40]) for start in range(40)]
    fits, targets = (
        Fits.of(design, stack(list(map(moments_of, states))), Collapse.unseen(design), 0),
        rng.normal(0, 30, (400, 3)),
    )
    gaps, distances = fits.nearest(targets)
    exact = np.min([each.judge(targets).scores for each in states], axis=0)
    assert (gaps <= fits.gaps(targets).min(axis=0) * (1 + 1e-12)).all()
    assert (distances <= exact * (1 + 1e-12)).all()
    assert (distances <= 1).tolist() == (exact <= 1).tolist()
    assert (distances < 0.99 * exact).any()


@pytest.mark.parametrize("option", ["policy", "radius_rule", "learns"])
def test_a_choice_that_no_proof_names_gets_no_floor(option):
    design = Design(**{"policy": "grow", option: "new"}, covariance=False, numeric=np.ones(1, bool))
    assert missing_theorem(design) == "no theorem covers new with refitted scales"
