"""The limits for a yes-or-no share, for the shares of categories, and for a bounded mean."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from poisonbound.blind.answers import Attacker
from poisonbound.blind.distributions.counting import minimax_share
from poisonbound.blind.distributions.univariate import Categorical, Uniform
from poisonbound.blind.error_limits import floors
from poisonbound.blind.error_limits.problems import (
    Problem,
    ceiling,
    floor,
    largest,
    numerical_floor,
)
from poisonbound.blind.estimators.shares import shrinkage
from poisonbound.core.arrays import Vector
from poisonbound.core.claim import Basis, Claim, Side
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_SHARES
from poisonbound.core.numbers import positive, whole


def _coin_floors(records: int, genuine: float, decoy_chance: float) -> Iterator[Claim]:
    def information(shares: Vector) -> Vector:
        chances = genuine * shares + (1 - genuine) * decoy_chance
        return genuine**2 / (chances * (1 - chances))

    hardest = (0.5 - (1 - genuine) * decoy_chance) / genuine

    def smooth(radius: float) -> float:
        return floors.van_trees(information, min(max(hardest, radius), 1 - radius), radius, records)

    yield numerical_floor(largest(smooth, 1e-5, 0.5), "van Trees")
    if rule := minimax_share(records, genuine, decoy_chance):
        yield numerical_floor(rule.prior.risk, "finite prior")


def _told_floor(records: int, genuine: float) -> float:
    """For the mean of values ±1, even if the learner is told which records are genuine."""

    def bound(radius: float) -> float:
        return floors.van_trees(lambda mean: genuine / (1 - mean**2), 0, radius, records)

    return largest(bound, 1e-5, 1)


def _hidden_coin_floor(records: int, genuine: float) -> float:
    """Two shares either side of a half, each pulled towards it by all of the injection."""
    hidden = min(0.5, (1 - genuine) / (2 * genuine))

    def bound(beyond: float) -> float:
        tilt = (2 * genuine * beyond) ** 2
        return floors.le_cam(2 * (hidden + beyond), tilt / (1 + math.sqrt(1 - tilt)), records)

    return largest(bound, 1e-14 * (0.5 - hidden), 0.5 - hidden) if hidden < 0.5 else 0.0


@dataclass(frozen=True, kw_only=True)
class BernoulliShare(Problem):
    """The share of ones among values of 0 and 1. A mimic is as strong as an arbitrary attacker.

    >>> BernoulliShare(injected=0.2).asymptotic_floor()
    0.015625
    """

    def _decoy_chance(self) -> float:
        if self.decoys is None:
            return 0.5
        if not isinstance(self.decoys, Categorical) or self.decoys.atoms().tolist() != [0, 1]:
            raise InputError("decoys for a yes-or-no share are uniform or bernoulli:P")
        return self.decoys.chances[1]

    def floors(self, records: int) -> Iterable[Claim]:
        yield from _coin_floors(records, self.genuine, self._decoy_chance())
        if self.decoys is None:
            yield numerical_floor(_hidden_coin_floor(records, self.genuine), "Le Cam")

    def risks(self, records: int, seed: int) -> Iterable[Claim]:
        least = self.injected * self._decoy_chance()
        noisiest = min(max(0.5, least), least + self.genuine)
        variance = noisiest * (1 - noisiest) / (self.genuine**2 * records)
        yield ceiling(0.25, "always answering a half")
        if self.decoys is None:
            yield ceiling(self.asymptotic_floor() + variance, "estimate counts ‹minimax›")
            return
        yield ceiling(variance, "estimate counts")
        if rule := minimax_share(records, self.genuine, self._decoy_chance()):
            yield Claim(
                rule.worst_risk(), Side.ABOUT, Basis.APPROXIMATE, "estimate counts ‹minimax›"
            )

    def asymptotic_floor(self) -> float:
        return min(1, self.injected / self.genuine) ** 2 / 4 if self.decoys is None else 0.0

    def setting(self) -> tuple[str, ...]:
        decoys = (
            [] if self.decoys is None else [f"a decoy is 1 with chance {self._decoy_chance():g}"]
        )
        return ("the true share of ones may be anything from 0 to 1", *decoys)


@dataclass(frozen=True, kw_only=True)
class CategoryShares(Problem):
    """The shares of `cells` categories. A mimic is as strong as an arbitrary attacker.

    >>> round(CategoryShares(injected=0.5, cells=10).asymptotic_floor(), 9)
    0.5
    """

    cells: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        whole(self.cells, "‹cells›", least=2, most=MAX_SHARES)
        if self.decoys is not None and not (
            isinstance(self.decoys, Categorical) and len(self.decoys.chances) == self.cells
        ):
            raise InputError(f"‹decoys› must give a chance to each of the {self.cells} categories")

    @property
    def _even(self) -> bool:
        return not isinstance(self.decoys, Categorical) or len(set(self.decoys.chances)) == 1

    def floors(self, records: int) -> Iterable[Claim]:
        cells, injected = self.cells, self.injected
        if cells == 2:
            chance = self.decoys.chances[1] if isinstance(self.decoys, Categorical) else 0.5
            for each in _coin_floors(records, self.genuine, chance):
                yield floor(2 * (each.value or 0), each.method)
        if self.decoys is None:
            yield numerical_floor(2 * _hidden_coin_floor(records, self.genuine), "Le Cam")

        def smooth(excess: float) -> float:
            if self._even:
                return floors.van_trees_shares(cells, 2 + excess, records, injected)
            return self._uneven_van_trees(2 + excess, records)

        yield numerical_floor(largest(smooth, 1e-2, 1e7), "van Trees")
        yield numerical_floor(_told_floor(records, self.genuine) / 2, "van Trees, on two cells")
        if self._even:
            paired = largest(
                lambda step: floors.assouad(cells, step, records, injected), 1e-13, 1 / cells
            )
            yield numerical_floor(paired, "Assouad")

    def _uneven_van_trees(self, concentration: float, records: int) -> float:
        """Tell the learner which records are genuine: each then has its clean information."""
        total = self.cells * concentration
        information = self.genuine * (total - 1) / (concentration - 1)
        prior = (total - 1) * (total - 2) / (concentration - 2)
        return (self.cells - 1) / (records * information + prior)

    def risks(self, records: int, seed: int) -> Iterable[Claim]:
        spread = 1 - 1 / self.cells
        variance = spread / (self.genuine**2 * records)
        yield ceiling(spread, "always answering equal shares")
        if self.decoys is None:
            bias = spread * (self.injected / self.genuine) ** 2
            yield ceiling(bias + variance, "estimate counts ‹minimax›")
            return
        yield ceiling(variance, "estimate counts")
        if self.cells == 2:
            coin = BernoulliShare(injected=self.injected, decoys=self.decoys)
            for each in coin.risks(records, seed):
                yield Claim(2 * (each.value or 0), each.side, each.basis, each.method)
        elif self._even:
            yield ceiling(spread * shrinkage(records, self.genuine)[1], "estimate counts ‹minimax›")

    def asymptotic_floor(self) -> float:
        if self.decoys is not None:
            return 0.0
        odds, used = self.injected / self.genuine, np.arange(2, self.cells + 1)
        towards, away = np.minimum(1, odds / (used - 1)), np.minimum(odds, 1 / (used - 1))
        return float(np.max(np.maximum(towards, away) ** 2 * (1 - 1 / used)))

    def setting(self) -> tuple[str, ...]:
        return (f"the {self.cells:,} true shares may be anything; their squared errors are summed",)


@dataclass(frozen=True, kw_only=True)
class BoundedMean(Problem):
    """The mean of any law with values in ± `reach` and a mean square of at most `sigma`².

    A mimic's law has the same limits. `reach` is by default that of uniform decoys, or 2 `sigma`.

    >>> round(BoundedMean(injected=0.1, attacker="mimic").asymptotic_floor(), 6)
    0.012346
    """

    sigma: float = 1.0
    reach: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        positive(self.sigma, "‹sigma›")
        positive(self._reach, "the end of ‹range›")

    @property
    def _reach(self) -> float:
        if self.reach is None and isinstance(self.decoys, Uniform):
            return max(-self.decoys.low, self.decoys.high)
        return 2 * self.sigma if self.reach is None else self.reach

    @property
    def _size(self) -> float:
        return min(self.sigma, self._reach)

    def floors(self, records: int) -> Iterable[Claim]:
        yield numerical_floor(self._size**2 * _told_floor(records, self.genuine), "van Trees")
        if self.decoys is None:
            coin = BernoulliShare(injected=self.injected).floors(records)
            yield floor(
                4 * self._size**2 * max(each.value or 0 for each in coin), "two-valued laws"
            )
        elif self.decoys == Uniform(-self._reach, self._reach):
            unit = floors.second_moment_floor(self._reach / self.sigma, records, self.injected)
            yield floor(self.sigma**2 * unit, "Le Cam")

    def risks(self, records: int, seed: int) -> Iterable[Claim]:
        yield ceiling(self._size**2, "always answering 0")
        if self.decoys is not None:
            mean, variance = self.decoys.moments()
            square, bias, name = mean**2 + variance, 0.0, "estimate mean"
        else:
            square = self._size**2 if self.kind is Attacker.MIMIC else self._reach**2
            bias = square * (self.injected / self.genuine) ** 2
            name = "estimate mean ‹range› LOW HIGH ‹minimax›"
        mixed = self.genuine * self._size**2 + self.injected * square
        yield ceiling(bias + mixed / (self.genuine**2 * records), name)

    def asymptotic_floor(self) -> float:
        odds = min(1, self.injected / self.genuine)
        if self.kind is Attacker.ARBITRARY:
            return min((odds * self._reach) ** 2, odds * self.sigma**2)
        return (odds * self._size) ** 2 if self.decoys is None else 0.0

    def setting(self) -> tuple[str, ...]:
        return (
            f"the genuine values lie in ±{self._reach:g}, and their root mean square is at most "
            f"{self.sigma:g}",
        )
