"""How many decoys of a known distribution the data have room for. Proofs: docs/proofs/intervals.md.

Decoys put a known part of themselves into each set of values, so a set with few records limits
their share from above. That refutes a stated share, or narrows a range.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from poisonbound.blind.answers import SURPRISE
from poisonbound.blind.distributions.univariate import Law
from poisonbound.blind.estimators.weights import Ranked, Tally
from poisonbound.blind.share_range import ShareRange
from poisonbound.core.arrays import Vector


@dataclass(frozen=True, eq=False)
class DecoyRoom:
    """The records seen in each of several sets, a decoy's chance of each set, and its name."""

    seen: Tally
    chances: Vector
    name: Callable[[int], str]

    @staticmethod
    def of_categories(seen: Tally, chances: Vector, names: Sequence[str] | None) -> "DecoyRoom":
        """Each category is a set."""
        return DecoyRoom(seen, chances, lambda cell: repr(names[cell] if names else cell))

    @staticmethod
    def of_values(ranked: Ranked, decoys: Law) -> "DecoyRoom":
        """The sets are the stretches between the decoys' deciles."""
        marks = np.unique(np.concatenate([decoys.atoms(), decoys.cuts()]))
        if not decoys.atoms().size:
            marks = np.linspace(marks[0], marks[-1], 257)
        tenths = np.searchsorted(decoys.cdf(marks), np.arange(1, 10) / 10).clip(0, len(marks) - 1)
        edges = np.unique([-np.inf, *marks[tenths], np.inf])
        starts, ends = np.triu_indices(len(edges), 1)
        below, chances = np.searchsorted(ranked.values, edges, side="right"), decoys.cdf(edges)
        return DecoyRoom(
            ranked.between(below[starts], below[ends]),
            chances[ends] - chances[starts],
            lambda at: f"the stretch ({edges[starts[at]]:.4g}, {edges[ends[at]]:.4g}]",
        )

    def narrow(self, stated: ShareRange, miss: float) -> ShareRange:
        """The stated shares that no set refutes."""
        return stated.within(0, self._most(miss).min(), self.seen.basis)

    def contradictions(self, injected: float) -> tuple[str, ...]:
        """Report the set that refutes this share most clearly, if any does."""
        at = int(np.argmin(self._most_believable))
        if injected <= self._most_believable[at]:
            return ()
        return (
            f"the data contradict the stated share: {self.name(at)} holds "
            f"{self.seen.shares[at] * 100:.3g}% of the records, where the decoys alone should put "
            f"about {injected * self.chances[at] * 100:.3g}%; the data allow a share of at most "
            f"{self._most_believable[at] * 100:.3g}%",
        )

    @cached_property
    def _most_believable(self) -> Vector:
        return self._most(SURPRISE)

    def _most(self, miss: float) -> Vector:
        return self.seen.upper(miss / len(self.chances)) / np.maximum(self.chances, 1e-300)
