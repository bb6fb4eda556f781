"""How a column is protected with decoys. All of it may be published."""

from dataclasses import dataclass

from poisonbound.core.choice import Choice


class Mode(Choice):
    """Whether decoys take the place of genuine records or join them."""

    REPLACE = "replace"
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
    """

    mode: Mode
    cells: int
    epsilon: float
    delta: float
    keep: float
    decoys: int
