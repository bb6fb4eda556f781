"""Mixed traffic under ``average-out``, if normal records were never rejected.

Real detectors do reject them, which favours the attacker: use the proved share for those.
Shifts and offsets are in radii, along the line to the target. See docs/proofs/unfiltered.md.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from poisonbound.core.arrays import Vector
from poisonbound.core.claim import Basis, Claim, Side
from poisonbound.core.limits import MAX_HORIZON, MAX_WINDOW
from poisonbound.core.numbers import Number, positive, proportion, whole
from poisonbound.core.samples import finite_array

UNFILTERED = "average-out with a fixed radius, and no normal record is ever rejected"
_INDEPENDENT = "each arrival is independently hostile, or else an independent normal record"
_CENTRED = "normal records have mean offset 0, and hostile ones lie on the edge facing the target"
_GROWTHS = (0, 0.1, 0.3, 1, 2, 4, 8, 16, 32, 64)
_MOST_TERMS = 10**6


def mean_shift(window: Number, share: Number, arrivals: Number | None = None) -> Claim:
    """The mean shift after some arrivals, or in the long run. It is a mean, not a ceiling.

    >>> round(mean_shift(window=100, share=0.2).value, 6)
    0.25
    """
    mean, _ = _moments(window, share, 0, arrivals)
    return _expected(mean)


def shift_variance(
    window: Number, share: Number, variance: Number, arrivals: Number | None = None
) -> Claim:
    """The variance of the shift, where a normal record's offset has this `variance`.

    >>> round(shift_variance(window=100, share=0.2, variance=0.1).value, 6)
    0.002073
    """
    _, spread = _moments(window, share, variance, arrivals)
    return _expected(spread)


def _expected(value: float) -> Claim:
    assumptions = (UNFILTERED, _INDEPENDENT, _CENTRED)
    return Claim(value, Side.ABOUT, Basis.EXPECTED, "unfiltered moments", assumptions)


def _moments(
    window: Number, share: Number, variance: Number, arrivals: Number | None
) -> tuple[float, float]:
    count, hostile = whole(window, "window", most=MAX_WINDOW), proportion(share, "share")
    noise, normal = positive(variance, "variance", or_zero=True), 1 - hostile
    if arrivals is None:
        return hostile / normal, (noise + hostile / normal**2) / (2 * count - 1)
    kept, push, mixing = 1 - normal / count, hostile / count, hostile * normal / count**2
    fading = hostile + normal * (1 - 1 / count) ** 2
    step = [  # Acts on 1, the mean, its square, and the variance.
        [1, 0, 0, 0],
        [push, kept, 0, 0],
        [push**2, 2 * push * kept, kept**2, 0],
        [normal * noise / count**2 + mixing, 2 * mixing, mixing, fading],
    ]
    steps = whole(arrivals, "arrivals", least=0, most=MAX_HORIZON)
    _, mean, _, spread = np.linalg.matrix_power(np.array(step), steps)[:, 0]
    return float(mean), float(spread)


def breach_probability(
    window: Number, share: Number, gap: Number, arrivals: Number, offsets: ArrayLike | None = None
) -> Claim:
    """At least the chance that any attacker's shift reaches `gap` within the arrivals.

    Normal offsets are drawn from `offsets`. Without them they have mean 0 and lie within ±1.

    >>> round(breach_probability(100, 0.2, gap=0.6, arrivals=10_000).value, 3)
    0.015
    """
    count = whole(window, "window", least=2, most=MAX_WINDOW)
    hostile, level = proportion(share, "share"), positive(gap, "gap")
    steps = whole(arrivals, "arrivals", most=MAX_HORIZON)
    law = finite_array([-1, 1] if offsets is None else offsets, "offsets", dimensions=1)
    logs = (_log_breach(count, hostile, level, steps, law, growth) for growth in _GROWTHS)
    chance = min(max(math.exp(min(*logs, 0)) * (1 + 1e-6), math.ulp(0)), 1.0)
    return Claim(chance, Side.AT_MOST, Basis.PROVED, "potential", (UNFILTERED, _INDEPENDENT))


def _log_breach(
    window: int, share: float, gap: float, arrivals: int, offsets: Vector, growth: float
) -> float:
    """The bound for a potential that grows by exp(growth) in all, at its best length."""
    first = growth / arrivals - math.log(share)
    terms = min(int(window * math.log(max(1000 * window * first, 1))) + 2, _MOST_TERMS)
    tilts = first * np.exp(np.arange(terms + 1) * math.log1p(-1 / window))
    handed_on = math.log1p(-share) + _log_mean_exp(tilts[:-1], offsets)
    spare = growth / arrivals + np.log(-np.expm1(tilts[1:-1] - first))
    weights = np.concatenate([[0], np.cumsum(handed_on[:-1] - spare)])
    at_start = np.logaddexp.accumulate(weights)
    at_gap = np.logaddexp.accumulate(weights + window * gap * tilts[:-1])
    left_over = math.log(arrivals) + weights + handed_on + window * gap * tilts[1:]
    return growth + float(np.min(np.logaddexp(at_start, left_over) - at_gap))


def _log_mean_exp(tilts: Vector, offsets: Vector) -> Vector:
    """At least log E exp(tilt × offset): the function is convex, so its chords lie above it."""
    knots, top = np.geomspace(tilts[-1], tilts[0], 256), offsets.max()
    values = [knot * top + math.log(np.exp(knot * (offsets - top)).mean()) for knot in knots]
    return np.asarray(np.interp(tilts, knots, values))


def burst_peak(window: Number, hostile: Number, normal: Number) -> Claim:
    """The mean shift just after a burst, once bursts and normal stretches have long alternated.

    A 5% share, sent in bursts, moves the centre a whole radius:

    >>> round(burst_peak(window=100, hostile=100, normal=1900).value, 6)
    1.0
    """
    count = whole(window, "window", most=MAX_WINDOW)
    burst = whole(hostile, "hostile", most=MAX_HORIZON)
    pause = whole(normal, "normal", most=MAX_HORIZON)
    peak = burst / count / (1 - (1 - 1 / count) ** pause)
    return Claim(peak, Side.ABOUT, Basis.EXPECTED, "periodic bursts", (UNFILTERED, _CENTRED))


def burst_ceiling(window: Number, burst: Number, rate: Number) -> Claim:
    """The most that hostile records add to the shift, if their bursts are limited.

    Every stretch with n normal records holds at most `burst` + `rate` × n hostile ones.

    >>> round(burst_ceiling(window=100, burst=10, rate=0.05).value, 6)
    0.1495
    """
    count = whole(window, "window", most=MAX_WINDOW)
    at_once = positive(burst, "burst", or_zero=True)
    sustained = positive(rate, "rate", or_zero=True)
    ceiling = (at_once / count + sustained * (1 - 1 / count)) * (1 + 1e-14)
    assumptions = (UNFILTERED, "the normal records' own offsets add to this")
    return Claim(ceiling, Side.AT_MOST, Basis.PROVED, "limited bursts", assumptions)
