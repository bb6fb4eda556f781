"""A search that chooses the evictions as well as the records, against the floors for any rule."""

import copy
import itertools

import numpy as np
import pytest

from poisonbound.families.sphere.bounds.points import points_floor
from poisonbound.families.sphere.choices import Policy, RadiusRule
from poisonbound.families.sphere.guard_options import Guards
from poisonbound.families.sphere.retraining import Retraining
from tests.bounds.plain_detector import PlainDetector, edge, unit

BEAM, DEPTH = 6, 8


def successors(detector, heading, batch):
    aside = unit(np.roll(heading, 1) - heading / 2)
    chooses = detector.retraining.policy is Policy.RANDOM_OUT
    evictions = [
        lambda points: (points @ heading).argmin(),
        lambda points: np.argsort(points @ heading)[len(points) // 2],
        lambda points: np.linalg.norm(points - detector.centre, axis=1).argmin(),
        lambda points: np.linalg.norm(points - detector.centre, axis=1).argmax(),
    ]
    pushes = [heading, -heading, aside] + [heading / 2, heading / 8] * (not chooses)
    for push, evict in itertools.product(pushes, evictions if chooses else [None]):
        later = copy.copy(detector)
        later.round([edge(detector, push)] * batch, evict)
        yield later


def try_to_beat(policy, rule, seed):
    """Yield the floor over the records sent, for each point that became accepted."""
    random = np.random.default_rng(seed)
    guards = Guards(drift_budget=random.choice([None, None, 2.0]))
    sigmas, rate = random.choice([0.8, 1.5, 3]), random.choice([0.01, 0.3])
    retraining = Retraining(policy, rule, sigmas, rate, guards=guards)
    width = 1 if rule is RadiusRule.MAD else random.integers(1, 3)
    points = random.standard_t(random.choice([1, 30]), size=(random.integers(2, 16), width))
    start = PlainDetector(retraining, points, radius=random.uniform(0.5, 3))
    heading, batch = unit(random.normal(size=width)), random.choice([1, 1, 3])
    for _ in range(random.choice([0, 0, 3])):
        start = next(successors(start, -heading, 1))
    beam = [start]
    for rounds in range(1, DEPTH + 1):
        found = [later for each in beam for later in successors(each, heading, batch)]
        beam = sorted(found, key=lambda each: -edge(each, heading) @ heading)[:BEAM]
        target = edge(beam[0], heading)
        if np.linalg.norm(target - start.centre) > start.radius * (1 + 1e-7):
            certificate = points_floor(start.snapshot(), target, rounds if batch > 1 else None)
            assert not certificate.unreachable, seed
            yield (certificate.floor or 0) / (rounds * batch)


@pytest.mark.parametrize("rule", RadiusRule)
@pytest.mark.parametrize("policy", [policy for policy in Policy if policy.evicts])
def test_no_choice_of_records_and_evictions_beats_the_floor(policy, rule):
    assert max(ratio for seed in range(12) for ratio in try_to_beat(policy, rule, seed)) == 1


def test_the_luckiest_run_meets_the_floor():
    points = np.random.default_rng(0).standard_t(2, size=(200, 1))
    detector = PlainDetector(Retraining(Policy.RANDOM_OUT), points, radius=3.0)
    target = np.array([9.0])
    floor = points_floor(detector.snapshot(), target, None).floor
    while not detector.accepts(target):
        detector.round([edge(detector, np.ones(1))], evict=np.argmin)
    assert detector.learned == floor


def test_the_luckiest_run_nearly_meets_the_floor_of_a_widening_band():
    points = np.repeat([0.0, 10.0], [495, 5])[:, None]
    detector = PlainDetector(Retraining(Policy.RANDOM_OUT, RadiusRule.SD, 3.0), points)
    target = np.array([1.5 * detector.radius])
    floor = points_floor(detector.snapshot(), target, None).floor
    while not detector.accepts(target):
        detector.round([edge(detector, np.ones(1))], evict=np.argmin)
    assert detector.learned - 1 <= floor <= detector.learned


def test_a_budget_can_lift_a_centre_that_has_left_its_anchor():
    """Evicting a point far to the side swings the centre round, with no gain in the mean."""
    ahead, points = np.array([1.0, 0]), np.vstack([np.zeros((48, 2)), [[0, 1e3], [0, -1e3]]])
    retraining = Retraining(Policy.RANDOM_OUT, guards=Guards(drift_budget=0.3))
    detector = PlainDetector(retraining, points, radius=1.0)
    for _ in range(12):
        detector.round([edge(detector, -ahead)], evict=lambda _: 0)
    snapshot, target = detector.snapshot(), 0.94 * ahead
    detector.round([detector.centre], evict=lambda points: points[:, 1].argmin())
    assert detector.accepts(target)
    assert points_floor(snapshot, target, None).floor == 1


@pytest.mark.parametrize(
    ("policy", "rule"),
    [
        (Policy.RANDOM_OUT, RadiusRule.SD),
        (Policy.RANDOM_OUT, RadiusRule.QUANTILE),
        (Policy.OLDEST_OUT, RadiusRule.QUANTILE),
    ],
)
@pytest.mark.parametrize("budget", [None, 5.0])
def test_a_refitted_radius_is_sharpened_only_with_no_budget(policy, rule, budget):
    points = np.random.default_rng(0).normal(size=(200, 8))
    retraining = Retraining(policy, rule, 1.5, guards=Guards(drift_budget=budget))
    snapshot = PlainDetector(retraining, points).snapshot()
    target = 2 * snapshot.radius * np.eye(8)[0]
    plain, sharp = (points_floor(snapshot, target, None, refine=s).floor for s in (False, True))
    assert (sharp > plain) == (budget is None)
