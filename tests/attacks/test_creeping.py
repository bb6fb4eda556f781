"""The attack on nearest-out, replayed on a naive detector that keeps the data's own units."""

from dataclasses import replace

import numpy as np
import pytest

from poisonbound.core.domain import Domain
from poisonbound.families.sphere.attacks.attack_plan import STALLED, TOO_SLOW, AttackPlan
from poisonbound.families.sphere.attacks.cell_attack import creeping
from poisonbound.families.sphere.attacks.cheapest import cheapest_attack
from poisonbound.families.sphere.attacks.goal import Goal
from poisonbound.families.sphere.attacks.greedy import greedy_walk
from poisonbound.families.sphere.attacks.schedules import Schedule
from poisonbound.families.sphere.engine.linear_sphere import Sphere
from poisonbound.families.sphere.guard_options import Guards
from poisonbound.families.sphere.options import SphereOptions
from poisonbound.families.sphere.space import fit_space


def rows(width, count=60):
    return np.random.default_rng(width).normal(size=(count, width))


def detector(window, **options):
    design = SphereOptions.checked(policy="nearest-out", **{"geometry": "euclidean", **options})
    space = fit_space(design, window, np.ones(window.shape[1], bool))
    return Sphere.start(design.retraining, space, window, 0)


def ahead(sphere, gap):
    return sphere.mapping.undo((1 + gap) * sphere.radius * np.eye(len(sphere.centroid))[0])


def attack(sphere, target, domain=None, rounds=None):
    plan, trace = cheapest_attack(
        sphere, Goal(target, domain or Domain.everything(len(target)), rounds)
    )
    return plan.with_records(trace)


def breaches(window, sphere, trace, target, sigmas=None):
    """Whether a detector that recomputes everything accepts each record, and then the target."""
    window, mapping = window.copy(), sphere.mapping
    matrix = np.diag(mapping.weights) @ (
        mapping.mixing.T if mapping.mixing.size else np.eye(len(target))
    )

    def distances(points, point):
        return np.linalg.norm((points - point) @ matrix, axis=1)

    def accepts(records):
        centre = window.mean(axis=0)
        spread = np.sqrt((distances(window, centre) ** 2).mean())
        return (distances(records, centre) <= (sigmas * spread if sigmas else sphere.radius)).all()

    for number in np.unique(trace.rounds):
        if not accepts(records := trace.records[trace.rounds == number]):
            return False
        for record in records:
            window[distances(window, record).argmin()] = record
    return accepts(target[None])


@pytest.mark.parametrize("geometry", ["euclidean", "scaled", "mahalanobis"])
@pytest.mark.parametrize("origin", [0.0, 1e6])
@pytest.mark.parametrize("width", [1, 2, 8, 100])
def test_an_attack_works_on_a_naive_detector(width, origin, geometry):
    window = rows(width) * np.geomspace(0.3, 3, width) + origin
    sphere = detector(window, geometry=geometry)
    trace = attack(sphere, target := ahead(sphere, 1))
    assert trace.succeeded
    assert breaches(window, sphere, trace, target)


@pytest.mark.parametrize("distinct", [1, 7])
def test_copies_share_a_cell(distinct):
    window = rows(5)[np.arange(60) % distinct] + 1e6
    sphere = detector(window, radius=4)
    trace = attack(sphere, target := ahead(sphere, 1))
    assert breaches(window, sphere, trace, target)


def test_rounds_keep_the_deadline():
    sphere = detector(window := rows(16) + 1e6)
    trace = attack(sphere, target := ahead(sphere, 1.5), rounds=6)
    assert trace.rounds[-1] <= 6
    assert breaches(window, sphere, trace, target)


@pytest.mark.parametrize("width", [1, 6])
def test_a_re_estimated_radius_is_followed(width):
    sphere = detector(window := rows(width), sigmas=3)
    trace = attack(sphere, target := ahead(sphere, 20))
    assert trace.strategy == ("ferrying" if width == 1 else "greedy")
    assert breaches(window, sphere, trace, target, sigmas=3)


@pytest.mark.parametrize("geometry", ["euclidean", "mahalanobis"])
@pytest.mark.parametrize("whole", [False, True])
def test_records_are_valid(geometry, whole):
    numbers = np.rint(20 * np.abs(rows(6))) * (1 if whole else 0.05)
    categories = np.eye(3)[np.arange(60) % 3]
    window = np.hstack([numbers, categories])
    high = np.array([np.inf, *numbers.max(axis=0)[1:], 1, 1, 1])
    domain = Domain(np.zeros(9), high, np.arange(9) >= (0 if whole else 6), np.array([[6, 9]]))
    sphere, target = detector(window, geometry=geometry), window[0].copy()
    target[0] = 2.5 * window[:, 0].max()
    trace = attack(sphere, target, domain)
    assert breaches(window, sphere, trace, target)
    assert ((trace.records >= 0) & (trace.records <= high)).all()
    assert (trace.records[:, domain.integer] % 1 == 0).all()
    assert (trace.records[:, 6:].sum(axis=1) == 1).all()


def test_a_drift_budget_stalls_the_search_at_the_budget():
    sphere = detector(rows(8), guards=Guards(drift_budget=0.5))
    trace = attack(sphere, ahead(sphere, 2))
    assert (trace.succeeded, trace.stopped) == (False, STALLED)
    assert trace.shift == pytest.approx(0.5, abs=0.01)


def test_a_reset_stops_the_search():
    sphere = detector(rows(8), guards=Guards(reset_above=0.1))
    trace = attack(sphere, ahead(sphere, 2))
    assert trace.stopped == STALLED
    assert 0 < trace.shift < 1


def test_a_hopeless_pace_ends_the_search_early():
    sphere = detector(rows(8))
    trace = attack(sphere, ahead(sphere, 1e6))
    assert trace.stopped == TOO_SLOW
    assert trace.length < 1000
    assert trace.shift > 1


def test_a_wide_window_costs_about_one_record_a_point_for_each_radius():
    sphere = detector(rows(32, 100), radius=7.3)
    assert attack(sphere, ahead(sphere, 2)).length <= 197


def test_a_record_that_strays_into_another_cell_is_taken_at_little_cost():
    sphere = detector(window := rows(20, 400) * np.geomspace(0.01, 1, 20) + 1e6)
    goal, traces = Goal(target := ahead(sphere, 1), Domain.everything(20), None), []
    chosen = creeping(sphere, goal)
    for strategy in (chosen, replace(chosen, slack=0.0)):
        plan = AttackPlan(sphere, goal, strategy, Schedule(5000))
        traces.append(plan.with_records(plan.run()))
    hasty, exact = traces
    assert breaches(window, sphere, hasty, target)
    assert not np.allclose(hasty.records[:400] - 1e6, exact.records[:400] - 1e6)
    assert hasty.length <= 1.05 * exact.length


def test_foresight_gets_past_where_abandoned_points_stall_plain_greed():
    sphere = detector(window := rows(4, 100), radius=3.6)
    assert greedy_walk(window, 3.6, np.eye(4)[0], steps=8000).shifts[-1] < 12
    assert attack(sphere, ahead(sphere, 15)).length < 4000
