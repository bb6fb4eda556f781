"""Several states of a detector in a stack, and how near they come to some targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Counts, Matrix, Vector
from poisonbound.families.refitted import scales, singular
from poisonbound.families.refitted.collapse import Collapse
from poisonbound.families.refitted.constant_columns import records_to_fade
from poisonbound.families.refitted.design import STEADYING, Design
from poisonbound.families.refitted.detector import LEAST_RADIUS, Refitted
from poisonbound.geometry import clouds

EXACT_TARGETS = 32
"""So many of the nearest targets are measured from each state. The others get a lower bound."""
CELLS = 2**20


class Moments(NamedTuple):
    """One state, or a stack of them. `outlier` is the longest stored score, where it matters."""

    centre: Matrix
    variance: Matrix
    ridge: Matrix
    whitener: Matrix
    rows: Counts
    radius: Vector
    outlier: Vector


def moments_of(detector: Refitted) -> tuple[object, ...]:
    """A detector's entry in a stack."""
    is_ranked = detector.design.radius_rule == "quantile" and detector.design.evicts
    outlier = detector.lengths(detector.offsets(detector.points)).max() if is_ranked else 0.0
    moments = detector.centre, detector.variance, detector.ridge, detector.whitener
    return *moments, detector.count, detector.radius, outlier


def stack(entries: Sequence[tuple[object, ...]]) -> Moments:
    """Stack the entries of `moments_of`."""
    return Moments(*map(np.array, zip(*entries, strict=True)))


@dataclass(frozen=True, eq=False)
class Fits:
    """States that share their floors. A gap is a distance in standard deviations.

    There is a gap for each column, or under a covariance a single one along the line to the target.

    Attributes
    ----------
    ridge_shares
        For each gap, the greatest share of its variance that is ridge.
    narrowing
        What turns each gap into that of a detector which refits the category columns too.
    constant_after, loosening
        For each gap, a floor on the records that make its column constant, and what then turns
        it into the gap of a detector with the ridge 1. Under a covariance, the column is any
        direction, and nothing is left of the gap.
    headroom
        How many times the covariance exceeds one that ignores a direction. For a window, this
        holds for the rows that are left after any count of evictions below `constant_after`.
    understated
        With no ridge in the columns that vary, a score is at most this many times as high.
    """

    design: Design
    centres: Matrix
    whiteners: Matrix
    counts: Counts
    radii: Vector
    outlier: float
    ridge_shares: Vector
    narrowing: Vector
    constant_after: Vector
    loosening: Vector
    headroom: float
    understated: float

    @staticmethod
    def of(design: Design, moments: Moments, collapse: Collapse, left: int) -> "Fits":
        """Keep what the floors read. By the last state, `left` rows have left the window."""
        centres, variances, ridges, whiteners, counts, radii, outliers = moments
        constant_after, headroom = collapse.soonest(left), np.inf
        if design.covariance:
            shares = np.minimum(STEADYING * scales.collinearity(variances, whiteners), 1)[:, None]
            narrowing, loosening = np.ones(1), np.zeros(1)
            headroom = _headroom(design, moments, collapse.scatter)
        else:
            shares = ridges / (variances + ridges)
            narrowing = np.where(design.numeric, 1, np.sqrt(shares.min(axis=0)))
            loosening = np.where(ridges == 1, 1, (1 + whiteners**2) ** -0.5).min(axis=0)
            if not design.evicts:
                constant_after = records_to_fade(design, centres, variances, counts).min(axis=0)
            constant_after = np.where(design.numeric & (ridges == 1).any(axis=0), 0, constant_after)
        radii, outlier = np.maximum(radii, LEAST_RADIUS), float(outliers.max())
        by_gap = shares.max(0), narrowing, constant_after, loosening
        added = shares.max(initial=0, where=design.covariance or ridges != 1)
        overall = headroom, max(1 - float(added), 1e-100) ** -0.5
        return Fits(design, centres, whiteners, counts, radii, outlier, *by_gap, *overall)

    @staticmethod
    def alone(detector: Refitted) -> "Fits":
        """One state."""
        if not (collapse := Collapse.unseen(detector.design)).due:
            collapse.look(0, detector.stored, detector.radius, (0, 0))
        return Fits.of(detector.design, stack([moments_of(detector)]), collapse, 0)

    def gaps(self, targets: Matrix) -> Matrix:
        """Shape (states, targets, gaps)."""
        offsets = targets - self.centres[:, None]
        scores = scales.whitened(self.design, self.whiteners, offsets)
        return clouds.lengths(scores)[..., None] if self.design.covariance else np.abs(scores)

    def nearest(self, targets: Matrix) -> tuple[Matrix, Vector]:
        """Lower bounds on each target's gaps, and on its distance in radii, over all the states.

        A distance of at most 1 is exact.
        """
        gaps = np.zeros((len(targets), len(self.narrowing)))
        if len(targets) > EXACT_TARGETS and len(self.radii) > 1:
            gaps = self._rough_gaps(targets)
        distances = clouds.lengths(gaps) / self.radii.max()
        count = max(EXACT_TARGETS, int((distances <= 1).sum()))
        exact, step = np.argsort(distances)[:count], max(CELLS // self.centres.size, 1)
        for start in range(0, len(exact), step):
            own = self.gaps(targets[chosen := exact[start : start + step]])
            gaps[chosen] = own.min(axis=0)
            distances[chosen] = (clouds.lengths(own) / self.radii[:, None]).min(axis=0)
        return gaps, distances

    def _rough_gaps(self, targets: Matrix) -> Matrix:
        if not self.design.covariance:
            outside = np.maximum(self.centres.min(0) - targets, targets - self.centres.max(0))
            return np.asarray(np.maximum(outside, 0) * self.whiteners.min(axis=0))
        if not self.whiteners[:, 0].any(axis=1).all():  # Some state ignores a direction.
            return np.zeros((len(targets), 1))
        # No state shortens an offset by more than this, compared with the middle state.
        middle = self.whiteners[len(self.radii) // 2]
        shortening = np.linalg.norm(middle @ np.linalg.inv(self.whiteners), 2, axis=(1, 2)).max()
        away = clouds.lengths((targets - self.centres[0]) @ middle.T)
        moved = clouds.lengths((self.centres - self.centres[0]) @ middle.T).max()
        return np.asarray(np.maximum(away - moved, 0)[:, None] / shortening)


def _headroom(design: Design, moments: Moments, scatter: Vector) -> float:
    limits = singular.thresholds(scales.column_variances(design, moments.variance))
    if design.evicts:
        return float((scatter / moments.rows[:, None] / limits).min())
    return float(singular.headroom(moments.variance, limits).min())
