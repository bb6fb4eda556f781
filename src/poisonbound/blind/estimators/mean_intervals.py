"""Intervals for a mean that assume no family of laws. Proofs: docs/proofs/intervals.md."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import stdtrit

from poisonbound.blind.distributions.mixture import genuine_share
from poisonbound.blind.distributions.univariate import Law
from poisonbound.blind.estimators.weights import Ranked, effective_count
from poisonbound.core.arrays import Vector

_THRESHOLDS = 60


def compatible_means(values: Vector, injected: float) -> tuple[float, float]:
    """The least and largest clean mean that some injection turns into exactly these values' law.

    >>> compatible_means(np.array([0.0, 1.0, 2.0, 9.0]), injected=0.25)
    (1.0, 4.0)
    """
    ordered = np.sort(values)
    ends = ordered[0], ordered[-1]
    return _trimmed_limits(ordered, genuine_share(injected), 0.0, ends)


def against_anyone(
    ranked: Ranked, genuine: float, ends: tuple[float, float], level: float
) -> tuple[float, float]:
    """Proved limits from values between `ends`, whatever was injected."""
    if ranked.weights is not None:
        return _weighted_against_anyone(ranked, ranked.weights, genuine, ends, level)
    slack = math.sqrt(math.log(2 / (1 - level)) / (2 * len(ranked.values)))
    return _trimmed_limits(ranked.values, genuine, min(slack, genuine), ends)


def _weighted_against_anyone(
    ranked: Ranked, weights: Vector, genuine: float, ends: tuple[float, float], level: float
) -> tuple[float, float]:
    """The genuine mean passes a threshold by at most the mixture's mean excess over `genuine`."""
    slack = math.sqrt(math.log(2 * _THRESHOLDS / (1 - level)) / (2 * effective_count(weights)))
    width, sums = ends[1] - ends[0], ranked.totals[0]
    marks, values = np.linspace(0, width, _THRESHOLDS + 1), ranked.values - ends[0]
    moments, below = np.append(0, np.cumsum(weights * values)), np.searchsorted(values, marks)
    shortfall = (marks * sums[below] - moments[below]) / sums[-1]
    excess = shortfall + moments[-1] / sums[-1] - marks
    low = np.max(marks - (shortfall + slack * marks) / genuine)
    high = np.min(marks + (excess + slack * (width - marks)) / genuine)
    return ends[0] + float(low), ends[0] + float(high)


def _trimmed_limits(
    ordered: Vector, genuine: float, slack: float, ends: tuple[float, float]
) -> tuple[float, float]:
    """The means of the lowest and of the highest genuine share, after `slack` moves to the end."""
    whole, part = divmod((genuine - slack) * len(ordered), 1)

    def head_mean(run: Vector, end: float) -> float:
        head = run[: int(whole)].sum() + (part * run[int(whole)] if part else 0)
        return float((slack * end + head / len(run)) / genuine)

    return head_mean(ordered, ends[0]), head_mean(ordered[::-1], ends[1])


@dataclass(frozen=True)
class Moments:
    """Sums over the records, where w is a weight and d a value's distance above the mean.

    `lean` sums w²d, `squares` (wd)², and `skew` is the sum of (wd)³ over `squares` to the 3/2.
    """

    mean: float
    weight: float
    squared_weight: float
    lean: float
    squares: float
    skew: float

    @staticmethod
    def of(ranked: Ranked) -> "Moments":
        """Sum them once, for the limits at any share."""
        pulls, weights, lean = ranked.values - ranked.mean, ranked.weights, 0.0
        if weights is not None:
            pulls *= weights
            lean = float(weights @ pulls)
        each = pulls * pulls
        squares = float(each.sum())
        skew = float((each / squares) @ pulls) / math.sqrt(squares) if squares else 0.0
        weight, squared = (float(totals[-1]) for totals in ranked.totals)
        return Moments(ranked.mean, weight, squared, lean, squares, skew)

    @property
    def count(self) -> float:
        """The effective number of records."""
        return self.weight**2 / self.squared_weight


