"""`retrain_every`: attacks, false alarms and running states all keep to the schedule."""

import numpy as np
import pytest

from poisonbound import Hypersphere, audit
from poisonbound.core.errors import InputError

NORMAL = np.random.default_rng(0).normal(size=(407, 2))
TARGET = np.array([6.0, 0.5])
POLICIES = ["grow", "average-out", "random-out", "oldest-out", "nearest-out"]


@pytest.mark.parametrize("batch", [7, 150])
@pytest.mark.parametrize("policy", POLICIES)
def test_the_attack_is_whole_batches_that_win_on_that_schedule(policy, batch):
    options = {"policy": policy, "window": 60}
    found = audit(NORMAL, [TARGET], retrain_every=batch, quick=True, **options)
    points = found.findings[0].points
    records = np.vstack([leg.records for leg in points.plan.legs()])
    assert points.floor <= points.attack == len(records)
    detector = Hypersphere(**options).fit(NORMAL)
    for each in records.reshape(-1, batch, 2):
        assert detector.distance([TARGET])[0] > 1
        detector.offer(each, batch=True)
    assert detector.distance([TARGET])[0] <= 1
    assert found.to_dict()["detector"]["retrain_every"] == batch
    assert f"after every {batch} arrivals" in str(found.detector)


def test_false_alarms_and_running_states_use_the_schedule():
    ramp = np.arange(400.0)[:, None] / 10
    options = {"policy": "oldest-out", "window": 10, "geometry": "euclidean", "radius": 1}
    rates = [
        audit(ramp, [[50.0]], retrain_every=batch, quick=True, **options).false_alarms
        for batch in (1, 100)
    ]
    assert rates[0]["oldest-out"].rate == 0
    assert rates[1]["oldest-out"].rate > 0.95
    # One batch of tens moves a moving average onto them. Learned singly, they get it 65% there.
    rows = np.concatenate([np.zeros(10), np.full(10, 10.0), np.zeros(10)])[:, None]
    options = {"policy": "average-out", "window": 10, "geometry": "euclidean", "radius": 10}
    found = audit(rows[:25], [[25.0]], retrain_every=10, quick=True, **options).findings[0]
    assert (found.history.weakest, found.history.attack) == (5, 10)


def test_a_deadline_contradicts_a_fixed_batch():
    with pytest.raises(InputError, match="give one of them"):
        audit(NORMAL, [TARGET], retrain_every=5, rounds=3)


def breaches(normal, radius, target, window, batch, share, horizon, runs=200):
    """The share of runs in which a plain one-feature detector comes to accept the target."""
    rng, centres, won = np.random.default_rng(1), np.full(runs, normal[-window:].mean()), False
    for _ in range(horizon // batch):
        steps = rng.choice(normal, (runs, batch)) - centres[:, None]
        steps[np.abs(steps) > radius] = 0
        centres += np.where(rng.random((runs, batch)) < share, radius, steps).sum(axis=1) / window
        won |= centres + radius >= target
    return won.mean()


def test_the_proved_share_holds_under_batches_and_falls_with_their_size():
    normal = np.random.default_rng(0).normal(size=3000)
    options = {"window": 1000, "geometry": "euclidean", "radius": 2.6, "horizon": 20_000}

    def share(batch, policy="average-out"):
        found = audit(normal[:, None], [[8.0]], policy=policy, retrain_every=batch, **options)
        return found.findings[0].share

    single, batched = share(1), share(50)
    assert 0.5 * single.floor < batched.floor < single.floor
    assert breaches(normal, 2.6, 8, 1000, 50, batched.floor, 20_000) <= 0.01
    assert breaches(normal, 2.6, 8, 1000, 50, 1.2 * batched.attack, 20_000) > 0.5
    assert share(1001).floor is None
    assert "average-out" in share(50, "grow").reason
