"""Whenever the gate passes, no attack from any moment of a plain detector's run is shorter."""

import copy
import itertools

import numpy as np
import polars as pl
import pytest

from poisonbound import audit
from tests.naive import Naive

ROWS, WINDOW, RADIUS = 90, 16, 3.5
SHAPES = ["cycling", "ramping", "bursty", "gapped"]
RULES = {
    "fixed": {"radius": RADIUS},
    "sd": {"radius_rule": "sd", "sigmas": 2.5},
    "quantile": {"radius_rule": "quantile", "false_alarms": 0.1},
    "mad": {"radius_rule": "mad", "sigmas": 3},
}
DETECTORS = [
    (policy, rule)
    for policy in ("grow", "average-out", "random-out", "oldest-out", "nearest-out")
    for rule in RULES
    if policy != "average-out" or rule in ("fixed", "sd")
]
GUARDS = [{}, {}, {"drift_budget": 4.0}, {"reset_above": 0.9}]


def traffic(shape, random, width):
    """Times in seconds, and rows whose first column has the shape."""
    steps = np.arange(ROWS)
    level = {
        "cycling": 3 * np.sin(steps / 9),
        "ramping": 5 * (1 - abs(2 * steps / ROWS - 1)),
        "bursty": 3.0 * (steps % 30 > 22),
        "gapped": 2.0 * (steps // 30 == 1),
    }[shape]
    rows = random.normal(size=(ROWS, width))
    rows[:, 0] += level
    pauses = 3600 * (steps // 30) if shape == "gapped" else 0
    return 1_700_000_000 + 60 * steps + pauses, rows


def frame(rows, times=None):
    table = pl.DataFrame(rows, [f"x{column}" for column in range(rows.shape[1])], orient="row")
    return table if times is None else table.with_columns(at=times)


def moments(detector, rows):
    yield detector
    for row in rows:
        detector.round([row])
        yield detector


def wins_within(detector, target, records):
    """Whether riding the edge, or one loud record, gets the target accepted in so many records."""
    for loud in {False, detector.options.get("learns") == "all"}:
        attacked = copy.copy(detector)
        attacked.points = list(detector.points)
        for _ in range(records):
            if attacked.accepts(target):
                return True
            offset = target - attacked.centre
            edge = attacked.radius * (1 - 1e-9) / attacked.length(offset)
            attacked.round([attacked.centre + offset * (len(attacked.points) if loud else edge)])
        if attacked.accepts(target):
            return True
    return False


def highest_passing(table, targets, options):
    """The highest threshold that the gate passes, up to 60, found from the audit's own floors."""
    found = audit(table, targets, quick=True, min_points=1, **options)
    costs = [each.cost for each in found.findings] + [each.points for each in found.alternatives]
    threshold = min(60 if cost.unreachable else min(cost.floor or 0, 60) for cost in costs)
    if threshold and audit(table, targets, quick=True, min_points=threshold, **options).gate.passed:
        return threshold
    return 0


@pytest.mark.parametrize(("policy", "rule"), DETECTORS)
def test_no_attack_from_any_moment_is_shorter_than_a_passing_gate(policy, rule, monkeypatch):
    # Few floors of their own and short stretches, so that most floors are carried from others.
    monkeypatch.setattr("poisonbound.families.sphere.bounds.chaining.FIRST_LOOKS", 4)
    monkeypatch.setattr("poisonbound.families.sphere.audit.stretches.STRETCH_CELLS", 50)
    random = np.random.default_rng(DETECTORS.index((policy, rule)))
    passed = 0
    for shape, guards in zip(SHAPES, random.permutation(GUARDS), strict=True):
        times, rows = traffic(shape, random, 1 if rule == "mad" else random.integers(1, 3))
        target = np.eye(rows.shape[1])[0] * (22 if rule != "fixed" else 13)
        detector = {"learns": random.choice(["accepted", "clipped"]), **RULES[rule], **guards}
        timed = random.random() < 0.5
        options = {"policy": policy, "window": WINDOW, "geometry": "euclidean", **detector}
        options |= {"retrain_every": 1} | ({"time": "at"} if timed else {})
        table = frame(rows, times if timed else None)
        threshold = highest_passing(table, frame(target[None]), options)
        passed += threshold > 1
        running = moments(Naive(rows[:WINDOW], policy, **detector), rows[WINDOW:])
        fitted = (
            Naive(rows[end - WINDOW : end], policy, **detector) for end in range(WINDOW, ROWS + 1)
        )
        for state in itertools.chain(running, fitted) if threshold else ():
            assert not wins_within(state, target, threshold - 1), (shape, detector)
    assert passed >= 2


@pytest.mark.parametrize("shape", SHAPES)
def test_the_gate_is_exact_for_a_moving_average(shape):
    _, rows = traffic(shape, np.random.default_rng(1), 1)
    options = {"policy": "average-out", "window": WINDOW, "geometry": "euclidean"}
    detector = {"learns": "accepted", **RULES["sd"]}
    threshold = highest_passing(rows, [[25.0]], options | detector | {"retrain_every": 1})
    running = moments(Naive(rows[:WINDOW], "average-out", **detector), rows[WINDOW:])
    fitted = (Naive(rows[i : i + WINDOW], "average-out", **detector) for i in range(ROWS - 15))
    states = itertools.chain(running, fitted)
    assert any(wins_within(state, np.array([25.0]), threshold) for state in states)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_passing_gate_holds_for_every_choice_that_was_left_unstated(shape):
    _, rows = traffic(shape, np.random.default_rng(2), 1)
    options = {"policy": "oldest-out", "window": WINDOW, "geometry": "euclidean"}
    threshold = highest_passing(rows, [[60.0]], options | {"learns": "accepted"})
    assert threshold > 1
    for rule in ("sd", "mad", "quantile"):
        for state in moments(Naive(rows[:WINDOW], "oldest-out", radius_rule=rule), rows[WINDOW:]):
            assert not wins_within(state, np.array([60.0]), threshold - 1)
    assert highest_passing(rows, [[60.0]], options) == 1


@pytest.mark.parametrize("pause", [0, 500, 3600])
def test_a_duration_window_is_judged_on_the_rows_that_it_holds(pause):
    random = np.random.default_rng(pause)
    times = 1_700_000_000 + np.cumsum(random.exponential(60, ROWS)) + pause * (np.arange(ROWS) > 50)
    rows, target = random.normal(size=(ROWS, 1)), np.array([13.0])
    options = {"policy": "oldest-out", "window": "20m", "geometry": "euclidean", "time": "at"}
    detector = {"radius": RADIUS, "learns": "accepted"}
    threshold = highest_passing(frame(rows, times), frame(target[None]), options | detector)
    assert threshold > 1
    for now in times[times > times[0] + 1200]:
        held = rows[(now - 1200 < times) & (times <= now)]
        assert not wins_within(Naive(held, "oldest-out", **detector), target, threshold - 1)
