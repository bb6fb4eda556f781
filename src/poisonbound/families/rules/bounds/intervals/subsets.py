"""The greatest mean over a range in which many values may be absent.

See docs/proofs/rule-faults.md.
"""

from collections.abc import Callable
from math import inf
from typing import TypeAlias

from poisonbound.families.rules.bounds.intervals.series import Series
from poisonbound.families.rules.bounds.intervals.sliding import Sliding
from poisonbound.families.rules.bounds.intervals.spans import Span
from poisonbound.families.rules.bounds.intervals.values import MAY_BE_ABSENT, TINY, Value, rounding

FEW = 2
"""The edges of a range make this many values doubtful, which plainer bounds cover well."""

_Tally: TypeAlias = tuple[int, float, float, float]
"""A count, a sum, the least and the greatest."""
_NONE: _Tally = 0, 0.0, inf, -inf


class Subsets:
    """`most` gives the greatest value of some function on a moderate interval."""

    def __init__(self, source: Series, most: Callable[[Value], float]) -> None:
        def tally(value: Value) -> _Tally:
            if not value[2] & MAY_BE_ABSENT or value[0] > value[1]:
                return _NONE
            found = most(value)
            return 1, found, found, found

        self._doubtful = Sliding(source, tally, _merge, lambda _: _NONE)

    def greatest_mean(self, span: Span, sure: int, total: float) -> float:
        """Of that function, whose sum over the `sure` values, one at least, is at most `total`."""
        count, added, least, greatest = self._doubtful.over(span)
        turn = (added - count * least) / (greatest - least) if least < greatest else 0.0
        turn = min(max(turn, 0.0), count)
        at_turn = max(turn * greatest, added - (count - turn) * least)
        best = max(
            total / sure, (total + at_turn) / (sure + turn), (total + added) / (sure + count)
        )
        size = (abs(total) + count * max(-least, greatest)) / sure
        return best + rounding(sure + count) * size + TINY


def _merge(a: _Tally, b: _Tally) -> _Tally:
    return a[0] + b[0], a[1] + b[1], min(a[2], b[2]), max(a[3], b[3])
