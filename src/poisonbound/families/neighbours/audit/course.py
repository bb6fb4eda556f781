"""The states of a detector over a file. Each holds a stretch of one sequence of normal rows."""

from dataclasses import dataclass, replace

import numpy as np

from poisonbound.core.arrays import Counts, Flags, Matrix, Vector
from poisonbound.families.neighbours.bounds import floors_of, reach_of
from poisonbound.families.neighbours.design import Design
from poisonbound.families.neighbours.detector import Neighbours

_STATES_AT_ONCE = 512


@dataclass(frozen=True, eq=False)
class Course:
    """State i holds the normal rows ``rows[starts[i]:stops[i]]``, having seen row ``ends[i]``.

    Neither `starts` nor `stops` ever falls. The states of a `running` course lie `batch` rows
    apart and share the drift budget of its first. Any others are fresh fits with a budget each.
    """

    rows: Counts
    starts: Counts
    stops: Counts
    ends: Counts
    radii: Vector
    running: bool
    batch: int = 1

    def nearest(self, distances: Vector, count: int) -> Matrix:
        """In each state, the `count` least of these distances to the normal rows."""
        held, firsts = distances[self.rows], range(0, len(self.ends), _STATES_AT_ONCE)
        parts = (slice(first, first + _STATES_AT_ONCE) for first in firsts)
        return np.vstack([_least(held, self.starts[x], self.stops[x], count) for x in parts])

    def floors(self, distances: Vector, design: Design) -> Vector:
        """One target's floor from each state. It is infinite where the budget excludes it."""
        nearest = self.nearest(distances, design.neighbours)
        floors = floors_of(design, nearest, self.radii)
        if design.drift_budget is None:
            return floors
        excluded = reach_of(design, (1 + design.drift_budget) * self.radii).excludes(nearest)
        return np.where(excluded[0] if self.running else excluded, np.inf, floors)


def _least(values: Vector, starts: Counts, stops: Counts, count: int) -> Matrix:
    """What all the stretches share bounds the answer, so few other values need a look."""
    shared = np.concatenate([values[starts[-1] : stops[0]], np.full(count, np.inf)])
    shared = np.partition(shared, count - 1)[:count]
    places = starts[0] + np.flatnonzero(values[starts[0] : stops[-1]] < shared.max())
    places = places[(places < starts[-1]) | (places >= stops[0])]
    is_held = (starts[:, None] <= places) & (places < stops[:, None])
    every = np.hstack(
        [np.tile(shared, (len(starts), 1)), np.where(is_held, values[places], np.inf)]
    )
    return np.sort(every, axis=1)[:, :count]


def fresh_course(first: Neighbours, normal: Matrix) -> Course:
    """A fresh fit on each window, of which `first` is the first."""
    window, design = len(first.points), first.design
    stops = np.arange(window, len(normal) + 1)
    radii = np.full(len(stops), first.radius)
    if design.refits_radius:
        sliding = replace(design, policy="oldest-out", learns="all")
        radii = run_over(replace(first, design=sliding, limit=None), normal[window:], 1)[1]
    return Course(np.arange(len(normal)), stops - window, stops, stops - 1, radii, running=False)


def running_course(first: Neighbours, normal: Matrix, batch: int) -> Course:
    """The detector `first` after each batch of the later rows."""
    window, design, later = len(first.points), first.design, normal[len(first.points) :]
    seen = np.unique(np.minimum(np.arange(0, len(later) + batch, batch), len(later)))
    if design.learns_all and not design.refits_radius:
        learned, radii = np.ones(len(later), bool), np.full(len(seen), first.radius)
    else:
        accepted, radii = run_over(first, later, batch)
        learned = accepted | design.learns_all
    rows = np.concatenate([np.arange(window), window + np.flatnonzero(learned)])
    stops = window + np.concatenate([[0], np.cumsum(learned)])[seen]
    starts = (stops - window) * design.slides
    return Course(rows, starts, stops, window + seen - 1, radii, running=True, batch=batch)


def run_over(first: Neighbours, rows: Matrix, batch: int) -> tuple[Flags, Vector]:
    """Which rows a copy of the detector accepts, and its radius at first and after each batch."""
    detector = first.copy()
    if batch == 1 and not detector.design.refits_radius:
        return detector.offer(rows).accepted, np.full(len(rows) + 1, first.radius)
    accepted, radii = np.empty(len(rows), bool), [first.radius]
    for start in range(0, len(rows), batch):
        part = slice(start, start + batch)
        accepted[part] = detector.offer(rows[part], batch=True).accepted
        radii.append(detector.radius)
    return accepted, np.array(radii)
