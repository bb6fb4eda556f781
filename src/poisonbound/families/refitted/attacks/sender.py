"""What every strategy works with: one run's detector, and the placing of its records."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.domain import Domain, nearest_valid
from poisonbound.families.refitted import scales
from poisonbound.families.refitted.detector import Refitted
from poisonbound.geometry.linear import EPSILON

INSIDE, WON = 1e-5, 1e-7
"""In radii. Records are placed so far inside the edge, and count as accepted so far inside it."""
MOST_DOUBT = 0.1
RETREATS = 1 - np.geomspace(1e-3, 1, 24)
"""Where a record is not valid or not accepted at the edge, it is tried at these shares of it."""


@dataclass(eq=False)
class Sender:
    """One run, which has `sent` so many records. `score` is the target's at present."""

    detector: Refitted
    target: Vector
    domain: Domain
    batch: int
    sent: int = 0

    def __post_init__(self) -> None:
        self.rng = np.random.default_rng(self.detector.design.seed)
        self.score = self.score_of(self.target)

    def send(self, records: Matrix) -> None:
        """Offer one round."""
        self.detector.offer(records, batch=True)
        self.sent, self.score = self.sent + len(records), self.score_of(self.target)

    def score_of(self, record: Vector) -> float:
        """A record's distance in radii."""
        return float(self.detector.judge(record[None]).scores[0])

    @property
    def doubt(self) -> float:
        """The share by which another implementation's rounding may raise a score."""
        detector = self.detector
        if not detector.design.covariance:
            return 0.0
        collinearity = float(scales.collinearity(detector.variance, detector.whitener))
        return min(100 * EPSILON * collinearity, MOST_DOUBT)

    @property
    def limit(self) -> float:
        """The highest score that another implementation accepts too."""
        return 1 - WON - self.doubt

    def signs(self, *, alternate: bool) -> Vector:
        """1 for each record of the next round, or -1 for every other one."""
        return np.asarray(
            (-1.0 if alternate else 1.0) ** np.arange(self.sent, self.sent + self.batch)
        )

    def placed(self, start: Vector, pushes: Matrix, *, quiet: bool = True) -> Matrix:
        """The valid records that go farthest along the pushes and, if `quiet`, are accepted."""
        records = self.valid(start + (1 - INSIDE - 2 * self.doubt) * pushes)
        limit = self.limit
        for share in RETREATS if quiet else ():
            if not (outside := self.detector.judge(records).scores > limit).any():
                break
            records[outside] = self.valid(start + share * pushes[outside])
        return records

    def valid(self, records: Matrix) -> Matrix:
        """The nearest records that can be sent."""
        return nearest_valid(self.domain, records) if self._is_restricted else records

    @cached_property
    def _is_restricted(self) -> bool:
        return self.domain.restricted


class Strategy(NamedTuple):
    """`rounds` gives each round's records, once the sender has sent those before.

    It cannot win with fewer than `least` records, and is not expected to gain before `grace`.
    """

    name: str
    rounds: Callable[[Sender], Iterator[Matrix]]
    least: float = 0
    grace: float = 0
