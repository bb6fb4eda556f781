"""States in the file that a gate must not overlook, each found by a plain detector."""

from dataclasses import replace

import numpy as np
import pytest

from poisonbound import Hypersphere, audit
from poisonbound.families.sphere.audit.fresh_fits import FreshFits
from poisonbound.families.sphere.audit.running_states import running_stretches
from poisonbound.families.sphere.audit.weakest import weakest_of
from poisonbound.families.sphere.choices import Learns
from poisonbound.families.sphere.detector import start_sphere
from poisonbound.families.sphere.space import fit_space
from poisonbound.features.spans import rows_held
from tests.auditing.test_gate_against_attacks import DETECTORS, RULES, frame, wins_within
from tests.naive import Naive

AUDIT = "poisonbound.families.sphere.audit"
PLAIN = {"geometry": "euclidean", "quick": True}
EPOCH = 1_700_000_000


def fits_of(rows, policy, **options):
    design = Hypersphere(policy=policy, geometry="euclidean", **options).design
    space = fit_space(design, rows, np.ones(rows.shape[1], bool))

    def fit(window):
        return start_sphere(design, space, np.ascontiguousarray(window))

    return FreshFits(fit(rows[-20:]), rows, fit)


def stretches_of(fits, sizes):
    return [fits.stretch_of(each) for each in fits.windows(sizes)]


def test_a_window_holds_a_row_until_it_is_a_whole_duration_old():
    times = EPOCH + np.cumsum(np.random.default_rng(0).exponential(60, 500))
    held = rows_held(times, 1200)
    counted = np.array([((now - 1200 < times) & (times <= now)).sum() for now in times])
    assert (held[40:] == counted[40:]).all()
    assert set(rows_held(EPOCH + 0.1 * np.arange(5000), 30)[300:]) == {300}


def test_the_oldest_row_of_a_duration_window_can_be_the_one_that_lets_a_target_in():
    """Only the window that holds both outliers accepts the target, and it has one row extra."""
    values = np.tile([-1.0, 1.0], 200)
    times = EPOCH + 60.0 * np.arange(400)
    values[[150, 250]], times[150] = 30, times[150] + 5
    rows, target = values[:, None], np.array([11.5])
    assert Naive(rows[150:251], "oldest-out", radius_rule="sd").accepts(target)
    assert not Naive(rows[151:251], "oldest-out", radius_rule="sd").accepts(target)
    options = {"policy": "oldest-out", "sigmas": 3, "learns": "accepted", "time": "at", **PLAIN}
    found = audit(frame(rows, times), frame(target[None]), window="100m", min_points=1, **options)
    history = found.findings[0].history
    assert (history.cost.floor, history.window, found.gate.passed) == (0, 101, False)


@pytest.mark.parametrize(("policy", "rule"), DETECTORS)
def test_uneven_windows_are_exact_and_no_quicker_floor_exceeds_their_own(policy, rule):
    random = np.random.default_rng(DETECTORS.index((policy, rule)))
    rows = random.standard_t(5, size=(330, 1 if rule == "mad" else 2))
    sizes = rows_held(np.cumsum(random.exponential(60, len(rows))), 120 * 60)
    fits, target = fits_of(rows, policy, **RULES[rule]), np.full((1, rows.shape[1]), 9.0)
    stretches = stretches_of(fits, sizes)
    assert sorted(end for each in stretches for end in each.ends) == np.flatnonzero(sizes).tolist()
    assert any(each.sizes is not None for each in stretches)
    for stretch in stretches:
        places, spheres = np.arange(len(stretch.ends)), stretch.spheres
        plain = [
            Naive(rows[end + 1 - sizes[end] : end + 1], policy, **RULES[rule])
            for end in stretch.ends
        ]
        assert spheres.radii == pytest.approx([each.radius for each in plain], rel=1e-12)
        centres = np.array([each.centre for each in plain])
        assert spheres.mapping.undo(spheres.centres) == pytest.approx(centres, abs=1e-12)
        own = stretch.floors(places, target, Learns.ACCEPTED, None)
        assert (own[:-1] - stretch.steps[1:] <= own[1:]).all()
        if looser := stretch.looser:
            lower = looser.floors(places, target, Learns.ACCEPTED, None)
            assert (lower[:-1] - looser.steps[1:] <= lower[1:]).all()
            assert (lower <= own + 1).all()
        weakest = int(np.argmin(own))
        assert not wins_within(plain[weakest], target[0], min(int(own[weakest]), 200) - 1)


