"""Getting a value accepted by sending it until the detector is used to it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.trace import EXHAUSTED, Leg, Trace
from poisonbound.families.detectors import Attempt, Detector

MOST_RECORDS = 2000


@dataclass(frozen=True, eq=False)
class Repeating:
    """An attack that sends these records, one in each round."""

    records: Matrix
    phrases: None = None

    def legs(self) -> Iterator[Leg]:
        yield Leg(self.records, np.arange(1, len(self.records) + 1))


def repeat_until_accepted(detector: Detector, target: Vector) -> Attempt:
    """Each record moves a fence as fast as any could. The search uses up the detector."""
    records = np.tile(target, (MOST_RECORDS, 1))
    accepted = detector.offer(records).accepted
    has_won = bool(accepted.any())
    attack = Repeating(records[: int(accepted.argmax()) if has_won else None].copy())
    leg, stopped = next(attack.legs()), None if has_won else EXHAUSTED
    trace = Trace("repeat", has_won, len(leg.records), 0.0, stopped, None, leg.records, leg.rounds)
    return Attempt(attack, trace)
