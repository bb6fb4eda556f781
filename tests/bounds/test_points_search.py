"""A beam search over records and batches on the oracle, against running detectors' floors."""

import copy
import itertools

import numpy as np
import pytest

from poisonbound.families.sphere.bounds.points import points_floor
from poisonbound.families.sphere.choices import Policy, RadiusRule
from poisonbound.families.sphere.guard_options import Guards
from poisonbound.families.sphere.retraining import Retraining
from poisonbound.families.sphere.snapshot import Snapshot
from tests.naive import Naive

BEAM, DEPTH = 5, 5
DETECTORS = [
    (policy, rule, guards)
    for policy, rule in itertools.product(Policy, RadiusRule)
    for guards in ({}, {"drift_budget": 1.5})
    if not (policy is Policy.AVERAGE_OUT and rule.needs_points)
] + [(Policy.AVERAGE_OUT, RadiusRule.FIXED, {"leak": 0.15, "drift_budget": 0.9})]


def snapshot_of(detector, retraining):
    points, centre = np.array(detector.points) - detector.anchor, detector.centre - detector.anchor
    mean = centre if retraining.policy is Policy.AVERAGE_OUT else points.mean(axis=0)
    spread, first = max(detector.variance, 0), detector.first_radius
    return Snapshot(retraining, len(points), centre, detector.radius, mean, spread, first, points)


def after(detector, push, batch):
    later = copy.copy(detector)
    later.points = list(detector.points)
    later.round([detector.centre + push * detector.radius * (1 - 1e-10)] * batch)
    return later


def searched(start, heading, pushes, batches):
    """Yield the records, the rounds and the farthest accepted point of the best attacks found."""
    beams = {0: [start]}
    for rounds in range(1, DEPTH + 1):
        found = {}
        for (sent, beam), batch, push in itertools.product(beams.items(), batches, pushes):
            if sent + batch <= 2 * DEPTH:
                found.setdefault(sent + batch, []).extend(after(each, push, batch) for each in beam)
        for sent, states in found.items():
            states.sort(key=lambda state: -state.centre @ heading - state.radius)
            yield sent, rounds, states[0].centre + heading * states[0].radius * (1 - 1e-9)
        beams = {sent: states[: BEAM // len(batches)] for sent, states in found.items()}


def try_to_beat(policy, rule, guards, seed):
    """Returns how many accepted points were held against their floors."""
    random = np.random.default_rng(seed)
    width = 1 if rule is RadiusRule.MAD else random.integers(1, 3)
    sigmas, rate = random.choice([0.6, 1.0, 1.5, 3.0]), random.choice([0.01, 0.3])
    window = random.standard_t(random.choice([1, 3]), size=(random.integers(1, 9), width))
    options = {"sigmas": sigmas, "false_alarms": rate, "seed": seed, **guards}
    detector = Naive(window, policy, radius=random.uniform(0.3, 3), radius_rule=rule, **options)
    retraining = Retraining(policy, rule, sigmas, rate, guards=Guards(**guards))
    directions = random.normal(size=(3, width))
    earlier, heading, aside = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    for _ in range(random.choice([0, 2, 7])):
        detector = after(detector, earlier, random.integers(1, 3))
    snapshot, held = snapshot_of(detector, retraining), 0
    pushes = [heading, -heading, aside * (width > 1)]
    for batches in ([1], [1, 2, 5]):
        for sent, rounds, target in searched(detector, heading, pushes, batches):
            if detector.length(target - detector.centre) > detector.radius + 1e-7:
                deadline = rounds if len(batches) > 1 else None
                certificate = points_floor(snapshot, target - detector.anchor, deadline)
                assert not certificate.unreachable, (seed, sent, deadline)
                assert (certificate.floor or 0) <= sent, (seed, sent, deadline)
                held += 1
    return held


@pytest.mark.parametrize(("policy", "rule", "guards"), DETECTORS)
def test_no_search_beats_a_floor(policy, rule, guards):
    seeds = range(first := 100 * DETECTORS.index((policy, rule, guards)), first + 20)
    assert any(try_to_beat(policy, rule, guards, seed) for seed in seeds)
