"""The oracle: a detector that recomputes everything from its points, in the data's own units.

It imports nothing from the package.
"""

import math
from fractions import Fraction

import numpy as np


def splitmix(seed, draw):
    bits = (seed + (draw + 1) * 0x9E3779B97F4A7C15) % 2**64
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return bits ^ bits >> 31


class Naive:
    def __init__(self, window, policy, *, radius=None, scale=1.0, radius_rule="fixed", **options):
        self.policy, self.rule, self.options = policy, radius_rule, options
        self.scale, self.first_radius, self.learned = scale, radius, 0
        self.points = [np.array(row, float) for row in window]
        self.trusted = np.array(self.points[-1000:])
        self.centre, self.variance = self.moments()
        self.centre, self.radius = self.estimate()
        self.anchor, self.first_radius = self.centre, self.radius

    def length(self, offsets):
        return np.linalg.norm(offsets / self.scale, axis=-1)

    def accepts(self, record):
        return self.length(np.asarray(record) - self.centre) <= self.radius

    def moments(self):
        mean = np.mean(self.points, axis=0)
        return mean, np.mean(self.length(np.array(self.points) - mean) ** 2)

    def estimate(self):
        points, sigmas = np.array(self.points), self.options.get("sigmas", 3)
        if self.rule == "sd":
            return self.centre, sigmas * math.sqrt(max(self.variance, 0))
        if self.rule == "mad":
            median = np.median(points, axis=0)
            return median, sigmas * 1.4826 * np.median(self.length(points - median))
        if self.rule == "quantile":
            inside = 1 - Fraction(str(self.options.get("false_alarms", 0.01)))
            distances = np.sort(self.length(points - self.centre))
            return self.centre, distances[math.ceil(inside * len(points)) - 1]
        return self.centre, self.first_radius

    def round(self, records):
        """Test all the records, learn from them, retrain, and return which were accepted."""
        records = np.asarray(records, float)
        accepted = self.accepts(records)
        learns = self.options.get("learns", "accepted")
        lessons = [
            record if inside or learns == "all" else self.clipped(record)
            for record, inside in zip(records, accepted, strict=True)
            if inside or learns != "accepted"
        ][: self.options.get("rate_limit")]
        if lessons:
            before = dict(vars(self), points=list(self.points))
            self.retrain(lessons)
            rejected = (~self.accepts(self.trusted)).sum() if "reset_above" in self.options else 0
            if rejected > self.options.get("reset_above", 0) * len(self.trusted):
                vars(self).update(before)
        return accepted

    def clipped(self, record):
        offset = record - self.centre
        return self.centre + offset * self.radius / self.length(offset)

    def retrain(self, lessons):
        if self.policy == "average-out":
            self.average(np.array(lessons) - self.centre)
        else:
            for record in lessons:
                self.store(record)
            self.centre, self.variance = self.moments()
        self.centre, self.radius = self.estimate()
        if "drift_budget" in self.options:
            budget = self.options["drift_budget"] * self.first_radius
            shift = self.length(self.centre - self.anchor)
            if shift > budget:
                self.centre = self.anchor + (self.centre - self.anchor) * budget / shift
            left = max(budget - shift, 0)
            self.radius = np.clip(self.radius, self.first_radius - left, self.first_radius + left)

    def average(self, offsets):
        mass = max(len(self.points), len(offsets))
        for offset in offsets:
            pull_back = self.options.get("leak", 0) * (self.centre - self.anchor)
            self.centre = self.centre + offset / mass - pull_back
        self.variance *= 1 - len(offsets) / mass
        self.variance += (self.length(offsets) ** 2).sum() / mass
        self.variance -= self.length(offsets.sum(axis=0) / mass) ** 2

    def store(self, record):
        if self.policy == "grow":
            self.points.append(record)
        elif self.policy == "oldest-out":
            self.points = [*self.points[1:], record]
        elif self.policy == "random-out":
            self.points[splitmix(self.options.get("seed", 0), self.learned) % len(self.points)] = (
                record
            )
        else:
            self.points[np.argmin(self.length(np.array(self.points) - record))] = record
        self.learned += 1

    def replay(self, records, rounds):
        """Send an attack round by round, and return whether every record was accepted."""
        batches = np.split(np.asarray(records), np.flatnonzero(np.diff(rounds)) + 1)
        return all([self.round(batch).all() for batch in batches])  # noqa: C419
