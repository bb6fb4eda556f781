"""The one replay: an attack's records are sent through a detector that its search never saw."""

from collections.abc import Iterable, Iterator

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.trace import Leg
from poisonbound.families.detectors import Detector


def wins(legs: Iterable[Leg], detector: Detector, target: Vector, *, silent: bool = False) -> bool:
    """Whether the target is accepted after these records and, if `silent`, none raised an alarm."""
    for records, batch in _rounds(legs):
        if not detector.offer(records, batch=batch).accepted.all() and silent:
            return False
    return bool(detector.judge(target[None]).accepted[0])


def _rounds(legs: Iterable[Leg]) -> Iterator[tuple[Matrix, bool]]:
    """Whole rounds, though a leg may end inside one. Rounds of one record come many at a time."""
    waiting: Leg | None = None
    for leg in (each for each in legs if len(each.records)):
        records, rounds = leg.records, leg.rounds
        if waiting:
            records = np.vstack([waiting.records, records])
            rounds = np.concatenate([waiting.rounds, rounds])
        starts = np.flatnonzero(np.diff(rounds, prepend=0))
        if len(starts) == starts[-1] + 1:
            yield records[: starts[-1]], False
        else:
            yield from ((each, True) for each in np.split(records, starts[1:])[:-1])
        waiting = Leg(records[starts[-1] :], rounds[starts[-1] :])
    if waiting:
        yield waiting.records, True
