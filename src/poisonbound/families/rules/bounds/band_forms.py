"""Lower bounds on a form that holds the mean and the deviation of one range.

See docs/proofs/rule-bands.md.
"""

from collections.abc import Callable
from math import inf, isclose, sqrt
from typing import NamedTuple

from poisonbound.families.rules.bounds.forms import (
    CONSTANT,
    ERROR,
    Form,
    opened,
    variance_under,
)
from poisonbound.families.rules.bounds.intervals import moments
from poisonbound.families.rules.bounds.intervals.spans import Span
from poisonbound.families.rules.bounds.intervals.values import (
    MAY_BE_NAN,
    MODERATE,
    Value,
    rounding,
)
from poisonbound.families.rules.bounds.intervals.world import World
from poisonbound.families.rules.graph import Op

_UNDERFLOW = 1e-200


class _Pair(NamedTuple):
    """`on_mean` × the mean + `on_deviation` × the deviation, over the range of node `at`."""

    at: int
    on_mean: float
    on_deviation: float
    weight: float


class LowerBound:
    """The least that Prometheus can compute for a form: -inf unless all terms are moderate."""

    def __init__(self, world: World, form: Form) -> None:
        self.world = world
        terms = dict(form.terms)
        constant, weight = terms.pop(CONSTANT, (0.0, 0.0))
        self.constant = constant - ERROR * weight - _UNDERFLOW
        self.pairs = _take_pairs(world, terms)
        self.terms = [(world.series[at], c, ERROR * w) for at, (c, w) in terms.items()]
        self._tested = None
        if len(terms) == len(self.pairs) == 1 and not weight:
            ((at, (coefficient, _)),), (pair,) = terms.items(), self.pairs
            is_centred = coefficient and isclose(coefficient, -pair.on_mean, rel_tol=ERROR / 16)
            if is_centred and pair.on_deviation < 0:
                self._tested = at
        self._kept: dict[int, tuple[Span, tuple[float, float]]] = {}

    def value(self, tick: int) -> float:
        total = self.constant
        for series, coefficient, error in self.terms:
            low, high, flags = series[tick]
            if flags or low < -MODERATE or high > MODERATE:
                return -inf
            total += min(
                coefficient * low - error * abs(low), coefficient * high - error * abs(high)
            )
        for index, pair in enumerate(self.pairs):
            span = self.world.readers[pair.at].span(tick)
            total += self._settled(index, span, self._of_pair)[0] if span else -inf
        return total

    def sign(self, tick: int) -> float:
        """Positive only if the form is. Sharper than `value` for a sample inside its own band."""
        if self._tested is None or (others := self._others(self._tested, tick)) is None:
            return self.value(tick)
        edge, slope = self._settled(-1, others, self._of_others)
        if not slope:
            return self.value(tick)
        series, coefficient, _ = self.terms[0]
        low, high, flags = series[tick]
        if flags or low < -MODERATE or high > MODERATE:
            return -inf
        error, slope = self._own_error(others), slope if coefficient > 0 else -slope
        return min(slope * low - error * abs(low), slope * high - error * abs(high)) - edge

    def _settled(
        self, index: int, span: Span, rule: Callable[[int, Span], tuple[float, float]]
    ) -> tuple[float, float]:
        """Narrowing asks about one range many times."""
        kept = self._kept.get(index)
        if kept and kept[0] == span:
            return kept[1]
        source = self.world.bands[self.pairs[index].at].source
        if span[0] < span[3]:
            source[span[3] - 1]
        found = rule(index, span)
        if not source.is_open(span[3] - 1):
            self._kept[index] = span, found
        return found

    def _of_pair(self, index: int, span: Span) -> tuple[float, float]:
        at, on_mean, on_deviation, weight = self.pairs[index]
        band = self.world.bands[at]
        sums = band.sums.over(span)
        if not _is_usable(sums):
            return -inf, 0.0
        error = 2 * ERROR * weight * max(-sums[3], sums[4])
        if on_deviation < 0:
            return on_deviation * band.edge(span, sums, on_mean / on_deviation) - error, 0.0
        low, high, _ = band.mean(span, sums)
        least, _ = moments.deviation(sums, band.scatter.between(span[1], span[2]))
        return min(on_mean * low, on_mean * high) + on_deviation * least - error, 0.0

    def _others(self, tested: int, tick: int) -> Span | None:
        """The range without its last tick, if that is the tested sample."""
        world, at = self.world, self.pairs[0].at
        span, source = world.readers[at].span(tick), world.bands[at].source
        if span is None or not span[1] < span[2] == span[3]:
            return None
        if world.series[tested] is source:
            is_last = tick == span[3] - 1
        elif world.nodes[tested].op is Op.LATEST and world.bands[tested].source is source:
            own = world.readers[tested].span(tick)
            is_last = own is not None and own[1] < own[2] == own[3] == span[3]
        else:
            return None
        return (span[0], span[1], span[3] - 1, span[3] - 1) if is_last else None

    def _of_others(self, _: int, others: Span) -> tuple[float, float]:
        """The form is at least slope × |sample| - edge wherever that is positive."""
        at, on_mean, on_deviation, _weight = self.pairs[0]
        band = self.world.bands[at]
        sums = band.sums.over(others)
        # A count rounded down is sound, and keeps the band's centre useful as the count varies.
        shift = max((sums[0] + 1).bit_length() - 6, 0)
        count, width = (sums[0] + 1) >> shift << shift, abs(on_deviation / on_mean)
        if not _is_usable(sums) or count - 1 < 1.001 * width * width:
            return 0.0, 0.0
        wider = width * sqrt(count / (count - 1 - width * width)) * (1 + 1e-11)
        share = (count - 1) / count
        slope = abs(on_mean) * (share - width * sqrt(share / count)) * (1 - 1e-11)
        edge = wider * band.edge(others, sums, (1 if on_mean < 0 else -1) / wider)
        error = self._own_error(others) * max(-sums[3], sums[4]) + 1e-130
        return slope * edge + error, slope

    def _own_error(self, others: Span) -> float:
        weight = self.pairs[0].weight + self.terms[0][2] / ERROR
        return weight * (2 * ERROR + rounding(others[3] - others[0] + 1))


