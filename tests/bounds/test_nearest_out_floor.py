"""The nearest-out ceiling that reads the stored points, against searches for a longer shift."""

from dataclasses import replace

import numpy as np
import pytest

from poisonbound.families.sphere.attacks.greedy import greedy_walk
from poisonbound.families.sphere.bounds.make_cases import snapshot_cases
from poisonbound.families.sphere.bounds.nearest_out import nearest_out_ceiling, nearest_out_held
from poisonbound.families.sphere.bounds.points import points_floor
from poisonbound.families.sphere.choices import Policy
from poisonbound.families.sphere.retraining import Retraining
from tests.bounds.plain_detector import PlainDetector

SEQUENCES = 300


def shifts(window, pushes):
    """The centre's distance from its start after each record, for many sequences of pushes."""
    windows, reached = np.repeat(window[None], len(pushes), axis=0), []
    for push in pushes.swapaxes(0, 1):
        records = windows.mean(axis=1) + push
        nearest = ((windows - records[:, None]) ** 2).sum(axis=2).argmin(axis=1)
        windows[np.arange(len(windows)), nearest] = records
        reached.append(np.linalg.norm(windows.mean(axis=1), axis=1))
    return np.transpose(reached)


def farthest_shifts(window, steps, random):
    """Evolve whole sequences of pushes in the unit ball, and keep the best shift at each length."""
    best, farthest = np.zeros((steps, window.shape[1])), np.zeros(steps)
    for noise in np.geomspace(1, 0.01, 40):
        changed = random.random((SEQUENCES, steps, 1)) < 0.5
        pushes = best + noise * changed * random.normal(size=(SEQUENCES, *best.shape))
        pushes /= np.maximum(np.linalg.norm(pushes, axis=2, keepdims=True), 1)
        reached = shifts(window, pushes)
        best, farthest = pushes[reached[:, -1].argmax()], np.maximum(farthest, reached.max(axis=0))
    return farthest


def floors(window, gaps):
    squares, stretch = (window**2).sum(axis=1), np.linalg.norm(window, 2)
    return np.array([nearest_out_held.min_points(squares, gap, stretch) for gap in gaps])


@pytest.mark.parametrize("count", [1, 2, 3, 5, 8])
def test_no_evolved_attack_beats_the_floor(count):
    random, met = np.random.default_rng(count), 0
    for scale in (0, 0.3, 1, 4):
        for width in (1, 2, 5):
            window = scale * random.standard_t(3, size=(count, width))
            window -= window.mean(axis=0)
            steps = random.integers(2, 2 * count + 2)
            proved = floors(window, farthest_shifts(window, steps, random))
            assert (proved <= np.arange(1, steps + 1)).all()
            met += (proved[1:] == np.arange(2, steps + 1)).any()
    assert met


@pytest.mark.parametrize("scale", [0.01, 0.5, 1, 3])
def test_no_greedy_walk_in_many_dimensions_beats_the_floor(scale):
    window = scale * np.random.default_rng(0).normal(size=(30, 200)) / np.sqrt(200)
    window -= window.mean(axis=0)
    walk = greedy_walk(window, 1.0, window[0], steps=200)
    assert (floors(window, walk.shifts[::33]) <= np.arange(1, 201)[::33]).all()


def test_the_stored_points_raise_the_floor():
    window = np.random.default_rng(0).normal(size=(100, 32))
    snapshot = PlainDetector(Retraining(Policy.NEAREST_OUT), window, radius=7.3).snapshot()
    spread = np.array([snapshot.variance / 7.3**2])
    assert nearest_out_ceiling.min_points(100, np.array([2.0]), spread)[0] == 134
    assert points_floor(snapshot, 3 * 7.3 * np.eye(32)[0], None).floor == 153


def test_the_floor_allows_for_a_mean_and_a_variance_that_the_points_do_not_show():
    window = np.random.default_rng(0).normal(size=(100, 32))
    snapshot = PlainDetector(Retraining(Policy.NEAREST_OUT), window, radius=7.3).snapshot()
    cases = snapshot_cases(snapshot, 3 * 7.3 * np.eye(1, 32), None)
    assert nearest_out_held.floor(cases) == 153
    assert nearest_out_held.floor(replace(cases, rows=cases.rows + 0.1)) < 153
    assert nearest_out_held.floor(replace(cases, variance=2 * cases.variance)) < 153
