"""One policy's detector, fitted on the traffic under audit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from poisonbound.auditing.brief import Brief
from poisonbound.bounds.points import target_floors, window_floors
from poisonbound.detector import Fitted, start_sphere
from poisonbound.engine.protocol import AnySphere, linear
from poisonbound.engine.sliding import Windows, windows_of
from poisonbound.features.traffic import Traffic
from poisonbound.geometry.space import AnySpace, fit_space
from poisonbound.terms.arrays import Matrix, Vector
from poisonbound.terms.choices import Policy
from poisonbound.terms.design import Design
from poisonbound.terms.errors import InputError
from poisonbound.terms.limits import MAX_RANKED_HISTORY

NO_KERNEL_HISTORY = "floors from earlier windows are not worked out for a kernel"
# Sharpening a window reads each stored point, and takes a step for each record of each floor.
SHARPENED_WINDOWS = 12
SHARPENED_POINTS = 3000
SHARPENED_TARGETS = 8
SHARPENED_BELOW = 2000


@dataclass(frozen=True, eq=False)
class Subject:
    """A detector under audit. Nothing that is asked of it changes it."""

    design: Design
    space: AnySpace
    traffic: Traffic

    @cached_property
    def fitted(self) -> Fitted:
        """The detector on the last window."""
        traffic = self.traffic
        fitted = Fitted.start(self.design, traffic.encoding, self.space, traffic.normal)
        if not traffic.encoding.has_text:
            return fitted
        strings = traffic.target_records.to_dict(as_series=False)
        return fitted.with_stock(traffic.normal_records).knowing(traffic.targets, strings)

    @property
    def sphere(self) -> AnySphere:
        """That detector's sphere."""
        return self.fitted.sphere

    @property
    def policy(self) -> Policy:
        """How it retrains."""
        return self.design.retraining.policy

    @cached_property
    def distances(self) -> Vector:
        """Each target record's distance, in radii."""
        return self.sphere.distances(self.traffic.targets)

    @property
    def lacks_history(self) -> bool:
        """Whether the rows have times, and yet only the last window is known."""
        return self.traffic.times is not None and self.design.has_kernel

    @cached_property
    def windows(self) -> Windows | None:
        """Every window from which an attack could have begun, where the rows have times."""
        if self.traffic.times is None or self.lacks_history:
            return None
        return windows_of(linear(self.sphere, "a history"), self.traffic.normal)

    @cached_property
    def least_distances(self) -> Vector:
        """Each target record's distance from the window that comes nearest to accepting it."""
        if self.windows is None:
            return self.distances
        earlier = self.windows.least_distances(self.sphere.facing(self.traffic.targets)[1])
        return np.minimum(self.distances, earlier)

    def started_on(self, window: Matrix) -> AnySphere:
        """The same detector, fitted on other rows."""
        return start_sphere(self.design, self.space, window)

    def floors(self, targets: Matrix, rounds: int | None) -> Vector:
        """Floors whose least holds for all these targets: one a window with times, else one each.

        0 is accepted already, infinity unreachable, and NaN has no theorem.
        """
        (snapshot, points), windows = self.sphere.facing(targets), self.windows
        if windows is None:
            return target_floors(snapshot, points, rounds)
        floors = window_floors(self.design.retraining, *windows, points, rounds)
        if rounds is None and len(targets) <= SHARPENED_TARGETS:
            self._sharpen(floors, targets)
        return floors

    def _sharpen(self, floors: Vector, targets: Matrix) -> None:
        """Give the lowest windows their slower floors in turn, until one of those is the least."""
        size, least = self.sphere.count, SHARPENED_BELOW
        affordable = min(SHARPENED_WINDOWS, SHARPENED_POINTS // size)
        for start in np.argsort(floors, kind="stable")[:affordable]:
            if not 0 < floors[start] < least:
                return
            sphere = self.started_on(self.traffic.normal[start : start + size])
            floors[start] = max(floors[start], target_floors(*sphere.facing(targets), None).min())
            least = min(least, floors[start])


def subjects_of(traffic: Traffic, brief: Brief) -> list[Subject]:
    """The brief's detectors, sharing one geometry."""
    designs = brief.designs_at(traffic.interval)
    for design in designs:
        _refuse_long_history(design, traffic)
    space = fit_space(designs[0], traffic.normal, traffic.encoding.numeric)
    return [Subject(design, space, traffic) for design in designs]


def _refuse_long_history(design: Design, traffic: Traffic) -> None:
    """A quantile or a MAD is found afresh in each window."""
    rule, rows = design.retraining.radius_rule, len(traffic.normal)
    if traffic.times is None or design.has_kernel or not rule.needs_points:
        return
    size = design.window_for(rows)
    if (rows - size + 1) * size > MAX_RANKED_HISTORY:
        raise InputError(
            f"the {rule} rule on {rows - size + 1:,} windows of {size:,} rows is past the limit of "
            f"{MAX_RANKED_HISTORY:,} windows × rows; use fewer rows or a shorter --window, or "
            "--ignore the --time column to audit the last window alone"
        )
