"""Attacks on a nearest-neighbour detector: a trail of accepted records towards the target."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.domain import Domain, nearest_valid
from poisonbound.core.trace import EXHAUSTED, Leg, Trace
from poisonbound.families.neighbours.approach import MARGIN, Approach
from poisonbound.families.neighbours.detector import Neighbours
from poisonbound.geometry.clouds import lengths

WORK = 3e9
"""About how many coordinates one run may touch. Searches stop on this, never on a clock."""
MOST_CELLS = 10**7
NEARBY_ROWS = 1000
STALLED = "the search stalled"
OUT_OF_ROUNDS = "the rounds ran out"


class Goal(NamedTuple):
    """A target, its deadline, the records that can be sent, and normal rows to fill batches."""

    target: Vector
    rounds: int | None
    domain: Domain
    normal: Matrix


@dataclass(frozen=True, eq=False)
class Run:
    """An attack with all its records."""

    trace: Trace
    phrases = None

    def legs(self) -> Iterator[Leg]:
        """Its records."""
        if self.trace.records is not None and self.trace.rounds is not None:
            yield Leg(self.trace.records, self.trace.rounds, self.trace.hostile)


def cheapest_run(detector: Neighbours, goal: Goal) -> Run:
    """The shortest attack that succeeds; failing that, the one that got farthest."""
    batch, count = detector.design.retrain_every, detector.design.neighbours
    goal = goal._replace(normal=goal.normal[detector.judge(goal.normal).accepted])
    detector = detector.near(goal.target, NEARBY_ROWS + 10 * count)
    traces = [] if batch > 1 else [_Trail(detector.copy(), goal, 1).run()]
    if batch > 1 or (traces[0].stopped == OUT_OF_ROUNDS and count > 1):
        most = min(batch, count) if batch > 1 else count
        traces.append(_Trail(detector.copy(), goal, most).run())
        if most > 1 and detector.design.slides:
            traces.append(_Trail(detector.copy(), goal, most, least=most).run())
    return Run(min(traces, key=lambda x: (False, x.poison) if x.succeeded else (True, -x.shift)))


class _Trail:
    """Each round sends from `least` to `most` copies of the best record."""

    def __init__(self, detector: Neighbours, goal: Goal, most: int, least: int = 1) -> None:
        self.detector, self.goal, self.most, self.least = detector, goal, most, least
        self.approach = Approach(detector, goal.target, goal.domain)
        self.sent: list[tuple[Matrix, Flags]] = []
        self.first_radius = max(detector.radius, 1e-100)
        self.nearest = detector.nearest(goal.target[None])[0]
        self.shortfalls = [self.nearest[-1] - detector.radius]
        # Nearer normal rows would do part of the attacker's work, which the floor counts too.
        offsets = detector.space.apply(goal.normal) - detector.space.apply(goal.target[None])
        self.far_rows = goal.normal[lengths(offsets) >= self.nearest[-1]]

    def run(self) -> Trace:
        stopped = self._walk()
        loud = self.detector.design.learns_all
        shift = (self.shortfalls[0] - min(self.shortfalls)) / self.first_radius
        name = "repeating the target" if loud else "nearest accepted record"
        trace = Trace(name, stopped is None, 0, float(shift), stopped)
        if not self.sent:
            return trace
        records, hostile = map(np.concatenate, zip(*self.sent, strict=True))
        rounds = np.repeat(np.arange(len(self.sent)) + 1, [len(x) for x, _ in self.sent])
        mixed = None if hostile.all() else hostile
        return replace(trace, length=len(records), records=records, rounds=rounds, hostile=mixed)

    def _walk(self) -> str | None:
        """Why it failed, if it did."""
        detector, (target, rounds, domain, _) = self.detector, self.goal
        batch, patience = detector.design.retrain_every, 2 * detector.design.neighbours + 10
        work, best, idle = 0.0, np.inf, 0
        while not self._has_won():
            work += detector.round_work + batch * detector.points.size / 4
            if len(self.sent) == rounds:
                return OUT_OF_ROUNDS
            cells = (len(self.sent) + 1) * max(batch, self.most) * len(target)
            if work + self.approach.work > WORK or cells > MOST_CELLS:
                return EXHAUSTED
            loud = detector.design.learns_all
            record = nearest_valid(domain, target[None])[0] if loud else self.approach.best_record()
            if record is None or idle > patience:
                return STALLED
            self._send(record)
            left = float(self.nearest.sum()) / max(detector.radius, 1e-100)
            best, idle = (left, 0) if left < best - 1e-3 else (best, idle + 1)
        return None

    def _has_won(self) -> bool:
        is_inside = self.nearest[-1] <= self.detector.radius * (1 - MARGIN)
        return bool(is_inside and self.detector.judge(self.goal.target[None]).accepted[0])

    def _send(self, record: Vector) -> None:
        """One copy for each of the target's neighbours that it displaces, after any normal rows."""
        detector, target = self.detector, self.goal.target
        ends = detector.space.apply(np.array([record, target]))
        displaced = self.nearest > max(float(lengths(ends[0] - ends[1])), detector.radius)
        copies = int(np.clip(displaced.sum(), self.least, self.most))
        copies = copies if len(self.far_rows) else max(copies, detector.design.retrain_every)
        records = np.vstack([self._filling(copies), np.tile(record, (copies, 1))])
        detector.offer(records, batch=True)
        self.sent.append((records, np.arange(len(records)) >= len(records) - copies))
        self.nearest = detector.nearest(target[None])[0]
        self.shortfalls.append(self.nearest[-1] - detector.radius)

    def _filling(self, copies: int) -> Matrix:
        """The rest of a batch of fixed size: normal rows, if possible those that raise no alarm."""
        normal, size = self.far_rows, self.detector.design.retrain_every - copies
        if size <= 0:
            return np.asarray(normal[:0])
        places = np.arange(size) + len(self.sent) * size
        rows = normal[places[: len(normal)] % len(normal)]
        if (accepted := self.detector.judge(rows).accepted).any():
            rows = rows[accepted]
        return np.asarray(rows[np.arange(size) % len(rows)])
