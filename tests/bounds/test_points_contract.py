"""Every policy, radius rule, learning mode and guard, against an independent attacker."""

import itertools
import math

import numpy as np
import pytest

from poisonbound.core.errors import InputError
from poisonbound.families.sphere.bounds.points import points_floor, target_floors
from poisonbound.families.sphere.bounds.theorems import NoTheorem, theorem_for
from poisonbound.families.sphere.choices import Learns, Policy, RadiusRule
from poisonbound.families.sphere.guard_options import Guards
from poisonbound.families.sphere.retraining import Retraining
from tests.bounds.plain_detector import PlainDetector, attack_round, edge, unit
from tests.bounds.windows import window_floors

GUARDS = {
    "unguarded": Guards(),
    "budget": Guards(drift_budget=1.2),
    "leak": Guards(leak=0.08),
    "rate": Guards(rate_limit=2),
    "reset": Guards(reset_above=0.5),
    "budget+leak": Guards(drift_budget=0.6, leak=0.05),
    "budget+rate+reset": Guards(drift_budget=0.5, rate_limit=3, reset_above=0.7),
}


def cells():
    for policy, rule, learns, guard in itertools.product(Policy, RadiusRule, Learns, GUARDS):
        try:
            Retraining(policy, rule, learns=learns, guards=GUARDS[guard])
        except InputError:
            continue
        yield policy, rule, learns, guard


CELLS = list(cells())
SEARCHED = {("grow", "fixed"), ("oldest-out", "fixed"), ("oldest-out", "sd")}


def drawn(cell, random):
    """A retraining of this cell, and a small window that is often heavy-tailed."""
    policy, rule, learns, guard = cell
    sigmas, false_alarms = random.choice([0.7, 1.05, 2, 3]), random.choice([0.01, 0.25])
    retraining = Retraining(policy, rule, sigmas, false_alarms, learns, GUARDS[guard])
    width = 1 if rule is RadiusRule.MAD else random.integers(1, 4)
    points = random.standard_t(random.choice([1.5, 30]), size=(random.integers(2, 13), width))
    return retraining, points


def try_to_beat(cell, batches, seed):
    """Attack, and hold each point that becomes accepted against its floor. Returns how many."""
    random = np.random.default_rng(seed)
    retraining, points = drawn(cell, random)
    detector = PlainDetector(retraining, points, radius=random.uniform(0.5, 4))
    most = random.choice([2, 4, 2 * len(points)]) if batches else 1
    heading = unit(random.normal(size=points.shape[1]))
    for _ in range(random.choice([0, 0, 3, 12])):
        attack_round(detector, heading, random, most, 0.8)
    snapshot, before, held = detector.snapshot(), detector.learned, 0
    heading = unit(random.normal(size=points.shape[1]))
    boldness = random.choice([1, 0.9, 0.6])
    for rounds in range(1, 18):
        attack_round(detector, heading, random, most, boldness)
        target = edge(detector, heading)
        is_new = np.linalg.norm(target - snapshot.centre) > snapshot.radius * (1 + 1e-7) + 1e-9
        if is_new and rounds in (1, 2, 3, 5, 9, 17):
            certificate = points_floor(snapshot, target, rounds if batches else None)
            assert not certificate.unreachable, (seed, rounds)
            assert (certificate.floor or 0) <= detector.learned - before, (seed, rounds)
            held += 1
    return held


@pytest.mark.parametrize("batches", [False, True], ids=["single", "batches"])
@pytest.mark.parametrize("cell", CELLS, ids="-".join)
def test_no_attack_beats_a_floor(cell, batches):
    held, seeds = 0, itertools.count(1000 * CELLS.index(cell))
    for seed in itertools.islice(seeds, 60):
        held += try_to_beat(cell, batches, seed)
        if held >= 10:
            break
    assert held


