"""The limits for a Gaussian mean, and for linear regression with Gaussian noise."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from poisonbound.blind.answers import Attacker, ordered_pair
from poisonbound.blind.distributions.divergences import location_information, squared_hellinger
from poisonbound.blind.distributions.mixture import Mixture
from poisonbound.blind.distributions.univariate import Gaussian, Law
from poisonbound.blind.error_limits import risks
from poisonbound.blind.error_limits.confusion import hardest_mimics, hidden_radius, huber_floor
from poisonbound.blind.error_limits.floors import le_cam, van_trees
from poisonbound.blind.error_limits.problems import Problem, ceiling, largest, numerical_floor
from poisonbound.core.arrays import Vector
from poisonbound.core.claim import Basis, Claim, Side
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_COEFFICIENTS, MAX_RANGE_SIGMAS
from poisonbound.core.numbers import positive, whole

_SETTLED = 2000
"""With this much information for each parameter, in units of sigma, the asymptotic error holds."""
_SPLIT = (
    "with half the records or more, a mimic may split them between two distributions of the family"
)


@dataclass(frozen=True, kw_only=True)
class GaussianNoise(Problem):
    """A problem whose genuine records have Gaussian noise, of standard deviation `sigma`."""

    sigma: float = 1.0

    def _check(self, width: float) -> None:
        if width > MAX_RANGE_SIGMAS * positive(self.sigma, "‹sigma›"):
            raise InputError(f"the means span more than the limit of {MAX_RANGE_SIGMAS} ‹sigma›")
        if self.decoys is not None and self.decoys.atoms().size:
            raise InputError("decoys among Gaussian values must be continuous, such as uniform")

    @property
    def _anything(self) -> bool:
        outnumbered = bool(self.genuine <= 0.5)
        return self.kind is Attacker.ARBITRARY or (self.decoys is None and outnumbered)

    def _information(self, decoys: Law, low: float, high: float) -> tuple[Vector, Vector]:
        """Means from low to high, and at each the largest information among its neighbours."""
        means = np.linspace(low, high, max(41, int(10 * (high - low) / self.sigma)))
        parts = np.array_split(means, len(means) // 40)
        table = np.concatenate(
            [location_information(p, self.sigma, decoys, self.genuine) for p in parts]
        )
        padded = np.pad(table, 1, mode="edge")
        return means, np.maximum(table, np.maximum(padded[2:], padded[:-2]))

    def _regression_setting(self) -> tuple[str, ...]:
        return (
            f"only responses are injected; the noise is Gaussian, with deviation {self.sigma:g}",
            *["an injected response may depend on its own row's features"] * (self.decoys is None),
            *[_SPLIT] * (self._anything and self.kind is Attacker.MIMIC),
        )

    def _huber(self, radius: float, records: int) -> Claim:
        hidden, room = hidden_radius(self.injected), radius / self.sigma

        def bound(beyond: float) -> float:
            return huber_floor(hidden + beyond, records, self.injected)

        found = largest(bound, 1e-9 * (room - hidden), room - hidden) if hidden < room else 0
        return numerical_floor(self.sigma**2 * found, "Le Cam, least favourable injections")


@dataclass(frozen=True, kw_only=True)
class GaussianLocation(GaussianNoise):
    """The mean of a Gaussian with known `sigma`, `within` limits that default to ±3 sigma.

    >>> round(GaussianLocation(injected=0.1).asymptotic_floor(), 5)
    0.01952
    """

    within: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(2 * self._radius)

    @property
    def _ends(self) -> tuple[float, float]:
        reach = 3 * positive(self.sigma, "‹sigma›")
        return ordered_pair(self.within or (-reach, reach), "‹range›")

    @property
    def _radius(self) -> float:
        return (self._ends[1] - self._ends[0]) / 2

    @cached_property
    def _table(self) -> tuple[Vector, Vector]:
        if self.decoys is None:
            return np.array(self._ends), np.full(2, self.genuine / self.sigma**2)
        return self._information(self.decoys, *self._ends)

    def floors(self, records: int) -> Iterable[Claim]:
        (means, table), (low, high) = self._table, self._ends

        def centre(radius: float) -> float:
            return float(np.clip(means[np.argmin(table)], low + radius, high - radius))

        def smooth(radius: float) -> float:
            return van_trees(
                lambda at: np.interp(at, means, table), centre(radius), radius, records
            )

        def pair(radius: float) -> float:
            clean = [Gaussian(centre(radius) + side * radius, self.sigma) for side in (-1, 1)]
            laws = [Mixture(each, self.decoys or each, self.injected) for each in clean]
            return le_cam(2 * radius, squared_hellinger(*laws), records)

        yield numerical_floor(largest(smooth, self._radius * 1e-4, self._radius), "van Trees")
        if self.decoys is not None and records * table.min() * self._radius**2 < 100:
            yield numerical_floor(largest(pair, self._radius / 100, self._radius), "Le Cam")
        if self._anything:
            yield self._huber(self._radius, records)
        elif self.decoys is None:
            found, _ = hardest_mimics(self._radius / self.sigma, records, self.genuine)
            yield numerical_floor(self.sigma**2 * found, "Le Cam, reflected pair")

    def risks(self, records: int, seed: int) -> Iterable[Claim]:
        radius, scale = self._radius / self.sigma, self.sigma**2
        yield ceiling(self._radius**2, "always answering the middle of the range")
        if self.injected == 0:
            yield ceiling(scale / records, "the plain mean")
        elif self._anything:
            risk = risks.median_risk(radius, self.genuine, records)
            yield Claim(scale * risk, Side.ABOUT, Basis.APPROXIMATE, "estimate median, clipped")
        elif self.decoys is None:
            name = "estimate mean ‹attacker› mimic ‹sigma› SD"
            yield Claim(scale * self._mimic_risk(records, seed), Side.ABOUT, Basis.OBSERVED, name)
        else:
            yield self._known_risk(self.decoys, records, seed)

    def _mimic_risk(self, records: int, seed: int) -> float:
        radius = self._radius / self.sigma
        hardest = hardest_mimics(radius, records, self.genuine)[1]
        separations = abs(hardest[0] - hardest[1]) * np.array([0.8, 0.9, 1, 1.1, 1.25, 1.5])
        return max(
            risks.mimic_risk(apart, self.genuine, records, np.random.default_rng(seed))
            for apart in np.unique(np.minimum(separations, 2 * radius))
        )

    def _known_risk(self, decoys: Law, records: int, seed: int) -> Claim:
        (means, table), name = self._table, "estimate mean ‹sigma› SD ‹within› LOW HIGH"
        hardest = means[np.argmin(table)]
        least = location_information(np.array([hardest]), self.sigma, decoys, self.genuine)[0]
        if records * least * self.sigma**2 > _SETTLED:
            return Claim(float(1 / (records * least)), Side.ABOUT, Basis.ASYMPTOTIC, name)
        low, high = np.array(self._ends) / self.sigma
        risk = max(
            risks.known_risk(
                mean,
                (low, high),
                decoys,
                self.sigma,
                self.genuine,
                records,
                np.random.default_rng(seed),
            )
            for mean in (low, hardest / self.sigma, (low + high) / 2, high)
        )
        return Claim(self.sigma**2 * risk, Side.ABOUT, Basis.OBSERVED, name)

    def asymptotic_floor(self) -> float:
        return min(self._radius, self.sigma * hidden_radius(self.injected)) ** 2 * self._anything

    def setting(self) -> tuple[str, ...]:
        return (
            f"the genuine records are Gaussian, with standard deviation {self.sigma:g} and a mean "
            f"between {self._ends[0]:g} and {self._ends[1]:g}",
            *[_SPLIT] * (self._anything and self.kind is Attacker.MIMIC),
        )


@dataclass(frozen=True, kw_only=True)
class LinearRegression(GaussianNoise):
    """Coefficients in ± `radius` of independent features uniform in ±1; responses are injected.

    >>> round(LinearRegression(injected=0.1).asymptotic_floor(), 5)
    0.01952
    """

    features: int = 3
    radius: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        whole(self.features, "‹features›", most=MAX_COEFFICIENTS)
        self._check(2 * self.features * positive(self.radius, "the end of ‹range›"))

    @cached_property
    def _table(self) -> tuple[Vector, Vector]:
        reach = self.features * self.radius
        if self.decoys is None:
            return np.zeros(1), np.full(1, self.genuine / self.sigma**2)
        return self._information(self.decoys, -reach, reach)

    def floors(self, records: int) -> Iterable[Claim]:
        means, table = self._table

        def smooth(radius: float) -> float:
            reach = self.features * radius
            reached = np.interp([-reach, *means[abs(means) <= reach], reach], means, table)
            return float(self.features / (records * reached.max() / 3 + (math.pi / radius) ** 2))

        yield numerical_floor(largest(smooth, self.radius * 1e-4, self.radius), "van Trees")
        if self._anything:
            yield self._huber(self.radius, records)
        elif self.decoys is None:
            # The reflected pair's H² grows with the feature's size, so sizes are rounded up.
            sizes = np.arange(1, 9) / 8
            found, _ = hardest_mimics(
                self.radius / self.sigma, records, self.genuine, sizes.tolist()
            )
            yield numerical_floor(self.sigma**2 * found, "Le Cam, reflected pair")

    def risks(self, records: int, seed: int) -> Iterable[Claim]:
        yield ceiling(self.features * self.radius**2, "always answering 0")
        if self.decoys is not None or self.injected == 0:
            yield from self._known_risks(records, seed)
        elif records * (self.genuine - self.injected) ** 2 >= 30 * self.features:
            risk = self.sigma**2 * risks.least_deviations_risk(self.features, self.genuine, records)
            yield Claim(risk, Side.ABOUT, Basis.ASYMPTOTIC, "estimate regression ‹minimax›")

    def _known_risks(self, records: int, seed: int) -> Iterable[Claim]:
        least, name = self._table[1].min(), "estimate regression"
        if records * least * self.sigma**2 / self.features > 300:
            yield Claim(
                float(3 * self.features / (records * least)), Side.ABOUT, Basis.ASYMPTOTIC, name
            )
        elif self.features + 2 <= records <= 100_000 / self.features:
            runs = int(np.clip(200_000 / records / self.features, 10, 300))
            risk = max(
                risks.regression_risk(
                    np.full(self.features, size),
                    self.radius,
                    self.decoys or Gaussian(),
                    self.sigma,
                    self.genuine,
                    records,
                    np.random.default_rng(seed),
                    runs,
                )
                for size in (0.0, self.radius / 2)
            )
            yield Claim(risk, Side.ABOUT, Basis.OBSERVED, name)

    def asymptotic_floor(self) -> float:
        # Coefficients whose sizes add up to the hidden radius move no response's mean farther.
        left = self.sigma * hidden_radius(self.injected) - self.radius * np.arange(self.features)
        return float(np.sum(np.clip(left, 0, self.radius) ** 2)) * self._anything

    def setting(self) -> tuple[str, ...]:
        return (
            f"{self.features} independent features uniform in ±1, with coefficients in "
            f"±{self.radius:g} whose squared errors are summed",
            *self._regression_setting(),
        )
