"""The block of states from which some targets cost the least."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.families.protocol import UNPROVED
from poisonbound.families.refitted.audit.state import beyond_budget
from poisonbound.families.refitted.audit.states import Block
from poisonbound.families.refitted.bounds.cases import Cases
from poisonbound.families.refitted.bounds.floors import best_floor, missing_theorem, quick_floors
from poisonbound.families.refitted.design import Design
from poisonbound.geometry import clouds

RECHECKED_TARGETS = 8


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
