"""The injected share, which may only be known to lie in a range."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from poisonbound.core.claim import Basis
from poisonbound.core.errors import InputError
from poisonbound.core.numbers import proportion


@dataclass(frozen=True)
class ShareRange:
    """The least and the largest injected share. They are equal if it is known exactly.

    `expected` is the share at which to estimate, if that is not halfway.

    >>> print(ShareRange.of("0.1:0.25"), "or", ShareRange.of(0.3))
    10% to 25% or 30%
    """

    low: float
    high: float
    expected: float | None = None
    rests_on: tuple[Basis, ...] = field(default=(), compare=False, repr=False)
    """The standing of each step that took this range from the data. It limits an interval's own."""

    @staticmethod
    def of(given: Any, name: str = "‹injected›") -> "ShareRange":
        """Read one share, a pair of them, or the text ``LOW:HIGH``."""
        if isinstance(given, ShareRange):
            return given
        if isinstance(given, str):
            ends = given.split(":")
        else:
            is_pair = isinstance(given, Iterable) and getattr(given, "ndim", None) != 0
            ends = list(given) if is_pair else [given]
        if len(ends) not in (1, 2):
            raise InputError(f"{name} is one share or a range LOW:HIGH, such as 0.1:0.2")
        low, high = (proportion(end, name, or_zero=True) for end in (ends[0], ends[-1]))
        if low > high:
            raise InputError(
                f"the range of {name} is reversed: {low:g} is above {high:g}; give the low end "
                f"first, as in ‹injected={high:g}:{low:g}›"
            )
        return ShareRange(low, high)

    @property
    def is_exact(self) -> bool:
        """Whether it holds only one share."""
        return self.low == self.high

    @property
    def middle(self) -> float:
        """The share at which the estimate is given."""
        middle = (self.low + self.high) / 2 if self.expected is None else self.expected
        return min(max(middle, self.low), self.high)

    def within(self, low: float, high: float, basis: Basis) -> "ShareRange":
        """The part between two limits, rounded outwards; the whole range if no part is."""
        low = max(self.low, math.floor(max(low, 0) * 1e4) / 1e4)
        high = min(self.high, math.ceil(min(high, 1) * 1e4) / 1e4)
        part = replace(self, low=low, high=high) if low <= high else self
        return replace(part, rests_on=(*self.rests_on, basis))

    def __str__(self) -> str:
        return " to ".join(f"{end * 100:.6g}%" for end in dict.fromkeys((self.low, self.high)))


Injected: TypeAlias = float | tuple[float, float] | str | ShareRange
"""What `ShareRange.of` reads."""
