"""One-parameter families on a finite set of cells, for which decoys can be designed."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, ndtr, xlogy

from poisonbound.blind.answers import ordered_pair
from poisonbound.blind.error_limits.worst_injection import (
    Design,
    Disguise,
    design_blind,
    design_disguise,
    design_least_informative,
)
from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.choice import Choice
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_DESIGN_CELLS
from poisonbound.core.numbers import positive, whole

_HYPOTHESES = 9
_RIVALS = 2001


class Shape(Choice):
    """The families. The parameter is always the mean."""

    BERNOULLI = "bernoulli"
    GAUSSIAN = "gaussian"
    EXPONENTIAL = "exponential"
    POISSON = "poisson"


_RANGES = {"bernoulli": (0, 1), "gaussian": (-1, 1), "exponential": (1, 3), "poisson": (2, 6)}


@dataclass(frozen=True, eq=False)
class CellFamily:
    """A family whose mean lies `within` limits, seen only through cells.

    Attributes
    ----------
    values
        Each cell's value, or its middle. What falls outside all cells is left out.

    >>> family = CellFamily.of("poisson")
    >>> design = family.blind(injected=0.5)
    >>> len(family.values), round(design.uniform / design.objective, 2)
    (31, 1.67)
    """

    shape: Shape
    within: tuple[float, float]
    values: Vector
    sigma: float = 1.0

    @classmethod
    def of(
        cls,
        name: str,
        within: tuple[float, float] | None = None,
        cells: int | None = None,
        sigma: float = 1.0,
    ) -> "CellFamily":
        """Choose cells that hold nearly all of every law in the range."""
        shape, sigma = Shape.named(name, "family"), positive(sigma, "‹sigma›")
        low, high = ordered_pair(within or _RANGES[shape], "‹range›")
        if shape is Shape.BERNOULLI:
            if low < 0 or high > 1 or cells not in (None, 2):
                raise InputError(
                    "a Bernoulli distribution has 2 cells, and a ‹range› within 0 and 1"
                )
            return cls(shape, (low, high), np.arange(2.0))
        if shape is not Shape.GAUSSIAN and low <= 0:
            raise InputError(f"the ‹range› of the {shape} family's mean must lie above 0")
        usual = int(high + 10 * high**0.5) + 1 if shape is Shape.POISSON else 200
        count = whole(usual if cells is None else cells, "‹cells›", least=2, most=MAX_DESIGN_CELLS)
        if shape is Shape.POISSON:
            return cls(shape, (low, high), np.arange(count, dtype=float))
        first, last = (
            (low - 4 * sigma, high + 4 * sigma) if shape is Shape.GAUSSIAN else (0, 10 * high)
        )
        return cls(
            shape, (low, high), first + (last - first) * (np.arange(count) + 0.5) / count, sigma
        )

    def laws(self, means: Vector) -> Matrix:
        """The cells' chances at each mean, one a row."""
        means, half = means[:, None], (self.values[1] - self.values[0]) / 2
        match self.shape:
            case Shape.BERNOULLI:
                chances = np.hstack([1 - means, means])
            case Shape.GAUSSIAN:
                far = abs(self.values - means)
                chances = ndtr((half - far) / self.sigma) - ndtr((-half - far) / self.sigma)
            case Shape.EXPONENTIAL:
                chances = np.exp(-(self.values - half) / means)
            case Shape.POISSON:
                logs = xlogy(self.values, means) - gammaln(self.values + 1)
                chances = np.exp(logs - logs.max(axis=1, keepdims=True))
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    def blind(self, injected: float, rarest: float = 0.0) -> Design:
        """The best decoys of one who knows only the range, against nine even steps across it."""
        return design_blind(self.laws(self.hypotheses), injected, rarest)

    @property
    def hypotheses(self) -> Vector:
        """The means that are compared."""
        return np.linspace(*self.within, _HYPOTHESES)

    def least_informative(self, truth: float, injected: float, rarest: float = 0.0) -> Design:
        """The best decoys of one who knows the true mean, against a learner who is told them."""
        near = self._inside(truth) + np.array([-1e-6, 0, 1e-6]) * np.ptp(self.within)
        near = near.clip(*self.within)
        below, law, above = self.laws(near)
        return design_least_informative(law, (above - below) / np.ptp(near), injected, rarest)

    def disguise(self, truth: float, injected: float) -> Disguise:
        """The best decoys of one who knows the true mean, against a learner who is not told."""
        rivals, law = np.linspace(*self.within, _RIVALS), self.laws(np.array([self._inside(truth)]))
        return design_disguise(law[0], truth, self.laws(rivals), rivals, injected)

    def _inside(self, truth: float) -> float:
        if not self.within[0] <= truth <= self.within[1]:
            low, high = self.within
            raise InputError(f"‹truth={truth:g}› lies outside ‹range› {low:g} {high:g}")
        return truth
