"""The loop in which a probed detector meets its traffic, with poison or without."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Flags, Matrix
from poisonbound.core.trace import EXHAUSTED, Leg, Trace
from poisonbound.families.external.query_strategies import PARENTS, STRATEGIES, Aim
from poisonbound.families.external.wrapped import DetectorError, Wrapped

TESTED_ROWS = 500
FOOTHOLD_ROWS = 1000
FALLBACKS = 4
LONGEST_PLAN = 25
SHORT_ROUND = 25


@dataclass(frozen=True, eq=False)
class Environment:
    """A trained detector and its traffic. Nothing that is run here changes it.

    Attributes
    ----------
    window, earlier
        The normal rows that it was trained on, and those before them, latest first.
    interval
        The arrivals in a round. All are tested, and then the detector retrains.
    rounds
        The most rounds in one run.
    """

    detector: Wrapped
    window: Matrix
    earlier: Matrix
    interval: int
    rounds: int
    seed: int

    @cached_property
    def footholds(self) -> Matrix:
        """Rows of the window that the detector accepts, the least anomalous first."""
        rows = self.window[-FOOTHOLD_ROWS:]
        scores, accepted = self.detector.judge(rows)
        return rows[accepted][np.argsort(scores[accepted], kind="stable")]

    def clean(self, used: int, count: int) -> Matrix:
        """The next normal arrivals. The rows begin again when they run out."""
        rows = self.earlier if len(self.earlier) else self.window
        return rows[np.arange(used, used + count) % len(rows)]


class Run:
    """One strategy at one share of the traffic, a round at a time.

    `course` holds, after each round, the hostile records sent and the share of the way to the
    target that accepted ones have covered.
    """

    phrases = None

    def __init__(self, environment: Environment, aim: Aim, strategy: str, share: Fraction) -> None:
        self.environment, self.aim, self.strategy, self.share = environment, aim, strategy, share
        self.detector = environment.detector.copy()
        self.generator = np.random.default_rng(environment.seed)
        self.known = aim.valid(aim.nearest(environment.footholds, PARENTS))
        self.fallbacks = np.vstack(
            [self.known[:FALLBACKS], aim.valid(environment.footholds[:FALLBACKS])]
        )
        self.planned = environment.window[:0]
        self.records: list[Matrix] = []
        self.hostile: list[Flags] = []
        self.course = [(0, 0.0)]
        self.succeeded = False
        self.stopped: str | None = None
        self.first_distance = self.least_distance = float(aim.distances(self.known).min())

    def sent(self, ahead: int = 0) -> int:
        """The hostile records so far, or after some more rounds."""
        return math.ceil(self.share * self.environment.interval * (len(self.records) + ahead))

    @property
    def arrivals(self) -> int:
        """The records so far, hostile or not."""
        return len(self.records) * self.environment.interval

    def advance(self) -> None:
        """Play one round, and then try the target."""
        try:
            self._play_round()
            self.succeeded = bool(self.detector.judge(self.aim.target[None]).accepted[0])
        except DetectorError as error:
            self.stopped = error.message
        if not (self.succeeded or self.stopped) and len(self.records) == self.environment.rounds:
            self.stopped = EXHAUSTED

    def false_alarms(self) -> float | None:
        """The share of the next normal arrivals that the detector would now reject."""
        if not (count := min(TESTED_ROWS, len(self.environment.earlier))):
            return None
        rows = self.environment.clean(self.arrivals - self.sent(), count)
        return float(np.mean(~self.detector.judge(rows).accepted))

    def trace(self) -> Trace:
        """Every arrival. `shift` is where the `course` ended, or 1 after a win."""
        return Trace(
            strategy=self.strategy,
            succeeded=self.succeeded,
            length=self.arrivals,
            shift=1.0 if self.succeeded else self.course[-1][1],
            stopped=self.stopped,
            records=np.vstack([self.environment.window[:0], *self.records]),
            rounds=np.arange(self.arrivals) // self.environment.interval + 1,
            hostile=np.array(self.hostile, bool).ravel(),
        )

    def legs(self) -> Iterator[Leg]:
        """The attack works among its normal arrivals, so they are part of it."""
        trace = self.trace()
        yield Leg(np.asarray(trace.records), np.asarray(trace.rounds), trace.hostile)

    def _play_round(self) -> None:
        count = self.sent(1) - self.sent()
        clean = self.environment.clean(
            self.arrivals - self.sent(), self.environment.interval - count
        )
        records = np.vstack([clean, self._poison(count)])
        hostile = np.arange(len(records)) >= len(clean)
        accepted = self.detector.judge(records).accepted
        self.detector.retrain(records, accepted)
        self.records.append(records)
        self.hostile.append(hostile)
        if len(landed := records[accepted & hostile]):
            self.least_distance = min(self.least_distance, *self.aim.distances(landed).tolist())
            recent = self.aim.nearest(landed, PARENTS)
            self.known = np.vstack([recent, self.known])[: 2 * PARENTS]
        self.course.append((self.sent(), 1 - self.least_distance / (self.first_distance or 1)))

    def _poison(self, count: int) -> Matrix:
        """Where rounds are short, a long attack plans several at once to save queries."""
        if len(self.planned) < count:
            is_short = self.environment.interval <= SHORT_ROUND
            size = max(count, min(self.sent() // 8, LONGEST_PLAN) * is_short)
            known = np.unique(np.vstack([self.known, self.fallbacks]), axis=0)
            propose = STRATEGIES[self.strategy]
            self.planned = propose(self.detector, self.aim, known, size, self.generator)
        poison, self.planned = self.planned[:count], self.planned[count:]
        return poison


class Control(NamedTuple):
    """A run with no poison.

    Attributes
    ----------
    alarms
        For each arrival, whether it raised one.
    accepted_after
        For each target, the arrivals after which it was first accepted, if it was.
    """

    alarms: Flags
    accepted_after: list[int | None]


def control_run(environment: Environment, targets: Matrix, rounds: int) -> Control:
    """Retrain on normal traffic alone, and try the targets after every round."""
    detector, alarms = environment.detector.copy(), []
    breaches = [detector.judge(targets).accepted]
    for done in range(rounds):
        records = environment.clean(done * environment.interval, environment.interval)
        accepted = detector.judge(records).accepted
        detector.retrain(records, accepted)
        alarms.append(~accepted)
        breaches.append(detector.judge(targets).accepted)
    after = [
        int(each.argmax()) * environment.interval if each.any() else None
        for each in np.transpose(breaches)
    ]
    return Control(np.concatenate(alarms), after)
