"""The genuine records' median. Proofs: docs/proofs/intervals.md."""

import math
from bisect import bisect_left
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc

from poisonbound.blind.answers import (
    Answer,
    Attacker,
    Estimate,
    as_recorded,
    checked,
    missing_decoys,
    ordered_pair,
    slope,
)
from poisonbound.blind.distributions.mixture import genuine_share
from poisonbound.blind.distributions.univariate import Law
from poisonbound.core.arrays import Vector
from poisonbound.core.claim import Basis
from poisonbound.core.numbers import proportion

_MOST_ROUNDS = 100


def median_rank(records: int, injected: float, level: float = 0.95) -> int:
    """The records this far from each end bracket the clean median, whatever was injected.

    At 0 nothing does.

    >>> median_rank(1001, injected=0.1)
    420
    """
    return _rank(records, genuine_share(injected) / 2, proportion(level, "‹level›"))


def _rank(records: int, chance: float, level: float) -> int:
    """The largest rank that a binomial count falls short of with at most half the miss rate."""

    def too_often(count: int) -> bool:
        return bool(betainc(records - count, count + 1, 1 - chance) > (1 - level) / 2)

    return bisect_left(range(records), True, key=too_often)


def estimate_median(
    values: ArrayLike,
    injected: float,
    *,
    decoys: Law | None = None,
    attacker: str | None = None,
    value_range: tuple[float, float] | None = None,
    level: float = 0.95,
) -> Answer:
    """Estimate the median of the genuine records, with a proved interval and no family assumed.

    A mimic may then inject any law, so it counts as arbitrary. For Gaussian records
    `estimate_mean` gives the same value more sharply.

    >>> value = estimate_median(np.arange(1.0, 1002.0), injected=0.1).value
    >>> value.low, value.estimate, value.high
    (420.0, 501.0, 582.0)
    """
    genuine, level = genuine_share(injected), proportion(level, "‹level›")
    Attacker.given(decoys, attacker)
    ordered, ends = np.sort(checked(values, value_range)), ordered_pair(value_range, "‹range›")
    naive = float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2
    independent = "the genuine records are independent"
    if decoys is None:

        def limits_at(share: float) -> tuple[float, float]:
            return _limits(ordered, share, lambda _: 0.0, lambda _: 0.0, ends, level)

        move = float(abs(slope(limits_at, genuine)).max())
        assumptions = (Attacker.ARBITRARY.assumption(injected), independent)
        value = Estimate(naive, *limits_at(genuine), naive, move)
        return Answer((value,), level, Basis.PROVED, "ranks that no injection defeats", assumptions)
    law = as_recorded(decoys, ordered)
    assumptions = (Attacker.KNOWN.assumption(injected), independent)
    value = _among_known(ordered, genuine, law, ends, level, naive)
    notes = missing_decoys(ordered, law, genuine)
    return Answer((value,), level, Basis.PROVED, "debiased ranks", assumptions, notes)


def _among_known(
    ordered: Vector, genuine: float, law: Law, ends: tuple[float, float], level: float, naive: float
) -> Estimate:
    def up_to(point: float) -> float:
        return float(law.cdf(np.array([point]))[0])

    def from_on(point: float) -> float:
        return 1 - up_to(point) + float(law.mass(np.array([point]))[0])

    low, high = _limits(ordered, genuine, up_to, from_on, ends, level)
    below = law.cdf(ordered)
    steps = np.diff(ordered)
    seen = np.arange(1, len(ordered)) / len(ordered)
    decoys = below[:-1] if law.atoms().size else (below[:-1] + below[1:]) / 2
    seen_area, decoy_area = np.cumsum(steps * (seen - 0.5)), np.cumsum(steps * (decoys - 0.5))

    def median_at(share: float) -> float:
        """The value with the least debiased absolute deviation."""
        deviations = np.append(0, seen_area - (1 - share) * decoy_area)
        return float(ordered[np.argmin(deviations)])

    estimate = min(max(median_at(genuine), low), high)
    return Estimate(estimate, low, high, naive, float(slope(median_at, genuine)))


def _limits(
    ordered: Vector,
    genuine: float,
    decoys_up_to: Callable[[float], float],
    decoys_from: Callable[[float], float],
    ends: tuple[float, float],
    level: float,
) -> tuple[float, float]:
    """Move each end inwards: the decoys known to lie beyond it allow a higher rank, and so on."""

    def inner_end(run: Vector, beyond: Callable[[float], float], end: float) -> float:
        reached, chance = (
            0,
            genuine / 2 + (1 - genuine) * (beyond(end) if math.isfinite(end) else 0),
        )
        for _ in range(_MOST_ROUNDS):
            rank = _rank(len(run), min(chance, 1.0), level)
            if rank <= reached:
                break
            reached, end = rank, float(run[rank - 1])
            chance = genuine / 2 + (1 - genuine) * beyond(end)
        return end

    low = inner_end(ordered, decoys_up_to, ends[0])
    high = inner_end(ordered[::-1], decoys_from, ends[1])
    return min(low, high), max(low, high)
