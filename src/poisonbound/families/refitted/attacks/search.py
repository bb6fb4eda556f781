"""The search for the shortest attack: each strategy is run until it wins or stalls."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from poisonbound.core.arrays import Counts, Matrix, Vector
from poisonbound.core.domain import Domain
from poisonbound.core.trace import EXHAUSTED, Leg, Path, Trace
from poisonbound.families.refitted.attacks.constant_columns import flattenings
from poisonbound.families.refitted.attacks.ignored_directions import blindings
from poisonbound.families.refitted.attacks.sender import Sender, Strategy
from poisonbound.families.refitted.attacks.widening import LOUD, widenings
from poisonbound.families.refitted.detector import Refitted

WORK, BRIEF_WORK = 2e9, 4e8
MOST_CELLS = 2**23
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


@dataclass(frozen=True, eq=False)
class Search:
    """The search for an attack on one target. A `brief` one keeps the first widening that wins."""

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
        runs: list[tuple[Sent, Trace]] = []
        for batch in self._batches(floor):
            for strategy in self._strategies(batch, floor, runs):
                if strategy.least <= (most := self._most(batch, runs)):
                    runs.append(self._run(strategy, batch, most))
            if _shortest(runs) < math.inf:
                break
        return min(runs, key=lambda x: (0, x[1].length) if x[1].succeeded else (1, -x[1].shift))

    def _batches(self, floor: int) -> list[int]:
        """Under a deadline the attacker chooses the size, and tries the smallest first."""
        if self.rounds is None:
            return [self.detector.design.batch]
        least = math.ceil(floor / self.rounds)
        sizes = np.geomspace(least, max(least, 2 * self.detector.count), 24).astype(int)
        return sorted({least, *(size for size in sizes.tolist() if self.longest(size))})

    def _most(self, batch: int, runs: list[tuple[Sent, Trace]]) -> float:
        return min(self.longest(batch), _shortest(runs) - 1)

    def _strategies(
        self, batch: int, floor: int, runs: list[tuple[Sent, Trace]]
    ) -> Iterator[Strategy]:
        """Widen until one of the `runs` is good enough, and then try to make a scale collapse."""
        design, close = self.detector.design, CLOSE_ENOUGH * floor + batch
        ways = list(widenings(self.detector, batch, floor))
        for strategy in [LOUD] * (design.learns == "all") + [Strategy(*each) for each in ways]:
            yield strategy
            if (shortest := _shortest(runs)) <= close or (self.brief and shortest < math.inf):
                break
        if shortest > floor:
            sender = Sender(self.detector, self.target, self.domain, batch)
            most = self._most(batch, runs)
            yield from (
                blindings(sender) if design.covariance else flattenings(sender, ways[0][1], most)
            )

    def _run(self, strategy: Strategy, batch: int, most: float) -> tuple[Sent, Trace]:
        sender = Sender(self.detector.copy(), self.target, self.domain, batch)
        rounds, patience = strategy.rounds(sender), self.detector.count // batch + 20
        sent, scores, radii = (
            [np.empty((0, len(self.target)))],
            [sender.score],
            [self.detector.radius],
        )
        stopped = OUT_OF_ROUNDS if most == batch * (self.rounds or 0) else EXHAUSTED
        while sender.score > sender.limit and batch * len(sent) <= most:
            is_due = len(sent) % patience == 0 and sender.sent > strategy.grace
            if (is_due and _has_stalled(scores, patience)) or (
                records := next(rounds, None)
            ) is None:
                stopped = STALLED
                break
            sender.send(records)
            sent.append(records)
            scores.append(sender.score)
            radii.append(sender.detector.radius)
        path = Path(batch * np.arange(len(sent)), None, np.array(radii), np.array(scores))
        attack = Sent(np.concatenate(sent), np.repeat(np.arange(1, len(sent)), batch))
        won, shift, length = sender.score <= sender.limit, scores[0] - min(scores), sender.sent
        return attack, Trace(strategy.name, won, length, shift, None if won else stopped, path)


def _shortest(runs: list[tuple[Sent, Trace]]) -> float:
    return min((trace.length for _, trace in runs if trace.succeeded), default=math.inf)


def _has_stalled(scores: list[float], patience: int) -> bool:
    earlier = min(scores[:-patience], default=math.inf)
    return min(scores[-patience:]) > (1 - LEAST_GAIN) * earlier
