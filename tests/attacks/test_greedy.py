"""The cell search against stored values, a cone solver and a naive detector."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import chi2

from benchmarks.cell_solvers import bisected_gain, cone_gain, in_radii
from poisonbound.core.errors import InputError
from poisonbound.families.sphere.attacks.greedy import greedy_step, greedy_walk

REFERENCE = json.loads(Path(__file__).with_name("greedy_reference.json").read_text())
KINDS = ["gaussian", "copies", "grid", "collinear", "outliers"]


def small_case(kind, seed):
    random = np.random.default_rng([KINDS.index(kind), seed])
    count, width = random.integers(2, 16), random.integers(1, 7)
    window, heading = random.normal(size=(count, width)), random.normal(size=width)
    if kind == "copies":
        window = window[random.integers(count // 2, size=count)]
    elif kind == "grid":
        window, heading = np.rint(window), np.eye(width)[0]
    elif kind == "collinear":
        window = np.outer(window[:, 0], heading if seed % 2 else window[0])
    elif kind == "outliers":
        window[:2] *= 6
    return window, random.uniform(0.5, 3), heading / np.linalg.norm(heading)


def cone_gains(window, radius, heading):
    points = in_radii(window, radius)
    return np.array([cone_gain(points, heading, cell) for cell in range(len(points))])


def replaced(window, radius, record):
    """The window after a naive detector has taken the record, and the step that a point made."""
    assert np.linalg.norm(record - window.mean(axis=0)) <= radius
    nearest = np.linalg.norm(window - record, axis=1).argmin()
    after = window.copy()
    after[nearest] = record
    return after, (record - window[nearest]) / radius


@pytest.mark.parametrize("case", REFERENCE, ids=lambda case: case["name"])
def test_reference_steps(case):
    window, close = np.array(case["points"]), 1e-6 * case["radius"]
    step = greedy_step(window, case["radius"], case["target"] - window.mean(axis=0))
    assert step.index in case["tied_indices"]
    assert step.gain == pytest.approx(case["gain"], abs=close)
    np.testing.assert_allclose(step.cell_gains, np.array(case["cell_gains"], float), atol=close)


@pytest.mark.parametrize("kind", KINDS)
def test_every_cell_equals_the_cone_solver(kind):
    for seed in range(25):
        window, radius, heading = small_case(kind, seed)
        gains = greedy_step(window, radius, heading).cell_gains / radius
        np.testing.assert_allclose(gains, cone_gains(window, radius, heading), atol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_cached_steps_stay_the_best_on_a_naive_detector(kind):
    for seed in range(4):
        window, radius, heading = small_case(kind, seed)
        for record in greedy_walk(window, radius, heading, steps=20).records:
            best = np.nanmax(cone_gains(window, radius, heading))
            window, step = replaced(window, radius, record)
            assert step @ heading == pytest.approx(best, abs=1e-5)


def test_the_corrected_bisection_finds_the_same_gain():
    for seed in range(10):
        window, radius, heading = small_case("gaussian", seed)
        gain = bisected_gain(in_radii(window, radius), heading)
        assert greedy_step(window, radius, heading).gain / radius == pytest.approx(gain, abs=1e-5)


@pytest.mark.parametrize(("width", "shift"), [(2, 0.876), (8, 3.68), (32, 5.244)])
def test_five_windows_of_steps_reach_the_known_shift(width, shift):
    window = np.random.default_rng(width).normal(size=(100, width))
    walk = greedy_walk(window, np.sqrt(chi2.ppf(0.999, width)), np.eye(width)[0], steps=500)
    assert walk.shifts[-1] == pytest.approx(shift, abs=0.15)
    assert (walk.abandoned > 0) == (width < 32)


def test_the_guard_rescues_the_best_of_the_points_at_risk():
    window, radius = np.random.default_rng(0).normal(size=(20, 2)), 1.5
    heading, rescues = np.array([1.0, 0.0]), 0
    for record in greedy_walk(window, radius, heading, steps=40, guarded=True).records:
        gains = cone_gains(window, radius, heading)
        unguarded, _ = replaced(window, radius, greedy_step(window, radius, heading).record)
        at_risk = np.isnan(cone_gains(unguarded, radius, heading)) & ~np.isnan(gains)
        window, step = replaced(window, radius, record)
        expected = gains[at_risk].max() if at_risk.any() else np.nanmax(gains)
        assert step @ heading == pytest.approx(expected, abs=1e-5)
        rescues += at_risk.any()
    assert rescues


def test_memory_follows_a_large_window():
    window = np.random.default_rng(0).normal(size=(20_000, 8))
    greedy_walk(window[:50], 5.0, np.ones(8), steps=1)
    tracemalloc.start()
    walk = greedy_walk(window, 7.0, np.ones(8), steps=20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert walk.shifts[-1] > 0
    assert peak < 10 * window.nbytes


@pytest.mark.parametrize(
    ("window", "radius", "direction", "cause"),
    [
        ([[0.0, 1.0]], 1.0, [0.0, 0.0], "direction"),
        ([[0.0, 1.0]], 1.0, [1.0], "direction"),
        ([[0.0, np.nan]], 1.0, [1.0, 0.0], "NaN"),
        ([[0.0, 1.0]], -1.0, [1.0, 0.0], "radius"),
    ],
)
def test_bad_input_names_its_cause(window, radius, direction, cause):
    with pytest.raises(InputError, match=cause):
        greedy_step(window, radius, direction)
