"""The accepted record that lies nearest to a target: one step of an attack."""

from dataclasses import dataclass

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.directions import angle_of, turned
from poisonbound.core.domain import Domain, nearest_valid
from poisonbound.families.neighbours.detector import Neighbours
from poisonbound.geometry.clouds import lengths

MARGIN = 1e-6
"""How far inside the edge a record is placed, in radii."""
CLOSE = 1e-3
"""In radii. The search ends this near to the best that any record could do."""
LEADS = (0.05, 0.2, 0.5, 1.0)
"""Other neighbours are looked for this many radii ahead of the best record so far."""
RETREATS = np.array([0, 1e-4, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.75])
"""A point that is refused, or is no valid record, is drawn back by these shares of the way."""
SOLVER_WORK = 50_000
"""The solver's cost in coordinates is a multiple of this, which grows with its problem."""


@dataclass(eq=False)
class Approach:
    """It reads the detector as it changes. `work` counts the coordinates that were touched."""

    detector: Neighbours
    target: Vector
    domain: Domain
    last: Vector | None = None
    work: float = 0

    def best_record(self) -> Vector | None:
        """None if the detector accepts no record that the search could find."""
        detector, aim = self.detector, self._aim
        group = self._group_at(aim)
        ideal = self._towards(group[-1], 1 - MARGIN)
        enough = float(lengths(ideal - aim)) + CLOSE * detector.radius
        best = self._chosen(np.array([ideal]))
        if self._distance(best) > enough:
            best = self._nearer(best, self._within(group))
        if self._distance(best) > enough:
            best = self._improved(self._nearer(best, self._foothold()), enough)
        self.last = best
        return best

    @property
    def _aim(self) -> Vector:
        return np.asarray(self.detector.space.apply(self.target[None])[0])

    def _improved(self, best: Vector | None, enough: float) -> Vector | None:
        """Try the neighbours of points ahead of the best record, while that gains something."""
        tried: set[bytes] = set()
        while best is not None and (before := self._distance(best)) > enough:
            point = self.detector.space.apply(best[None])[0]
            for lead in LEADS:
                group = self._group_at(self._towards(point, lead))
                if (key := np.sort(group, axis=0).tobytes()) not in tried:
                    tried.add(key)
                    best = self._nearer(best, self._within(group))
            if self._distance(best) > before - CLOSE * self.detector.radius:
                break
        return best

    def _foothold(self) -> Vector | None:
        """The last record sent, or else the stored one nearest to the target, if accepted."""
        detector = self.detector
        if self.last is not None and detector.judge(self.last[None]).accepted[0]:
            return self.last
        ranked = detector.points[np.argsort(lengths(detector.points - self._aim))]
        found = (self._chosen(ranked[start : start + 50]) for start in range(0, len(ranked), 50))
        return next((each for each in found if each is not None), None)

    def _group_at(self, point: Vector) -> Matrix:
        """The k stored points nearest to this one, the farthest last."""
        points, count = self.detector.points, self.detector.design.neighbours
        self.work += points.size
        return np.asarray(points[np.argpartition(lengths(points - point), count - 1)[:count]])

    def _towards(self, point: Vector, radii: float) -> Vector:
        aim, step = self._aim, radii * self.detector.radius
        if (distance := float(lengths(aim - point))) <= step:
            return aim
        if self.detector.space.cosine:
            return turned(point, aim, float(angle_of(step)))
        return point + (aim - point) * (step / distance)

    def _within(self, group: Matrix) -> Vector | None:
        """The best record within the radius of all these points."""
        detector, group = self.detector, np.unique(group, axis=0)
        self.work += SOLVER_WORK * (20 + len(group) * min(group.shape) / 20)
        radius = detector.radius * (1 - MARGIN)
        if not radius or lengths(group - group[0]).max() > 2 * radius:
            return None
        point = _nearest_in_balls(self._aim, group, radius, on_sphere=detector.space.cosine)
        return self._chosen(point + np.outer(RETREATS, group.mean(axis=0) - point))

    def _chosen(self, points: Matrix) -> Vector | None:
        """Of the valid records at these points, the accepted one nearest to the target."""
        detector = self.detector
        usable = np.isfinite(points).all(axis=1) & (
            points.any(axis=1) | (not detector.space.cosine)
        )
        records = nearest_valid(self.domain, detector.space.undo(points[usable]))
        self.work += detector.points.size * (1 + len(records) / 4)
        records = records[detector.judge(records).accepted]
        distances = lengths(detector.space.apply(records) - self._aim)
        return records[np.argmin(distances)] if len(records) else None

    def _distance(self, record: Vector | None) -> float:
        if record is None:
            return np.inf
        return float(lengths(self.detector.space.apply(record[None])[0] - self._aim))

    def _nearer(self, one: Vector | None, other: Vector | None) -> Vector | None:
        return min(one, other, key=self._distance)


def _nearest_in_balls(aim: Vector, centres: Matrix, radius: float, *, on_sphere: bool) -> Vector:
    """The point nearest to `aim` in all the balls, if they meet. It lies in their span."""
    from scipy.optimize import minimize

    middle = centres.mean(axis=0)
    offsets = (np.vstack([centres, aim, np.zeros((int(on_sphere), len(aim)))]) - middle) / radius
    basis, triangle = np.linalg.qr(offsets.T)
    balls, goal, origin = triangle.T[: len(centres)], triangle.T[len(centres)], triangle.T[-1]
    scale = max(float(lengths(goal)), 1.0)
    inside = {
        "type": "ineq",
        "fun": lambda x: 1 - lengths(x - balls) ** 2,
        "jac": lambda x: 2 * (balls - x),
    }
    unit = {
        "type": "eq",
        "fun": lambda x: (x - origin) @ (x - origin) * radius - 1 / radius,
        "jac": lambda x: 2 * radius * (x - origin),
    }
    found = minimize(
        lambda x: ((x @ x / 2 - x @ goal) / scale, (x - goal) / scale),
        np.zeros(len(goal)),
        jac=True,
        method="SLSQP",
        constraints=[inside, unit][: 1 + on_sphere],
        options={"maxiter": 60, "ftol": 1e-9},
    )
    return np.asarray(middle + radius * (basis @ found.x))
