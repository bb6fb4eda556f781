"""The state from which some targets cost the least."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from poisonbound.core.arrays import Counts, Flags, Matrix, Vector
from poisonbound.core.threat import Rounds
from poisonbound.families.protocol import UNPROVED
from poisonbound.families.sphere.audit.stretches import Stretch, by_value
from poisonbound.families.sphere.bounds.chaining import REFINEMENTS, TOLERANCE, Chained, chained
from poisonbound.families.sphere.bounds.points import target_floors
from poisonbound.families.sphere.choices import Learns
from poisonbound.families.sphere.engine.protocol import AnySphere

# The tighter floors read each stored point, and take a step for each record of each floor.
RECHECKED_STATES = 12
RECHECKED_POINTS = 3000
RECHECKED_TARGETS = 8
RECHECKED_BELOW = 2000
SCANNED_SIZES = 200_000
"""Windows of one size are scanned together. The sizes scanned in a stretch add up to this."""


@dataclass(frozen=True, eq=False)
class Weakest:
    """The least floor over all states, and the state that has it.

    Attributes
    ----------
    floor
        0 if a target is accepted with no poison, infinite if all are unreachable, or `UNPROVED`.
    stretch, place
        Where that state is. The stretch's `count` is that of this state's window.
    by_row
        For a chart: the least floor among the states that end at each normal row, NaN where none
        does. A state with no floor of its own shows that of the latest state with one.
    """

    floor: float
    stretch: Stretch
    place: int
    by_row: Vector

    @property
    def end(self) -> int:
        """The place among the normal rows of the last row that the state has seen."""
        return int(self.stretch.ends[self.place])

    def detector(self) -> AnySphere:
        """The detector in that state."""
        return next(self.stretch.replay(np.array([self.place]))).copy()


def weakest_of(
    stretches: Iterable[Stretch], rows: int, targets: Matrix, learns: Learns, rounds: Rounds
) -> Weakest:
    """Find floors from every state, against an attacker whose records the detector `learns` so."""
    least, by_row = math.inf, np.full(rows, np.nan)
    lowest: tuple[tuple[float, int], Stretch, int] | None = None
    for stretch in stretches:
        floors, direct = _floors(stretch, targets, learns, rounds, least)
        least = min(least, float(floors.min()))
        latest_direct = np.maximum.accumulate(np.where(direct, np.arange(len(floors)), 0))
        by_row[stretch.ends] = np.fmin(by_row[stretch.ends], floors[latest_direct])
        place = int(np.flatnonzero(direct & (floors == floors[direct].min()))[-1])
        rank = floors[place], -int(stretch.ends[place])
        if lowest is None or rank < lowest[0]:
            lowest = rank, stretch, place
    assert lowest is not None
    _, stretch, place = lowest
    return Weakest(least, replace(stretch, count=stretch.count_at(place)), place, by_row)


def _floors(
    stretch: Stretch, targets: Matrix, learns: Learns, rounds: Rounds, least: float
) -> tuple[Vector, Flags]:
    """A floor for each state, and whether it is the state's own or carried from an earlier one."""
    if stretch.spheres is None:
        floors, direct = _searched(stretch, targets, learns, rounds, least)
        floors = np.where((floors >= 1) | (direct & (floors == 0)), floors, UNPROVED)
    else:
        accepting = stretch.spheres.facing(targets, within=1).accepting
        least = 0 if accepting.any() else least
        # Which states accept a target is known, so every other state needs at least one record.
        floors, direct = _searched(stretch, targets, learns, rounds, least)
        floors = np.where(direct, floors, np.maximum(floors, 1))
        floors = np.where(accepting, 0, np.where(np.isnan(floors), UNPROVED, floors))
        direct |= accepting
    if rounds is None and (len(floors) > 1 or stretch.states) and len(targets) <= RECHECKED_TARGETS:
        _recheck(stretch, floors, direct, targets, learns, min(least, RECHECKED_BELOW))
    return floors, direct


def _searched(
    stretch: Stretch, targets: Matrix, learns: Learns, rounds: Rounds, least: float
) -> Chained:
    """Work out the floors that may be the least, and bound the others in a quicker way."""
    floors_at = partial(stretch.floors, targets=targets, learns=learns, rounds=rounds)
    if stretch.looser is None or _is_small(stretch):
        # An attacker who raises no alarm cannot repeat a step that raised one.
        steps = np.where(stretch.quiet | (learns is not Learns.ACCEPTED), stretch.steps, np.inf)
        return chained(floors_at, steps, least, stretch.affordable)
    floors, direct = _searched(stretch.looser, targets, learns, rounds, least)
    floors = np.where(direct, floors, np.maximum(floors, 1))
    _tighten(stretch, floors_at, floors, least)
    return Chained(floors, np.ones(len(floors), bool))


def _is_small(stretch: Stretch) -> bool:
    """Whether each of these costly floors can be worked out. Cheap ones gain little by it."""
    assert stretch.sizes is not None
    is_short = len(stretch.ends) <= (stretch.affordable or 0)
    return is_short and int(np.unique(stretch.sizes).sum()) <= SCANNED_SIZES


def _tighten(
    stretch: Stretch, floors_at: Callable[[Counts], Vector], floors: Vector, least: float
) -> None:
    """Raise the lowest of the looser floors to the states' own, a size of window at a time."""
    assert stretch.sizes is not None
    most, known = stretch.affordable, np.nan_to_num(floors, nan=UNPROVED, posinf=np.inf)
    states_left, sizes_left = (REFINEMENTS * most, SCANNED_SIZES) if most else (math.inf, math.inf)
    for same in sorted(by_value(stretch.sizes), key=lambda same: known[same].min()):
        doubtful = same[known[same] < np.ceil(least * (1 - TOLERANCE * bool(most)))]
        if not len(doubtful) or min(states_left, sizes_left) <= 0:
            return
        floors[doubtful] = own = np.fmax(floors[doubtful], floors_at(doubtful))
        least = float(np.fmin.reduce(own, initial=least))
        if not np.isinf(own).all():  # A guard's answer costs next to nothing.
            states_left -= len(doubtful)
            sizes_left -= stretch.count_at(doubtful[0])


def _recheck(
    stretch: Stretch, floors: Vector, direct: Flags, targets: Matrix, learns: Learns, least: float
) -> None:
    """Give the lowest states their tighter floors in turn, until one of those is the least."""
    affordable = min(RECHECKED_STATES, RECHECKED_POINTS // stretch.count)
    last = min(RECHECKED_STATES, len(floors) - 1)
    lowest = np.flatnonzero(floors <= np.partition(floors, last)[last])
    for place in lowest[np.argsort(floors[lowest], kind="stable")[:affordable]]:
        if not 1 <= floors[place] < least:
            return
        sphere = next(stretch.replay(np.array([place]))).learning(learns)
        floors[place] = max(floors[place], target_floors(*sphere.facing(targets), None).min())
        direct[place], least = True, min(least, floors[place])
