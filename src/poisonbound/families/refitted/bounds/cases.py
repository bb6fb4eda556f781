"""Pairs of some states and a target, and what a number of records can do in each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Counts, Flags, Matrix
from poisonbound.families.refitted.bounds.allocation import Reach
from poisonbound.families.refitted.design import Design
from poisonbound.families.refitted.fits import Fits

CONCEDED = 1e-6
"""The radius counts as wider by this share, for rounding."""


class Cases(NamedTuple):
    """Each holds the worst values of its states. Shapes are (cases, columns) or (cases, 1)."""

    gaps: Matrix
    ridge_shares: Matrix
    fewest: Matrix
    most: Matrix
    radius: Matrix
    outlier: Matrix
    constant_after: Matrix
    loosening: Matrix
    headroom: Matrix

    @staticmethod
    def of(fits: Fits, gaps: Matrix) -> "Cases":
        """One case for each row of `gaps`."""
        # A quantile of the scores is higher in a detector that adds no ridge.
        higher = fits.understated if fits.design.radius_rule == "quantile" else 1
        scores = higher * fits.radii.max(), higher * fits.outlier
        values = fits.counts.min(), fits.counts.max(), *scores
        shares, constant_after, loosening = (
            np.broadcast_to(each, gaps.shape)
            for each in (fits.ridge_shares, fits.constant_after, fits.loosening)
        )
        by_case = (np.full((len(gaps), 1), 1.0 * x) for x in values)
        collapse = constant_after, loosening, np.full((len(gaps), 1), fits.headroom)
        return Cases._make([gaps * fits.narrowing, shares, *by_case, *collapse])

    @staticmethod
    def joined(parts: Sequence["Cases"]) -> "Cases":
        """All of these cases."""
        return Cases(*map(np.concatenate, zip(*parts, strict=True)))

    def among(self, chosen: Flags | Counts) -> "Cases":
        """Some of the cases."""
        return Cases(*(each[chosen] for each in self))

    def all_vary(self, records: Matrix) -> Flags:
        """Whether no number column can have been constant. If one was, a quantile may jump."""
        return np.asarray(records < self.constant_after.min(axis=1, keepdims=True))


def reach_of(design: Design, cases: Cases, least: Matrix, records: Matrix, batches: bool) -> Reach:
    """What holds after any count of records from `least` to `records`."""
    count, none, weight = cases.fewest, np.zeros_like(records), _weight(design, cases, records)
    lever, kept, free = np.sqrt(weight), none + 1, weight * design.evicts
    if not (design.evicts or batches):
        ridge = np.where(records < cases.constant_after, cases.ridge_shares, 1)
        lever = np.sqrt(ridge * weight + (1 - ridge) * (1 - _left(design, count, records)))
        kept = ridge + (1 - ridge) * _left(design, cases.most, least)
    radius = widest_radius(design, cases, records)
    most, total = growth(radius, weight, records, cases.gaps.shape[1])
    gaps = cases.gaps * loosened(design, cases, records, batches)
    return Reach(gaps, lever, kept, none, none, free, most, total, radius, traded=none[:, :0])


def loosened(design: Design, cases: Cases, records: Matrix, batches: bool) -> Matrix:
    """The share of each gap that is left, as its column may be constant or ignored by then."""
    left = np.ones_like(records) if design.evicts else _left(design, cases.fewest, records)
    varies = records < cases.constant_after
    if design.policy == "average-out" and batches:
        left = 1 - records / cases.fewest
        varies &= left > (1 - 1 / cases.most) ** cases.constant_after
    if design.covariance:
        radius = widest_radius(design, cases, records)
        grown = growth(radius, _weight(design, cases, records), records, 1)[0]
        varies &= cases.headroom * left > np.exp(grown)
    return np.where(varies, 1, cases.loosening)


def _weight(design: Design, cases: Cases, records: Matrix) -> Matrix:
    share = records / cases.fewest
    return np.log1p(share) if design.policy == "grow" else share


def growth(radius: Matrix, weight: Matrix, records: Matrix, columns: int) -> tuple[Matrix, Matrix]:
    """The most growth of one column and of all, from records whose weights sum to `weight`."""
    each = radius**2 * weight / records
    return records * np.log1p(each), records * columns * np.log1p(each / columns)


def _left(design: Design, count: Matrix, records: Matrix) -> Matrix:
    """The weight that the first rows still have."""
    return count / (count + records) if design.policy == "grow" else (1 - 1 / count) ** records


def widest_radius(design: Design, cases: Cases, records: Matrix) -> Matrix:
    """No retraining within so many records gives a wider radius."""
    radius = cases.radius
    if design.radius_rule == "sd":
        radius = np.full_like(radius, design.sigmas * np.sqrt(design.most_spread))
    elif design.radius_rule == "quantile":
        radius = _evicting(cases, records) if design.evicts else _growing(cases, records)
        radius = np.where(cases.all_vary(records), radius, np.inf)
        # A share of more than `false_alarms` of the stored records scores at least the radius.
        radius = np.fmin(radius, np.sqrt(np.divide(design.most_spread, design.false_alarms)))
    return np.asarray(radius * (1 + CONCEDED))


def _growing(cases: Cases, records: Matrix) -> Matrix:
    return np.asarray(cases.radius * (1 + records / cases.fewest) ** 1.5)


def _evicting(cases: Cases, records: Matrix) -> Matrix:
    """Each eviction may take the record with the highest score, which narrows the scales most."""
    outlier, moved = np.maximum(cases.outlier, cases.radius), (1 + 2 / cases.fewest) ** records
    later = np.maximum((outlier * moved) ** -2.0 - records / (cases.fewest - 1), 0) ** -0.5
    return np.asarray(later * (1 - (1 - cases.radius / outlier) / moved))
