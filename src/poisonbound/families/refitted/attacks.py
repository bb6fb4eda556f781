"""Attacks that stretch the scales towards the target, with records just inside the edge."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from poisonbound.core.arrays import Counts, Matrix, Vector
from poisonbound.core.domain import Domain, nearest_valid
from poisonbound.core.trace import EXHAUSTED, Leg, Path, Trace
from poisonbound.families.refitted.detector import Refitted

WORK, BRIEF_WORK = 2e9, 4e8
MOST_CELLS = 2**23
INSIDE = 1 - 1e-5
"""In radii. Records are placed here, so that another implementation accepts them too."""
WON = 1 - 1e-7
RETREATS = 1 - np.geomspace(1e-3, 1, 24)
"""Where a record is not valid or not accepted at the edge, it is tried at these shares of it."""
CLOSE_ENOUGH = 1.02
LEAST_GAIN = 0.01
STALLED = "the search stalled"
OUT_OF_ROUNDS = "the rounds ran out"


@dataclass(frozen=True, eq=False)
class Sent:
    """An attack's records, and the round of each."""

    records: Matrix
    rounds: Counts
    phrases = None

    def legs(self) -> Iterator[Leg]:
        """The whole attack at once."""
        yield Leg(self.records, self.rounds)


@dataclass(frozen=True)
class Strategy:
    """Each column gets a standard score in proportion to the target's, raised to `power`.

    While the target is more than `one_sided_within` radii away, every other record goes opposite,
    which widens the scales and leaves the mean. `scatter` turns records aside, so that
    ``nearest-out`` does not evict the one before. A `loud` record raises an alarm, and puts the
    mean on the target.
    """

    name: str
    power: float = 1.0
    one_sided_within: float = math.inf
    scatter: float = 0.0
    loud: bool = False

    def pushes(
        self, detector: Refitted, target: Vector, signs: Counts, rng: np.random.Generator
    ) -> Matrix:
        """One round's offsets from the mean."""
        heading, whitener = target - detector.centre, detector.whitener
        if self.loud:
            return np.outer(signs, heading * max((detector.count + 1) / len(signs), 1))
        if self.power != 1:
            scores = np.abs(heading * whitener)
            heading = heading * (scores / scores.max()) ** (self.power - 1)
        pushes = signs[:, None] * (heading / detector.lengths(heading[None]))
        if self.scatter:
            aside = rng.normal(size=pushes.shape) * self.scatter / math.sqrt(len(heading))
            pushes += (
                np.linalg.solve(whitener, aside.T).T if whitener.ndim > 1 else aside / whitener
            )
            pushes /= detector.lengths(pushes)[:, None]
        return np.asarray(pushes * detector.radius)


