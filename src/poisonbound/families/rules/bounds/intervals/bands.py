"""The mean and the standard deviation of one range, bounded together.

See docs/proofs/rule-bands.md, and docs/proofs/rule-for.md for the pauses.
"""

import operator
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import partial
from math import hypot, inf, sqrt

import numpy as np

from poisonbound.families.rules.bounds.intervals import moments
from poisonbound.families.rules.bounds.intervals.moments import Scatter, Sums
from poisonbound.families.rules.bounds.intervals.pasts import Windows
from poisonbound.families.rules.bounds.intervals.series import Pause, Series
from poisonbound.families.rules.bounds.intervals.sliding import Sliding
from poisonbound.families.rules.bounds.intervals.spans import NEVER, Span
from poisonbound.families.rules.bounds.intervals.subsets import FEW, Subsets
from poisonbound.families.rules.bounds.intervals.values import (
    MAY_BE_ABSENT,
    MODERATE,
    Value,
    rounding,
    size,
)


class Savings:
    """How much less than the sum of `most` over a range its pauses allow.

    `most` gives the greatest value of some function on an interval.
    """

    def __init__(self, source: Series, most: Callable[[Value], float], first: int = 0) -> None:
        self.source, self.most = source, most
        self._skipped = bisect_left(source.pauses, first, key=lambda pause: pause.first)
        self._firsts: list[int] = []
        self._lasts: list[int] = []
        self._totals = [0.0]

    def within(self, first: int, stop: int) -> float:
        for pause in self.source.pauses[self._skipped + len(self._firsts) :]:
            self._firsts.append(pause.first)
            self._lasts.append(pause.last)
            self._totals.append(self._totals[-1] + self._saving(pause))
        begin, end = bisect_left(self._firsts, first), bisect_right(self._lasts, stop - 1)
        if begin >= end:
            return 0.0
        saved = self._totals[end] * (1 - rounding(end)) - self._totals[begin]
        return max(saved * (1 - rounding(stop - first)), 0.0)

    def _saving(self, pause: Pause) -> float:
        pairs = [(self.source[tick], quiet) for tick, quiet in pause.quiet]
        if any(loud[2] or size(loud) > MODERATE for loud, _ in pairs):
            return 0.0
        return max(min(self.most(loud) - self.most(quiet) for loud, quiet in pairs), 0.0)


class Band:
    """The moments of one sliding range of `source`."""

    def __init__(self, source: Series) -> None:
        self.source = source
        self.sums = Sliding(source, moments.sums_of, moments.merge_sums, Windows.sums)
        self.scatter = Sliding(source, moments.scatter_of, moments.merge_scatter, Windows.scatter)
        self.history = Sliding(source, moments.scatter_of, moments.merge_scatter, Windows.scatter)
        self._raised = Savings(source, lambda value: -value[0])
        self._lowered = Savings(source, lambda value: value[1])
        self._below = Subsets(source, lambda value: -value[0])
        self._above = Subsets(source, lambda value: value[1])
        self._discs: dict[float, _Disc] = {}

    def mean(self, span: Span, sums: Sums | None = None) -> Value:
        sums = sums or self.sums.over(span)
        if self.source.pauses:
            sure = span[1:3]
            found = moments.mean(sums, self._raised.within(*sure), self._lowered.within(*sure))
        else:
            found = moments.mean(sums)
        if sums[6] <= FEW or not (sums[0] and moments.is_moderate(sums)):
            return found
        low, high = moments.sure_totals(sums)
        return (
            max(found[0], -self._below.greatest_mean(span, sums[0], -low)),
            min(found[1], self._above.greatest_mean(span, sums[0], high)),
            found[2],
        )

    def variance(self, span: Span) -> Value:
        sums = self.sums.over(span)
        if not (sums[0] + sums[6] and moments.is_moderate(sums)):
            return moments.variance(sums, 0.0, inf)
        low, _ = moments.deviation(sums, self.scatter.between(*span[1:3]))
        return moments.variance(sums, low, self.edge(span, sums, 0.0))

    def settled_stop(self, span: Span) -> int:
        """The end of the attacker's settled values in a range, or of all if there are none."""
        stop = min(span[2], self.source.first_open())
        return stop if stop > max(span[1], 0) else span[2]

    def edge(self, span: Span, sums: Sums, slope: float) -> float:
        """An upper bound on slope × mean + standard deviation, for moderate values."""
        scatter = self.scatter.between(span[1], span[2])
        low, high, _ = self.mean(span, sums)
        apart = max(slope * low, slope * high) + moments.deviation(sums, scatter)[1]
        if span[2] <= max(span[1], 0) or (scatter[3] <= 1e-12 * scatter[2] and sums[6] <= FEW):
            return apart
        disc = self._discs.get(slope)
        if disc is None or abs(self.settled_stop(span) - disc.stop) > disc.life:
            disc = self._discs[slope] = _Disc(self, span, slope)
        centre, error = disc.centre, moments.deviation_error(sums)
        radius = sqrt(disc.mean_square(span, sums)) * (1 + rounding(sums[0])) + error
        # The mean's distance from the centre, and the deviation, are a point of this disc.
        best = min(max(radius * slope / hypot(1, slope), low - centre), high - centre)
        height = sqrt(max(radius * radius - best * best, 0.0))
        together = slope * (centre + best) + height
        return min(apart, together + (1 + abs(slope)) * (error + rounding(0) * abs(centre)))