def _is_usable(sums: moments.Sums) -> bool:
    return sums[0] > 0 and not sums[5] & MAY_BE_NAN and moments.is_moderate(sums)


def _take_pairs(world: World, terms: dict[int, tuple[float, float]]) -> list[_Pair]:
    """Remove each deviation whose range's mean is a term too, and that mean."""
    pairs = []
    for deviation in list(terms):
        if (variance := variance_under(world, deviation)) is None:
            continue
        for at in terms:
            if world.nodes[at].op is Op.AVG_OVER_TIME and world.bands[at] is world.bands[variance]:
                if abs(terms[deviation][0]) * 2 < terms[deviation][1]:
                    break
                (on_mean, one), (on_deviation, other) = terms.pop(at), terms.pop(deviation)
                pairs.append(_Pair(at, on_mean, on_deviation, one + other))
                break
    return pairs


def sharpen_bands(world: World) -> None:
    """Give each node that is an edge of a band the joint bound."""
    for at, node in enumerate(world.nodes):
        if node.op in (Op.ADD, Op.SUBTRACT):
            form = opened(world, at)
            if (lower := LowerBound(world, form)).pairs:
                series, upper = world.series[at], LowerBound(world, form.times(-1.0))
                series.compute = _sharpened(series.compute, lower, upper)


def _sharpened(
    plain: Callable[[int], Value], lower: LowerBound, upper: LowerBound
) -> Callable[[int], Value]:
    def sharpened(tick: int) -> Value:
        low = lower.value(tick) if tick >= 0 else -inf
        return (low, -upper.value(tick), 0) if low > -inf else plain(tick)

    return sharpened
