"""The states from which an attack could have begun, a stretch of the file at a time.

They are of two kinds: a fresh fit on each window of the normal rows, and each state that one
detector passes through when it is fitted on the first window and then offered the other rows.
Stretches are made one after another, so that a wide file needs little memory.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from poisonbound.core.arrays import Counts, Flags, Matrix, Vector
from poisonbound.core.threat import Rounds
from poisonbound.families.sphere.bounds.points import state_floors, target_floors
from poisonbound.families.sphere.bounds.states import States
from poisonbound.families.sphere.choices import Learns, Policy
from poisonbound.families.sphere.engine.linear_sphere import Sphere
from poisonbound.families.sphere.engine.protocol import AnySphere
from poisonbound.families.sphere.engine.tracking import Track, least_distances, slide, track
from poisonbound.families.sphere.kernel.kernel_sphere import KernelSphere
from poisonbound.families.sphere.retraining import Retraining
from poisonbound.geometry.clouds import lengths
from poisonbound.geometry.linear import LinearMap

STRETCH_CELLS = 2**21
SCANNED_CELLS = 10**8
"""The stored coordinates that one refinement of a stretch's floors may read."""
REPLAYED_STATES = 200
REPLAYED_KERNEL_STATES = 16
WELL_INSIDE = 1 - 1e-6
"""In radii. A record this far in is accepted however a fresh fit rounds."""


@dataclass(frozen=True, eq=False)
class Spheres:
    """The centre and radius of each state, in the space that `mapping` leads to."""

    mapping: LinearMap
    centres: Matrix
    radii: Vector

    def least_distances(self, targets: Matrix) -> Vector:
        """Each target's distance, in radii, from the sphere that comes nearest to accepting it."""
        return least_distances(self.centres, self.radii, self.mapping.apply(targets))

    def accepting(self, targets: Matrix) -> Flags:
        """Which spheres accept one of the targets."""
        accepting = np.zeros(len(self.radii), bool)
        for target in self.mapping.apply(targets[self.least_distances(targets) <= 1]):
            accepting |= lengths(self.centres - target) <= self.radii * (1 + 1e-12)
        return accepting


