"""How a column is protected with decoys. All of it may be published."""

from dataclasses import dataclass

from poisonbound.core.arrays import Vector
from poisonbound.core.choice import Choice


class Mode(Choice):
    """Whether decoys take the place of genuine records, surround each one, or join them."""

    REPLACE = "replace"
    SUBSET = "subset"
    ADD = "add"


@dataclass(frozen=True)
class Plan:
    """Uniform decoys over `cells` categories that give (`epsilon`, `delta`) privacy.

    Attributes
    ----------
    keep
        The chance that a value is not replaced. A decoy may happen to equal the value it replaces.
    decoys
        How many decoys are added.
    set_size
        How many different categories are released for each person: the value, and decoys.
    """

    mode: Mode
    cells: int
    epsilon: float
    delta: float
    keep: float
    decoys: int
    set_size: int = 1

    def rows(self, records: int) -> int:
        """The length of a release of this many people."""
        return records * self.set_size + self.decoys

    def listing_chances(self, keep: float) -> tuple[float, float]:
        """The chance that a person's set lists a category not theirs, and what their own gains."""
        padding = (self.set_size - 1) / (self.cells - 1)
        return padding + (1 - padding) * (1 - keep) / self.cells, (1 - padding) * keep

    def decoy_variance(self, shares: Vector, records: float) -> Vector:
        """The variance that the decoys give to debiased shares, if these are the people's own."""
        other, gain = self.listing_chances(self.keep)
        own = min(1.0, other + gain)
        listed = shares * own * (1 - own) + (1 - shares) * other * (1 - other)
        added = self.decoys * (self.cells - 1) / self.cells**2
        return (records * listed + added) / (gain * records) ** 2
