"""Attacks for study: the best schedule against ``grow``, and greed against ``nearest-out``.

The radius is fixed and every record is the attacker's. Shifts and gaps are in radii. Under
``grow``, `window` counts the points held at the start, and may be 0. To judge a real detector, use
`certify`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from poisonbound.core.claim import Basis, Claim, Side
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_ROUNDS, MAX_WINDOW
from poisonbound.core.numbers import Number, exact, positive, whole
from poisonbound.families.sphere.attacks.greedy import (
    GreedyStep,
    GreedyWalk,
    greedy_step,
    greedy_walk,
)
from poisonbound.families.sphere.bounds.grow import grow_deadline, grow_relaxed, grow_schedule

__all__ = [
    "Batches",
    "GreedyStep",
    "GreedyWalk",
    "best_schedule",
    "greedy_step",
    "greedy_walk",
    "rounds_floor",
    "schedule_shift",
    "shift_ceiling",
]

_METHOD = "grow, divisible records"
_ASSUMPTIONS = ("grow with a fixed radius, in exact arithmetic, learning only accepted records",)


@dataclass(frozen=True)
class Batches:
    """The records in each round, and the exact shift that they give."""

    sizes: tuple[int, ...]
    shift: Fraction


def schedule_shift(window: Number, sizes: Sequence[Number]) -> Fraction:
    """The farthest that rounds of these sizes move the centre, with every record on the edge.

    >>> schedule_shift(window=0, sizes=[3, 4])
    Fraction(11, 7)
    """
    rounds = tuple(whole(size, "a round's size", least=0) for size in sizes)
    return grow_schedule.shift(_held(window), rounds)


def best_schedule(window: Number, points: Number, rounds: Number) -> Batches:
    """The best way to split whole records into at most so many rounds.

    >>> best_schedule(window=1, points=13, rounds=3)
    Batches(sizes=(1, 3, 9), shift=Fraction(61, 35))
    """
    held, count = _held(window), whole(points, "points")
    deadline = whole(rounds, "rounds", most=grow_deadline.SOLVED_ROUNDS)
    if not grow_deadline.is_solved(held, count, deadline):
        raise InputError(
            "(window + points) × rounds is past the limit of "
            f"{grow_deadline.SOLVED_RECORDS_TIMES_ROUNDS:.0e}; shift_ceiling has no such limit"
        )
    sizes = grow_schedule.best(held, count, deadline)
    return Batches(sizes, grow_schedule.shift(held, sizes))


def shift_ceiling(window: Number, points: Number, rounds: Number) -> Claim:
    """The shift of the best schedule if records could be divided, which no real one exceeds.

    >>> round(shift_ceiling(window=1, points=13, rounds=3).value, 4)
    1.7553
    """
    deadline = whole(rounds, "rounds", most=MAX_ROUNDS)
    shift = grow_relaxed.max_shift(_held(window), whole(points, "points"), deadline)
    ceiling = math.nextafter(float(shift), math.inf)
    return Claim(ceiling, Side.AT_MOST, Basis.PROVED, _METHOD, _ASSUMPTIONS)


def rounds_floor(window: Number, points: Number, gap: Number) -> Claim:
    """A floor, by Lambert's W, on the rounds in which so many records cover the gap.

    It is not rounded up to a whole number, and is infinite where it proves that none suffice.

    >>> round(rounds_floor(window=100, points=1000, gap=2).value, 4)
    6.4018
    >>> rounds_floor(window=100, points=100, gap=0.7).value
    inf
    """
    positive(gap, "gap")
    rounds = grow_relaxed.min_rounds(_held(window), whole(points, "points"), exact(gap, "gap"))
    floor = math.inf if rounds is None else math.nextafter(float(rounds), 0)
    return Claim(floor, Side.AT_LEAST, Basis.PROVED, _METHOD, _ASSUMPTIONS)


def _held(window: Number) -> int:
    return whole(window, "window", least=0, most=MAX_WINDOW)
