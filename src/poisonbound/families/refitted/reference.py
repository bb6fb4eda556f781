"""The refitted detector written from its definition, for replaying attacks.

It keeps raw moments or the records themselves, and shares no arithmetic with the other detector.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from scipy.linalg import eigh, solve_triangular

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.families.detectors import Verdicts
from poisonbound.families.refitted.design import NOISE, RIDGE, STEADYING, Design


@dataclass(eq=False)
class PlainRefitted:
    """`mean` and `products`, the mean of the squares or products, are measured from `origin`.

    `held` is oldest first under ``oldest-out``. `first` is the fit that a drift budget keeps.
    """

    design: Design
    origin: Vector
    count: int
    learned: int
    mean: Vector
    products: Matrix
    ridge: Vector
    held: Matrix
    first: "PlainRefitted | None"

    def judge(self, records: Matrix) -> Verdicts:
        """Test the records. Nothing is learned."""
        radius, edge_row = self._radius()
        scores = np.sqrt(self._squared(records - self.origin - self.mean)) / max(radius, 1e-100)
        if edge_row is not None:
            scores = np.where((records == edge_row).all(axis=1), np.minimum(scores, 1), scores)
        if self.first and self.design.drift_budget is not None:
            frozen = self.first.judge(records).scores
            scores = np.maximum(scores, frozen / (1 + self.design.drift_budget))
        return Verdicts(scores, scores <= 1)

    def offer(self, records: Matrix, *, batch: bool = False) -> Verdicts:
        """Test and learn records, retraining after each one or, with `batch`, after the last."""
        rounds = [records] if batch else records[:, None]
        scores = np.concatenate([np.empty(0), *map(self._round, rounds)])
        return Verdicts(scores, scores <= 1)

    def _variance(self) -> Matrix:
        return self.products - self._mean_products(self.mean[None])

    def _mean_products(self, points: Matrix) -> Matrix:
        return points.T @ points / len(points) if self.design.covariance else (points**2).mean(0)

    def _standardised(self, rows: Matrix) -> Matrix:
        """Each row's standard scores. A singular covariance has fewer than it has columns."""
        variance = self._variance()
        if not self.design.covariance:
            return rows / np.sqrt(np.where(self.design.numeric, variance + self.ridge, 1))
        spreads, axes = eigh(variance - NOISE * np.diag(np.diag(variance)), driver="ev")
        if not (kept := spreads > len(spreads) * np.finfo(float).eps * spreads.max()).all():
            return np.asarray(rows @ axes[:, kept] / np.sqrt(spreads[kept]))
        root = np.linalg.cholesky(variance + STEADYING * np.diag(np.diag(variance)))
        return np.asarray(solve_triangular(root, rows.T, lower=True).T)

    def _squared(self, offsets: Matrix) -> Vector:
        return np.asarray((self._standardised(offsets) ** 2).sum(axis=1))

    def _radius(self) -> tuple[float, Vector | None]:
        """With the stored row that sets a quantile. Its copies lie exactly on the edge."""
        design, radius = self.design, self.design.radius or 0.0
        if design.radius_rule == "quantile":
            inside = math.ceil((1 - Fraction(str(design.false_alarms))) * len(self.held))
            squares = self._squared(self.held - self.origin - self.mean)
            place = np.argsort(squares)[inside - 1]
            return math.sqrt(squares[place]), self.held[place]
        if design.radius_rule == "sd":
            shares = self._standardised(self._standardised(self._variance()).T)
            spread = np.trace(shares) if design.covariance else shares.sum()
            radius = design.sigmas * math.sqrt(max(spread, 0))
        return radius, None

    def _round(self, records: Matrix) -> Vector:
        scores, accepted = self.judge(records)
        if self.design.learns == "accepted":
            records = records[accepted]
        elif self.design.learns == "clipped":
            records, centre = records.copy(), self.origin + self.mean
            records[~accepted] = centre + (records - centre)[~accepted] / scores[~accepted, None]
        if len(records):
            (self._store if self.design.evicts else self._average)(records)
        return scores

    def _average(self, records: Matrix) -> None:
        if self.design.policy == "grow":
            self.count += len(records)
            self.held = np.vstack([self.held, records]) if len(self.held) else self.held
        if (weight := len(records) / self.count) >= 1:
            self._fit(records)
            return
        points = records - self.origin
        self.mean = (1 - weight) * self.mean + weight * points.mean(axis=0)
        self.products = (1 - weight) * self.products + weight * self._mean_products(points)
        self._set_ridge(may_be_constant=self.ridge == 1)

    def _store(self, records: Matrix) -> None:
        for record in records:
            if self.design.policy == "oldest-out":
                self.held = np.vstack([self.held[1:], record])
            elif self.design.policy == "random-out":
                self.held[self.design.random_place(self.learned, self.count)] = record
            else:
                self.held[self._squared(self.held - record).argmin()] = record
            self.learned += 1
        self._fit(self.held)

    def _fit(self, records: Matrix) -> None:
        self.origin = records[0] + (records - records[0]).mean(axis=0)
        points = records - self.origin
        self.mean, self.products = points.mean(axis=0), self._mean_products(points)
        self._set_ridge(may_be_constant=np.ones(len(self.ridge), bool))

    def _set_ridge(self, may_be_constant: Flags) -> None:
        """The test for a constant column is that of ``StandardScaler``."""
        if self.design.covariance:
            return
        variances = self._variance()
        rounding = self.count * np.finfo(float).eps * (self.origin + self.mean)
        varying = np.where(self.ridge == 1, np.minimum(RIDGE * variances, 1), self.ridge)
        self.ridge = np.where(may_be_constant & (variances <= rounding**2), 1, varying)