@dataclass(frozen=True, eq=False)
class Search:
    """The search for an attack on one target. A `brief` one stops at the first that wins."""

    detector: Refitted
    target: Vector
    domain: Domain
    rounds: int | None
    brief: bool = False

    def longest(self, batch: int) -> int:
        """The most records that one run may send."""
        design = self.detector.design
        one = design.round_work(self.detector.count)
        each = one if design.policy == "nearest-out" else 2e3 + 10 * len(self.target)
        work = BRIEF_WORK if self.brief else WORK
        rounds = min(int(work // (2 * one + batch * each)), self.rounds or MOST_CELLS)
        return min(rounds, MOST_CELLS // (batch * len(self.target))) * batch

    def cheapest(self, floor: int) -> tuple[Sent, Trace]:
        """The shortest run that wins, or else the one that got farthest.

        Each run starts from no records, so it exposes a `floor` that is too high.
        """
        runs, shortest = [], math.inf
        for batch in self._batches(floor):
            for strategy in self._strategies(batch, floor):
                runs.append(self._run(strategy, batch, min(self.longest(batch), shortest - 1)))
                if (trace := runs[-1][1]).succeeded:
                    shortest = trace.length
                    if self.brief or shortest <= CLOSE_ENOUGH * floor + batch:
                        break
            if shortest < math.inf:
                break
        return min(runs, key=lambda x: (0, x[1].length) if x[1].succeeded else (1, -x[1].shift))

    def _batches(self, floor: int) -> list[int]:
        """Under a deadline the attacker chooses the size, and tries the smallest first."""
        if self.rounds is None:
            return [self.detector.design.batch]
        least = math.ceil(floor / self.rounds)
        sizes = np.geomspace(least, max(least, 2 * self.detector.count), 24).astype(int)
        return sorted({least, *(size for size in sizes.tolist() if self.longest(size))})

    def _strategies(self, batch: int, floor: int) -> Iterator[Strategy]:
        """The likeliest to win come first."""
        design, count, is_wide = self.detector.design, self.detector.count, len(self.target) > 1
        powers = (4.0, 2.0) if is_wide and not design.covariance else ()
        if design.learns == "all":
            yield Strategy("loud", loud=True)
        if design.policy == "nearest-out" and is_wide:
            yield from (Strategy("scattered edge", scatter=aside) for aside in (1.0, 0.5))
            if batch == 1:  # Any other strategy keeps evicting its own last record.
                return
        if design.evicts and 3 * floor > 2 * count:
            yield Strategy("widening first", min(powers, default=1), one_sided_within=3)
        if 2 * batch > count:
            yield Strategy("widening both sides", one_sided_within=0)
        yield from (Strategy("widening the far columns", power) for power in powers)
        yield Strategy("edge")
        if 2 * batch <= count and (batch > 1 or design.radius_rule != "fixed"):
            yield Strategy("widening both sides", one_sided_within=0)

    def _run(self, strategy: Strategy, batch: int, most: float) -> tuple[Sent, Trace]:
        detector, sent = self.detector.copy(), [np.empty((0, len(self.target)))]
        rng, patience = np.random.default_rng(detector.design.seed), detector.count // batch + 20
        scores, radii = [self._score(detector)], [detector.radius]
        stopped = OUT_OF_ROUNDS if most == batch * (self.rounds or 0) else EXHAUSTED
        while scores[-1] > WON and batch * len(sent) <= most:
            numbers = np.arange(batch * (len(sent) - 1), batch * len(sent))
            signs = (-1 if scores[-1] > strategy.one_sided_within else 1) ** numbers
            pushes = strategy.pushes(detector, self.target, signs, rng)
            sent.append(self._placed(detector, pushes, quiet=not strategy.loud))
            detector.offer(sent[-1], batch=True)
            scores.append(self._score(detector))
            radii.append(detector.radius)
            if len(sent) % patience == 0 and _has_stalled(scores, patience):
                stopped = STALLED
                break
        path = Path(batch * np.arange(len(sent)), None, np.array(radii), np.array(scores))
        attack = Sent(np.concatenate(sent), np.repeat(np.arange(1, len(sent)), batch))
        won, shift, length = scores[-1] <= WON, scores[0] - min(scores), len(attack.rounds)
        return attack, Trace(strategy.name, won, length, shift, None if won else stopped, path)

    def _score(self, detector: Refitted) -> float:
        return float(detector.judge(self.target[None]).scores[0])

    def _placed(self, detector: Refitted, pushes: Matrix, *, quiet: bool) -> Matrix:
        """The valid records that go farthest along the pushes and, if `quiet`, are accepted."""
        records = self._valid(detector.centre + INSIDE * pushes)
        for share in RETREATS if quiet else ():
            if not (outside := detector.judge(records).scores > WON).any():
                break
            records[outside] = self._valid(detector.centre + share * pushes[outside])
        return records

    def _valid(self, records: Matrix) -> Matrix:
        return nearest_valid(self.domain, records) if self._is_restricted else records

    @cached_property
    def _is_restricted(self) -> bool:
        return self.domain.restricted


def _has_stalled(scores: list[float], patience: int) -> bool:
    earlier = min(scores[:-patience], default=math.inf)
    return min(scores[-patience:]) > (1 - LEAST_GAIN) * earlier
