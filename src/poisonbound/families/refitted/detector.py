"""The detector that refits its scales. It is not compiled, so it adds nothing to the first run."""

from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from poisonbound.core.alarm_rate import radius_for
from poisonbound.core.arrays import Flags, Matrix, Vector, blocks_of
from poisonbound.core.lazy_rows import Rows
from poisonbound.families.detectors import Verdicts
from poisonbound.families.refitted import scales
from poisonbound.families.refitted.design import Design
from poisonbound.geometry import clouds
from poisonbound.geometry.linear import mean_of

LEAST_RADIUS = 1e-100
STALE_FALL = 1e-3
"""A window's moments are recomputed once a variance falls to this share of its peak."""


@dataclass(eq=False)
class Refitted:
    """A running detector. `mean` is an offset from `origin`, which is an earlier mean.

    Only `points`, the stored records, is ever changed in place. Under ``oldest-out`` it is a ring.
    Under column scales, a column's `ridge` is 1 for just as long as it is constant. `first` is the
    detector as it was fitted, where a drift budget needs it.

    >>> design = Design("grow", False, np.ones(1, bool), radius=2.0)
    >>> detector = Refitted.start(design, np.array([[-1.0], [1.0]]))
    >>> detector.offer(np.array([[3.0], [2.0], [3.0]])).accepted.tolist()
    [False, True, True]
    """

    design: Design
    origin: Vector
    count: int
    mean: Vector
    variance: Matrix
    ridge: Vector
    points: Matrix
    learned: int = 0
    first: "Refitted | None" = None
    whitener: Matrix = field(init=False)
    radius: float = field(init=False)

    def __post_init__(self) -> None:
        self._peak = scales.column_variances(self.design, self.variance)
        self._has_constant = self.constant.any()
        self._deploy()

    @staticmethod
    def start(design: Design, window: Rows) -> "Refitted":
        """Fit on the rows of `window`."""
        origin, variance = _moments(design, window)
        ridge, mean = scales.ridge_for(design, origin, variance, len(window)), np.zeros(len(origin))
        stored = window[: None if design.stores_points else 0].copy()
        started = Refitted(design, origin, len(window), mean, variance, ridge, stored)
        return started if design.drift_budget is None else replace(started.copy(), first=started)

    @property
    def centre(self) -> Vector:
        """The mean in the data's units."""
        return self.origin + self.mean

    @property
    def stored(self) -> Matrix:
        """The stored records; under ``oldest-out``, oldest first."""
        oldest = self.learned if self.design.policy == "oldest-out" else 0
        return np.roll(self.points, -oldest, axis=0)

    @property
    def constant(self) -> Flags:
        """The number columns that do not vary."""
        is_flat = np.diag(self.variance) == 0 if self.design.covariance else self.ridge == 1
        return np.asarray(self.design.numeric & is_flat)

    def offsets(self, records: Matrix) -> Matrix:
        """The records less the mean."""
        return records - self.origin - self.mean

    def copy(self) -> "Refitted":
        """A detector in the same state that learns on its own."""
        return replace(self, points=self.points.copy())

    def lengths(self, offsets: Matrix) -> Vector:
        """The lengths of offsets from the mean, in the present scales."""
        return clouds.lengths(scales.whitened(self.design, self.whitener, offsets))

    def judge(self, records: Matrix) -> Verdicts:
        """Each record's distance in radii, or its share of the drift budget's limit if greater."""
        scores = self.lengths(self.offsets(records)) / max(self.radius, LEAST_RADIUS)
        if self._edge_row is not None:
            # A matrix product rounds one row differently from many, which would break this tie.
            scores[(records == self._edge_row).all(axis=1) & (scores > 1)] = 1
        if self.first:
            limit = 1 + (self.design.drift_budget or 0)
            scores = np.maximum(scores, self.first.judge(records).scores / limit)
        return Verdicts(scores, scores <= 1)

    def offer(self, records: Matrix, *, batch: bool = False) -> Verdicts:
        """Test and learn records, retraining after each one or, with `batch`, after the last."""
        if batch:
            scores = self._round(records)
        else:
            scores = np.array([self._round(each)[0] for each in records[:, None]])
        return Verdicts(scores, scores <= 1)

    def _round(self, records: Matrix) -> Vector:
        scores, accepted = self.judge(records)
        if self.design.learns == "clipped":
            on_edge = self.centre + self.offsets(records) / np.maximum(scores, 1)[:, None]
            records = np.where(accepted[:, None], records, on_edge)
        elif self.design.learns == "accepted":
            records = records[accepted]
        if len(records):
            (self._replace if self.design.evicts else self._blend)(records)
            if self._has_constant:
                self._follow_constant_columns(self.ridge == 1)
            self._deploy()
        return scores

    def _blend(self, records: Matrix) -> None:
        if len(self.points):
            self.points = np.concatenate([self.points, records])
        self.count += len(records) * (self.design.policy == "grow")
        self.learned += len(records)
        if len(records) >= self.count:
            self._refit(records)
            return
        offsets, weight = self.offsets(records), len(records) / self.count
        step = offsets.sum(axis=0) / len(offsets)
        between = weight * (1 - weight) * scales.each_square(self.design, step)
        self.variance = (1 - weight) * self.variance + between
        if len(offsets) > 1:
            self.variance += scales.squares(self.design, offsets - step) / self.count
        self.mean = self.mean + weight * step

    def _replace(self, records: Matrix) -> None:
        design, gone, before = self.design, np.empty_like(records), self.learned
        for number, record in enumerate(records):
            place = self._evicted(record)
            gone[number], self.points[place] = self.points[place], record
            self.learned += 1
        offsets, gone = self.offsets(records), self.offsets(gone)
        step = (offsets - gone).sum(axis=0) / self.count
        gained = (scales.squares(design, offsets) - scales.squares(design, gone)) / self.count
        self.variance = self.variance + gained - scales.each_square(design, step)
        self.mean = self.mean + step
        own = scales.column_variances(design, self.variance)
        self._peak = np.maximum(self._peak, own)
        is_due = self.learned // self.count > before // self.count
        if is_due or len(offsets) > 1 or (own < STALE_FALL * self._peak).any():
            self._refit(self.points)

    def _refit(self, rows: Matrix) -> None:
        self.origin, self.variance = _moments(self.design, rows)
        self.mean = np.zeros(len(self.origin))
        self._peak = scales.column_variances(self.design, self.variance)
        self._follow_constant_columns(np.ones(len(self.ridge), bool))

    def _follow_constant_columns(self, tested: Flags) -> None:
        """A column gets a new ridge when it becomes constant, and when it varies again."""
        ridge = scales.ridge_for(self.design, self.centre, self.variance, self.count)
        is_new = (tested & (ridge == 1)) | (self.ridge == 1)
        self.ridge = np.where(is_new, np.minimum(ridge, 1), self.ridge)
        self._has_constant = self.constant.any()

    def _evicted(self, point: Vector) -> int:
        if self.design.policy == "oldest-out":
            return self.learned % self.count
        if self.design.policy == "random-out":
            return self.design.random_place(self.learned, self.count)
        return int(self.lengths(self.points - point).argmin())

    def _deploy(self) -> None:
        design = self.design
        self.whitener = scales.whitener_for(design, self.variance, self.ridge)
        self._edge_row: Vector | None = None
        if design.radius_rule == "sd":
            self.radius = float(scales.band_radius(design, self.variance, self.whitener))
        elif design.radius_rule == "quantile":
            lengths = self.lengths(self.offsets(self.points))
            self.radius = radius_for(lengths, design.false_alarms)
            if design.covariance:
                self._edge_row = self.points[(lengths == self.radius).argmax()].copy()
        else:
            self.radius = design.radius or 0.0


def _moments(design: Design, rows: Rows) -> tuple[Vector, Matrix]:
    """The mean and the variance. Both are exact in a constant column."""
    mean = mean_of(rows)
    blocks = (scales.squares(design, block - mean) for block in blocks_of(rows))
    return mean, reduce(np.add, blocks) / len(rows)
