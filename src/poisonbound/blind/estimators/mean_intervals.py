"""Intervals for a mean that assume no family of laws. Proofs: docs/proofs/intervals.md."""

import math

import numpy as np
from scipy.optimize import brentq
from scipy.special import stdtrit

from poisonbound.blind.distributions.mixture import genuine_share
from poisonbound.blind.distributions.univariate import Law
from poisonbound.core.arrays import Vector


def compatible_means(values: Vector, injected: float) -> tuple[float, float]:
    """The least and largest clean mean that some injection turns into exactly these values' law.

    >>> compatible_means(np.array([0.0, 1.0, 2.0, 9.0]), injected=0.25)
    (1.0, 4.0)
    """
    ordered = np.sort(values)
    ends = ordered[0], ordered[-1]
    return _trimmed_limits(ordered, genuine_share(injected), 0.0, ends)


def against_anyone(
    ordered: Vector, genuine: float, ends: tuple[float, float], level: float
) -> tuple[float, float]:
    """Proved limits from sorted values between `ends`, whatever was injected."""
    slack = math.sqrt(math.log(2 / (1 - level)) / (2 * len(ordered)))
    return _trimmed_limits(ordered, genuine, min(slack, genuine), ends)


def _trimmed_limits(
    ordered: Vector, genuine: float, slack: float, ends: tuple[float, float]
) -> tuple[float, float]:
    """The means of the lowest and of the highest genuine share, after `slack` moves to the end."""
    whole, part = divmod((genuine - slack) * len(ordered), 1)

    def head_mean(run: Vector, end: float) -> float:
        head = run[: int(whole)].sum() + (part * run[int(whole)] if part else 0)
        return float((slack * end + head / len(run)) / genuine)

    return head_mean(ordered, ends[0]), head_mean(ordered[::-1], ends[1])


def bounded_limits(values: Vector, ends: tuple[float, float], level: float) -> Vector:
    """Proved limits on the mean of the mixture, which tighten when the values vary little."""
    count, width, needed = len(values), ends[1] - ends[0], math.log(2 / (1 - level))
    mean, variance = (values.mean() - ends[0]) / width, values.var() / width**2
    hoeffding = math.sqrt(8 * (needed + math.log(2)) / count)
    stakes = np.geomspace(min(hoeffding, 0.3), 0.6, 8)
    costs = -np.log1p(-stakes) - stakes

    def evidence(gap: float) -> float:
        # Capped at its value for the largest gap, no bet's gain falls as the gap grows.
        gains = np.minimum(stakes * gap - costs * gap**2, stakes - costs)
        bets = count * (gains - costs * variance) - math.log(len(stakes))
        plain = count * (hoeffding * gap - hoeffding**2 / 8)
        return float(np.logaddexp.reduce([plain, *bets])) - math.log(2) - needed

    gap = brentq(evidence, 0, hoeffding / 4 * (1 + 1e-9)) + 1e-11
    return np.asarray(ends[0] + width * np.clip([mean - gap, mean + gap], 0, 1))


def open_limits(values: Vector, decoys: Law, genuine: float, level: float) -> Vector:
    """Asymptotic limits on the clean mean, for values with no stated range.

    They span three intervals: Student's; Hall's, which allows for skew; and Fieller's, which allows
    for the spread that the random number of genuine records adds at each candidate mean.
    """
    count, (centre, decoy_variance) = len(values), decoys.moments()
    offsets = values - values.mean()
    squares = offsets * offsets
    variance = max(squares.sum() / max(count - 1, 1), (1 - genuine) * decoy_variance)
    quantile = float(stdtrit(max(genuine * count - 1, 1), (1 + level) / 2))
    # What skew leaves of the error falls as 1/n. The 4 comes from simulated lognormal values.
    quantile *= 1 + 4 / (genuine * count)
    luck = quantile**2 * (1 - genuine) / (genuine * count)
    if count < 3 or variance == 0 or luck >= 1:
        return np.array([-np.inf, np.inf])
    away, error = (values.mean() - centre) / genuine, math.sqrt(variance / count) / genuine
    sides = quantile * np.array([-1.0, 1.0])
    skew = (squares / variance) @ offsets / math.sqrt(variance * count) / count
    root = np.cbrt(1 - skew * (sides + skew / 6))
    hall = away + error * 3 * (sides + skew / 6) / (root**2 + root + 1)
    rest = max((quantile * error) ** 2 - luck * away**2, 0)
    fieller = (away + np.sign(sides) * math.sqrt(luck * away**2 + (1 - luck) * rest)) / (1 - luck)
    candidates = centre + np.concatenate([away + error * sides, hall, fieller])
    return np.array([candidates.min(), candidates.max()])
