"""The sphere detector in plain NumPy, written from its definition.

It recomputes everything from the records that it holds, and shares no code with the fast detector.
Attacks are replayed through it, so that "replayed" does not rest on the code that found them.
"""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.families.detectors import Verdicts
from poisonbound.families.sphere.choices import Learns, Policy, RadiusRule
from poisonbound.families.sphere.retraining import MAD_TO_SD
from poisonbound.families.sphere.snapshot import Snapshot
from poisonbound.geometry.linear import LinearMap


class PlainSphere:
    """It starts from a snapshot. `seed` and `learned` fix the evictions of ``random-out``."""

    def __init__(self, now: Snapshot, mapping: LinearMap, seed: int, learned: int) -> None:
        self.now, self.mapping, self.seed, self.learned = now, mapping, seed, learned

    def judge(self, records: Matrix) -> Verdicts:
        """Test the records. Nothing is learned."""
        return self._judged(self.mapping.apply(records))

    def offer(self, records: Matrix, *, batch: bool = False) -> Verdicts:
        """Test and learn records, retraining after each one or, with `batch`, after the last."""
        points = self.mapping.apply(records)
        if batch or not len(points):
            return self._round(points)
        scores, accepted = zip(*(self._round(point[None]) for point in points), strict=True)
        return Verdicts(np.concatenate(scores), np.concatenate(accepted))

    def _judged(self, points: Matrix) -> Verdicts:
        lengths = np.sqrt(_squares(points - self.now.centre))
        return Verdicts(lengths, lengths <= self.now.radius)

    def _round(self, points: Matrix) -> Verdicts:
        verdicts, now = self._judged(points), self.now
        if now.retraining.learns is Learns.ACCEPTED:
            points = points[verdicts.accepted]
        elif now.retraining.learns is Learns.CLIPPED and not verdicts.accepted.all():
            kept = np.ones(len(points))
            kept[~verdicts.accepted] = now.radius / verdicts.scores[~verdicts.accepted]
            points = now.centre + (points - now.centre) * kept[:, None]
        if len(points := points[: now.retraining.guards.rate_limit]):
            after = _within_budget(_refitted(self._learned(points)))
            if not _is_reset(after):
                self.now, self.learned = after, self.learned + len(points)
        return verdicts

    def _learned(self, points: Matrix) -> Snapshot:
        now = self.now
        if now.retraining.policy is Policy.AVERAGE_OUT:
            return _averaged(now, points)
        if now.retraining.policy is Policy.GROW:
            return _grown(now, points)
        held = np.array(now.points)
        for number, point in enumerate(points, start=self.learned):
            if now.retraining.policy is Policy.OLDEST_OUT:
                held = np.concatenate([held[1:], point[None]])
            elif now.retraining.policy is Policy.RANDOM_OUT:
                held[_splitmix(self.seed, number) % len(held)] = point
            else:
                held[_squares(held - point).argmin()] = point
        return replace(now, points=held, mean=np.einsum("ij->j", held) / len(held))


def _squares(offsets: Matrix) -> Vector:
    squares: Vector = np.einsum("ij,ij->i", offsets, offsets)
    return squares


def _splitmix(seed: int, draw: int) -> int:
    bits = (seed + (draw + 1) * 0x9E3779B97F4A7C15) % 2**64
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return bits ^ bits >> 31


def _blended(now: Snapshot, offsets: Matrix, mass: int) -> tuple[Vector, float]:
    """The step of the mean and the new variance, when each new point weighs 1 / `mass`."""
    step = offsets.sum(axis=0) / mass
    kept = now.variance * (1 - len(offsets) / mass)
    return step, max(kept + float(np.vdot(offsets, offsets)) / mass - float(step @ step), 0.0)


def _averaged(now: Snapshot, points: Matrix) -> Snapshot:
    offsets, mass = points - now.centre, max(now.count, len(points))
    step, variance = _blended(now, offsets, mass)
    mean = now.centre + step
    if leak := now.retraining.guards.leak:
        mean = now.centre
        for offset in offsets:
            mean = (1 - leak) * mean + offset / mass
    return replace(now, mean=mean, variance=variance)


def _grown(now: Snapshot, points: Matrix) -> Snapshot:
    count = now.count + len(points)
    step, variance = _blended(now, points - now.mean, count)
    held = None if now.points is None else np.concatenate([now.points, points])
    return replace(now, count=count, mean=now.mean + step, variance=variance, points=held)


def _refitted(now: Snapshot) -> Snapshot:
    """The centre and the radius that the radius rule gives."""
    rule, sigmas, held = now.retraining.radius_rule, now.retraining.sigmas, now.points
    centre, radius = now.mean, now.first_radius
    if rule is RadiusRule.SD:
        radius = sigmas * math.sqrt(
            now.variance if held is None else _squares(held - centre).mean()
        )
    elif rule is RadiusRule.MAD and held is not None:
        centre = np.median(held, axis=0)
        radius = sigmas * MAD_TO_SD * float(np.median(np.abs(held - centre)))
    elif rule is RadiusRule.QUANTILE and held is not None:
        inside = math.ceil((1 - Fraction(str(now.retraining.false_alarms))) * len(held))
        radius = math.sqrt(np.sort(_squares(held - centre))[inside - 1])
    return replace(now, centre=centre, radius=radius)


def _within_budget(now: Snapshot) -> Snapshot:
    if now.retraining.guards.drift_budget is None:
        return now
    budget, shift = now.retraining.guards.drift_budget * now.first_radius, math.hypot(*now.centre)
    left = max(budget - shift, 0)
    radius = min(max(now.radius, now.first_radius - left), now.first_radius + left)
    centre = now.centre * (budget / shift) if shift > budget else now.centre
    return replace(now, centre=centre, radius=radius)


def _is_reset(now: Snapshot) -> bool:
    if now.trusted is None:
        return False
    return int((np.sqrt(_squares(now.trusted - now.centre)) > now.radius).sum()) > now.tolerated
