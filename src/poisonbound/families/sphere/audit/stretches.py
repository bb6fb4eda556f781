"""The states from which an attack could have begun, a stretch of the file at a time.

They are of two kinds: a fresh fit on each window of the normal rows, and each state that one
detector passes through when it is fitted on the first window and then offered the other rows.
Stretches are made one after another, so that a wide file needs little memory.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from poisonbound.core.arrays import Counts, Flags, Matrix, Vector
from poisonbound.core.lazy_rows import Rows
from poisonbound.core.threat import Rounds
from poisonbound.families.sphere.bounds.points import state_floors, target_floors
from poisonbound.families.sphere.bounds.states import States
from poisonbound.families.sphere.choices import Learns
from poisonbound.families.sphere.engine.linear_sphere import Sphere
from poisonbound.families.sphere.engine.protocol import AnySphere
from poisonbound.families.sphere.engine.tracking import Nearest, nearest_spheres
from poisonbound.families.sphere.retraining import Retraining
from poisonbound.geometry.linear import LinearMap

STRETCH_CELLS = 2**21
SCANNED_CELLS = 10**8
"""The stored coordinates that one refinement of a stretch's floors may read."""
SCANNING_COST = 8
RANKING_COST = 100
"""Scanning or ranking one stored point takes as long as reading this many coordinates."""
LOOKS_IN_A_WINDOW = 10
"""A refinement may always work out this many floors for each window's worth of states."""
REPLAYED_STATES = 200
REPLAYED_KERNEL_STATES = 16, 500
KERNEL_CELLS = 10**7
"""Between those limits, the kernel values that one refinement may work out."""


@dataclass(frozen=True, eq=False)
class Spheres:
    """The centre and radius of each state, in the space that `mapping` leads to."""

    mapping: LinearMap
    centres: Matrix
    radii: Vector

    def facing(self, targets: Matrix, within: float = np.inf) -> Nearest:
        """How near they come to accepting the targets, as far as that is `within` so many radii."""
        return nearest_spheres(self.centres, self.radii, self.mapping.apply(targets), within)


@dataclass(frozen=True, eq=False)
class Stretch:
    """States in the order of the rows.

    Attributes
    ----------
    count, sizes
        The rows in a window. Where that differs between the states, `sizes` gives it for each.
    ends
        The place among the normal rows of the last row that each state has seen.
    fresh
        Whether they are fresh fits, and not states of the running detector.
    steps, quiet
        The learned records by which each state follows from the one before, infinite if it does
        not, and whether an attacker could repeat that step without raising an alarm.
    replay
        Yields the detector in the states at some places, given in order. Copy one to keep it.
    spheres
        None for a kernel, whose space has no coordinates.
    states
        The same states as the bounds read them, where their floors can be found all at once.
    looser
        The same states described so that their floors are quicker to find, and may be lower.
    batch, seed
        How the running detector was run.
    """

    retraining: Retraining
    count: int
    ends: Counts
    fresh: bool
    steps: Vector
    quiet: Flags
    replay: Callable[[Counts], Iterator[AnySphere]]
    spheres: Spheres | None = None
    states: States | None = None
    sizes: Counts | None = None
    looser: "Stretch | None" = None
    batch: int = 1
    seed: int = 0

    @staticmethod
    def of(sphere: AnySphere, end: int) -> "Stretch":
        """One fresh fit on its own."""
        spheres = None
        if isinstance(sphere, Sphere):
            centre = sphere.state.memory.centre
            spheres = Spheres(sphere.mapping, centre[None], np.array([sphere.radius]))
        return Stretch(
            sphere.retraining,
            sphere.count,
            ends=np.array([end]),
            fresh=True,
            steps=np.full(1, np.inf),
            quiet=np.zeros(1, bool),
            replay=lambda _: iter([sphere]),
            spheres=spheres,
        )

    def count_at(self, place: int) -> int:
        """The rows in one state's window."""
        return self.count if self.sizes is None else int(self.sizes[place])

    def floors(self, places: Counts, targets: Matrix, learns: Learns, rounds: Rounds) -> Vector:
        """The least floor over the targets from some states, for a detector that `learns` so."""
        alone = len(self.ends) == 1  # Then it can afford the tighter floors.
        if self.spheres is None or not (self.states or (self._is_stacked and not alone)):
            facing = (sphere.learning(learns).facing(targets) for sphere in self.replay(places))
            floors = np.array([target_floors(*each, rounds, refine=alone) for each in facing])
            return np.where((floors == 0).any(axis=1), 0, floors.min(axis=1))
        floors, mapped = np.empty(len(places)), self.spheres.mapping.apply(targets)
        retraining = replace(self.retraining, learns=learns)
        for chosen, states in self._groups(places):
            floors[chosen] = state_floors(replace(states, retraining=retraining), mapped, rounds)
        return floors

    @property
    def affordable(self) -> int | None:
        """How many floors one refinement may work out; None if they cost next to nothing."""
        if self.spheres is None:
            return int(np.clip(KERNEL_CELLS // self.count**2, *REPLAYED_KERNEL_STATES))
        if not (self.states or self._is_stacked):
            return REPLAYED_STATES
        if not self.retraining.floor_reads_points:
            return None
        per_point = RANKING_COST if self.retraining.radius_rule.needs_points else SCANNING_COST
        cost = self.count * (self.spheres.centres.shape[1] + per_point)
        looks = LOOKS_IN_A_WINDOW * len(self.ends) // self.count
        return max(SCANNED_CELLS // cost, looks, REPLAYED_STATES)

    @property
    def _is_stacked(self) -> bool:
        """Whether replayed states all store as many points, so that they can be read together."""
        return self.retraining.policy.evicts

    def _groups(self, places: Counts) -> Iterator[tuple[Counts, States]]:
        """Groups of states with windows of one size, each with its positions in `places`."""
        if self.states is None:
            snapshots = (sphere.snapshot() for sphere in self.replay(places))
            assert self.spheres is not None
            at_once = longest(self.spheres.centres, self.count) // self.count
            for chosen in by_value(np.arange(len(places)) // at_once):
                yield chosen, States.passed([next(snapshots) for _ in chosen])
        elif self.sizes is None:
            are_all = len(places) == len(self.ends)
            yield np.arange(len(places)), self.states if are_all else self.states.among(places)
        else:
            for chosen in by_value(self.sizes[places]):
                count = self.count_at(places[chosen[0]])
                yield chosen, replace(self.states.among(places[chosen]), count=count)


def by_value(values: Counts) -> list[Counts]:
    """The places of each distinct value, in order of value.

    >>> by_value(np.array([7, 2, 7]))
    [array([1]), array([0, 2])]
    """
    order = np.argsort(values, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(values[order])) + 1) if len(order) else []


def longest(rows: Rows, window: int) -> int:
    """How many rows of this width one stretch may cover."""
    return max(STRETCH_CELLS // int(rows.shape[1]), window)


def none_between(flags: Flags, places: Counts) -> Flags:
    """For each of the places, whether no flag is set after the place before it and up to itself."""
    so_far = np.cumsum(flags)[places]
    return np.asarray(np.diff(so_far, prepend=so_far[0]) == 0)
