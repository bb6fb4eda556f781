"""The refitted detector written from its definition, for replaying attacks.

It keeps raw moments or the records themselves, and shares no arithmetic with the other detector.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.families.detectors import Verdicts
from poisonbound.families.refitted.design import STEADYING, Design


@dataclass(eq=False)
class PlainRefitted:
    """Records are measured from `origin`. `products` is the mean of their squares or products.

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
        scores = np.sqrt(self._squared(records - self.origin - self.mean)) / self._radius()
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

    def _solved(self, rows: Matrix) -> Matrix:
        """Each row divided by the variances, or by the covariance."""
        if not self.design.covariance:
            return rows / np.where(self.design.numeric, self._variance() + self.ridge, 1)
        covariance = self._variance() + np.diag(self.ridge)
        sizes = np.sqrt(np.diag(covariance))
        correlation = covariance / np.outer(sizes, sizes) + STEADYING * np.eye(len(sizes))
        return np.asarray(np.linalg.solve(correlation, (rows / sizes).T).T / sizes)

    def _squared(self, offsets: Matrix) -> Vector:
        return np.asarray((offsets * self._solved(offsets)).sum(axis=1))

    def _radius(self) -> float:
        design, radius = self.design, self.design.radius or 0.0
        if design.radius_rule == "quantile":
            inside = math.ceil((1 - Fraction(str(design.false_alarms))) * len(self.held))
            radius = math.sqrt(np.sort(self._squared(self.held - self.mean))[inside - 1])
        elif design.radius_rule == "sd":
            shares = self._solved(self._variance())
            spread = np.trace(shares) if design.covariance else shares.sum()
            radius = design.sigmas * math.sqrt(max(spread, 0))
        return max(radius, 1e-100)

    def _round(self, records: Matrix) -> Vector:
        (scores, accepted), points = self.judge(records), records - self.origin
        if self.design.learns == "accepted":
            points = points[accepted]
        elif self.design.learns == "clipped":
            points = self.mean + (points - self.mean) / np.where(accepted, 1, scores)[:, None]
        if len(points) and self.design.evicts:
            self._stored(points)
        elif len(points):
            if self.design.policy == "grow":
                self.count += len(points)
                self.held = np.vstack([self.held, points]) if len(self.held) else self.held
            weight = min(len(points) / self.count, 1)
            self.mean = (1 - weight) * self.mean + weight * points.mean(axis=0)
            self.products = (1 - weight) * self.products + weight * self._mean_products(points)
        return scores

    def _stored(self, points: Matrix) -> None:
        for point in points:
            if self.design.policy == "oldest-out":
                self.held = np.vstack([self.held[1:], point])
            elif self.design.policy == "random-out":
                self.held[self.design.random_place(self.learned, self.count)] = point
            else:
                self.held[self._squared(self.held - point).argmin()] = point
            self.learned += 1
        self.mean, self.products = self.held.mean(axis=0), self._mean_products(self.held)
