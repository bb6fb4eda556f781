"""Attacks that lie so near the edge that rounding could decide their replay."""

import numpy as np
import pytest

from poisonbound import audit
from poisonbound.families import costs

NOISE = np.random.default_rng(0).normal(size=(1200, 3))
REFITTED = {"scales": "refitted", "learns": "accepted", "retrain_every": 1, "quick": True}
QUANTILE = REFITTED | {"geometry": "mahalanobis", "radius_rule": "quantile"}


def silent_cost(rows, target, policy, false_alarms):
    options = QUANTILE | {"policy": policy, "learns": "all", "false_alarms": false_alarms}
    return audit(rows, [target], **options).findings[0].points_silent


@pytest.mark.parametrize("seed", [4, 5, 6])
def test_a_copy_of_the_row_that_sets_the_quantile_is_accepted(seed):
    rows = np.random.default_rng(seed).normal(size=(12, 2)).round()
    assert silent_cost(rows, [900, 700], "random-out", 0.3).replayed_by == "reference"


@pytest.mark.parametrize("seed", [1, 6])
def test_records_lie_farther_inside_where_the_columns_nearly_follow_each_other(seed):
    noise = np.random.default_rng(seed).normal(size=(40, 3))
    rows = noise[:, :1] + 2e-6 * noise * [0, 1, 1]
    assert silent_cost(rows, [6, 6, 6], "oldest-out", 0.05).replayed_by == "reference"


def test_an_attack_that_fails_its_replay_still_fails_the_gate(monkeypatch):
    """The last window has the shortest attack, although an earlier one has the least floor."""
    rows, target = NOISE[:130, :2].copy(), [6, 0]
    rows[:99, 1] = 0
    rows[100:, 0] *= 1.5
    options = REFITTED | {"policy": "random-out", "window": 100, "radius": 3.5}
    options["geometry"] = "mahalanobis"
    found = audit(rows, [target], **options).findings[0]
    short, replay = found.points.attack, costs._replay
    assert short < found.cost.attack
    monkeypatch.setattr(costs, "_replay", lambda *x: replay(*x) if x[2].length > short else None)
    result = audit(rows, [target], min_attack=short + 1, **options)
    assert result.findings[0].points.attack is None
    assert not result.gate.passed
    assert costs.NOT_CONFIRMED in result.gate.failures[0]
