"""One contract for every policy, radius rule, learning mode and guard."""

import copy
import itertools
import zlib

import numpy as np
import pytest

from poisonbound import Hypersphere, InputError, Threat, certify, simulate
from poisonbound.core.trace import Leg
from poisonbound.families.replay import wins
from poisonbound.families.sphere.audit.state import SphereState
from poisonbound.families.sphere.choices import Learns, Policy, RadiusRule
from tests.naive import Naive

RULES = {
    "fixed": {"radius": 2.0},
    "quantile": {"radius_rule": "quantile", "false_alarms": 0.1},
    "sd": {"radius_rule": "sd", "sigmas": 2},
    "mad": {"radius_rule": "mad", "sigmas": 2},
}
GUARDS = [{}, {"drift_budget": 0.6}, {"leak": 0.1}, {"rate_limit": 2}, {"reset_above": 0.45}]


def allowed(options):
    try:
        Hypersphere(**options)
    except InputError:
        return False
    return True


CELLS = [
    options
    for policy, rule, learns, guard in itertools.product(Policy, RadiusRule, Learns, GUARDS)
    if allowed(options := {"policy": policy, "learns": learns, **RULES[rule], **guard})
]


def name(options):
    return "-".join(f"{key}={value}" for key, value in options.items())


@pytest.fixture(params=CELLS, ids=name)
def cell(request):
    options = request.param
    rng = np.random.default_rng(zlib.crc32(name(options).encode()))
    width = 1 if options.get("radius_rule") == "mad" else int(rng.integers(1, 4))
    window = rng.standard_t(4, size=(int(rng.integers(6, 14)), width)) + 10
    return options, window, rng


def fitted(options, window):
    return Hypersphere(geometry="euclidean", **options).fit(window)


def unit(rng, width):
    direction = rng.normal(size=width)
    return direction / np.linalg.norm(direction)


def target_at(detector, gap, rng):
    return detector.centroid + (1 + gap) * detector.radius * unit(rng, len(detector.centroid))


def test_only_the_stated_combinations_are_refused():
    # No quantile or mad for average-out; a leak only for it, fixed, and not learning all.
    assert len(CELLS) == (5 * 4 - 2) * 3 * 4 + 2


def test_the_detector_and_its_reference_equal_the_oracle(cell):
    options, window, rng = cell
    detector, oracle = fitted(options, window), Naive(window, **options)
    for done in range(25):
        if done % 12 == 0:  # The reference must be able to take over from any state.
            plain = SphereState(detector.fitted).reference(1)
        size = rng.choice([1, 1, 1, 3, 20])
        batch = oracle.centre + oracle.radius * rng.normal(0.3, 0.6, (size, window.shape[1]))
        accepted = oracle.round(batch)
        assert (detector.offer(batch, batch=True) == accepted).all()
        assert (plain.offer(batch, batch=True).accepted == accepted).all()
        for centre in (detector.centroid, plain.mapping.undo(plain.now.centre)):
            assert centre == pytest.approx(oracle.centre)
        assert [detector.radius, plain.now.radius] == pytest.approx([oracle.radius] * 2, abs=1e-9)


# Only here may the attack fail on a target that is not proved unreachable.
OPEN = {
    "reset_above": {
        "average-out accepted fixed",
        "random-out clipped fixed",
        "oldest-out accepted fixed",
        "oldest-out all fixed",
        "nearest-out accepted fixed",
        "nearest-out clipped quantile",
    },
    "rate_limit": {
        "random-out all mad",
        "nearest-out clipped fixed",
        "nearest-out accepted quantile",
        "nearest-out clipped quantile",
        "nearest-out accepted mad",
    },
}


def is_open(options, rounds):
    """A rate limit stops an attack only together with a deadline."""
    detector = f"{options['policy']} {options['learns']} {options.get('radius_rule', 'fixed')}"
    guards = OPEN if rounds else ["reset_above"]
    return any(guard in options and detector in OPEN[guard] for guard in guards)


@pytest.mark.parametrize("rounds", [None, 4])
def test_our_attack_works_on_the_oracle_and_respects_the_floor(cell, rounds):
    options, window, rng = cell
    detector = fitted(options, window)
    threat = Threat(target_at(detector, rng.uniform(0.1, 0.9), rng), rounds=rounds)
    certificate, trace = certify(detector, threat), simulate(detector, threat)
    assert certificate.floor is not None or certificate.reason
    if certificate.unreachable or (not trace.succeeded and is_open(options, rounds)):
        assert not trace.succeeded
        assert trace.stopped
        return
    assert trace.succeeded, trace.stopped
    oracle = Naive(window, **options)
    silent = oracle.replay(trace.records, trace.rounds)
    assert silent or options["learns"] == "all"
    assert oracle.accepts(threat.target)
    plain = SphereState(detector.fitted).reference(1)
    assert wins([Leg(trace.records, trace.rounds)], plain, threat.target)
    assert len(trace.records) >= (certificate.floor or 1)
    assert trace.rounds.max() <= (rounds or len(trace.records))


def random_attack(detector, target, rounds, longest, rng):
    """The records that a random attacker had learned when it won, or None."""
    stray, back = rng.choice([0, 0.1, 0.5]), rng.choice([0, 0, 0.3])
    loud, batch = rng.choice([1, 1, 3, 30]), rng.choice([1, 2, 5, 15])
    for _ in range(rounds or longest):
        size = 1 if rounds is None else rng.integers(1, batch + 1)
        heading = (target - detector.centroid) / np.linalg.norm(target - detector.centroid)
        pushes = heading + stray * rng.normal(size=(size, len(target)))
        pushes *= np.where(rng.random((size, 1)) < back, -1, 1)
        pushes *= loud * (1 - 1e-12) / np.linalg.norm(pushes, axis=1, keepdims=True)
        detector.offer(detector.centroid + detector.radius * pushes, batch=True)
        if detector.distance([target])[0] <= 1:
            return int(detector.fitted.sphere.state.memory.tally["learned"][0])
    return None


@pytest.mark.parametrize("running", [False, True], ids=["fresh", "running"])
def test_a_random_attacker_never_beats_the_floor(cell, running):
    options, window, rng = cell
    detector = fitted(options, window)
    if running:
        detector.offer(rng.normal(10.5, 1, (15, window.shape[1])))
    before = int(detector.fitted.sphere.state.memory.tally["learned"][0])
    for rounds in (None, 2, 6):
        target = target_at(detector, rng.uniform(0.05, 1.2), rng)
        certificate = certify(detector, Threat(target, rounds=rounds))
        longest = min(certificate.floor or 30, 60)
        for _ in range(6):
            learned = random_attack(copy.deepcopy(detector), target, rounds, longest, rng)
            if learned is not None:
                assert not certificate.unreachable
                assert learned - before >= (certificate.floor or 0)


@pytest.mark.parametrize("policy", ["average-out", "oldest-out", "grow"])
def test_the_random_attacker_is_strong_enough_to_expose_a_floor_that_is_too_high(policy):
    rng = np.random.default_rng(0)
    detector = fitted({"policy": policy, "radius": 2.0}, rng.normal(10, 1, (12, 2)))
    target = target_at(detector, 0.8, rng)
    floor = certify(detector, Threat(target)).floor
    costs = [random_attack(copy.deepcopy(detector), target, None, 60, rng) for _ in range(30)]
    assert floor <= min(cost for cost in costs if cost is not None) <= 1.25 * floor