def bounded_limits(sums: Moments, ends: tuple[float, float], level: float) -> Vector:
    """Proved limits on the mean of the mixture, which tighten when the values vary little."""
    width, needed = ends[1] - ends[0], math.log(2 / (1 - level))
    hoeffding = math.sqrt(8 * (needed + math.log(2)) / sums.squared_weight)
    stakes = np.geomspace(min(hoeffding, 0.3), 0.6, 8)
    costs = -np.log1p(-stakes) - stakes

    def gains(gap: float) -> Vector:
        squares = sums.squares / width**2 + 2 * gap * abs(sums.lean) / width
        return stakes * gap * sums.weight - costs * (squares + gap**2 * sums.squared_weight)

    def evidence(gap: float) -> float:
        # Capped at its value for the largest gap, no bet's gain falls as the gap grows.
        bets = np.minimum(gains(gap), gains(1)) - math.log(len(stakes))
        plain = hoeffding * gap * sums.weight - hoeffding**2 * sums.squared_weight / 8
        return float(np.logaddexp.reduce([plain, *bets])) - math.log(2) - needed

    most = hoeffding / 4 * sums.squared_weight / sums.weight
    gap, mean = brentq(evidence, 0, most * (1 + 1e-9)) + 1e-11, (sums.mean - ends[0]) / width
    return np.asarray(ends[0] + width * np.clip([mean - gap, mean + gap], 0, 1))


def open_limits(sums: Moments, decoys: Law, genuine: float, level: float) -> Vector:
    """Asymptotic limits on the clean mean, for values with no stated range.

    They span three intervals: Student's; Hall's, which allows for skew; and Fieller's, which allows
    for the spread that the random number of genuine records adds at each candidate mean.
    """
    count, skew, (centre, decoy_variance) = sums.count, sums.skew, decoys.moments()
    variance = sums.squares / sums.squared_weight * count / max(count - 1, 1)
    variance = max(variance, (1 - genuine) * decoy_variance)
    quantile = float(stdtrit(max(genuine * count - 1, 1), (1 + level) / 2))
    # What skew leaves of the error falls as 1/n. The 4 comes from simulated lognormal values.
    quantile *= 1 + 4 / (genuine * count)
    luck = quantile**2 * (1 - genuine) / (genuine * count)
    if count < 3 or variance == 0 or luck >= 1:
        return np.array([-np.inf, np.inf])
    away, error = (sums.mean - centre) / genuine, math.sqrt(variance / count) / genuine
    sides = quantile * np.array([-1.0, 1.0])
    root = np.cbrt(1 - skew * (sides + skew / 6))
    hall = away + error * 3 * (sides + skew / 6) / (root**2 + root + 1)
    rest = max((quantile * error) ** 2 - luck * away**2, 0)
    fieller = (away + np.sign(sides) * math.sqrt(luck * away**2 + (1 - luck) * rest)) / (1 - luck)
    candidates = centre + np.concatenate([away + error * sides, hall, fieller])
    return np.array([candidates.min(), candidates.max()])


def unseen_tails(ordered: Vector, decoys: Law, genuine: float, count: float) -> Vector:
    """How far values too rare to be among these records may move the mean down, and up.

    A tail that looks too heavy to have a mean may move it without limit. `count` is the effective
    number of records. The factors 2 and 6 come from simulated lognormal and Pareto values.
    """
    extremes, middle = ordered[[0, -1]], ordered[len(ordered) // 2]
    up_to, at = decoys.cdf(extremes), decoys.mass(extremes)
    beyond = up_to[0], 1 - up_to[1] + at[1]
    outermost, moves = math.isqrt(int(genuine * len(ordered))) + 1, np.zeros(2)
    for side, run in enumerate([middle - ordered[:outermost], ordered[::-1][:outermost] - middle]):
        if len(tail := run[run > 0]) < 2:
            continue
        index = float(np.mean(np.log(tail[:-1] / tail[-1])))  # Hill's estimate.
        may_be_a_decoy = (1 - genuine) * len(ordered) * beyond[side] > 0.05
        factor = 2 if may_be_a_decoy else 6 / (1 - index) if index < 1 else math.inf
        moves[side] = factor * (tail[0] - tail[-1]) / (genuine * count)
    return moves * [-1, 1]
