"""The one loop that runs a strategy against a copy of the real detector."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeAlias

import numpy as np

from poisonbound.core.arrays import Flags, Matrix
from poisonbound.core.trace import EXHAUSTED, Leg, Path, Trace, refuse_to_keep
from poisonbound.families.sphere.attacks.goal import Goal
from poisonbound.families.sphere.attacks.schedules import Schedule
from poisonbound.families.sphere.engine.protocol import AnySphere
from poisonbound.features.known_strings import KnownStrings

LEG_CELLS = 2**18
KEPT_CELLS = 2**20
STALLED = "the search stalled"
TOO_SLOW = "the search was still gaining, but too slowly for its step budget"

Sender: TypeAlias = Callable[[int, Flags], Matrix]
"""Given the records sent so far, and which of the next ones close a round, it sends those through
the detector and returns them. It sends fewer once it has won, or has no move left."""


class HopelessError(Exception):
    """A sender has moves left, but gives up before sending any. The message says why."""


class Strategy(Protocol):
    """A way of proposing records. The same detector and goal always give the same records."""

    @property
    def name(self) -> str:
        """What reports call it."""

    def sender(self, sphere: Any, goal: Any, schedule: Schedule, margin: float) -> Sender:
        """Begin an attack, on the kind of sphere and goal that it is for. It changes `sphere`."""


@dataclass(frozen=True, eq=False)
class AttackPlan:
    """An attack that can be run again and again. `sphere` is never changed.

    A `patient` attack waits for luck, so it is not stopped when it stalls.
    """

    sphere: AnySphere
    goal: Goal
    strategy: Strategy
    schedule: Schedule
    patient: bool = False

    @property
    def phrases(self) -> KnownStrings | None:
        """The strings of the records that were sent, where they have text."""
        return self.goal.phrases

    def legs(self) -> Iterator[Leg]:
        """Stream the attack, until the target is accepted, or the moves or the schedule end."""
        return self._legs(self.sphere.copy())

    def _legs(self, sphere: AnySphere) -> Iterator[Leg]:
        margin = self.goal.margin(self.sphere)
        send = self.strategy.sender(sphere, self.goal, self.schedule, margin)
        sent, longest_leg = 0, max(LEG_CELLS // len(self.goal.target), 1)
        while sent < self.schedule.length and self.goal.distance(sphere) > 1 - margin:
            count = min(max(sent // 6, 4), longest_leg, self.schedule.length - sent)
            sphere.reserve(count)
            records = send(sent, self.schedule.closes(sent, count))
            yield Leg(records, self.schedule.rounds(sent, len(records)))
            if len(records) < count:
                return
            sent += count

    def run(self) -> Trace:
        """Replay the attack, and stop it if it stalls. Only a short one keeps its records."""
        log, sphere = _Log(self.goal, self.sphere), self.sphere.copy()
        kept: list[Leg] = []
        most_kept = KEPT_CELLS // len(self.goal.target)
        try:
            for leg in self._legs(sphere):
                log.add(len(leg.records), sphere)
                kept = [*kept, leg] if log.sent[-1] <= most_kept else []
                if not self.patient and self.schedule.ends is None and log.has_stalled():
                    break
            ending = EXHAUSTED if log.sent[-1] == self.schedule.length else STALLED
        except HopelessError as reason:
            ending = str(reason)
        succeeded = log.distances[-1] <= 1 - self.goal.margin(self.sphere)
        return Trace(
            strategy=self.strategy.name,
            succeeded=succeeded,
            length=log.sent[-1],
            shift=(log.shortfalls[0] - log.shortfalls[-1]) / (self.sphere.radius or 1),
            stopped=None if succeeded else ending,
            path=log.path(),
            records=np.vstack([leg.records for leg in kept]) if kept else None,
            rounds=np.concatenate([leg.rounds for leg in kept]) if kept else None,
        )

    def cut(self, length: int) -> "AttackPlan":
        """The same attack, ending after `length` records."""
        return replace(self, schedule=replace(self.schedule, length=length))

    def with_records(self, trace: Trace) -> Trace:
        """Add to this plan's `trace` the records that it sent."""
        if trace.records is not None:
            return trace
        width = len(self.goal.target)
        refuse_to_keep(trace.length * width)
        records, rounds, sent = np.empty((trace.length, width)), np.empty(trace.length, int), 0
        for leg in self.cut(trace.length).legs():
            rows = slice(sent, sent + len(leg.records))
            records[rows], rounds[rows], sent = leg.records, leg.rounds, rows.stop
        return replace(trace, records=records, rounds=rounds)


class _Log:
    """The detector after each leg. `shortfalls` holds the least so far from edge to target."""

    def __init__(self, goal: Goal, sphere: AnySphere) -> None:
        self.goal, self.window = goal, max(sphere.count, goal.batch)
        self.sent: list[int] = []
        self.centroids: list[Matrix | None] = []
        self.radii: list[float] = []
        self.distances: list[float] = []
        self.shortfalls: list[float] = []
        self.add(0, sphere)

    def add(self, count: int, sphere: AnySphere) -> None:
        self.sent.append(count + (self.sent[-1] if self.sent else 0))
        self.centroids.append(sphere.centroid)
        self.radii.append(sphere.radius)
        self.distances.append(self.goal.distance(sphere))
        shortfall = sphere.length_to(self.goal.target) - sphere.radius
        self.shortfalls.append(min([shortfall, *self.shortfalls[-1:]]))

    def path(self) -> Path:
        centroids = None if self.centroids[0] is None else np.array(self.centroids)
        return Path(np.array(self.sent), centroids, np.array(self.radii), np.array(self.distances))

    def has_stalled(self) -> bool:
        """Whether the last few windows' worth, or the last third, gained next to nothing."""
        since = self.sent[-1] - max(3 * self.window + 100, self.sent[-1] // 3)
        earlier = int(np.searchsorted(self.sent, since, "right")) - 1
        gain = self.shortfalls[earlier] - self.shortfalls[-1]
        return earlier >= 0 and gain <= 1e-3 * min(self.shortfalls[-1], self.radii[0])
