"""The block of states from which some targets cost the least."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.families.protocol import UNPROVED
from poisonbound.families.refitted.audit.state import beyond_budget
from poisonbound.families.refitted.audit.states import Block
from poisonbound.families.refitted.bounds.cases import Cases
from poisonbound.families.refitted.bounds.floors import best_floor, missing_theorem, quick_floors
from poisonbound.families.refitted.design import Design
from poisonbound.families.refitted.fits import Fits
from poisonbound.geometry import clouds

RECHECKED_TARGETS = 8
RECHECKED_STATES = 12
RECHECKED_COLUMNS = 2


class Least(NamedTuple):
    """The least floor from a block, and a target that has it. None if all are out of reach."""

    floor: float
    block: Block
    target: Vector | None

    @property
    def place(self) -> int:
        """The block's state that comes nearest to accepting the target."""
        if self.target is None:
            return len(self.block.ends) - 1
        fits = self.block.fits
        return int((clouds.lengths(fits.gaps(self.target[None]))[:, 0] / fits.radii).argmin())

    @property
    def flattest(self) -> list[int]:
        """Its states in which the columns that matter most can soonest be made constant."""
        fits = self.block.fits
        columns = np.flatnonzero(fits.constant_after <= self.floor)
        if self.target is None or self.floor < 1 or not len(columns):
            return []
        gains = fits.gaps(self.target[None]).min(axis=(0, 1)) * (1 - fits.loosening)
        columns = columns[np.argsort(-gains[columns], kind="stable")[:RECHECKED_COLUMNS]]
        return [int(place) for place in self.block.flattest[columns]]


def weakest_place(design: Design, found: Sequence[Least], batches: bool) -> tuple[Block, int]:
    """The state to attack from.

    A block's floor may rest on a column that only one of its states lets an attacker make
    constant. Then some states get floors of their own, and the lowest is chosen.
    """
    ranked = sorted(found, key=lambda each: (each.floor, -each.block.ends[-1]))
    least, chosen = np.inf, (ranked[0].block, ranked[0].place)
    if len(ranked) == 1 or not ranked[0].flattest:
        return chosen
    states = ((x, place) for x in ranked for place in dict.fromkeys([*x.flattest, x.place]))
    for each, place in islice(states, RECHECKED_STATES):
        if each.target is None or least <= each.floor:
            break
        fits = Fits.alone(each.block.detector(place))
        floor = quick_floors(design, Cases.of(fits, fits.gaps(each.target[None])[0]), batches)[0]
        if floor < least:
            least, chosen = floor, (each.block, place)
    return chosen


def least_floors(
    design: Design, blocks: Sequence[Block], targets: Matrix, reachable: Flags, batches: bool
) -> list[Least]:
    """Each block's floor, of which only the least is proved for every target.

    `reachable` marks the targets that a running detector may accept. Each block's nearest target is
    bounded first, and the others need only be shown to cost no less than the least of those.
    """
    found, facing = [Least(np.inf, block, None) for block in blocks], {}
    for number, block in enumerate(blocks):
        own = targets[reachable] if block.running else targets
        gaps, distances = block.fits.nearest(own)
        order = np.argsort(distances)
        order = order if block.running else order[~beyond_budget(design, distances[order])]
        if len(order) and (distances[order[0]] <= 1 or missing_theorem(design)):
            floor = UNPROVED if distances[order[0]] > 1 else 0
            found[number] = Least(floor, block, own[order[0]])
        elif len(order):
            facing[number] = own[order], Cases.of(block.fits, gaps[order])
    if not facing:
        return found
    nearest = Cases.joined([cases.among(np.arange(1)) for _, cases in facing.values()])
    firsts = quick_floors(design, nearest, batches)
    least = min(firsts.min(), *(each.floor for each in found))
    for first, (number, (own, cases)) in zip(firsts, facing.items(), strict=True):
        floors = np.full(len(own), first)
        if len(own) > 1:
            most = max(least, 1) if len(blocks) > 1 else 2 * first
            floors[1:] = quick_floors(design, cases.among(np.arange(1, len(own))), batches, most)
            # The least floor is already at most `most`, so these cannot lower it.
            floors[1:][floors[1:] >= most] = max(most, first)
        found[number] = _least_of(blocks[number], own, floors, batches, alone=len(blocks) == 1)
        least = min(least, found[number].floor)
    return found


def _least_of(block: Block, targets: Matrix, floors: Vector, batches: bool, alone: bool) -> Least:
    """A lone state can afford the slower theorems for its cheapest targets."""
    rechecked: set[int] = set()
    while alone and len(rechecked) < RECHECKED_TARGETS and floors.argmin() not in rechecked:
        rechecked.add(at := int(floors.argmin()))
        floors[at] = max(floors[at], best_floor(block.detector(0), targets[at], batches)[0])
    return Least(float(floors.min()), block, targets[floors.argmin()])
