"""Each step of the quantile floors, where a search over whole attacks leaves too much room."""

from itertools import islice

import numpy as np
import pytest

from poisonbound.families.sphere.bounds.make_cases import snapshot_cases
from poisonbound.families.sphere.bounds.points import points_floor
from poisonbound.families.sphere.bounds.refitted_radius import quantile
from poisonbound.families.sphere.choices import Policy, RadiusRule
from poisonbound.families.sphere.retraining import Retraining
from tests.bounds.plain_detector import PlainDetector, edge

UP = np.ones(1)
TWO_OUTLIERS = np.repeat([-4.0, -3, -1, 0, 1], [1, 1, 14, 3, 21])[:, None]


def fitted(policy, points, false_alarms=0.05):
    return PlainDetector(Retraining(policy, RadiusRule.QUANTILE, 3.0, false_alarms), points)


def widest(detector, records):
    cases = snapshot_cases(detector.snapshot(), 9 * UP[None], None)
    return list(islice(quantile.radii(cases), records + 1))


@pytest.mark.parametrize("policy", [Policy.OLDEST_OUT, Policy.RANDOM_OUT])
def test_evicting_from_behind_meets_the_widest_radius(policy):
    detector = fitted(policy, TWO_OUTLIERS)
    for radius in widest(detector, 12):
        assert detector.radius == pytest.approx(radius, rel=1e-7)
        detector.round([edge(detector, UP)], evict=np.argmin)


def test_any_rule_may_evict_an_inner_point_a_whole_path_away():
    detector, radii = fitted(Policy.RANDOM_OUT, TWO_OUTLIERS), [1.0]
    for evicted in [4, 3] + [1] * 98:
        radii.append(radii[-1] + (2 * radii[-1] + evicted - 1) / 40)
    assert widest(detector, 100) == pytest.approx(radii)


def test_the_nearest_out_floor_follows_the_product_of_its_steps():
    snapshot = fitted(Policy.NEAREST_OUT, TWO_OUTLIERS).snapshot()
    paths = np.cumprod(1 + np.sqrt(1 + snapshot.variance + np.arange(60) / 40) / 40)
    floors = quantile.nearest_singly(snapshot_cases(snapshot, 2 * paths[:, None] - 1, None))
    assert set(np.arange(1, 61) - floors) <= {0, 1}


def test_in_batches_nearest_out_has_only_the_floor_for_any_rule():
    nearest, any_rule = (
        fitted(policy, TWO_OUTLIERS).snapshot()
        for policy in (Policy.NEAREST_OUT, Policy.RANDOM_OUT)
    )
    singly, batched = (points_floor(nearest, 9 * UP, T, refine=False).floor for T in (None, 99))
    assert singly > batched == points_floor(any_rule, 9 * UP, 99, refine=False).floor


def test_a_batch_is_tested_before_its_evictions_pull_the_centre_back():
    points = np.repeat([50.0, -1, 1, -50], [1, 19, 19, 1])[:, None]
    cases = [
        snapshot_cases(fitted(Policy.OLDEST_OUT, points).snapshot(), 5 * UP[None], rounds)
        for rounds in (None, 99)
    ]
    assert quantile.sliding_floor(cases[1]) < quantile.sliding_floor(cases[0])
