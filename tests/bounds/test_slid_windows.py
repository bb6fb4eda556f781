"""Earlier windows are measured from the last one's anchor, however far away that is."""

import math

import numpy as np
import pytest

from poisonbound.families.sphere.bounds.points import target_floors
from poisonbound.families.sphere.choices import Policy, RadiusRule
from poisonbound.families.sphere.engine.linear_sphere import Sphere
from poisonbound.families.sphere.engine.tracking import slide
from poisonbound.families.sphere.guard_options import Guards
from poisonbound.families.sphere.retraining import Retraining
from poisonbound.families.sphere.space import Space
from poisonbound.geometry.linear import LinearMap
from tests.bounds.plain_detector import PlainDetector, edge
from tests.bounds.windows import window_floors

COUNT, UP = 40, np.ones(1)


def earlier_floors(retraining, early, anchor, target):
    """The floor of each window of the early rows, in a series that then jumps to the anchor."""
    normal = np.vstack([early, np.full((COUNT, 1), anchor)])
    space = Space(LinearMap.diagonal(UP), 3.0)
    sphere = Sphere.start(retraining, space, normal[-COUNT:], seed=0)
    log, mapped = slide(sphere, normal, COUNT), sphere.mapping.apply
    windows = mapped(normal), COUNT, log.centres, log.radii
    return window_floors(retraining, *windows, mapped(target[None]), None)[: len(early) - COUNT + 1]


@pytest.mark.parametrize(
    "retraining",
    [
        Retraining(Policy.AVERAGE_OUT),
        Retraining(Policy.AVERAGE_OUT, guards=Guards(drift_budget=1.0)),
        Retraining(Policy.GROW),
        Retraining(Policy.OLDEST_OUT),
        Retraining(Policy.AVERAGE_OUT, RadiusRule.SD),
        Retraining(Policy.OLDEST_OUT, RadiusRule.SD),
        Retraining(Policy.OLDEST_OUT, RadiusRule.MAD),
    ],
)
def test_no_earlier_window_gets_more_than_a_fresh_fit_on_it(retraining):
    early, target = np.random.default_rng(0).normal(size=(4 * COUNT, 1)), 6 * UP
    fresh = []
    for start in range(3 * COUNT + 1):
        rows = early[start : start + COUNT]
        middle = np.median(rows) if retraining.radius_rule is RadiusRule.MAD else rows.mean()
        snapshot = PlainDetector(retraining, rows, 3.0).snapshot()
        fresh.append(target_floors(snapshot, target[None] - middle, None)[0])
    for anchor in (1e13, -1e14, 1e15, -1e16):
        assert (earlier_floors(retraining, early, anchor, target) <= fresh).all()
    assert earlier_floors(retraining, early, 1e3, target) == pytest.approx(fresh, abs=1)


def test_rows_that_round_to_one_point_are_not_a_frozen_band():
    retraining = Retraining(Policy.AVERAGE_OUT, RadiusRule.SD)
    faint = 1e-20 * np.random.default_rng(0).normal(size=(COUNT, 1))
    detector = PlainDetector(retraining, faint)
    while not detector.accepts(10 * UP):
        detector.round([edge(detector, UP)])
    assert earlier_floors(retraining, faint, 5.0, 10 * UP)[0] <= detector.learned
    assert earlier_floors(retraining, 0 * faint, 5.0, 10 * UP)[0] == math.inf
