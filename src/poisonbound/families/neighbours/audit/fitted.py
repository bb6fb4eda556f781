"""One design fitted on the traffic, and its floors over the whole file."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.findings import Start
from poisonbound.families.neighbours.audit.course import Course, fresh_course, running_course
from poisonbound.families.neighbours.audit.state import NeighboursState
from poisonbound.families.neighbours.bounds import floors_of, missing_theorem, reach_of
from poisonbound.families.neighbours.design import Design, Space
from poisonbound.families.neighbours.detector import Neighbours
from poisonbound.families.protocol import UNPROVED, WeakestState
from poisonbound.features.traffic import Traffic
from poisonbound.geometry.clouds import lengths
from poisonbound.geometry.nearest import nearest_distances


@dataclass(frozen=True, eq=False)
class Fitted:
    """`space` and `radius` are fitted once, and count only where the design does not refit them.

    Attributes
    ----------
    in_batches
        Whether it may retrain on batches of any size, as it does under a limit on rounds.
    """

    design: Design
    traffic: Traffic
    normal: Matrix
    space: Space
    radius: float
    in_batches: bool = False
    has_history: bool = False

    @property
    def window(self) -> int:
        """The number of normal rows that it starts from."""
        return self.design.window_for(len(self.normal))

    @cached_property
    def current(self) -> NeighboursState:
        """The detector on the last window."""
        return NeighboursState(self.started_on(self.normal[-self.window :]), self.traffic)

    def started_on(self, window: Matrix) -> Neighbours:
        """The same detector, fitted on other rows."""
        numeric = self.traffic.encoding.numeric
        return Neighbours.start(self.design, numeric, self.space, window, self.radius)

    @cached_property
    def fresh(self) -> Course:
        """A fresh fit on each window."""
        return fresh_course(self._first, self.normal)

    @cached_property
    def courses(self) -> list[Course]:
        """The fresh fits, and then the running detector at each size of batch that is tried."""
        sizes = {1, max(self.window // 4, 1), self.window}
        batches = sorted(sizes) if self.in_batches else [self.design.retrain_every]
        return [self.fresh, *(running_course(self._first, self.normal, x) for x in batches)]

    def distances_to(self, target: Vector) -> Vector:
        """A target's distance to each normal row."""
        return lengths(self._points - self.space.apply(target[None]))

    def nearest_of_all(self, targets: Matrix) -> Matrix:
        """Each target's k least distances to all the normal rows. No state has lower ones."""
        return nearest_distances(self.space.apply(targets), self._points, self.design.neighbours)

    @cached_property
    def accepted_somewhere(self) -> tuple[Flags, Flags]:
        """Which targets some fresh fit accepts, and which any state at all does."""
        targets = self.traffic.targets
        found = np.tile(self.current.judge(targets).accepted, (2, 1))
        if self.has_history and len(targets):
            for row in np.flatnonzero(~found[0] & (self._least_floors(targets, self.design) == 0)):
                courses = enumerate(self._floors(targets[row], self.design))
                first = next((place for place, floors in courses if not floors.all()), None)
                found[:, row] = first == 0, first is not None
        return found[0], found[1]

    def weakest(self, targets: Matrix, *, silent: bool) -> WeakestState:
        """The least floor over these targets and all states, for any number of rounds."""
        if not self.has_history:
            return self._at_the_end(targets, silent=silent)
        design = replace(self.design, learns="accepted") if silent else self.design
        by_row, bounds = np.full(len(self.normal), np.nan), self._least_floors(targets, design)
        least, course, state = np.inf, self.fresh, len(self.fresh.ends) - 1
        for place, row in enumerate(np.argsort(bounds, kind="stable")):
            if place and bounds[row] >= least:
                break
            for each, floors in zip(self.courses, self._floors(targets[row], design), strict=True):
                by_row[each.ends] = np.fmin(by_row[each.ends], floors)
                if floors.min() < least:
                    latest = len(floors) - 1 - int(np.argmin(floors[::-1]))
                    least, course, state = float(floors[latest]), each, latest
        rows = course.rows[course.starts[state] : course.stops[state]]

        def detector() -> NeighboursState:
            fit = self._first.holding if course.running else self.started_on
            return NeighboursState(fit(self.normal[rows]), self.traffic)

        end, numbers = int(course.ends[state]), self.traffic.normal_rows
        start = Start.fitted(numbers, end, self.window)
        if course.running:
            start = Start.running(numbers, end, self.window, course.batch, None)
        return WeakestState(least, end, len(rows), start, by_row, detector)

    def _at_the_end(self, targets: Matrix, *, silent: bool) -> WeakestState:
        """Without a theorem, what a budget proves of the last window says nothing of others."""
        state = (self.current.silent() if silent else None) or self.current
        floor = float(np.nan_to_num(state.floors(targets), nan=UNPROVED, posinf=np.inf).min())
        if missing_theorem(self.design) and self.window < len(self.normal):
            floor = min(floor, UNPROVED)
        end = len(self.normal) - 1
        start = Start.fitted(self.traffic.normal_rows, end, self.window)
        return WeakestState(floor, end, self.window, start, np.empty(0), lambda: self.current)

    def _floors(self, target: Vector, design: Design) -> Iterator[Vector]:
        distances = self.distances_to(target)
        return (course.floors(distances, design) for course in self.courses)

    def _least_floors(self, targets: Matrix, design: Design) -> Vector:
        """The floors if every normal row were stored at once, at the widest radius of any state."""
        nearest, radius = self.nearest_of_all(targets), max(x.radii.max() for x in self.courses)
        floors = floors_of(design, nearest, radius)
        if design.drift_budget is None:
            return floors
        excluded = reach_of(design, (1 + design.drift_budget) * radius).excludes(nearest)
        return np.where(excluded, np.inf, floors)

    @cached_property
    def _first(self) -> Neighbours:
        return self.started_on(self.normal[: self.window])

    @cached_property
    def _points(self) -> Matrix:
        return self.space.apply(self.normal)