@pytest.mark.parametrize("rounds", [None, 3])
@pytest.mark.parametrize("cell", CELLS, ids="-".join)
def test_many_targets_get_the_floors_of_single_ones(cell, rounds):
    random = np.random.default_rng(CELLS.index(cell))
    retraining, points = drawn(cell, random)
    snapshot = PlainDetector(retraining, points, radius=2.0).snapshot()
    targets = random.normal(size=(4, points.shape[1])) * snapshot.radius * 2
    floors = target_floors(snapshot, targets, rounds)
    rejected = np.linalg.norm(targets, axis=1) > snapshot.radius
    assert (floors[~rejected] == 0).all()
    certificates = [points_floor(snapshot, target, rounds) for target in targets[rejected]]
    if rejected.all() and np.isfinite(floors.min()):
        assert floors.min() == min(each.floor or math.inf for each in certificates)
    for certificate, floor in zip(certificates, floors[rejected], strict=True):
        if certificate.floor is not None:
            assert 1 <= floor <= certificate.floor
            assert certificate.floor <= (certificate.attained or math.inf)
        elif certificate.unreachable:
            # It may keep its quick floor only where another target is at least as cheap.
            assert floor == math.inf or floors.min() in [0, *(each.floor for each in certificates)]
        else:
            assert math.isnan(floor)
            assert certificate.reason
            assert isinstance(theorem_for(retraining, rounds is not None), NoTheorem)


def fitted_windows(retraining, rows, window):
    """Each window's own detector, and the centres and radii that `window_floors` takes."""
    middle = np.median if retraining.radius_rule is RadiusRule.MAD else np.mean
    parts = [rows[start : start + window] for start in range(len(rows) - window + 1)]
    snapshots = [PlainDetector(retraining, part, radius=2.5).snapshot() for part in parts]
    centres = np.array([middle(part, axis=0) for part in parts])
    return snapshots, centres, np.array([snapshot.radius for snapshot in snapshots])


@pytest.mark.parametrize("rounds", [None, 4])
@pytest.mark.parametrize(
    "cell", [cell for cell in CELLS if cell[2] is not Learns.CLIPPED], ids="-".join
)
def test_every_window_gets_its_own_least_floor(cell, rounds):
    random = np.random.default_rng(CELLS.index(cell))
    retraining, points = drawn(cell, random)
    rows = 50 + random.normal(size=(14, points.shape[1]))
    targets = 50 + np.array([unit(random.normal(size=rows.shape[1])) * far for far in (4, 5, 9)])
    snapshots, centres, radii = fitted_windows(retraining, rows, 11)
    floors = window_floors(retraining, rows, 11, centres, radii, targets, rounds)
    for snapshot, centre, floor in zip(snapshots, centres, floors, strict=True):
        each = target_floors(snapshot, targets - centre, rounds)
        least = 0 if (each == 0).any() else each.min()
        searched = (retraining.policy, retraining.radius_rule) in SEARCHED
        if retraining.policy.evicts and not searched and floor < least:
            assert floor >= 0.7 * least - 1  # A single window's floor also reads its points.
        elif searched and floor != least:
            assert floor < least
            assert floor >= least - (1 if rounds is None else 0.3 * least) or math.isinf(least)
        else:
            np.testing.assert_equal(floor, least)


@pytest.mark.parametrize("rounds", [None, 4])
@pytest.mark.parametrize(
    "cell", [cell for cell in CELLS if cell[1] != "mad" and cell[2] == "accepted"], ids="-".join
)
def test_targets_bounded_together_never_get_too_high_a_floor(cell, rounds, monkeypatch):
    random = np.random.default_rng(CELLS.index(cell))
    retraining, _ = drawn(cell, random)
    rows = random.normal(size=(24, 3)) * [1, 1, 0.1]
    targets = np.array([unit(random.normal(size=3)) * 5.2 for _ in range(12)])
    _, centres, radii = fitted_windows(retraining, rows, 20)
    apart = window_floors(retraining, rows, 20, centres, radii, targets, rounds)
    monkeypatch.setattr("poisonbound.families.sphere.bounds.points.AIMED_PAIRS", 1)
    together = window_floors(retraining, rows, 20, centres, radii, targets, rounds)
    assert not (together > apart).any()
    assert ((together >= 1) == (apart >= 1)).all()
