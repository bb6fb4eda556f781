"""A detector that recomputes everything from its points, and an attacker for it.

They share no code with the package, so that their agreement with the floors is evidence.
"""

import copy
import math

import numpy as np

from poisonbound.families.sphere.snapshot import Snapshot


class PlainDetector:
    def __init__(self, retraining, points, radius=None):
        self.retraining, self.guards = retraining, retraining.guards
        middle = np.median if retraining.radius_rule == "mad" else np.mean
        self.points = np.array(points, float) - middle(points, axis=0)
        self.count, self.learned = len(points), 0
        self.first_radius = radius
        self._summarise()
        self.centre = np.zeros(self.points.shape[1])
        self.radius = self.first_radius = self._refitted()
        self.trusted = self.points.copy()
        self.tolerated = math.floor((self.guards.reset_above or 0) * self.count)

    def snapshot(self):
        return Snapshot(
            self.retraining,
            self.count,
            self.centre.copy(),
            self.radius,
            self.mean.copy(),
            self.variance,
            self.first_radius,
            None if self.retraining.policy == "average-out" else self.points.copy(),
            None if self.guards.reset_above is None else self.trusted,
            self.tolerated,
        )

    def accepts(self, record):
        return np.linalg.norm(record - self.centre) <= self.radius

    def round(self, records, evict=None):
        """Test all the records, learn, and retrain. `evict` plays chance under random-out."""
        before = copy.copy(self.__dict__)
        batch = [kept for kept in map(self._as_learned, records) if kept is not None]
        batch = np.array(batch[: self.guards.rate_limit])
        if not len(batch):
            return
        if self.retraining.policy == "average-out":
            self._average(batch)
        else:
            for record in batch:
                self._store(record, evict)
            self._summarise()
        self.radius = self._refitted()
        self._hold()
        self.learned += len(batch)
        rejected = (np.linalg.norm(self.trusted - self.centre, axis=1) > self.radius).sum()
        if self.guards.reset_above is not None and rejected > self.tolerated:
            self.__dict__ = before

    def _as_learned(self, record):
        if self.accepts(record) or self.retraining.learns == "all":
            return record
        if self.retraining.learns == "clipped":
            away = record - self.centre
            return self.centre + away * self.radius / np.linalg.norm(away)
        return None

    def _average(self, batch):
        tested, size = self.centre, max(self.count, len(batch))
        for record in batch:
            self.centre = (1 - (self.guards.leak or 0)) * self.centre + (record - tested) / size
        moved = ((self.centre - tested) ** 2).sum()
        added = ((batch - tested) ** 2).sum() / size
        self.variance = max((1 - len(batch) / size) * self.variance + added - moved, 0)

    def _store(self, record, evict):
        kept = self.points
        if self.retraining.policy == "oldest-out":
            kept = kept[1:]
        elif self.retraining.policy == "nearest-out":
            kept = np.delete(kept, np.linalg.norm(kept - record, axis=1).argmin(), axis=0)
        elif self.retraining.policy == "random-out":
            kept = np.delete(kept, evict(kept), axis=0)
        self.points = np.vstack([kept, record])
        self.count = len(self.points)

    def _summarise(self):
        self.mean = self.points.mean(axis=0)
        self.variance = ((self.points - self.mean) ** 2).sum(axis=1).mean()
        is_median = self.retraining.radius_rule == "mad"
        self.centre = np.median(self.points, axis=0) if is_median else self.mean

    def _refitted(self):
        rule, sigmas = self.retraining.radius_rule, self.retraining.sigmas
        if rule == "fixed":
            return self.first_radius
        if rule == "sd":
            return sigmas * math.sqrt(self.variance)
        distances = np.sort(np.linalg.norm(self.points - self.centre, axis=1))
        if rule == "mad":
            return sigmas * 1.4826 * float(np.median(distances))
        return float(distances[-1 - math.floor(self.retraining.false_alarms * self.count)])

    def _hold(self):
        if self.guards.drift_budget is not None:
            budget, away = self.guards.drift_budget * self.first_radius, np.linalg.norm(self.centre)
            if away > budget:
                self.centre = self.centre * budget / away
            left = max(budget - away, 0)
            self.radius = min(max(self.radius, self.first_radius - left), self.first_radius + left)
        if self.retraining.policy == "average-out":
            self.mean = self.centre


def unit(vector):
    return vector / np.linalg.norm(vector)


def edge(detector, heading):
    """The farthest accepted point in a direction, a hair inside."""
    return detector.centre + heading * detector.radius * (1 - 1e-9)


def attack_round(detector, heading, random, most, boldness):
    """One round: mostly the edge ahead; else the edge behind, a detour, or a wild record."""

    def record():
        if random.random() < boldness:
            return edge(detector, heading)
        aside = unit(random.normal(size=len(heading)))
        wild = detector.centre + heading * detector.radius * random.uniform(1, 50)
        return [edge(detector, -heading), edge(detector, aside), wild][random.integers(3)]

    records = [record() for _ in range(random.integers(1, most + 1))]
    detector.round(records, evict=lambda points: (points @ heading).argmin())
