"""A drift budget's guarantee, in the data's own units."""

import math
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR

from poisonbound.core.numbers import rounded

DOUBT = 1e-9
"""A share of the band's width, which is more than the detector's rounding."""


@dataclass(frozen=True)
class AlarmLimits:
    """A record whose `column` is `below` the one figure or `above` the other always alarms."""

    column: str
    below: str
    above: str

    @staticmethod
    def around(column: str, low: float, high: float) -> "AlarmLimits":
        """Round a band outwards, to as many digits as its width needs.

        >>> AlarmLimits.around("cpu", 1000.121, 1000.452)
        AlarmLimits(column='cpu', below='1000.12', above='1000.46')
        """
        doubt = DOUBT * (high - low) + 2 * math.ulp(max(abs(low), abs(high)))
        low, high = low - doubt, high + doubt
        digits = 3 + int(math.log10(max(1, abs(low + high) / (high - low))))
        return AlarmLimits(
            column, rounded(low, digits, ROUND_FLOOR), rounded(high, digits, ROUND_CEILING)
        )

    def __str__(self) -> str:
        return f"always alarms above {self.above} and below {self.below} in {self.column}"