class _Disc:
    """Bounds the sum of (x - centre)². Any centre is sound, and a good one is kept for a while."""

    def __init__(self, band: Band, span: Span, slope: float) -> None:
        first, self.stop = max(span[1], 0), band.settled_stop(span)
        self.band, self.life = band, (self.stop - first) // 12
        band.source.trail.budget.spend(self.stop - first + 30)
        values = [band.source[tick] for tick in range(first, self.stop)]
        history = band.history.between(span[1], 0)
        centre = self.centre = _best_centre(history, values, slope)

        def most(value: Value) -> float:
            far = max(centre - value[0], value[1] - centre)
            return far * far

        def if_sure(value: Value) -> float:
            return 0.0 if value[2] & MAY_BE_ABSENT else most(value)

        self._sliding = Sliding(band.source, if_sure, operator.add)
        self._subsets = Subsets(band.source, most)
        self._savings = Savings(band.source, most, first)
        self._history = NEVER, 0.0
        self._recall = partial(Windows.squares, centre=centre)

    def mean_square(self, span: Span, sums: Sums) -> float:
        if sums[0] and sums[6] > FEW:
            return self._subsets.greatest_mean(span, sums[0], self._squares(span))
        return moments.mean_square(sums, self._squares(span), self.centre)

    def _squares(self, span: Span) -> float:
        first, stop = span[1], span[2]
        if self._history[0] != first:
            self._history = NEVER if self.band.source.is_open(-1) else first, self._before(first)
        total = self._sliding.between(max(first, 0), stop) * (1 + rounding(stop - first))
        if self.band.source.pauses:
            total -= self._savings.within(first, stop)
        return self._history[1] + max(total, 0.0)

    def _before(self, first: int) -> float:
        """The history's part of the sum."""
        past = self.band.source.past
        if past and first < 0 and (known := past.summary(self._recall, first, 0)):
            return known
        count, middle, squares, radii = self.band.history.between(first, 0)
        outer = hypot(sqrt(squares), sqrt(count) * (middle - self.centre)) + sqrt(radii)
        return outer * outer


def _best_centre(history: Scatter, values: list[Value], slope: float) -> float:
    """The centre that gives the least bound.

    The worst values for a centre are the low ends of the intervals whose midpoints lie below it,
    and the high ends of the rest. So there is one candidate between each two midpoints.
    """
    ends = np.array([value for value in values if value[0] <= value[1]]).reshape(-1, 3)[:, :2]
    if not len(ends):
        return history[1]
    origin = history[1] if history[0] else float(ends[0, 0])
    middles = ends.sum(axis=1) / 2 - origin
    order = middles.argsort()
    ends, middles = ends[order] - origin, middles[order]
    powers = np.stack([ends, ends * ends])
    changes = np.zeros((2, len(ends) + 1))
    np.cumsum(powers[:, :, 0] - powers[:, :, 1], axis=1, out=changes[:, 1:])
    first, second = changes + powers[:, :, 1].sum(axis=1, keepdims=True)
    count = history[0] + len(ends)
    means = first / count
    variances = np.maximum((second + history[2]) / count - means * means, 0)
    centres = means - slope * np.sqrt(variances)
    np.maximum(centres[1:], middles, out=centres[1:])
    np.minimum(centres[:-1], middles, out=centres[:-1])
    bounds = slope * centres + hypot(1, slope) * np.sqrt(variances + (means - centres) ** 2)
    return origin + float(centres[bounds.argmin()])
