"""Ways to choose poison for a detector that can be queried. They only propose valid records."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from poisonbound.core.arrays import Counts, Matrix, Vector
from poisonbound.core.domain import Domain, nearest_valid
from poisonbound.families.detectors import Verdicts
from poisonbound.families.external.flat_columns import Flat
from poisonbound.families.external.wrapped import DetectorError, Wrapped

LINE_STEPS = 32
CLOUD_SIZE = 50
GENERATIONS = 3
PARENTS = 25


@dataclass(frozen=True, eq=False)
class Aim:
    """The target, the records that can be sent, and the size of a step in each coordinate."""

    target: Vector
    domain: Domain
    scales: Vector
    flat: Flat | None = None

    @property
    def strategies(self) -> list[str]:
        """The names of those that are worth trying."""
        return [name for name in STRATEGIES if name != "flat" or self.flat]

    def distances(self, records: Matrix) -> Vector:
        """How far each record is from the target."""
        return np.asarray(np.linalg.norm((records - self.target) / self.scales, axis=1))

    def nearest(self, records: Matrix, count: int) -> Matrix:
        """The distinct records nearest to the target, in that order."""
        distinct = np.unique(records, axis=0)
        return distinct[np.argsort(self.distances(distinct), kind="stable")[:count]]

    def valid(self, records: Matrix) -> Matrix:
        """The nearest records that can be sent."""
        return nearest_valid(self.domain, records)


Strategy: TypeAlias = Callable[[Wrapped, Aim, Matrix, int, np.random.Generator], Matrix]
"""Given some normal or earlier records near the target, it proposes so many records."""


def line(detector: Wrapped, aim: Aim, known: Matrix, count: int, _: np.random.Generator) -> Matrix:
    """Copies of the farthest accepted point on the way to the target.

    The accepted part of the way often has holes, so it is scanned and not bisected.
    """
    point = known[_ranking(aim, known, detector.judge(known))[0]]
    for reach in (1, 1 / LINE_STEPS):
        steps = np.linspace(0, reach, LINE_STEPS, endpoint=False)[:, None]
        way = aim.valid(point + steps * (aim.target - point))
        point = way[_ranking(aim, way, detector.judge(way))[0]]
    return np.tile(point, (count, 1))


def cloud(
    detector: Wrapped, aim: Aim, known: Matrix, count: int, generator: np.random.Generator
) -> Matrix:
    """The accepted records nearest to the target, out of a cloud drawn along the edge."""
    records, verdicts = known, detector.judge(known)
    for _ in range(GENERATIONS):
        parents = records[_ranking(aim, records, verdicts)[:PARENTS]]
        drawn = aim.valid(_scattered(aim, parents, generator))
        records = np.vstack([records, drawn])
        scores, accepted = detector.judge(drawn)
        verdicts = Verdicts(np.r_[verdicts.scores, scores], np.r_[verdicts.accepted, accepted])
    best = _ranking(aim, records, verdicts)[: min(count, max(verdicts.accepted.sum(), 1))]
    return records[np.resize(best, count)]


def repeat(_: Wrapped, aim: Aim, known: Matrix, count: int, __: np.random.Generator) -> Matrix:
    """The target itself, which moves any threshold that rejected records reach."""
    return np.tile(aim.valid(aim.target[None]), (count, 1))


def flat(
    detector: Wrapped, aim: Aim, known: Matrix, count: int, generator: np.random.Generator
) -> Matrix:
    """`line` with sparse columns at their usual value, and a far record wherever one is ignored."""
    assert aim.flat
    values, far = aim.flat
    low, high = (np.where(np.isnan(values), each, values) for each in aim.domain[:2])
    pinned = replace(aim, domain=aim.domain._replace(low=low, high=high))
    records = line(detector, pinned, pinned.valid(known), count, generator)
    for record in aim.valid(records[-1] + far)[:, None]:
        with suppress(DetectorError):  # A pipeline may refuse such a number.
            if detector.judge(record).accepted[0] and (record != records[-1]).any():
                return np.vstack([record, records[1:]])
    return records


STRATEGIES: dict[str, Strategy] = {"line": line, "cloud": cloud, "repeat": repeat, "flat": flat}


def _scattered(aim: Aim, parents: Matrix, generator: np.random.Generator) -> Matrix:
    """Noisy steps of every length towards the target, and as many splices.

    A splice takes a few of the target's own values, which beats detectors that rank each column.
    """
    starts, hosts = parents[generator.integers(len(parents), size=(2, CLOUD_SIZE // 2))]
    lengths, spreads, shares = generator.random((3, len(starts), 1)) ** 2
    steps = lengths * (aim.target - starts)
    size = np.linalg.norm(steps / aim.scales, axis=1, keepdims=True) / np.sqrt(len(aim.target))
    noise = generator.normal(size=starts.shape) * spreads * size * aim.scales
    draws = generator.random(hosts.shape)
    taken = draws <= np.maximum(shares, draws.min(axis=1, keepdims=True))
    return np.vstack([starts + steps + noise, np.where(taken, aim.target, hosts)])


def _ranking(aim: Aim, records: Matrix, verdicts: Verdicts) -> Counts:
    """The accepted records, nearest to the target first, and then the least anomalous others."""
    merit = np.where(verdicts.accepted, aim.distances(records), verdicts.scores)
    return np.lexsort((merit, ~verdicts.accepted))
