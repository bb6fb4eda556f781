"""The injection that hurts a learner most. Proofs: docs/proofs/decoy-design.md."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from poisonbound.blind.error_limits.confusion import confusing_decoys
from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.errors import InputError
from poisonbound.core.numbers import proportion, whole

_TINY = 1e-250


@dataclass(frozen=True, eq=False)
class Design:
    """A law for the decoys, and what it leaves to the learner. Less is better for the attacker.

    Attributes
    ----------
    law
        The chance of each cell.
    objective, uniform
        The objective under this law, and under uniform decoys.
    gap
        No allowed law has an objective lower by more than this.
    """

    law: Vector
    objective: float
    uniform: float
    gap: float


def checked_laws(laws: Matrix) -> Matrix:
    """Distributions on the same cells, one a row."""
    laws = np.asarray(laws, dtype=float)
    if laws.ndim != 2 or not (np.all(laws >= 0) and np.allclose(laws.sum(axis=1), 1, atol=1e-9)):
        raise InputError(
            "each distribution must be a row of chances that are 0 or more and add up to 1"
        )
    return laws


def _spare(cells: int, rarest: float) -> float:
    spare = 1 - cells * proportion(rarest, "the least chance of a cell", or_zero=True)
    if spare < -1e-12:
        raise InputError(
            f"{cells} cells cannot each have a chance of {rarest:.4g}; "
            "raise ‹epsilon› or ‹injected›, or use fewer cells"
        )
    return max(spare, 0.0)


def design_blind(laws: Matrix, injected: float, rarest: float = 0.0) -> Design:
    """Minimise the KL divergence summed over ordered pairs of hypotheses, one a row.

    Every cell keeps a chance of at least `rarest`, as privacy needs.

    >>> design_blind(np.array([[0.5, 0.1, 0.4], [0.1, 0.5, 0.4]]), injected=0.8).law.round(6)
    array([0.5, 0.5, 0. ])
    """
    laws, injected = checked_laws(laws), proportion(injected, "‹injected›")
    clean, cells = (1 - injected) * laws, laws.shape[1]
    spare, offsets = _spare(cells, rarest), clean - clean.mean(axis=0)

    def objective(law: Vector) -> float:
        mixed = np.maximum(clean + injected * law, _TINY)
        return float(len(laws) * np.sum(offsets * np.log(mixed / mixed.mean(axis=0))))

    def pulls(law: Vector) -> Vector:
        """How steeply the objective falls with each cell's chance."""
        mixed = np.maximum(clean + injected * law, _TINY)
        steepness = np.sum(offsets / mixed * (offsets / mixed.mean(axis=0)), axis=0)
        return np.asarray(injected * len(laws) * steepness)

    def extra_at(log_pull: float) -> Vector:
        low, high = np.full(cells, math.log(_TINY)), np.ones(cells)
        for _ in range(64):
            middle = (low + high) / 2
            steeper = pulls(rarest + np.exp(middle)) > math.exp(log_pull)
            low, high = np.where(steeper, middle, low), np.where(steeper, high, middle)
        return np.where(low > math.log(_TINY), np.exp(low), 0.0)

    law = even = np.full(cells, 1 / cells)
    if spare > 1e-12 and extra_at(-500).sum() > spare:
        extra = extra_at(brentq(lambda pull: extra_at(pull).sum() - spare, -500, 600, xtol=1e-14))
        law = rarest + spare * extra / extra.sum()
    gap = spare * pulls(law).max() - (law - rarest) @ pulls(law)
    return Design(law, objective(law), objective(even), max(0.0, float(gap)))


def design_least_informative(
    truth: Vector, slope: Vector, injected: float, rarest: float = 0.0
) -> Design:
    """Minimise the Fisher information at the true parameter, for a learner told the decoys' law.

    `truth` holds the cells' chances there and `slope` their derivatives. If the law itself gives
    the parameter away, this protects nothing.

    >>> design_least_informative(np.array([0.2, 0.8]), np.array([1, -1]), 0.5).law.round(6)
    array([0.8, 0.2])
    """
    injected, truth = proportion(injected, "‹injected›"), checked_laws(np.array([truth]))[0]
    spare, steepness = _spare(len(truth), rarest), (1 - injected) * np.abs(slope)
    base = (1 - injected) * truth + injected * rarest

    def pulls(law: Vector) -> Vector:
        mixed = np.maximum((1 - injected) * truth + injected * law, _TINY)
        return np.asarray((steepness / mixed) ** 2)

    def information(law: Vector) -> float:
        return float(pulls(law) @ ((1 - injected) * truth + injected * law))

    def extra_at(level: float) -> Vector:
        return np.asarray(np.maximum(level * steepness - base, 0) / injected)

    law = even = np.full(len(truth), 1 / len(truth))
    if spare > 1e-12 and steepness.any():
        level = brentq(lambda at: extra_at(at).sum() - spare, 0, 2 / steepness.sum(), xtol=1e-15)
        law = rarest + spare * extra_at(level) / extra_at(level).sum()
    gap = injected * (spare * pulls(law).max() - (law - rarest) @ pulls(law))
    return Design(law, information(law), information(even), max(0.0, float(gap)))


@dataclass(frozen=True, eq=False)
class Disguise:
    """Decoys that make the true parameter look exactly like `rival`, whatever the sample size.

    Every estimator then has a squared error of at least `floor` at one of the two.
    """

    law: Vector
    rival: float
    floor: float


def design_disguise(
    truth: Vector, at: float, laws: Matrix, points: Vector, injected: float
) -> Disguise:
    """Find the farthest of `points` that the truth can pass for. Their laws are the rows.

    >>> shares = np.linspace(0, 1, 11)
    >>> laws = np.column_stack([1 - shares, shares])
    >>> design_disguise(laws[2], 0.2, laws, shares, injected=0.25).rival
    0.5
    """
    injected = proportion(injected, "‹injected›")
    laws, points = checked_laws(np.vstack([truth, laws])), np.append(at, points)
    reachable = (1 - injected) * np.maximum(laws, truth).sum(axis=1) <= 1 + 1e-15
    rival = int(np.argmax(np.where(reachable, abs(points - at), -1)))
    law = confusing_decoys(laws[[0, rival]], injected)[0]
    return Disguise(law, float(points[rival]), float((points[rival] - at) ** 2 / 4))


def design_categories(cells: int, injected: float, rarest: float = 0.0) -> Design:
    """The blind design where the hypotheses are "everyone is in cell j". By symmetry it is uniform.

    >>> design_categories(4, injected=0.5).law
    array([0.25, 0.25, 0.25, 0.25])
    """
    injected, cells = proportion(injected, "‹injected›"), whole(cells, "‹cells›", least=2)
    _spare(cells, rarest)
    pair = (1 - injected) * math.log1p(cells * (1 - injected) / injected)
    total = cells * (cells - 1) * pair
    return Design(np.full(cells, 1 / cells), total, total, 0.0)
