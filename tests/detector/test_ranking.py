"""The running quantile and MAD equal those of the points held, whatever has happened to them."""

import tracemalloc

import numpy as np
import pytest

from poisonbound.families.sphere.choices import Learns, Policy, RadiusRule
from poisonbound.families.sphere.engine.linear_sphere import Sphere
from poisonbound.families.sphere.engine.ranking import LONGEST_ROUND
from poisonbound.families.sphere.engine.starting import first_state
from poisonbound.families.sphere.guard_options import Guards
from poisonbound.families.sphere.retraining import MAD_TO_SD, Retraining
from poisonbound.geometry.linear import LinearMap

STORING = [policy for policy in Policy if policy is not Policy.AVERAGE_OUT]
RULES = [(RadiusRule.MAD, 1), (RadiusRule.QUANTILE, 1), (RadiusRule.QUANTILE, 3)]


def started(window, **options):
    retraining, mapping = Retraining(**options), LinearMap.diagonal(np.ones(window.shape[1]))
    return Sphere(retraining, mapping, first_state(retraining, mapping, window, None, seed=0))


def radius_by_sorting(sphere):
    memory, retraining = sphere.state.memory, sphere.retraining
    points = memory.points[: sphere.count]
    if retraining.radius_rule is RadiusRule.MAD:
        assert memory.centre[0] == np.median(points)
        return retraining.sigmas * MAD_TO_SD * np.median(np.abs(points - np.median(points)))
    distances = np.sort(np.linalg.norm(points - memory.mean, axis=1))
    return distances[-1 - int(retraining.false_alarms * len(points) + 1e-9)]


@pytest.mark.parametrize("guards", [Guards(), Guards(reset_above=0.15)])
@pytest.mark.parametrize("count", [1, 2, 7, 40])
@pytest.mark.parametrize("policy", STORING)
@pytest.mark.parametrize(("rule", "width"), RULES)
def test_the_radius_is_that_of_the_points_held(rule, width, policy, count, guards):
    random = np.random.default_rng(count)

    def rows(length):  # With ties, outliers and changes of level.
        values = random.standard_t(2, (length, width)) + 3 * random.integers(2)
        return values.round(random.integers(3))

    options = {"policy": policy, "radius_rule": rule, "learns": Learns.ALL, "guards": guards}
    sphere = started(rows(count), false_alarms=0.1, **options)
    for length in [1] * 30 + [5, LONGEST_ROUND + 2, 1, 0, LONGEST_ROUND] + [1] * 30:
        assert sphere.radius == pytest.approx(radius_by_sorting(sphere), rel=1e-14, abs=0)
        sphere = sphere if length else sphere.copy()
        sphere.offer(rows(length), batch=True)


@pytest.mark.parametrize("policy", [Policy.GROW, Policy.AVERAGE_OUT])
def test_fitting_copies_no_window_that_is_not_stored(policy):
    window = np.random.default_rng(0).normal(size=(20_000, 200))
    started(window[:9], policy=policy, radius_rule=RadiusRule.SD)  # Compiling takes memory too.
    tracemalloc.start()
    sphere = started(window, policy=policy, radius_rule=RadiusRule.SD)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < window.nbytes / 10
    assert sphere.centroid == pytest.approx(window.mean(axis=0))
    assert sphere.radius == pytest.approx(3 * np.sqrt(window.var(axis=0).sum()))
