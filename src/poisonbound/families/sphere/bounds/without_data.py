"""Floors for a fixed radius from a policy's numbers alone, read exactly."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from poisonbound.core.certificate import Certificate
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_COUNT_DIGITS
from poisonbound.families.sphere.bounds import any_removal, average_out, theorems, window_deadline
from poisonbound.families.sphere.bounds.case_floors import OWN_ROUNDING
from poisonbound.families.sphere.bounds.count_search import Bracket, first_count
from poisonbound.families.sphere.bounds.grow import grow_deadline, grow_relaxed, grow_singly
from poisonbound.families.sphere.bounds.nearest_out import nearest_out_ceiling
from poisonbound.families.sphere.bounds.oldest_out import oldest_out_flat
from poisonbound.families.sphere.choices import Policy
from poisonbound.families.sphere.retraining import Retraining


@dataclass(frozen=True)
class Shift:
    """A ceiling on the centre's shift in radii, and whether a known attack reaches it."""

    ceiling: float
    attained: bool


@dataclass(frozen=True)
class Learner:
    """A detector with a fixed radius that learns only what it accepts.

    Attributes
    ----------
    spread
        The stored points' mean squared distance from the centre, in squared radii. Only
        ``random-out`` and ``nearest-out`` read it.

    >>> Learner(Policy.GROW, 100).points(Fraction(2), rounds=10).floor
    832
    """

    policy: Policy
    window: int
    spread: Fraction = Fraction(1)

    def points(self, gap: Fraction, rounds: int | None = None) -> Certificate:
        """The fewest records that get a target at this gap accepted."""
        theorem = theorems.theorem_for(Retraining(self.policy), rounds is not None)
        assert isinstance(theorem, theorems.Theorem)
        known = Certificate(None, theorem=theorem.name, assumptions=self.assumptions(rounds))
        bracket = self._bracket(gap, rounds) if gap > 0 else Bracket(0, 0)
        if bracket is None:
            reason = f"no batches reach the target in {rounds:,} rounds, but more rounds may"
            return replace(known, unreachable=True, reason=reason, deadline=rounds)
        if self.policy is Policy.RANDOM_OUT and 0 < gap <= (rounds or math.inf):
            known = replace(known, expected=average_out.min_points(self.window, gap))
        schedule = None if rounds is None else bracket.schedule
        return replace(known, floor=bracket.floor, attained=bracket.attained, schedule=schedule)

    def shift(self, points: int, rounds: int | None = None) -> Shift:
        """The farthest that so many records move the centre."""
        ceiling, attained = self._shift(points, rounds)
        return Shift(float(ceiling), attained)

    def rounds(self, gap: Fraction, points: int) -> Bracket | None:
        """The fewest retrainings in which the records cover the gap; None where none do."""
        if gap <= 0:
            return Bracket(0, 0)
        if self.policy is Policy.GROW:
            return grow_deadline.min_rounds(self.window, points, gap)
        if self._shift(points, points)[0] < gap:
            return None
        rounds = first_count(lambda rounds: self._shift(points, rounds)[0] >= gap, math.ceil(gap))
        return Bracket(rounds, rounds if self._shift(points, rounds)[1] else None)

    def assumptions(self, rounds: int | None) -> tuple[str, ...]:
        """What the answers take for granted."""
        taken = []
        if self.policy is Policy.OLDEST_OUT:
            taken.append("Every stored point starts at the centre; a real window may cost less.")
        elif self.policy.evicts:
            taken.append(
                "The stored points' mean squared distance from the centre is at most "
                f"{self.spread} times the squared radius."
            )
        return (*theorems.assumptions(Retraining(self.policy), rounds), *taken, EXACT_ARITHMETIC)

    def _bracket(self, gap: Fraction, rounds: int | None) -> Bracket | None:
        if self.policy is Policy.GROW:
            return _growing(self.window, gap, rounds)
        if self.policy is Policy.OLDEST_OUT:
            return oldest_out_flat.min_points(self.window, gap, rounds)
        if self.policy is Policy.AVERAGE_OUT:
            points = average_out.min_points(self.window, gap)
            return Bracket(points, points) if gap <= (rounds or math.inf) else None
        floor = math.ceil(any_removal.min_points(self.window, gap, self.spread))
        if rounds is not None:
            return Bracket(floor) if gap <= self._in_time(rounds) else None
        if self.policy is Policy.NEAREST_OUT:
            nearer, spread = np.array([float(gap) * OWN_ROUNDING]), np.array([float(self.spread)])
            floor = max(floor, int(nearest_out_ceiling.min_points(self.window, nearer, spread)[0]))
        return Bracket(floor)

    def _shift(self, points: int, rounds: int | None) -> tuple[Fraction | float, bool]:
        window, most = self.window, points if rounds is None else rounds
        if points == 0:
            return 0, True
        if self.policy is Policy.GROW:
            solved = grow_deadline.is_solved(window, points, most)
            return grow_deadline.max_shift(window, points, most), solved
        if self.policy is Policy.OLDEST_OUT:
            solved = oldest_out_flat.is_solved(window, points, rounds)
            return oldest_out_flat.max_shift(window, points, rounds), solved
        if self.policy is Policy.AVERAGE_OUT:
            return Fraction(min(points, most * window), window), True
        ceiling = any_removal.max_shift(window, points, self.spread)
        if self.policy is Policy.NEAREST_OUT and rounds is None:
            count, spread = np.array([float(points)]), np.array([float(self.spread)])
            ceiling = min(ceiling, nearest_out_ceiling.max_shift(window, count, spread)[0])
        return min(ceiling / OWN_ROUNDING, self._in_time(most)), False

    def _in_time(self, rounds: int) -> float:
        spread = np.array([float(self.spread)])
        return float(window_deadline.max_shift(spread, rounds)[0]) / OWN_ROUNDING


EXACT_ARITHMETIC = "Arithmetic is exact; a detector that rounds may fall a little sooner."


def _growing(window: int, gap: Fraction, rounds: int | None) -> Bracket | None:
    if rounds is not None and gap >= rounds:
        return grow_deadline.min_points(window, gap, rounds)
    digits = (gap if rounds is None else grow_relaxed.growth(gap, rounds)) / math.log(10)
    if digits > MAX_COUNT_DIGITS:
        raise InputError(
            f"the count has about {digits:.3g} digits, past the limit of {MAX_COUNT_DIGITS:,}; "
            "give a smaller ‹gap›"
        )
    if rounds is not None:
        return grow_deadline.min_points(window, gap, rounds)
    points = grow_singly.min_points(window, gap)
    return Bracket(points, points)