@dataclass(frozen=True, eq=False)
class Stretch:
    """States in the order of the rows.

    Attributes
    ----------
    ends
        The place among the normal rows of the last row that each state has seen.
    fresh
        Whether they are fresh fits, and not states of the running detector.
    linked, quiet
        Whether each state follows from the one before by one learned record, and whether that
        record raised no alarm.
    spheres
        None for a kernel, whose space has no coordinates.
    states
        The same states as the bounds read them, where their floors can be found all at once.
    replay
        Yields the detector in the states at some places, given in order. Copy one to keep it.
    """

    count: int
    ends: Counts
    fresh: bool
    linked: Flags
    quiet: Flags
    spheres: Spheres | None
    states: States | None
    replay: Callable[[Counts], Iterator[AnySphere]]

    @staticmethod
    def of(sphere: AnySphere, end: int) -> "Stretch":
        """One fresh fit on its own."""
        spheres = None
        if isinstance(sphere, Sphere):
            centre = sphere.state.memory.centre
            spheres = Spheres(sphere.mapping, centre[None], np.array([sphere.radius]))
        alone = np.zeros(1, bool)
        return Stretch(
            sphere.count,
            np.array([end]),
            True,
            alone,
            alone,
            spheres,
            None,
            lambda _: iter([sphere]),
        )

    def floors(self, places: Counts, targets: Matrix, learns: Learns, rounds: Rounds) -> Vector:
        """The least floor over the targets from some states, for a detector that `learns` so."""
        if self.states is None or self.spheres is None:
            facing = (sphere.learning(learns).facing(targets) for sphere in self.replay(places))
            alone = len(self.ends) == 1  # Then it can afford the tighter floors.
            floors = np.array([target_floors(*each, rounds, refine=alone) for each in facing])
            return np.where((floors == 0).any(axis=1), 0, floors.min(axis=1))
        states = replace(self.states, retraining=replace(self.states.retraining, learns=learns))
        return state_floors(states.among(places), self.spheres.mapping.apply(targets), rounds)

    @property
    def affordable(self) -> int | None:
        """How many floors one refinement may work out; None if they cost next to nothing."""
        if self.states is None:
            return REPLAYED_KERNEL_STATES if self.spheres is None else REPLAYED_STATES
        if not _reads_points(self.states.retraining):
            return None
        return max(SCANNED_CELLS // (self.count * self.states.centres.shape[1]), REPLAYED_STATES)


def fresh_stretches(
    like: Sphere, normal: Matrix, sizes: Counts, fit: Callable[[Matrix], AnySphere]
) -> Iterator[Stretch]:
    """A fresh fit on the last ``sizes[i]`` rows up to each row i. A size of 0 is skipped."""
    for size in np.unique(sizes[sizes > 0]).tolist():
        ends = np.flatnonzero(sizes == size)
        added = np.minimum(np.diff(ends, prepend=-size), size)  # Rows new to each window.
        parts = (np.cumsum(added) - size) // _longest(normal, size)
        for part in np.split(ends, np.flatnonzero(np.diff(parts)) + 1):
            yield _windows(like, normal, size, part, fit)


def running_stretches(first: AnySphere, normal: Matrix, stop: int) -> Iterator[Stretch]:
    """The states of a detector fitted on the first rows, as it is offered the rest up to `stop`."""
    sphere, step = first.copy(), _longest(normal, first.count)
    for begin in range(first.count, stop, step):
        before, records = sphere.copy(), normal[begin : min(begin + step, stop)]
        log = track(sphere, records) if isinstance(sphere, Sphere) else None
        learned, distances = (log.learned, log.distances) if log else _stepped(sphere, records)
        changed = np.flatnonzero(np.diff(learned, prepend=-1))
        spheres = states = None
        if log and isinstance(before, Sphere):
            spheres = Spheres(before.mapping, log.centres[changed], log.radii[changed])
            states = _running_states(before, log, changed, spheres)
        yield Stretch(
            count=first.count,
            ends=begin - 1 + changed,
            fresh=False,
            linked=changed > 0,
            quiet=distances[changed] <= 1,
            spheres=spheres,
            states=states,
            replay=partial(_replayed, before, records, changed),
        )


def _longest(normal: Matrix, size: int) -> int:
    return max(STRETCH_CELLS // int(normal.shape[1]), size)


def _reads_points(retraining: Retraining) -> bool:
    return retraining.policy is Policy.OLDEST_OUT or retraining.radius_rule.needs_points


def _windows(
    like: Sphere, normal: Matrix, size: int, ends: Counts, fit: Callable[[Matrix], AnySphere]
) -> Stretch:
    """Slide one window over just the rows that the windows with these `ends` hold."""
    starts = np.cumsum(np.minimum(np.diff(ends, prepend=ends[0]), size))
    places = np.arange(starts[-1] + size)
    held = places + (ends - starts - size + 1)[np.searchsorted(starts + size, places, "right")]
    rows = normal[held]
    log, retraining = slide(like, rows, size), like.retraining
    states = States.fitted(retraining, like.mapping.apply(rows), size, log.centres, log.radii)
    states = states.among(starts) if len(starts) < len(log.radii) else states
    # The next window is one that the detector could reach if it may evict its oldest record, it
    # learns the next row as it is, and no guard ties it to this window.
    quiet, guards = log.distances[starts] <= WELL_INSIDE, retraining.guards
    slides = retraining.policy in (Policy.OLDEST_OUT, Policy.RANDOM_OUT)
    unguarded = guards.drift_budget is None and guards.reset_above is None
    linked = (np.diff(ends, prepend=-size - 1) == 1) & (quiet | (retraining.learns is Learns.ALL))
    return Stretch(
        count=size,
        ends=ends,
        fresh=True,
        linked=linked & slides & unguarded,
        quiet=quiet,
        spheres=Spheres(like.mapping, states.centres, states.radii),
        states=states,
        replay=lambda places: (fit(normal[end + 1 - size : end + 1]) for end in ends[places]),
    )


def _running_states(before: Sphere, log: Track, changed: Counts, spheres: Spheres) -> States | None:
    """None where states differ in more than the log holds: in their count, or their points."""
    retraining, snapshot = before.retraining, before.snapshot()
    slides = retraining.policy is Policy.OLDEST_OUT
    if retraining.policy is Policy.GROW or (_reads_points(retraining) and not slides):
        return None
    stored = snapshot.points if slides else None
    return States(
        retraining,
        before.count,
        spheres.centres,
        spheres.radii,
        variances=np.maximum(log.squares[changed], 0) / before.count,
        rows=None if stored is None else np.vstack([stored, log.points[changed[1:]]]),
        starts=np.arange(len(changed)),
        running=snapshot,
        means=log.means[changed] if len(log.means) else None,
    )


def _stepped(sphere: AnySphere, records: Matrix) -> tuple[Counts, Vector]:
    """Offer records to a kernel detector, noting how many it has learned and their distances."""
    assert isinstance(sphere, KernelSphere)
    learned, distances = [sphere.memory.learned], [0.0]
    for record in records:
        distances.append(float(sphere.offer(record[None])[0]))
        learned.append(sphere.memory.learned)
    return np.array(learned), np.array(distances)


def _replayed(
    before: AnySphere, records: Matrix, offered: Counts, places: Counts
) -> Iterator[AnySphere]:
    sphere, done = before.copy(), 0
    for stop in offered[places].tolist():
        sphere.offer(records[done:stop])
        done = stop
        yield sphere