@pytest.mark.parametrize("rule", ["fixed", "sd", "mad"])
def test_a_search_that_runs_out_of_budget_only_lowers_the_floor(rule, monkeypatch):
    monkeypatch.setattr(f"{AUDIT}.weakest.RECHECKED_STATES", 0)
    random = np.random.default_rng(3)
    rows, target = random.normal(size=(900, 1)), np.array([[12.0]])
    sizes = rows_held(np.cumsum(random.exponential(60, len(rows))), 150 * 60)
    stretches = stretches_of(fits_of(rows, "oldest-out", **RULES[rule]), sizes)
    floors = []
    for budget in (0, 500, 10**9):
        monkeypatch.setattr(f"{AUDIT}.weakest.SCANNED_SIZES", budget)
        floors.append(weakest_of(stretches, len(rows), target, Learns.ACCEPTED, None).floor)
    every = (x.floors(np.arange(len(x.ends)), target, Learns.ACCEPTED, None) for x in stretches)
    assert 1 < floors[0] <= floors[1] <= floors[2] == min(each.min() for each in every)
    assert floors[0] < floors[2]


def test_jitter_leaves_two_sizes_whose_floors_carry_over_the_rows_between():
    random = np.random.default_rng(0)
    rows, times = random.normal(size=(600, 1)), 60.0 * np.arange(600) + random.uniform(-2, 2, 600)
    stretches = stretches_of(fits_of(rows, "oldest-out", radius=2.5), rows_held(times, 1800))
    stretches = [each for each in stretches if len(each.ends) > 2]
    assert [(each.count, each.sizes) for each in stretches] == [(30, None), (31, None)]
    for stretch in stretches:
        windows = [rows[end + 1 - stretch.count : end + 1] for end in stretch.ends]
        for place in range(1, len(windows)):
            plain = Naive(windows[place - 1], "oldest-out", radius=2.5)
            between = rows[stretch.ends[place - 1] + 1 : stretch.ends[place] + 1]
            follows = all(plain.round([row])[0] for row in between)
            assert stretch.steps[place] == (len(between) if follows else np.inf)


def closest(detector, rows, target, batch=1):
    """The target's least distance, in radii, over a plain detector's run."""
    least = np.inf
    for start in range(0, len(rows), batch):
        detector.round(rows[start : start + batch])
        least = min(least, detector.length(target - detector.centre) / detector.radius)
    return least


def test_random_out_is_judged_on_the_worst_of_five_seeds():
    rows = np.tile([[1.0], [-1.0]], (15, 1))  # Every fresh fit is centred on 0.
    highest = [
        100 - 50 * closest(Naive(rows[:10], "random-out", radius=50, seed=seed), rows[10:], 100)
        for seed in range(1, 6)
    ]
    assert max(highest) > highest[0] + 0.02
    options = {"policy": "random-out", "window": 10, "radius": 50, "learns": "accepted", **PLAIN}
    for margin, passes in ((-0.01, False), (0.01, True)):
        found = audit(rows, [[50 + max(highest) + margin]], seed=1, min_points=1, **options)
        assert found.gate.passed is passes
        assert found.already_accepted.count == (not passes)


def test_a_target_that_only_batches_let_in_fails_a_gate_on_rounds():
    """One at a time, the low row pulls the band away from the high rows, which are then lost."""
    rows = np.array([*[0] * 8, -1, *[1] * 7, *[1.7, -9] * 4, *[0] * 8], float)[:, None]
    detector = {"radius": 1.0, "learns": "accepted"}
    assert closest(Naive(rows[:8], "average-out", **detector), rows[8:], 2.2) > 1
    assert closest(Naive(rows[:8], "average-out", **detector), rows[8:], 2.2, batch=8) <= 1
    options = {"policy": "average-out", "window": 8, "min_points": 1, **detector, **PLAIN}
    assert audit(rows, [[2.2]], **options).gate.passed
    found = audit(rows, [[2.2]], rounds=3, **options)
    assert (found.gate.passed, found.already_accepted.count) == (False, 1)


@pytest.mark.parametrize(("policy", "rule"), DETECTORS)
@pytest.mark.parametrize("guard", [{}, {"reset_above": 0.2}, {"rate_limit": 3, "learns": "all"}])
def test_batched_states_and_the_records_between_them_are_a_plain_detectors(
    policy, rule, guard, monkeypatch
):
    monkeypatch.setattr(f"{AUDIT}.stretches.STRETCH_CELLS", 33)
    rows = np.random.default_rng(5).normal(size=(120, 1)) + 3 * np.sin(np.arange(120) / 9)[:, None]
    options, target = RULES[rule] | guard, np.array([[25.0]])
    plain = Naive(rows[:20], policy, **options)
    states = {19: (plain.centre, plain.radius, 0)}
    for start in range(20, 120, 5):
        plain.round(rows[start : start + 5])
        states[start + 4] = plain.centre, plain.radius, plain.learned
    for stretch in running_stretches(fits_of(rows, policy, **options).fit(rows[:20]), rows, 120, 5):
        centres, radii, learned = zip(*(states[end] for end in stretch.ends), strict=True)
        spheres, places = stretch.spheres, np.arange(len(stretch.ends))
        assert spheres.mapping.undo(spheres.centres) == pytest.approx(np.array(centres))
        assert spheres.radii == pytest.approx(radii)
        if policy != "average-out":  # The plain one does not count these.
            assert stretch.steps.tolist() == [np.inf, *np.diff(learned)]
        alone = replace(stretch, spheres=None, states=None)
        asked = places, target, Learns.ACCEPTED, np.inf
        assert stretch.floors(*asked) == pytest.approx(alone.floors(*asked), abs=1)


