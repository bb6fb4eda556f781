"""A naive kernel detector: every point is a row of coefficients on one big Gram matrix."""

import numpy as np

from poisonbound.families.sphere.engine.policies import random_slot


def rbf(left, right):
    return np.exp(-((left[:, None] - right[None]) ** 2).sum(axis=2) / 2)


def cubic(left, right):
    return (1 + left @ right.T / 4) ** 3


class GramOracle:
    """Fitted on the first `window` of `records`, and then offered others by their index."""

    def __init__(self, kernel, records, window, options):
        self.gram, self.unit, self.options = kernel(records, records), np.eye(len(records)), options
        self.points, self.learned = self.unit[:window], 0
        self.trusted, self.anchor = self.points, self.points.mean(axis=0)
        self.centre, self.variance = (
            self.anchor,
            np.mean(self.lengths(self.points - self.anchor) ** 2),
        )
        self.first_radius = self.radius = self.rule(self.anchor)

    def lengths(self, rows):
        return np.sqrt(np.maximum(((rows @ self.gram) * rows).sum(axis=-1), 0))

    def rule(self, mean):
        if "sigmas" in self.options:
            return self.options["sigmas"] * np.sqrt(self.variance)
        if "radius" in self.options:
            return self.options["radius"]
        distances = np.sort(self.lengths(self.points - mean))
        return distances[-1 - int(self.options["false_alarms"] * len(distances) + 1e-9)]

    def round(self, indices):
        offsets, learns = self.unit[indices] - self.centre, self.options["learns"]
        distances = self.lengths(offsets) / self.radius
        if learns == "clipped":
            offsets = offsets / np.maximum(distances, 1)[:, None]
        offsets = offsets[(distances <= 1) | (learns != "accepted")]
        if len(offsets := offsets[: self.options.get("rate_limit")]):
            before = dict(vars(self))
            self.retrain(self.learn(offsets))
            rejected = np.mean(self.lengths(self.trusted - self.centre) > self.radius)
            if rejected > self.options.get("reset_above", 1):
                vars(self).update(before)
        return distances

    def learn(self, offsets):
        if self.options["policy"] == "average-out":
            return self.average(offsets)
        for point in self.centre + offsets:
            self.points = self.placed(point)
            self.learned += 1
        mean = self.points.mean(axis=0)
        self.variance = np.mean(self.lengths(self.points - mean) ** 2)
        return mean

    def average(self, offsets):
        mean, rate = self.centre, 1 / max(len(self.points), len(offsets))
        for offset in offsets:
            mean = mean + rate * offset - self.options.get("leak", 0) * (mean - self.anchor)
        spread = rate * np.sum(self.lengths(offsets) ** 2) - self.lengths(mean - self.centre) ** 2
        self.variance = (1 - rate * len(offsets)) * self.variance + spread
        return mean

    def placed(self, point):
        points, policy = self.points.copy(), self.options["policy"]
        if policy == "grow":
            return np.vstack([points, point])
        with np.errstate(over="ignore"):
            slot = {
                "oldest-out": self.learned % len(points),
                "random-out": random_slot(0, self.learned, len(points)),
                "nearest-out": np.argmin(self.lengths(points - point)),
            }[policy]
        points[slot] = point
        return points

    def retrain(self, mean):
        self.centre, self.radius = mean, self.rule(mean)
        if "drift_budget" in self.options:
            budget = self.options["drift_budget"] * self.first_radius
            shift = self.lengths(mean - self.anchor)
            self.centre = self.anchor + (mean - self.anchor) * min(budget / shift, 1)
            left = max(budget - shift, 0)
            self.radius = np.clip(self.radius, self.first_radius - left, self.first_radius + left)
