"""A nearest-neighbour detector before it has seen data, and the space in which it measures."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from poisonbound.core.alarm_rate import DEFAULT_FALSE_ALARMS
from poisonbound.core.arrays import Flags, Matrix
from poisonbound.core.directions import unit_rows
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_NEIGHBOUR_WINDOW
from poisonbound.geometry import linear
from poisonbound.geometry.linear import LinearMap

DEFAULT_WINDOW = 1000
POLICIES = {"grow": "keeps everything", "oldest-out": "sliding window"}


class Space(NamedTuple):
    """A map from records to points, between which distance is Euclidean."""

    mapping: LinearMap
    cosine: bool = False

    def apply(self, records: Matrix) -> Matrix:
        """The points of these records."""
        return unit_rows(records) if self.cosine else self.mapping.apply(records)

    def undo(self, points: Matrix) -> Matrix:
        """Records that have these points."""
        return unit_rows(points) if self.cosine else self.mapping.undo(points)


@dataclass(frozen=True, eq=False)
class Design:
    """Each field is the option of the same name.

    Attributes
    ----------
    geometry
        ``scaled``, ``euclidean``, ``mahalanobis``, ``cosine``, or the user's own covariance.
    radius
        None sets it from the stored records' own scores.
    unstated
        The options that the user left out.
    """

    neighbours: int
    policy: str = "grow"
    window: int | None = None
    geometry: str | Matrix = "scaled"
    radius: float | None = None
    false_alarms: float = DEFAULT_FALSE_ALARMS
    radius_rule: str = "fixed"
    learns: str = "accepted"
    scales: str = "frozen"
    retrain_every: int = 1
    drift_budget: float | None = None
    unstated: tuple[str, ...] = field(default=())

    @property
    def slides(self) -> bool:
        """Whether each learned record evicts the oldest."""
        return self.policy == "oldest-out"

    @property
    def learns_all(self) -> bool:
        """Whether it learns alarming records too."""
        return self.learns == "all"

    @property
    def refits_radius(self) -> bool:
        """Whether each retraining sets the radius from the stored records' own scores."""
        return self.radius_rule == "quantile"

    @property
    def refits_scales(self) -> bool:
        """Whether each retraining fits the geometry on the stored records."""
        return self.scales == "refitted"

    @property
    def geometry_name(self) -> str:
        """The geometry as reports name it."""
        return self.geometry if isinstance(self.geometry, str) else "own covariance"

    def changed(self, changes: Mapping[str, str]) -> "Design":
        """The same detector with other values of its unstated options."""
        values: dict[str, Any] = dict(changes)
        values["retrain_every"] = int(values.get("retrain_every", self.retrain_every))
        return replace(self, **values)

    def window_for(self, rows: int) -> int:
        """How many of `rows` normal rows the detector starts from."""
        window = self.window or (min(rows, DEFAULT_WINDOW) if self.slides else rows)
        if window > rows:
            raise InputError(f"‹window={window:,}› is larger than the {rows:,} normal rows")
        if window <= self.neighbours:
            raise InputError(
                f"‹neighbours={self.neighbours}› needs a window of more than {self.neighbours} "
                f"normal rows, and this one has {window}"
            )
        if window > MAX_NEIGHBOUR_WINDOW:
            raise InputError(
                f"‹neighbours› starts from at most {MAX_NEIGHBOUR_WINDOW:,} rows, not "
                f"{window:,}; give a smaller ‹window›"
            )
        return window

    def space_of(self, rows: Matrix, numeric: Flags) -> Space:
        """Fit the geometry. `numeric` marks the coordinates that are scaled."""
        if not isinstance(self.geometry, str):
            mapping = linear.from_covariance(self.geometry, rows.shape[1])
        elif self.geometry == "mahalanobis":
            mapping = linear.mahalanobis(rows, numeric)
        elif self.geometry == "scaled":
            mapping = linear.scaled(rows, numeric)
        else:
            mapping = LinearMap.diagonal(np.ones(rows.shape[1]))
        return Space(mapping._replace(origin=rows[-1]), self.geometry_name == "cosine")
