"""What an estimator returns, and the checks that all estimators share."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc

from poisonbound.blind.distributions.univariate import Categorical, Law, Uniform
from poisonbound.core.arrays import Vector
from poisonbound.core.choice import Choice
from poisonbound.core.claim import Basis
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_EXPONENT, MAX_SHARES
from poisonbound.core.shown import Shown

NUDGE = 0.01
"""The error in the stated share for which `Estimate.sensitivity` is given."""
SURPRISE = 1e-3
"""Data that follow the assumptions are reported to contradict them at most this often."""


class Attacker(Choice):
    """What is known about the injected records."""

    KNOWN = "known"
    MIMIC = "mimic"
    ARBITRARY = "arbitrary"

    @classmethod
    def given(cls, decoys: object, attacker: str | None) -> "Attacker":
        """The attacker that the options describe."""
        implied = cls.ARBITRARY if decoys is None else cls.KNOWN
        named = implied if attacker is None else cls.named(attacker, "‹attacker›")
        if (named is cls.KNOWN) != (decoys is not None):
            raise InputError(
                "give ‹decoys› for a known distribution or ‹attacker› for an unknown one, not both"
            )
        return named

    def assumption(self, injected: float) -> str:
        """The model, in words."""
        share = f"{injected * 100:.6g}%"
        return (
            "each record is injected independently, with chance "
            + {
                Attacker.KNOWN: f"{share}, from the stated distribution",
                Attacker.MIMIC: f"{share}, from an unknown distribution of the data's own family",
                Attacker.ARBITRARY: f"at most {share}, by someone who did not see the others",
            }[self]
        )


@dataclass(frozen=True)
class Estimate:
    """A value with its interval.

    Attributes
    ----------
    low, high
        An end that the data cannot limit is infinite.
    naive
        The answer of someone who ignores the injection.
    sensitivity
        How far the answer moves when the stated share is one percentage point higher: the
        estimate, or against an arbitrary attacker the end of the interval that moves most.
    raw
        The debiased value, before it was moved to the nearest possible one.
    """

    estimate: float
    low: float
    high: float
    naive: float
    sensitivity: float
    raw: float | None = None


@dataclass(frozen=True)
class Rows:
    """How many rows were used and skipped, with the file's warnings and what was left out."""

    used: int
    skipped: int = 0
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Estimated:
    """What was estimated from a table: a `quantity` such as the mean, for each of `names`.

    `kinds` says how a regression took each column. If the attacker is `arbitrary`, the interval
    matters more than the estimate.
    """

    quantity: str
    names: tuple[str, ...]
    rows: Rows
    arbitrary: bool = False
    kinds: dict[str, str] | None = None


@dataclass(frozen=True, repr=False)
class Answer(Shown):
    """Estimates, and the standing of their intervals.

    Attributes
    ----------
    estimates
        One for a mean or median, and otherwise one for each category or coefficient.
    basis
        Whether `level` is proved, asymptotic, or only observed in simulations.
    contradictions
        The ways in which the data disagree with the assumptions. If there are any, so may the truth
        with the intervals.
    """

    view = "estimates:AnswerView"

    estimates: tuple[Estimate, ...]
    level: float
    basis: Basis
    method: str
    assumptions: tuple[str, ...]
    contradictions: tuple[str, ...] = ()
    of: Estimated | None = None

    @property
    def value(self) -> Estimate:
        """The only estimate, for a mean or a median."""
        (only,) = self.estimates
        return only


def slope(answer_at: Callable[[float], ArrayLike], genuine: float) -> Vector:
    """The change in an answer for each `NUDGE` of injected share. Infinite ends do not move."""
    step = min(NUDGE, genuine / 10)
    with np.errstate(invalid="ignore"):
        change = np.subtract(answer_at(genuine - step), answer_at(genuine)) * (NUDGE / step)
    return np.where(np.isfinite(change), change, 0.0)


def ordered_pair(pair: tuple[float, float] | None, option: str) -> tuple[float, float]:
    """A checked interval; the whole line if there is none."""
    if pair is None:
        return -math.inf, math.inf
    if not -math.inf < pair[0] < pair[1] < math.inf:
        raise InputError(f"{option} needs a finite LOW below HIGH, not {pair[0]} and {pair[1]}")
    return float(pair[0]), float(pair[1])


def checked(values: ArrayLike, limits: tuple[float, float] | None = None) -> Vector:
    """One column of finite numbers within the stated range."""
    column = np.asarray(values, dtype=float)
    if column.ndim != 1 or not column.size:
        raise InputError("the values must be one column with at least one number")
    least, most = column.min(), column.max()
    if not -(10.0**MAX_EXPONENT) <= least <= most <= 10.0**MAX_EXPONENT:
        raise InputError(f"every value must be finite, and at most 1e{MAX_EXPONENT} in size")
    low, high = ordered_pair(limits, "‹range›")
    if least < low or most > high:
        stray = least if least < low else most
        raise InputError(f"the value {stray:.15g} lies outside ‹range› {low:.15g} {high:.15g}")
    return column


def as_recorded(decoys: Law, values: Vector) -> Law:
    """Uniform decoys among nothing but whole numbers must have been whole numbers too."""
    if not isinstance(decoys, Uniform) or decoys.low % 1 or decoys.high % 1:
        return decoys
    count = int(decoys.high - decoys.low) + 1
    if count > MAX_SHARES or np.any(values[:100] % 1) or np.any(values != np.rint(values)):
        return decoys
    return Categorical((1 / count,) * count, int(decoys.low))


def at_most(counts: ArrayLike, trials: int, chances: ArrayLike) -> Vector:
    """The binomial distribution function."""
    counts = np.asarray(counts, dtype=float)
    inner = np.clip(counts, 0, trials - 1)
    tail = betainc(trials - inner, inner + 1, 1 - np.clip(np.asarray(chances), 0, 1))
    return np.where(counts < 0, 0.0, np.where(counts >= trials, 1.0, tail))


def missing_decoys(ordered: Vector, decoys: Law, genuine: float) -> tuple[str, ...]:
    """Report a stretch that holds fewer of these sorted values than its decoys alone would fill."""
    marks = np.unique(np.concatenate([decoys.atoms(), decoys.cuts()]))
    if not decoys.atoms().size:
        marks = np.linspace(marks[0], marks[-1], 257)
    tenths = np.searchsorted(decoys.cdf(marks), np.arange(1, 10) / 10).clip(0, len(marks) - 1)
    edges = np.unique([-np.inf, *marks[tenths], np.inf])
    starts, ends = np.triu_indices(len(edges), 1)
    below, chances = np.searchsorted(ordered, edges, side="right"), decoys.cdf(edges)
    counts, due = below[ends] - below[starts], (1 - genuine) * (chances[ends] - chances[starts])
    surprises = at_most(counts, len(ordered), due) * len(counts)
    worst = int(np.argmin(surprises))
    if surprises[worst] > SURPRISE:
        return ()
    return (
        f"the data contradict the stated share: {counts[worst]:,} values lie in "
        f"({edges[starts[worst]]:.4g}, {edges[ends[worst]]:.4g}], where the decoys alone "
        f"should put about {due[worst] * len(ordered):,.0f}",
    )
