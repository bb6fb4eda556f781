"""The state from which some targets cost the least."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.threat import Rounds
from poisonbound.families.protocol import UNPROVED
from poisonbound.families.sphere.audit.stretches import Stretch
from poisonbound.families.sphere.bounds.chaining import chained
from poisonbound.families.sphere.bounds.points import target_floors
from poisonbound.families.sphere.choices import Learns
from poisonbound.families.sphere.engine.protocol import AnySphere

# The tighter floors read each stored point, and take a step for each record of each floor.
RECHECKED_STATES = 12
RECHECKED_POINTS = 3000
RECHECKED_TARGETS = 8
RECHECKED_BELOW = 2000


@dataclass(frozen=True, eq=False)
class Weakest:
    """The least floor over all states, and the state that has it.

    Attributes
    ----------
    floor
        0 if a target is accepted with no poison, infinite if all are unreachable, or `UNPROVED`.
    by_row
        The least floor among the states that end at each normal row; NaN where none does.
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
    return Weakest(least, *lowest[1:], by_row)


def _floors(
    stretch: Stretch, targets: Matrix, learns: Learns, rounds: Rounds, least: float
) -> tuple[Vector, Flags]:
    """A floor for each state, and whether it is the state's own or carried from an earlier one."""
    floors_at = partial(stretch.floors, targets=targets, learns=learns, rounds=rounds)
    # An attacker who raises no alarm cannot repeat a step that raised one.
    linked = stretch.linked & (stretch.quiet | (learns is not Learns.ACCEPTED))
    if stretch.spheres is None:
        floors, direct = chained(floors_at, linked, least, stretch.affordable)
        return np.where((floors >= 1) | (direct & (floors == 0)), floors, UNPROVED), direct
    accepting = stretch.spheres.accepting(targets)
    if accepting.any():
        least = 0
    # Which states accept a target is known, so every other state needs at least one record.
    floors, direct = chained(floors_at, linked, least, stretch.affordable)
    floors = np.where(direct, floors, np.maximum(floors, 1))
    floors = np.where(accepting, 0, np.where(np.isnan(floors), UNPROVED, floors))
    direct |= accepting
    if rounds is None and (len(floors) > 1 or stretch.states) and len(targets) <= RECHECKED_TARGETS:
        _recheck(stretch, floors, direct, targets, learns, min(least, RECHECKED_BELOW))
    return floors, direct


def _recheck(
    stretch: Stretch, floors: Vector, direct: Flags, targets: Matrix, learns: Learns, least: float
) -> None:
    """Give the lowest states their tighter floors in turn, until one of those is the least."""
    affordable = min(RECHECKED_STATES, RECHECKED_POINTS // stretch.count)
    for place in np.argsort(floors, kind="stable")[:affordable]:
        if not 1 <= floors[place] < least:
            return
        sphere = next(stretch.replay(np.array([place]))).learning(learns)
        floors[place] = max(floors[place], target_floors(*sphere.facing(targets), None).min())
        direct[place], least = True, min(least, floors[place])
