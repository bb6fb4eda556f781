"""One policy's detector, fitted on the traffic under audit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from poisonbound.bounds.points import target_floors, window_floors
from poisonbound.detector import Fitted
from poisonbound.engine.sliding import Windows, windows_of
from poisonbound.engine.sphere import Sphere
from poisonbound.features.traffic import Traffic
from poisonbound.geometry.space import Space
from poisonbound.terms.arrays import Matrix, Vector
from poisonbound.terms.choices import Policy
from poisonbound.terms.design import Design


@dataclass(frozen=True, eq=False)
class Subject:
    """A detector under audit. Nothing that is asked of it changes it."""

    design: Design
    space: Space
    traffic: Traffic

    @cached_property
    def fitted(self) -> Fitted:
        """The detector on the last window."""
        return Fitted.start(self.design, self.traffic.encoding, self.space, self.traffic.normal)

    @property
    def sphere(self) -> Sphere:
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

    @cached_property
    def windows(self) -> Windows | None:
        """Every window from which an attack could have begun, where the rows have times."""
        return None if self.traffic.times is None else windows_of(self.sphere, self.traffic.normal)

    @cached_property
    def least_distances(self) -> Vector:
        """Each target record's distance from the window that comes nearest to accepting it."""
        if self.windows is None:
            return self.distances
        earlier = self.windows.least_distances(self.sphere.mapping.apply(self.traffic.targets))
        return np.minimum(self.distances, earlier)

    def started_on(self, window: Matrix) -> Sphere:
        """The same detector, fitted on other rows."""
        return Sphere.start(self.design.retraining, self.space, window, self.design.seed)

    def floors(self, targets: Matrix, rounds: int | None) -> Vector:
        """Floors whose least holds for all these targets: one a window with times, else one each.

        0 is accepted already, infinity unreachable, and NaN has no theorem.
        """
        points, windows = self.sphere.mapping.apply(targets), self.windows
        if windows is None:
            return target_floors(self.sphere.snapshot(), points, rounds)
        return window_floors(self.design.retraining, *windows, points, rounds)
