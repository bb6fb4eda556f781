"""A sliding window of any size whose points all start at the centre.

See docs/proofs/oldest-out.md. Shifts are rounded up, by far less than one record gains.
"""

import math
from collections import deque
from fractions import Fraction

import mpmath

from poisonbound.families.sphere.bounds.count_search import Bracket, first_count
from poisonbound.families.sphere.bounds.oldest_out import (
    oldest_out_batches,
    oldest_out_deadline,
    oldest_out_grid,
)
from poisonbound.families.sphere.bounds.precision import digits_for, rational

SETTLED_WINDOWS = 128
"""After so many windows of records, the shift is a line to within 2 ** (1 - windows)."""
LISTED_ROUNDS = 5000


def single_shift(window: int, points: int) -> Fraction:
    """The largest shift with one retraining per record.

    >>> round(float(single_shift(5, 5)), 10)
    1.48832
    """
    windows = points // window
    digits = digits_for(window) + SETTLED_WINDOWS
    if windows >= SETTLED_WINDOWS + window.bit_length():
        line = Fraction(6 * points - window + 1, 3 * (window + 1))
        return line + Fraction(2, 2 ** (SETTLED_WINDOWS + window.bit_length()))
    with mpmath.workdps(digits + windows):
        rate = mpmath.mpf(1) / window
        edge = mpmath.fsum(
            math.comb(points - turn * window, turn)
            * (-rate) ** turn
            * mpmath.exp(mpmath.log1p(rate) * (points - turn * (window + 1)))
            for turn in range(points // (window + 1) + 1)
        )
        return rational(edge) - 1 + Fraction(1, 10 ** digits_for(window))


def max_shift(window: int, points: int, rounds: int | None) -> Fraction:
    """A ceiling on the shift, which `is_solved` says is reached."""
    single = single_shift(window, points)
    if rounds is None or rounds >= points:
        return single
    batch, larger = divmod(points, rounds)
    with mpmath.workdps(digits_for(window) + digits_for(rounds)):
        rate = mpmath.mpf(1) / window
        growth = larger * mpmath.log1p((batch + 1) * rate)
        growth += (rounds - larger) * mpmath.log1p(batch * rate)
        compound = rational(mpmath.expm1(min(growth, mpmath.log(rounds + 2))))
    compound += Fraction(1, 10 ** (digits_for(window) - 10))
    priced = oldest_out_batches.max_shift(window, points, rounds)
    return min(single, compound, priced, Fraction(rounds))


def is_solved(window: int, points: int, rounds: int | None) -> bool:
    """Whether equal batches reach `max_shift`."""
    return rounds is None or points <= max(window, rounds) or points >= window * rounds


def min_points(window: int, gap: Fraction, rounds: int | None) -> Bracket | None:
    """The fewest records that move the centre by the gap; None where the rounds are too few.

    >>> min_points(100, Fraction(2), None).floor
    117
    """
    if rounds is not None and gap > rounds:
        return None
    guess = math.ceil((window + 1) * gap / 2 + Fraction(window - 1, 6))
    floor = first_count(lambda points: max_shift(window, points, rounds) >= gap, guess)
    if rounds is None or is_solved(window, floor, rounds):
        return Bracket(floor, floor)
    if window <= oldest_out_deadline.MOST_STATES:
        nearer = float(gap) * (1 - 1e-10)
        best = oldest_out_deadline.min_points([0.0] * window, nearer, rounds, floor)
        floor = best.floor
        if best.schedule and _moves(window, best.schedule, gap):
            return Bracket(floor, floor, best.schedule)
    if rounds > LISTED_ROUNDS:
        return Bracket(floor)
    floor = oldest_out_grid.min_points(oldest_out_grid.FLAT, window, float(gap), rounds, floor)
    enough = first_count(
        lambda points: points >= window * rounds or _moves(window, _even(points, rounds), gap),
        floor,
        floor,
    )
    return Bracket(floor, enough)


def _even(points: int, rounds: int) -> tuple[int, ...]:
    batch, larger = divmod(points, rounds)
    return (batch + 1,) * larger + (batch,) * (rounds - larger)


def _moves(window: int, schedule: tuple[int, ...], gap: Fraction) -> bool:
    """Whether the boundary attack in these batches covers the gap. Offsets are rounded down."""
    unit: int = window ** min(len(schedule), 8) << 64
    held, total = deque([(window, 0)]), 0
    for batch in schedule:
        held.append((batch, total // window + unit))
        total += batch * held[-1][1]
        while batch:
            size, offset = held.popleft()
            gone = min(size, batch)
            total, batch = total - gone * offset, batch - gone
            if gone < size:
                held.appendleft((size - gone, offset))
    return total >= gap * window * unit
