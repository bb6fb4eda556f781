"""The hardened defaults keep steady traffic, and hold their printed limits under attack."""

import numpy as np
import pytest

from poisonbound import Hypersphere, hardened
from poisonbound.monitor.sphere.drift_notice import DriftNotice
from poisonbound.monitor.sphere.status import status_of

LAWS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "skewed": lambda rng, shape: rng.lognormal(size=shape),
    "heavy": lambda rng, shape: rng.standard_t(3, size=shape),
}


def budget_of(detector):
    return detector.design.retraining.guards.drift_budget


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("width", [1, 10])
def test_steady_traffic_raises_few_alarms_and_never_shrinks_it(law, width):
    rng = np.random.default_rng(width)
    detector = hardened(LAWS[law](rng, (3000, width)))
    radius, alarms = detector.radius, []
    for _ in range(30):
        alarms.append(1 - detector.offer(LAWS[law](rng, (1000, width))).mean())
        assert detector.radius == radius
    assert np.mean(alarms) < 0.02


def test_the_budget_covers_the_drift_in_the_normal_rows():
    rng = np.random.default_rng(0)
    swell = 4 * np.sin(np.arange(40_000) / 2000)[:, None] + rng.normal(size=(40_000, 1))
    detector = hardened(swell[:16_000], window=200)
    assert 1 < budget_of(detector) < 3
    assert 1 - detector.offer(swell[16_000:]).mean() < 0.02


def test_a_wild_row_buys_no_budget():
    rows = np.random.default_rng(0).normal(size=(3000, 1))
    rows[100] = 1500
    assert budget_of(hardened(rows, geometry="euclidean")) == 0.1


def test_a_given_budget_stands():
    assert budget_of(hardened(np.arange(100.0)[:, None], drift_budget=0)) == 0


@pytest.mark.parametrize("geometry", ["scaled", "euclidean", "mahalanobis"])
@pytest.mark.parametrize("rule", [{}, {"sigmas": 3}, {"sigmas": 3, "policy": "oldest-out"}])
@pytest.mark.parametrize("sign", [1, -1])
def test_creeping_comes_close_to_the_printed_limit_and_never_passes_it(geometry, rule, sign):
    mixing = np.array([[1, 0.8], [0, 0.6]])
    normal = np.random.default_rng(1).normal(size=(600, 2)) @ mixing * [5, 1] + [40, 7]
    detector = Hypersphere(
        geometry=geometry, window=50, learns="clipped", drift_budget=0.3, **rule
    ).fit(normal)
    limits = status_of(detector, normal[:0]).limits[0]
    limit, start = float(limits.above if sign > 0 else limits.below), detector.centroid[0]
    # The direction in which the accepted region reaches farthest in the first column.
    turns = np.linspace(0, 2 * np.pi, 2000)
    headings = np.column_stack([np.cos(turns), np.sin(turns)])
    headings /= detector.distance(detector.centroid + headings)[:, None]
    heading, farthest = headings[np.argmax(sign * headings[:, 0])], 0
    for _ in range(600):
        edge = heading / detector.distance([detector.centroid + heading])[0]
        records = detector.centroid + np.outer([0.999999, 1.001, 50], edge)
        accepted = records[detector.offer(records), 0]
        farthest = max(farthest, ((accepted - start) / (limit - start)).max())
    assert 0.99 < farthest <= 1


def lookout_on(normal):
    return DriftNotice.start(normal, np.ones(normal.shape[1], bool), 1000)


def creeping(rng, rows, width, share):
    values = rng.normal(size=(rows, width))
    values[rng.random(rows) < share] = np.eye(width)[0] * (2 + width**0.5)
    return values


@pytest.mark.parametrize("width", [1, 10])
def test_the_lookout_is_quiet_on_steady_traffic_and_speaks_once_an_episode(width):
    rng = np.random.default_rng(0)
    drift_notice = lookout_on(rng.normal(size=(2000, width)))
    assert drift_notice.see(rng.normal(size=(200_000, width))) == []
    for _ in range(2):
        (episode,) = drift_notice.see(creeping(rng, 20_000, width, 0.2))
        assert episode.place < 500
        assert drift_notice.see(rng.normal(size=(2000, width))) == []


def test_the_lookout_does_not_depend_on_the_batches():
    rng = np.random.default_rng(0)
    normal, stream = rng.normal(size=(1000, 2)), creeping(rng, 1500, 2, 0.3)
    whole, parts = lookout_on(normal), lookout_on(normal)
    (episode,) = whole.see(stream)
    places = [
        at + each.place for at in range(0, 1500, 7) for each in parts.see(stream[at : at + 7])
    ]
    assert places == [episode.place]
    assert np.array_equal(whole.recent, parts.recent)
