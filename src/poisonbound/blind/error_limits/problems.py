"""The error that nobody can avoid, beside the error that our estimators reach."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from decimal import ROUND_FLOOR

import numpy as np
from scipy.optimize import minimize_scalar

from poisonbound.blind.answers import Attacker
from poisonbound.blind.distributions.mixture import genuine_share
from poisonbound.blind.distributions.univariate import Law
from poisonbound.blind.error_limits.least_count import least_count
from poisonbound.core.claim import Basis, Claim, Side
from poisonbound.core.limits import MAX_RECORDS
from poisonbound.core.numbers import positive, rounded, whole
from poisonbound.core.shown import Shown


@dataclass(frozen=True, repr=False)
class Limits(Shown):
    """Worst-case squared errors, summed over the coordinates of what is estimated.

    Attributes
    ----------
    floor
        No estimator does better. `floor.method` names the largest of the `floors` that apply.
    achieved
        The best of our estimators, which `achieved.method` names.
    asymptotic_floor
        What no amount of data removes.
    need
        The records that a `wanted` root mean squared error takes, if that was asked.
    """

    view = "error_limits:LimitsView"

    floor: Claim
    achieved: Claim
    asymptotic_floor: float
    floors: tuple[Claim, ...]
    assumptions: tuple[str, ...]
    records: int
    need: "Need | None" = None
    wanted: float | None = None


@dataclass(frozen=True)
class Need:
    """How many records a wanted error takes.

    Attributes
    ----------
    records
        With this many, our estimator reaches it. If None, `reason` says why.
    at_least
        With fewer, no estimator does.
    impossible
        It is proved that no number suffices.
    """

    records: int | None
    at_least: int | None
    impossible: bool = False
    reason: str | None = None


@dataclass(frozen=True, kw_only=True)
class Problem(ABC):
    """A quantity to estimate, the share of injected records, and what is known about them."""

    injected: float
    decoys: Law | None = None
    attacker: str | None = None

    def __post_init__(self) -> None:
        genuine_share(self.injected)
        Attacker.given(self.decoys, self.attacker)

    @property
    def genuine(self) -> float:
        """The chance that a record is genuine."""
        return 1 - self.injected

    @property
    def kind(self) -> Attacker:
        """What is known about the injected records."""
        return Attacker.given(self.decoys, self.attacker)

    @abstractmethod
    def floors(self, records: int) -> Iterable[Claim]:
        """The floors that apply at this size."""

    @abstractmethod
    def risks(self, records: int, seed: int) -> Iterable[Claim]:
        """The worst-case squared error of each of our estimators."""

    @abstractmethod
    def asymptotic_floor(self) -> float:
        """The floor that holds at every size."""

    @abstractmethod
    def setting(self) -> tuple[str, ...]:
        """What is estimated, and the range over which the worst case is taken, in words."""


def limits(problem: Problem, records: int, *, seed: int = 0) -> Limits:
    """Put the floor on the worst-case squared error beside what our estimators achieve.

    >>> from poisonbound.blind import BernoulliShare, bernoulli
    >>> found = limits(BernoulliShare(injected=0.5, decoys=bernoulli(0.5)), records=100)
    >>> round(found.floor.value, 4), round(found.achieved.value, 4)
    (0.0081, 0.0081)
    """
    records = whole(records, "‹records›", most=MAX_RECORDS)
    floors = _floors(problem, records)
    achieved = _achieved(problem, records, whole(seed, "‹seed›", least=0))
    if achieved.side is Side.ABOUT and _size(achieved) < _size(floors[0]):
        # Simulation noise, or a worst case between the points tried: the truth is no lower.
        achieved = replace(achieved, value=floors[0].value)
    assumptions = (problem.kind.assumption(problem.injected), *problem.setting())
    return Limits(floors[0], achieved, problem.asymptotic_floor(), floors, assumptions, records)


def records_needed(problem: Problem, error: float, *, seed: int = 0) -> Need:
    """Find how many records bring the worst-case root mean squared error down to `error`.

    >>> from poisonbound.blind import BernoulliShare
    >>> records_needed(BernoulliShare(injected=0.2), error=0.1).impossible
    True
    """
    target, seed = positive(error, "‹error›") ** 2, whole(seed, "‹seed›", least=0)
    if (lasting := problem.asymptotic_floor()) > target:
        least = rounded(lasting**0.5, 4, ROUND_FLOOR)
        reason = f"no number of records brings the error below {least}"
        return Need(None, None, impossible=True, reason=reason)
    guess = _size(_floors(problem, 1000)[0]) * 1000 / target
    tolerance = 1e-3

    def not_ruled_out(records: int) -> bool:
        return _size(_floors(problem, records)[0]) <= target

    first = least_count(not_ruled_out, guess, MAX_RECORDS, tolerance)
    if first is None:
        return Need(None, MAX_RECORDS, reason=f"it takes more than {MAX_RECORDS:,} records")
    at_least = max(1, min(first, int(first * (1 - tolerance)) + 1))
    sample = _achieved(problem, first, seed)
    enough = least_count(
        lambda records: records >= first and _size(_achieved(problem, records, seed)) <= target,
        first,
        MAX_RECORDS,
        0.03 if sample.basis is Basis.OBSERVED else tolerance,
    )
    reason = f"our estimators are not shown to reach it with up to {MAX_RECORDS:,} records"
    return Need(enough, at_least, reason=None if enough else reason)


def _floors(problem: Problem, records: int) -> tuple[Claim, ...]:
    found = list(problem.floors(records))
    if (lasting := problem.asymptotic_floor()) > 0:
        found.append(floor(lasting, "exact confusion"))
    return tuple(sorted(found, key=_size, reverse=True))


def _achieved(problem: Problem, records: int, seed: int) -> Claim:
    return min(problem.risks(records, seed), key=_size)


def _size(claim: Claim) -> float:
    return np.inf if claim.value is None else claim.value


def floor(value: float, theorem: str) -> Claim:
    """A proved floor. One from a numerical sum is lowered by the caller."""
    return Claim(float(value), Side.AT_LEAST, Basis.PROVED, theorem)


def numerical_floor(value: float, theorem: str) -> Claim:
    """A proved floor, lowered by far more than the error of the sums behind it."""
    return floor(value * (1 - 1e-6), theorem)


def ceiling(value: float, estimator: str) -> Claim:
    """A proved limit on an estimator's worst-case squared error."""
    return Claim(float(value), Side.AT_MOST, Basis.PROVED, estimator)


def largest(bound: Callable[[float], float], low: float, high: float) -> float:
    """The largest value found for a bound whose positive argument may be chosen freely."""
    grid = np.geomspace(low, high, 40)
    values = [bound(float(each)) for each in grid]
    best = int(np.argmax(values))
    around = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    options = {"xatol": around[0] * 1e-4}
    found = minimize_scalar(lambda at: -bound(at), bounds=around, method="bounded", options=options)
    return max(values[best], -float(found.fun))
