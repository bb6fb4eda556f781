"""What an estimator returns, and the checks that all estimators share."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from poisonbound.blind.distributions.univariate import Categorical, Law, Uniform
from poisonbound.blind.share_range import ShareRange
from poisonbound.core.arrays import Vector
from poisonbound.core.choice import Choice
from poisonbound.core.claim import Basis
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_EXPONENT, MAX_SHARES
from poisonbound.core.option_names import as_keywords
from poisonbound.core.shown import Shown

NUDGE = 0.01
"""The error in the stated share for which `Estimate.sensitivity` is given."""
SURPRISE = 1e-3
"""Data that follow the assumptions are reported to contradict them at most this often."""


class NotEstimableError(InputError):
    """These records are too few or too alike. Another subgroup's may not be."""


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

    def assumption(self, injected: float | ShareRange) -> str:
        """The model, in words."""
        share = injected if isinstance(injected, ShareRange) else f"{injected * 100:.6g}%"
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

    @property
    def tolerance(self) -> float:
        """About how far off an exact share may be until the interval misses half of the time.

        It is the error that moves the estimate to the nearer end, at the rate `sensitivity`. An end
        of exactly 0 or 1 is where a share was cut off, and nothing true lies beyond it.
        """
        room = [abs(end - self.estimate) for end in (self.low, self.high) if end not in (0, 1)]
        least = min(room, default=math.inf)
        return NUDGE * least / abs(self.sensitivity) if self.sensitivity else math.inf


@dataclass(frozen=True)
class Rows:
    """How many rows were used and skipped, with the file's warnings and what was left out.

    With weights, `effective` is the number of equally weighted rows that would be as precise.
    """

    used: int
    skipped: int = 0
    notes: tuple[str, ...] = ()
    effective: float | None = None


@dataclass(frozen=True)
class Estimated:
    """What was estimated from a table: a `quantity` such as the mean, for each of `names`.

    `column` is the one asked about. `kinds` says how a regression took each of the table's.
    """

    quantity: str
    names: tuple[str, ...]
    rows: Rows
    kinds: dict[str, str] | None = None
    column: str = ""


@dataclass(frozen=True)
class ShareUsed:
    """The injected shares that were `stated`, and those of them that are `allowed` by the data."""

    stated: ShareRange
    allowed: ShareRange
    is_upper_limit: bool = False


@dataclass(frozen=True)
class WhatIf:
    """The answer from the same records `at` another exact share, or `ignoring` the injection."""

    at: Callable[[float], "Answer"]
    ignoring: Callable[[], "Answer"]
    most: float = 1.0
    """The share at which the method stops working."""

    def around(self, stated: ShareRange) -> "dict[float, Answer]":
        """The answers at evenly spaced shares, from 0 to well beyond the stated ones."""
        last = min(
            stated.high + max(0.1, stated.high / 2), stated.high + (self.most - stated.high) / 3
        )
        return {share: self.at(share) for share in np.linspace(0, last, 13).tolist()}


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
    share
        The injected shares for which the intervals hold. None for a release, whose plan fixes it.
    what_if
        Other answers from the same records, worked out on demand. It is not pickled.
    """

    view = "estimates:AnswerView"

    estimates: tuple[Estimate, ...]
    level: float
    basis: Basis
    method: str
    assumptions: tuple[str, ...]
    contradictions: tuple[str, ...] = ()
    of: Estimated | None = None
    share: ShareUsed | None = None
    what_if: WhatIf | None = field(default=None, compare=False)
    read_from: tuple[Path, ...] = field(default=(), compare=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"what_if": None}

    @property
    def value(self) -> Estimate:
        """The only estimate, for a mean or a median."""
        (only,) = self.estimates
        return only

    def throughout(self, change: Callable[["Answer"], "Answer"]) -> "Answer":
        """Make a change to this answer, and to those that `what_if` gives."""
        if (others := self.what_if) is None:
            return change(self)
        at, ignoring = others.at, others.ignoring
        what_if = WhatIf(lambda share: change(at(share)), lambda: change(ignoring()), others.most)
        return replace(change(self), what_if=what_if)


@dataclass(frozen=True, repr=False)
class Answers(Shown):
    """An answer for each subgroup, or for each of several columns. Index it by their names.

    Attributes
    ----------
    groups
        By the value in the column `by`. With several columns, each holds an `Answers` of its own.
    errors
        Why each of the other subgroups or columns could not be estimated.
    """

    view = "surveys:AnswersView"

    by: str | None = None
    groups: "dict[str, Answer | Answers]" = field(default_factory=dict)
    columns: "dict[str, Answer | Answers]" = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    read_from: tuple[Path, ...] = field(default=(), compare=False)

    def __getitem__(self, name: str) -> "Answer | Answers":
        if name in self.errors:
            raise KeyError(f"{name}: {as_keywords(self.errors[name])}")
        return (self.groups or self.columns)[name]

    def each(self, group: str | None = None) -> Iterator[tuple[str | None, Answer]]:
        """Every single answer, after its subgroup if it has one."""
        for name, part in (self.groups or self.columns).items():
            own = name if self.groups else group
            yield from part.each(own) if isinstance(part, Answers) else [(own, part)]

    @property
    def contradictions(self) -> tuple[str, ...]:
        """Those of all answers, each after its column and subgroup."""
        return tuple(
            f"{answer.of and answer.of.column}{f', {self.by} {group}' * bool(self.by)}: {line}"
            for group, answer in self.each()
            for line in answer.contradictions
        )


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
