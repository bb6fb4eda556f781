"""The genuine records' median. Proofs: docs/proofs/intervals.md."""

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc

from poisonbound.blind.answers import (
    Answer,
    Attacker,
    Estimate,
    as_recorded,
    checked,
    ordered_pair,
    slope,
)
from poisonbound.blind.distributions.mixture import genuine_share
from poisonbound.blind.distributions.univariate import Law
from poisonbound.blind.estimators.any_share import AnswerAt, across
from poisonbound.blind.estimators.decoy_room import DecoyRoom
from poisonbound.blind.estimators.weights import Ranked, beta_shapes
from poisonbound.blind.share_range import Injected, ShareRange
from poisonbound.core.claim import Basis
from poisonbound.core.numbers import proportion

_MOST_ROUNDS = 100
_INDEPENDENT = "the genuine records are independent"


def median_rank(records: int, injected: float, level: float = 0.95) -> int:
    """The records this far from each end bracket the clean median, whatever was injected.

    At 0 nothing does.

    >>> median_rank(1001, injected=0.1)
    420
    """
    chance, level = genuine_share(injected) / 2, proportion(level, "‹level›")
    return _rank(records, lambda count: (count + 1, records - count), chance, level)


def _rank(
    records: int, shapes: Callable[[int], tuple[float, float]], chance: float, level: float
) -> int:
    """The fewest records from one end whose share may, at this level, be as large as `chance`."""

    def may_reach(count: int) -> bool:
        inside, outside = shapes(count)
        return bool(betainc(outside, inside, 1 - chance) > (1 - level) / 2)

    return bisect_left(range(records), True, key=may_reach)


def estimate_median(
    values: ArrayLike,
    injected: Injected,
    *,
    decoys: Law | None = None,
    attacker: str | None = None,
    value_range: tuple[float, float] | None = None,
    level: float = 0.95,
    weights: ArrayLike | None = None,
) -> Answer:
    """Estimate the median of the genuine records, with a proved interval and no family assumed.

    A mimic may then inject any law, so it counts as arbitrary. For Gaussian records
    `estimate_mean` gives the same value more sharply. `injected` may be a pair that the share lies
    between. With survey `weights` the interval is asymptotic.

    >>> value = estimate_median(np.arange(1.0, 1002.0), injected=0.1).value
    >>> value.low, value.estimate, value.high
    (420.0, 501.0, 582.0)
    """
    shares, level = ShareRange.of(injected), proportion(level, "‹level›")
    Attacker.given(decoys, attacker)
    ranked = Ranked.of(checked(values, value_range), weights)
    ends = ordered_pair(value_range, "‹range›")
    if decoys is None:
        return across(shares, Attacker.ARBITRARY, level, partial(_against_anyone, ranked, ends))
    law = as_recorded(decoys, ranked.values)
    room = DecoyRoom.of_values(ranked, law)
    return across(shares, Attacker.KNOWN, level, _among_known(ranked, ends, law, room), room.narrow)


def _naive(ranked: Ranked) -> float:
    totals = ranked.totals[0][1:]
    first, last = (np.searchsorted(totals, totals[-1] / 2, side) for side in ("left", "right"))
    return float(ranked.values[first] + ranked.values[last]) / 2


def _basis(ranked: Ranked) -> Basis:
    return Basis.PROVED if ranked.weights is None else Basis.ASYMPTOTIC


def _against_anyone(
    ranked: Ranked, ends: tuple[float, float], injected: float, level: float
) -> Answer:
    def limits_at(share: float) -> tuple[float, float]:
        return _limits(ranked, share, lambda _: 0.0, lambda _: 0.0, ends, level)

    move, naive = float(abs(slope(limits_at, 1 - injected)).max()), _naive(ranked)
    value = Estimate(naive, *limits_at(1 - injected), naive, move)
    assumptions = (Attacker.ARBITRARY.assumption(injected), _INDEPENDENT, *ranked.assumptions)
    return Answer((value,), level, _basis(ranked), "ranks that no injection defeats", assumptions)


def _among_known(ranked: Ranked, ends: tuple[float, float], law: Law, room: DecoyRoom) -> AnswerAt:
    median_at = _debiased_median(ranked, law)

    def up_to(point: float) -> float:
        return float(law.cdf(np.array([point]))[0])

    def from_on(point: float) -> float:
        return 1 - up_to(point) + float(law.mass(np.array([point]))[0])

    def answer_at(injected: float, level: float) -> Answer:
        low, high = _limits(ranked, 1 - injected, up_to, from_on, ends, level)
        estimate, move = median_at(1 - injected), float(slope(median_at, 1 - injected))
        return Answer(
            (Estimate(min(max(estimate, low), high), low, high, _naive(ranked), move),),
            level,
            _basis(ranked),
            "debiased ranks",
            (Attacker.KNOWN.assumption(injected), _INDEPENDENT, *ranked.assumptions),
            room.contradictions(injected),
        )

    return answer_at


def _debiased_median(ranked: Ranked, law: Law) -> Callable[[float], float]:
    """For a genuine share, the value with the least debiased absolute deviation."""
    ordered, totals = ranked.values, ranked.totals[0]
    below, steps, seen = law.cdf(ordered), np.diff(ordered), totals[1:-1] / totals[-1]
    decoys = below[:-1] if law.atoms().size else (below[:-1] + below[1:]) / 2
    seen_area, decoy_area = (np.append(0, np.cumsum(steps * (x - 0.5))) for x in (seen, decoys))
    return cache(lambda genuine: float(ordered[np.argmin(seen_area - (1 - genuine) * decoy_area)]))


def _limits(
    ranked: Ranked,
    genuine: float,
    decoys_up_to: Callable[[float], float],
    decoys_from: Callable[[float], float],
    ends: tuple[float, float],
    level: float,
) -> tuple[float, float]:
    """Move each end inwards: the decoys known to lie beyond it allow a higher rank, and so on."""

    def inner_end(step: int, beyond: Callable[[float], float], end: float) -> float:
        run, shapes = ranked.values[::step], partial(_shapes, ranked, step)
        reached, known = 0, beyond(end) if math.isfinite(end) else 0
        for _ in range(_MOST_ROUNDS):
            rank = _rank(len(run), shapes, min(genuine / 2 + (1 - genuine) * known, 1.0), level)
            if rank <= reached:
                break
            reached, end = rank, float(run[rank - 1])
            known = beyond(end)
        return end

    low, high = inner_end(1, decoys_up_to, ends[0]), inner_end(-1, decoys_from, ends[1])
    return min(low, high), max(low, high)


def _shapes(ranked: Ranked, step: int, count: int) -> tuple[float, float]:
    """The beta shapes of so many lowest records, or with a `step` of −1 of the highest."""
    sums, squares = ranked.totals
    cut = count if step > 0 else len(ranked.values) - count
    below = sums.item(cut), squares.item(cut)
    above = sums.item(-1) - below[0], squares.item(-1) - below[1]
    inside, outside = (below, above)[::step]
    shapes: tuple[float, float] = beta_shapes(*inside, max(outside[0], 1e-9), outside[1])
    return shapes
