"""The limits for a regression on the user's own features. Proofs: docs/proofs/error-floors.md."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from poisonbound.blind.distributions.divergences import location_information
from poisonbound.blind.distributions.univariate import Law
from poisonbound.blind.error_limits.confusion import hidden_radius
from poisonbound.blind.error_limits.gaussian_problems import GaussianNoise
from poisonbound.blind.error_limits.problems import ceiling, largest, numerical_floor
from poisonbound.blind.estimators.least_squares import Table
from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.claim import Basis, Claim, Side
from poisonbound.core.numbers import positive

_TABULATED = 50
"""The information is worked out for means within this many standard deviations of 0."""
_SETTLED = 100
"""The asymptotic error holds if a row's leverage is this many times less than its information."""


@dataclass(frozen=True, kw_only=True, eq=False)
class FixedDesign(GaussianNoise):
    """One coefficient in ± `radius` for each column of `design`; responses are injected.

    With more or fewer records than it has rows, the rows are taken in turn.

    >>> from poisonbound.blind import limits
    >>> found = limits(FixedDesign(injected=0, design=np.full((100, 1), 10.0)), records=100)
    >>> round(found.floor.value, 7), round(found.achieved.value, 7)
    (9.99e-05, 0.0001)
    """

    design: Matrix = field(repr=False)
    radius: float = 1.0
    names: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "design", np.array(self.design, dtype=float, ndmin=1))
        Table.of(self.design, np.zeros(len(self.design)), self.names)
        positive(self.radius, "the end of ‹range›")
        self._check(0)

    @cached_property
    def _sizes(self) -> Vector:
        return np.asarray(abs(self.design).max(axis=0))

    @cached_property
    def _reach(self) -> float:
        """The largest mean that a response can have."""
        return float(self.radius * abs(self.design).sum(axis=1).max())

    @cached_property
    def _whole_gram(self) -> Matrix:
        return self.design.T @ self.design

    def _gram(self, records: int) -> Matrix:
        copies, rest = divmod(records, len(self.design))
        return np.asarray(copies * self._whole_gram + self.design[:rest].T @ self.design[:rest])

    @cached_property
    def _table(self) -> tuple[Vector, Vector] | None:
        reach = min(self._reach, _TABULATED * self.sigma)
        return None if self.decoys is None else self._information(self.decoys, -reach, reach)

    def _most_information(self, reach: float) -> float:
        """For means within ± reach. Past the table, the learner is told which rows are genuine."""
        if self._table is None or reach > self._table[0][-1]:
            return self.genuine / self.sigma**2
        means, table = self._table
        return float(np.interp([-reach, *means[abs(means) <= reach], reach], means, table).max())

    def floors(self, records: int) -> Iterable[Claim]:
        gram = self._gram(records)
        gram += np.diag(1e-9 * gram.diagonal())  # Far more than its rounding could have removed.

        def smooth(effect: float) -> float:
            """The prior lets no column move a response's mean by more than `effect`."""
            radii = np.minimum(self.radius, effect / self._sizes)
            reach = min(self._reach, float(radii @ self._sizes))
            scaled = self._most_information(reach) * gram * np.outer(radii, radii)
            return float(
                np.linalg.inv(scaled + math.pi**2 * np.eye(len(gram))).diagonal() @ radii**2
            )

        widest = self.radius * self._sizes.max()
        least = min(widest, self.sigma) / 100
        yield numerical_floor(largest(smooth, least, widest), "van Trees, on these features")

    def risks(self, records: int, seed: int) -> Iterable[Claim]:
        yield ceiling(len(self._sizes) * self.radius**2, "always answering 0")
        if records < len(self.design) or (self.decoys is None and self.injected):
            return
        copies, table = records // len(self.design), self._orthogonal
        spread = float(np.sum(table.directions**2)) / (copies * len(self.design))
        if self.decoys is None:
            yield ceiling(self.sigma**2 * spread, "least squares")
            return
        if math.isfinite(variance := self._debiased_variance(self.decoys)):
            yield ceiling(variance * spread, "debiased least squares")
        leverage = np.sum(table.design**2, axis=1).max() / (copies * len(self.design))
        if self._least_information * self.sigma**2 > _SETTLED * leverage:
            risk = spread / self._least_information
            yield Claim(risk, Side.ABOUT, Basis.ASYMPTOTIC, "estimate regression")

    @cached_property
    def _orthogonal(self) -> Table:
        return Table.of(self.design, np.zeros(len(self.design)))

    def _debiased_variance(self, decoys: Law) -> float:
        mean, variance = decoys.moments()
        apart = self.genuine * (self._reach + abs(mean)) ** 2
        return (self.genuine * self.sigma**2 + self.injected * (variance + apart)) / self.genuine**2

    @cached_property
    def _least_information(self) -> float:
        """At even steps across the possible means, and at the decoys' own quantiles."""
        if (decoys := self.decoys) is None:
            return self.genuine / self.sigma**2
        means = np.append(np.linspace(-1, 1, 21) * self._reach, decoys.cuts())
        return min(
            float(location_information(np.array([mean]), self.sigma, decoys, self.genuine)[0])
            for mean in np.unique(means.clip(-self._reach, self._reach))
        )

    def asymptotic_floor(self) -> float:
        return self._confused if self._anything else 0.0

    @cached_property
    def _confused(self) -> float:
        """The longest coefficients found that move no response's mean past the hidden radius."""
        axes = np.linalg.eigh(self._whole_gram)[1].T
        tried = np.vstack([axes, np.where(axes < 0, -1, 1), np.eye(len(axes)), 1 / self._sizes])
        hidden = self.sigma * hidden_radius(self.injected)
        scales = [
            min(self.radius / abs(each).max(), hidden / abs(self.design @ each).max())
            for each in tried
        ]
        return float(np.max(np.square(scales) * np.sum(tried**2, axis=1))) * (1 - 1e-6)

    def setting(self) -> tuple[str, ...]:
        rows, columns = self.design.shape
        return (
            f"the given {rows:,} × {columns} table of features, row by row, with nothing added",
            f"the coefficients lie in ±{self.radius:g}, and their squared errors are summed",
            *self._regression_setting(),
        )
