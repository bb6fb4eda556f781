"""Keep everything under a deadline, with whole records. See docs/proofs/grow-deadline.md."""

import math
from fractions import Fraction
from itertools import pairwise

import mpmath

from poisonbound.families.sphere.bounds.count_search import Bracket, first_count
from poisonbound.families.sphere.bounds.grow import grow_relaxed, grow_schedule, grow_singly
from poisonbound.families.sphere.bounds.precision import digits_for, real

SOLVED_ROUNDS = 1000
SOLVED_RECORDS_TIMES_ROUNDS = 10**14
"""Past these the optimum is bracketed by the relaxed bound and a rounded schedule."""
NEWTON_STEPS = 6
LISTED_ROUNDS = 5000
LISTED_TOTAL = 10**30
"""Past these no schedule is written out."""


def is_solved(window: int, points: int, rounds: int, most_rounds: int = SOLVED_ROUNDS) -> bool:
    """Whether `max_shift` is the optimum itself, and not only a ceiling."""
    if rounds == 1 or rounds >= points:
        return True
    return rounds <= most_rounds and (window + points) * rounds <= SOLVED_RECORDS_TIMES_ROUNDS


def max_shift(window: int, points: int, rounds: int) -> Fraction:
    """The farthest that so many records move the centre in so many rounds.

    >>> max_shift(1, 13, 3)
    Fraction(61, 35)
    """
    if rounds >= points:
        return grow_singly.max_shift(window, points)
    if is_solved(window, points, rounds):
        return grow_schedule.shift(window, grow_schedule.best(window, points, rounds))
    return min(
        grow_singly.max_shift(window, points), grow_relaxed.max_shift(window, points, rounds)
    )


def min_points(
    window: int, gap: Fraction, rounds: int, most_rounds: int = SOLVED_ROUNDS
) -> Bracket | None:
    """The fewest records that move the centre by the gap in time; None where none do.

    >>> min_points(100, Fraction(2), 10).floor
    832
    """
    relaxed = grow_relaxed.min_points(window, gap, rounds)
    if relaxed is None:
        return None
    least = max(relaxed, grow_singly.min_points(window, gap))
    if least <= rounds:
        return Bracket(least, least, (1,) * least if least <= LISTED_ROUNDS else None)
    if rounds > LISTED_ROUNDS or window + least > LISTED_TOTAL:
        return Bracket(least)
    rounded = _rounded_attack(window, gap, rounds, least)
    enough = sum(rounded)
    if enough == least or not is_solved(window, enough, rounds, most_rounds):
        return Bracket(least, enough, rounded)
    guess = _estimated(window, gap, rounds, range(least, enough + 1))
    points = first_count(
        lambda points: points >= enough or max_shift(window, points, rounds) >= gap, guess, least
    )
    best = rounded if points == enough else grow_schedule.best(window, points, rounds)
    return Bracket(points, points, best)


def min_rounds(window: int, points: int, gap: Fraction) -> Bracket | None:
    """The fewest rounds in which the records move the centre by the gap; None where none do.

    >>> min_rounds(10, 45, Fraction(3, 2)).floor
    7
    """
    if grow_singly.max_shift(window, points) < gap:
        return None
    least = max(1, math.ceil(grow_relaxed.min_rounds(window, points, gap) or 1))
    if not is_solved(window, points, least):
        return Bracket(least)

    def may_suffice(rounds: int) -> bool:
        return not is_solved(window, points, rounds) or max_shift(window, points, rounds) >= gap

    rounds = first_count(may_suffice, least, least)
    return Bracket(rounds, rounds if is_solved(window, points, rounds) else None)


def _estimated(window: int, gap: Fraction, rounds: int, possible: range) -> int:
    """Home in on the count by Newton's method, as each optimum is slow to find."""
    points = possible[-1]
    for _ in range(NEWTON_STEPS):
        last_gain = Fraction(grow_schedule.best(window, points, rounds)[-1], window + points)
        step = (gap - max_shift(window, points, rounds)) * (window + points) / (1 - last_gain)
        points = min(max(points + math.ceil(step), possible[0]), possible[-1])
    return points


def _rounded_attack(window: int, gap: Fraction, rounds: int, least: int) -> tuple[int, ...]:
    """A schedule that reaches the gap: equal gains, rounded, and a last batch that makes it up."""
    totals = [window]
    with mpmath.workdps(digits_for(window + least)):
        missing = real(gap)
        for left in range(rounds, 1, -1):
            ideal = totals[-1] / (1 - missing / left)
            total = max(int(mpmath.nint(ideal)), totals[-1] + 1)
            missing -= 1 - mpmath.mpf(totals[-1]) / total
            totals.append(total)
    schedule = tuple(after - before for before, after in pairwise(totals))
    last = gap - grow_schedule.shift(window, schedule)
    return (*schedule, max(1, math.ceil(totals[-1] * last / (1 - last))))
