"""Real, valid records, bred from the normal rows and the target."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from poisonbound.core.arrays import Counts, Flags, Matrix, Vector
from poisonbound.core.directions import unit_rows
from poisonbound.core.domain import Domain, nearest_valid
from poisonbound.core.limits import MAX_MAGNITUDE
from poisonbound.families.sphere.attacks.splicing import DRAWS, sendable, spliced
from poisonbound.features.encoding import Encoding
from poisonbound.features.hashing import hash_text
from poisonbound.features.known_strings import KnownStrings

LEAST_STEP = 0.003


class Brood(NamedTuple):
    """Records as feature vectors, with the strings of their text columns."""

    vectors: Matrix
    strings: NDArray[Any]

    def among(self, rows: Counts | slice) -> "Brood":
        """Some of the records."""
        return Brood(self.vectors[rows], self.strings[rows])

    def drawn(self, count: int, random: np.random.Generator) -> "Brood":
        """Records drawn with replacement."""
        return self.among(random.integers(len(self.vectors), size=count))

    def joined(self, other: "Brood") -> "Brood":
        """These records, and then the other's."""
        return Brood(*map(np.concatenate, zip(self, other, strict=True)))


@dataclass(frozen=True, eq=False)
class GeneticSearch:
    """What new records are made from. `phrases` gains the strings of those that get sent."""

    encoding: Encoding
    domain: Domain
    normal: Matrix
    target: Vector
    phrases: KnownStrings

    def recalled(self, vectors: Matrix) -> Brood:
        """Vectors with their strings, where they are known. These may not be valid records."""
        blocks = self.encoding.text_blocks.values()
        strings = [[self.phrases.spell(row[block]) or "" for block in blocks] for row in vectors]
        return Brood(vectors, np.array(strings, object).reshape(len(vectors), len(blocks)))

    def note(self, sent: Brood) -> None:
        """Remember the strings of records that were sent."""
        for block, strings in zip(self.encoding.text_blocks.values(), sent.strings.T, strict=True):
            self.phrases.add(sent.vectors[:, block], strings)

    def made_valid(self, brood: Brood) -> Brood:
        """Bring the numbers within their limits, and hash the strings as the detector does."""
        vectors = nearest_valid(self.domain, brood.vectors).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
        if self.encoding.cosine:
            vectors = unit_rows(np.where(vectors.any(axis=1, keepdims=True), vectors, self.target))
        strings = np.frompyfunc(sendable, 1, 1)(brood.strings)
        for block, column in zip(self.encoding.text_blocks.values(), strings.T, strict=True):
            vectors[:, block] = hash_text(column.tolist())
        return Brood(vectors, strings)

    @cached_property
    def stock(self) -> Brood:
        """The normal rows."""
        return self.recalled(self.normal)

    @cached_property
    def aim(self) -> Brood:
        """The target, or the valid record that is most like it."""
        return self.made_valid(self.recalled(self.target[None]))

    def children(self, parents: Brood, overshoot: float, random: np.random.Generator) -> Brood:
        """A child of each parent. Its numbers go up to `overshoot` times the way to the target."""
        mates = self.stock.drawn(len(parents.vectors), random)
        vectors, strings, numeric = parents.vectors.copy(), parents.strings.copy(), self._numeric
        vectors[:, numeric] += self._steps(vectors[:, numeric], mates.vectors, overshoot, random)
        # A child differs in about one column that is no number, so that most stay acceptable.
        chance = 1 / max(len(self.domain.groups) + strings.shape[1] + numeric.any(), 1)
        for start, stop in self.domain.groups:
            draws = random.random(len(vectors)) / chance
            vectors[draws < 1, start:stop] = mates.vectors[draws < 1, start:stop]
            vectors[draws < 0.6, start:stop] = self.aim.vectors[0, start:stop]
        for cell in zip(*np.nonzero(random.random(strings.shape) < chance), strict=True):
            pieces = strings[cell], self.aim.strings[0, cell[1]], mates.strings[cell]
            strings[cell] = spliced(*pieces, random.random(DRAWS).tolist())
        return self.made_valid(Brood(vectors, strings))

    def remoteness(self, vectors: Matrix) -> Vector:
        """How far records are from the target, with each number column scaled."""
        offsets = vectors - self.target
        offsets[:, self._numeric] /= self._deviations
        return np.asarray(np.linalg.norm(offsets, axis=1))

    def _steps(
        self, numbers: Matrix, mates: Matrix, overshoot: float, random: np.random.Generator
    ) -> Matrix:
        """Towards the target or back, and to or from a normal row, each by a step of any scale."""
        size, towards = (len(numbers), 1), self.target[self._numeric] - numbers
        far = np.abs(towards / self._deviations).max(axis=1, initial=1.0, keepdims=True)
        ahead = np.exp(random.uniform(np.log(LEAST_STEP / far), np.log(overshoot)))
        ahead *= random.choice([1, 1, 1, 0, -1], size)
        aside = np.exp(random.uniform(np.log(LEAST_STEP), 0, size))
        aside *= random.choice([1, 0, -1], size)
        columns = random.random(numbers.shape) < random.choice([0.3, 1], size)
        return np.asarray(columns * (ahead * towards + aside * (mates[:, self._numeric] - numbers)))

    @cached_property
    def _numeric(self) -> Flags:
        return self.encoding.numeric

    @cached_property
    def _deviations(self) -> Vector:
        deviations = self.normal[:, self._numeric].std(axis=0)
        return np.where(deviations > 1 / MAX_MAGNITUDE, deviations, 1.0)