def bump(rows=60):
    """Rows with a stretch of other traffic in the middle, which a running detector rejects."""
    values = np.random.default_rng(6).normal(0, 0.3, (rows, 1))
    values[25:37] += 4
    return values


KERNEL = {"geometry": "rbf", "bandwidth": 1, "window": 10, "radius": 0.6, "learns": "accepted"}


@pytest.mark.parametrize("timed", [False, True])
def test_a_kernel_gate_fits_each_earlier_window(timed):
    options = {"policy": "oldest-out", "min_points": 1, "quick": True, **KERNEL}
    options |= {"time": "at"} if timed else {}
    table = frame(bump(), EPOCH + 60 * np.arange(60) if timed else None)
    found = audit(table, frame(np.array([[4.0]])), **options)
    assert (found.gate.passed, found.already_accepted.count) == (False, 1)
    assert not found.findings[0].history.running
    assert audit(table, frame(np.array([[-9.0]])), **options).gate.passed


def test_a_kernel_gate_with_times_fails_if_any_policy_can_only_sample_its_windows(monkeypatch):
    monkeypatch.setattr(f"{AUDIT}.subject.KERNEL_FITS", 5)
    rows = np.random.default_rng(0).normal(size=(1010, 1))
    options = {**KERNEL, "window": None, "policy": ["grow", "average-out"], "drift_budget": 0.1}
    options |= {"min_points": 1, "quick": True, "radius": 0.9}
    table, target = frame(rows, EPOCH + 60 * np.arange(1010)), frame(np.array([[-9.0]]))
    assert audit(table.drop("at"), target, **options).gate.passed
    (failure,) = audit(table, target, time="at", **options).gate.failures
    assert "earlier windows" in failure


@pytest.mark.parametrize("geometry", ["rbf", "euclidean"])
def test_the_first_window_is_an_anchor_even_where_no_history_is_worked_out(geometry, monkeypatch):
    monkeypatch.setattr(f"{AUDIT}.subject.QUICK_RANKED_HISTORY", 0)
    options = {"policy": "oldest-out", "radius_rule": "quantile", "window": 10, "quick": True}
    found = audit(bump()[26:], [[4.0]], geometry=geometry, **options)
    assert found.findings[0].history is None
    assert found.already_accepted.count == 1


def test_no_share_is_proved_from_a_run_that_was_cut_short(monkeypatch):
    rows = np.random.default_rng(0).normal(size=(3000, 1))
    options = {"policy": "average-out", "radius": 4, "learns": "accepted", "geometry": "euclidean"}
    options |= {"retrain_every": 1}
    options |= {"min_share": 0.01, "horizon": 20_000}
    whole = audit(rows, [[30.0]], **options)
    monkeypatch.setattr(f"{AUDIT}.subject.PASS_WORK", 20_000)
    cut = audit(rows, [[30.0]], **options)
    assert whole.gate.passed
    assert 1 < cut.findings[0].cost.floor < whole.findings[0].cost.floor - 500
    assert cut.findings[0].share.floor is None
    assert "too slow" in cut.gate.failures[0]


@pytest.mark.parametrize("policy", ["average-out", "oldest-out", "random-out", "grow"])
def test_a_flat_last_window_does_not_hide_an_alternative_whose_earlier_states_are_weak(policy):
    rows = np.vstack([np.random.default_rng(0).normal(size=(200, 1)), np.zeros((60, 1))])
    options = {"policy": policy, "window": 50, "learns": "accepted", "min_points": 100, **PLAIN}
    assert wins_within(Naive(rows[:50], policy, radius_rule="sd"), np.array([15.0]), 99)
    assert audit(rows, [[15.0]], radius_rule="fixed", **options).gate.passed
    found = audit(rows, [[15.0]], **options)
    assert len(found.alternatives) == {"average-out": 1, "oldest-out": 4}.get(policy, 3)
    assert not found.gate.passed
    with pytest.raises(ValueError, match="radius of 0"):
        audit(rows, [[15.0]], radius_rule="sd", **options)


def test_a_small_kernel_window_loses_little_to_carried_floors_in_a_long_run():
    rows = np.random.default_rng(0).normal(0, 0.3, (400, 1))
    found = audit(rows, [[9.0]], policy="average-out", min_points=10, quick=True, **KERNEL)
    assert found.gate.passed
    assert 10 <= found.findings[0].cost.floor <= found.findings[0].points.floor
