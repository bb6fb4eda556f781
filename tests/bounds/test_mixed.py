"""The unfiltered model and the restoring force, against enumeration and simulation."""

from collections import defaultdict
from fractions import Fraction

import numpy as np
import pytest

from poisonbound import mixed
from poisonbound.core.claim import Basis, Side
from poisonbound.core.errors import InputError


@pytest.mark.parametrize(
    ("window", "share", "offsets", "arrivals", "mean", "variance"),
    [
        pytest.param(5, "1/4", [-0.5, 0.5], 8, 0.2425031583203125, 0.06099032626941793, id="R52"),
        pytest.param(10, "1/2", [0], 12, 0.45963991233736304, 0.030341818752163264, id="R53"),
        pytest.param(3, "1/10", [-1, 0.5, 0.5], 6, 0.098039, 0.12150552114566667, id="R54"),
    ],
)
def test_moments_match_the_reference(window, share, offsets, arrivals, mean, variance):
    assert mixed.mean_shift(window, share, arrivals).value == pytest.approx(mean, rel=1e-12)
    claim = mixed.shift_variance(window, share, np.var(offsets), arrivals)
    assert claim.value == pytest.approx(variance, rel=1e-12)


def test_moments_settle_at_their_limits():
    assert mixed.mean_shift(100, 0.2, 10**12).value == pytest.approx(0.25)
    limit = mixed.shift_variance(100, 0.2, 0.1).value
    assert mixed.shift_variance(100, 0.2, 0.1, 10**12).value == pytest.approx(limit)


def exact_breach(window, share, offsets, arrivals, gap):
    alive = {Fraction(0): Fraction(1)}
    for _ in range(arrivals):
        moved = defaultdict(Fraction)
        for shift, chance in alive.items():
            moved[shift + Fraction(1, window)] += chance * share
            for offset in offsets:
                after = shift + (Fraction(offset) - shift) / window
                moved[after] += chance * (1 - share) / len(offsets)
        alive = {shift: chance for shift, chance in moved.items() if shift < gap}
    return 1 - sum(alive.values())


@pytest.mark.parametrize(
    ("window", "share", "offsets", "arrivals", "gap", "exact"),
    [
        pytest.param(5, "1/4", [-0.5, 0.5], 10, "1", 0.01539218425750732421875, id="R55"),
        pytest.param(4, "1/10", [0], 16, "3/4", 0.0180260479652383, id="R56"),
    ],
)
def test_breach_bound_covers_the_reference(window, share, offsets, arrivals, gap, exact):
    claim = mixed.breach_probability(window, share, gap, arrivals, offsets)
    assert exact <= claim.value <= 10 * exact
    assert (claim.side, claim.basis) == (Side.AT_MOST, Basis.PROVED)


@pytest.mark.parametrize("seed", range(30))
def test_breach_bound_covers_enumeration(seed):
    random = np.random.default_rng(seed)
    window, offsets = int(random.integers(2, 7)), list(random.integers(-4, 5, 2) / 4)
    share, gap = (Fraction(int(top), 20) for top in (random.integers(1, 9), random.integers(5, 30)))
    exact = exact_breach(window, share, offsets, 7, gap)
    assert exact <= mixed.breach_probability(window, share, gap, 7, offsets).value <= 1


def test_breach_bound_is_near_a_long_simulation():
    random = np.random.default_rng(0)
    shift, peak = np.zeros((2, 4000))
    for _ in range(1000):
        normal = random.choice([-1, 1], len(shift)) - shift
        shift += np.where(random.random(len(shift)) < 0.2, 1, normal) / 100
        peak = np.maximum(peak, shift)
    seen = np.mean(peak >= 0.55)
    assert seen <= mixed.breach_probability(100, 0.2, 0.55, 1000).value <= 5 * seen


def test_bursts_meet_their_formulas():
    shift = 0.0
    for _ in range(200):
        shift = shift * (1 - 1 / 50) ** 30 + 6 / 50
    assert mixed.burst_peak(50, hostile=6, normal=30).value == pytest.approx(shift)
    assert shift <= mixed.burst_ceiling(50, burst=6, rate=6 / 30).value


def test_a_full_token_bucket_meets_the_burst_ceiling():
    shift = 0.0
    for _ in range(2000):
        shift = (shift + 2 / 50) * (1 - 1 / 50)
    assert mixed.burst_ceiling(50, burst=6, rate=2).value == pytest.approx(shift + 6 / 50)


def test_restoring_force_matches_the_reference_r57():
    rows = [[-0.9], [-0.3], [0.2], [1]]
    assert mixed.restoring_force(rows, [5], "1/2").value == pytest.approx(3 / 20)
    assert mixed.restoring_force(rows, [5], "1/2", clipped=True).value == pytest.approx(0.4)


def test_tipping_point_is_marked_as_an_approximation():
    rows = np.random.default_rng(0).normal(size=(20_000, 2)) / 3.035
    claim = mixed.tipping_point(rows, [3, 0])
    assert claim.value == pytest.approx(0.297, abs=0.01)
    assert (claim.side, claim.basis) == (Side.ABOUT, Basis.APPROXIMATE)
    assert 0.45 < mixed.tipping_point(rows, [3, 0], clipped=True).value < 0.5


def test_resets_hold_a_simulated_attack_below_both_bounds():
    random = np.random.default_rng(0)
    rows, shift, shifts = np.linspace(-0.8, 0.8, 100), 0.0, []
    for _ in range(5000):
        step = 1 if random.random() < 0.2 else random.choice(rows) - shift
        shift += step / 100 if abs(step) <= 1 else 0
        shift = 0.0 if np.sum(abs(rows - shift) > 1) > 5 else shift
        shifts.append(shift)
    ceiling = mixed.ceiling_with_resets(rows[:, None], [3], tolerated=5).value
    assert ceiling - 0.02 < max(shifts) <= ceiling
    assert np.mean(shifts) <= mixed.mean_shift_with_resets(100, 0.2, 0.05, 5000).value


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: mixed.mean_shift(100, 1), "share must lie"),
        (lambda: mixed.mean_shift(2.5, 0.1), "whole number"),
        (lambda: mixed.breach_probability(100, 0.1, 1, 10**13), "limit"),
        (lambda: mixed.breach_probability(100, 0.1, 1, 10, [np.nan]), "finite"),
        (lambda: mixed.tipping_point([[1, 2]], [1]), "1 values"),
        (lambda: mixed.tipping_point([["a"]], [1]), "numbers"),
        (lambda: mixed.restoring_force([[1]], [0], 1), "no direction"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
