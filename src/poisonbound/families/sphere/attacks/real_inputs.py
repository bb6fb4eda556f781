"""Attacks for text and kernels, where the best point in the detector's space is no real record.

A small population of real records evolves as the centre moves, and its best member is sent.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from poisonbound.core.arrays import Counts, Flags, Matrix, Vector
from poisonbound.families.sphere.attacks.attack_plan import Sender
from poisonbound.families.sphere.attacks.genetic import Brood, GeneticSearch
from poisonbound.families.sphere.attacks.goal import WORK, Goal
from poisonbound.families.sphere.attacks.schedules import Schedule
from poisonbound.families.sphere.choices import Learns, Policy
from poisonbound.families.sphere.engine.protocol import AnySphere
from poisonbound.features.known_strings import KnownStrings

CHILDREN = 96
SURVIVORS = 16
FIRST_GENERATIONS = 6
GENERATIONS_A_WINDOW = 12
CHOICES_A_WINDOW = 100
MARGIN = 1e-7
_PYTHON_WORK = 30_000
"""What a call into the detector costs, in coordinates."""
_HASHING_WORK = 100_000


@dataclass(frozen=True, eq=False)
class RealGoal(Goal):
    """A goal that must be reached with records from a `breeder`."""

    genetic_search: GeneticSearch = field(kw_only=True)

    @property
    def phrases(self) -> KnownStrings:
        """The strings of the records that were sent."""
        return self.genetic_search.phrases

    def margin(self, sphere: AnySphere) -> float:
        """How far inside the edge records and the target must lie, in radii."""
        return MARGIN

    def longest(self, sphere: AnySphere) -> int:
        """The most records that one run may send."""
        count, width = sphere.count, len(self.target)
        nearest = sphere.retraining.policy is Policy.NEAREST_OUT
        distance = (2 * count if sphere.has_kernel else count * nearest / 2) * (width + 8)
        hashing = _HASHING_WORK * len(self.genetic_search.encoding.text_blocks)
        generation = 8 * _PYTHON_WORK + CHILDREN * (distance + hashing)
        choice = 2 * _PYTHON_WORK + 2 * SURVIVORS * distance + nearest * generation
        record = 3 * (_PYTHON_WORK + distance)
        record += generation / _period(count, GENERATIONS_A_WINDOW)
        return int(4 * WORK / (record + choice / _period(count, CHOICES_A_WINDOW)))


@dataclass(frozen=True)
class Bred:
    """Send the record that brings the centre nearest to the target.

    A kernel hardly tells one far record from another. An attack that is `approaching` sends the
    accepted record whose own values are nearest to the target's.
    """

    approaching: bool = False

    @property
    def name(self) -> str:
        """What reports call it."""
        return "real records, nearest first" if self.approaching else "real records"

    def sender(
        self, sphere: AnySphere, goal: RealGoal, schedule: Schedule, margin: float
    ) -> Sender:
        """Begin the attack."""
        return _Run(sphere, goal.genetic_search, self.approaching).send


def real_strategies(sphere: AnySphere) -> Iterator[Bred]:
    """The strategies that send only real records."""
    yield Bred()
    if sphere.has_kernel and sphere.retraining.policy is not Policy.NEAREST_OUT:
        yield Bred(approaching=True)


def _period(count: int, times: int) -> int:
    return max(count // times, 1)


class _Run:
    """One attack in progress. `queue` holds the records chosen and not yet sent."""

    def __init__(self, sphere: AnySphere, genetic_search: GeneticSearch, approaching: bool) -> None:
        self.sphere, self.genetic_search, self.approaching = sphere, genetic_search, approaching
        self.nearest_out = sphere.retraining.policy is Policy.NEAREST_OUT
        self.random, self.due = np.random.default_rng(0), 0
        self.queue: list[Vector] = []
        self.open_round: list[Vector] = []
        self.freed: list[int] = []  # The slots on which nearest-out's open round will land.
        self.stock = genetic_search.stock
        self.population: Brood = self.stock
        self.verdict: tuple[Vector, Vector, Counts]  # What `_judge` last said of the population.
        self._select(self.stock)
        self.population = genetic_search.made_valid(self.population)
        for _ in range(FIRST_GENERATIONS):
            self._breed()

    def send(self, sent: int, closes: Flags) -> Matrix:
        records = np.empty((len(closes), len(self.genetic_search.target)))
        for row, closing in enumerate(closes):
            if not self.queue and not self._choose(sent + row):
                return records[:row]
            records[row] = record = self.queue.pop()
            self.open_round.append(record)
            if closing and self._wins_round():
                return records[: row + 1]
        return records

    def _wins_round(self) -> bool:
        """Send the open round, and drop the queue if its next record would now be wasted."""
        self.sphere.offer(np.array(self.open_round), batch=True)
        self.open_round.clear()
        self.freed.clear()
        distances = self.sphere.distances(np.array([self.genetic_search.target, *self.queue[-1:]]))
        if not self._shares(distances[-1:])[0]:
            self.queue.clear()
        return bool(distances[0] <= 1 - MARGIN)

    def _choose(self, sent: int) -> bool:
        """Fill the queue with the best record, or under nearest-out with the best few."""
        count = self.sphere.count
        if sent >= self.due or self.nearest_out:
            self._breed()
            self.due = sent + _period(count, GENERATIONS_A_WINDOW)
        else:
            self.verdict = self._judge(self.population.vectors)
        for _ in range(FIRST_GENERATIONS):
            scores, distances, slots = self.verdict
            if (usable := self._shares(distances) > 0).any():
                break
            self._breed()
        else:
            return False
        ranked = np.flatnonzero(usable)[np.argsort(-scores[usable], kind="stable")]
        size = _period(count, CHOICES_A_WINDOW)
        if self.nearest_out:  # A repeat would only evict its twin.
            chosen = ranked[np.sort(np.unique(slots[ranked], return_index=True)[1])][:size]
            self.freed += slots[chosen].tolist()
        else:
            best = np.minimum(distances[ranked[:1]], 1e100)  # With no radius it is infinite.
            radii = max((self._shares(best) * best)[0], 1)
            chosen = ranked[:1].repeat(max(int(size / radii), 1))
        self.genetic_search.note(distinct := self.population.among(np.unique(chosen)))
        if self.nearest_out:  # Its best records lie beside those that the window holds.
            self.stock = self.stock.joined(distinct).among(slice(-count, None))
        self.queue = list(self.population.vectors[chosen[::-1]])
        return True

    def _breed(self) -> None:
        random, genetic_search, sphere = self.random, self.genetic_search, self.sphere
        fresh = CHILDREN // (2 if self.nearest_out else 6)
        parents = self.population.drawn(CHILDREN - fresh, random).joined(
            self.stock.drawn(fresh, random)
        )
        loud = sphere.retraining.learns is Learns.ALL
        children = genetic_search.children(parents, sphere.count + 1 if loud else 1, random)
        self._select(self.population.joined(children).joined(genetic_search.aim))

    def _select(self, brood: Brood) -> None:
        """Keep the best usable records, and better ones that the centre's move may let in."""
        scores, distances, slots = self._judge(brood.vectors)
        usable = self._shares(distances) > 0
        ranked = np.flatnonzero(usable)[np.argsort(-scores[usable], kind="stable")]
        kinds = slots if self.nearest_out else scores
        best = ranked[np.sort(np.unique(kinds[ranked], return_index=True)[1])][:SURVIVORS]
        better = np.flatnonzero(~usable & (scores >= scores[best].max(initial=-np.inf)))
        waiting = better[np.argsort(distances[better], kind="stable")][:SURVIVORS]
        kept = np.concatenate([best, waiting])
        self.population = brood.among(kept)
        self.verdict = scores[kept], distances[kept], slots[kept]

    def _shares(self, distances: Vector) -> Vector:
        """How much of the way to each record is learned."""
        learns = self.sphere.retraining.learns
        if learns is Learns.CLIPPED:
            return 1 / np.maximum(distances, 1)
        return ((distances <= 1 - MARGIN) | (learns is Learns.ALL)).astype(float)

    def _judge(self, records: Matrix) -> tuple[Vector, Vector, Counts]:
        """Each record's score, its distance in radii, and the slot that nearest-out would free."""
        sphere, slots = self.sphere, np.zeros(len(records), np.int64)
        distances = sphere.distances(records)
        if self.approaching:
            return -self.genetic_search.remoteness(records), distances, slots
        pulls, moves = self._pulls(records, distances)
        if self.nearest_out:
            between = sphere.squares_between(records, window := sphere.window)
            slots, moves = between.argmin(axis=1), between.min(axis=1)
            pulls -= self._pulls(window[slots], sphere.distances(window[slots]))[0]
            pulls[np.isin(slots, self.freed)] = -np.inf
        shares = np.where((shares := self._shares(distances)) > 0, shares, 1)
        return shares * pulls - shares**2 * moves / (2 * sphere.count), distances, slots

    def _pulls(self, records: Matrix, distances: Vector) -> tuple[Vector, Vector]:
        """Each offset from the centre: its inner product with the target's, and its square."""
        sphere, target = self.sphere, self.genetic_search.target
        squares = (np.minimum(distances, 1e100) * sphere.radius) ** 2
        between = sphere.squares_between(records, target[None])[:, 0]
        return (squares + sphere.length_to(target) ** 2 - between) / 2, squares
