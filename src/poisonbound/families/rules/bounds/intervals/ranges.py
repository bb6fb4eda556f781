"""The interval rule of each node that reads a range."""

from collections.abc import Callable
from functools import partial, reduce
from math import inf

from poisonbound.families.rules.bounds.intervals import changes, moments, ranks
from poisonbound.families.rules.bounds.intervals.arithmetic import subtract
from poisonbound.families.rules.bounds.intervals.bands import Band
from poisonbound.families.rules.bounds.intervals.pasts import Windows
from poisonbound.families.rules.bounds.intervals.series import Series
from poisonbound.families.rules.bounds.intervals.sliding import Sliding, gathered
from poisonbound.families.rules.bounds.intervals.spans import Reader, Span
from poisonbound.families.rules.bounds.intervals.values import (
    ABSENT,
    MAY_BE_ABSENT,
    MODERATE,
    UNKNOWN,
    Value,
    hull,
    perhaps,
)
from poisonbound.families.rules.graph import Node, Op

SpanRule = Callable[[Span], Value]
Slip = Callable[[Series, int, int], float]
"""The error that resets can cause in Prometheus's sum of some increments between two ticks."""
Twins = dict[int, Series]
"""One function of a source's last n ticks, for each n. Ranges that hold the same ticks share an
entry, whatever their clocks and offsets, so that what narrows one narrows the others."""


def range_rule(
    node: Node, reader: Reader, band: Band, gains: Series | None, twins: Twins | None, slip: Slip
) -> Callable[[int], Value]:
    """`gains` holds the increments of the source, for the functions of a counter."""
    source, span_at = band.source, reader.span
    if node.op in _OF_TWO_ENDS:
        between = _between_ends(node, reader, band, gains, twins, slip)

        def of_ends(tick: int) -> Value:
            span = span_at(tick)
            return changes.over_cases(source, span, partial(between, tick)) if span else UNKNOWN

        return of_ends
    own = partial(_scraped, source, reader) if reader.holes else _span_rule(node, band)
    rule = _shared(own, source, twins)

    def of_span(tick: int) -> Value:
        span = span_at(tick)
        if span is None:
            return UNKNOWN
        if span[0] >= span[3]:
            return ABSENT
        # A source that reads this node fills its own past here, and not halfway through a fold.
        source[span[3] - 1]
        return rule(span)

    return of_span


_OF_TWO_ENDS = frozenset(
    {Op.INCREASE, Op.DELTA, Op.IRATE, Op.IDELTA, Op.DERIV, Op.PREDICT_LINEAR, Op.SMOOTHED}
)


def _span_rule(node: Node, band: Band) -> SpanRule:
    source = band.source
    match node.op:
        case Op.LATEST:
            return partial(_latest, source)
        case Op.LAST_OVER_TIME:
            return partial(_last_present, source)
        case Op.COUNT_OVER_TIME:
            return lambda span: moments.count(band.sums.over(span))
        case Op.SUM_OVER_TIME:
            return lambda span: moments.total(band.sums.over(span))
        case Op.AVG_OVER_TIME:
            return band.mean
        case Op.STDVAR_OVER_TIME:
            return band.variance
        case Op.MAX_OVER_TIME:
            peaks = Sliding(source, ranks.peak_of, ranks.merge_peaks, ranks.peak_in)
            return lambda span: ranks.greatest(peaks.over(span))
        case Op.MIN_OVER_TIME:
            troughs = Sliding(source, ranks.trough_of, ranks.merge_peaks, ranks.trough_in)
            return lambda span: ranks.least(troughs.over(span))
        case Op.QUANTILE_OVER_TIME:
            return partial(ranks.SlidingRanks(source).quantile, level=node.numbers[0])
        case Op.MAD_OVER_TIME:
            return lambda span: ranks.median_deviation(gathered(source, span))
    return lambda _: UNKNOWN


def _latest(source: Series, span: Span) -> Value:
    first, sure, doubtful, stop = span
    if sure < doubtful == stop:
        return source[stop - 1]
    found = reduce(hull, (source[tick] for tick in range(max(doubtful - 1, first), stop)))
    return found if sure < doubtful else perhaps(found)


def _scraped(source: Series, reader: Reader, span: Span) -> Value:
    """A missing sample leaves the one before it in place, unless a staleness marker ends that."""
    assert reader.holes
    found = _latest(source, span)
    if not found[2] & MAY_BE_ABSENT and reader.holes.follow(span[2] - 1, span[3]):
        return perhaps(found)
    for tick in range(span[2] - 1, span[0] - 1, -1) if found[2] & MAY_BE_ABSENT else ():
        found = hull(found, source[tick])
        if not source[tick][2] & MAY_BE_ABSENT:
            return found
    return found if reader.has_past or not found[2] & MAY_BE_ABSENT else UNKNOWN


def _last_present(source: Series, span: Span) -> Value:
    first, sure, doubtful, stop = span
    newest = source[stop - 1]
    if sure < doubtful == stop and not newest[2] & MAY_BE_ABSENT:
        return newest

    def value_at(tick: int) -> Value:
        source.trail.budget.left -= 1
        return source[tick] if sure <= tick < doubtful else perhaps(source[tick])

    return ranks.first_present(map(value_at, range(stop - 1, first - 1, -1)))


def _shared(rule: SpanRule, source: Series, twins: Twins | None) -> SpanRule:
    if twins is None:
        return rule

    def shared(span: Span) -> Value:
        first, sure, doubtful, stop = span
        if first < sure or doubtful < stop:
            return rule(span)
        count = stop - first
        if count not in twins:
            twins[count] = source.beside()
            twins[count].is_learned = True
        # Each reader's rule gives a sound value, and is quickest near where that reader last was.
        twins[count].compute = lambda at: rule((at + 1 - count, at + 1 - count, at + 1, at + 1))
        return twins[count][stop - 1]

    return shared


def _between_ends(
    node: Node, reader: Reader, band: Band, gains: Series | None, twins: Twins | None, slip: Slip
) -> Callable[[int, int, int], Value]:
    """The value at a tick, from the first and the last tick at which the source is present."""
    source = band.source
    if node.op in (Op.IRATE, Op.IDELTA):
        return lambda _, *ends: changes.last_change(source, gains, reader, ends)
    if node.op not in (Op.INCREASE, Op.DELTA):
        return lambda tick, *ends: changes.trend(node, source, reader, tick, ends)
    sums = band.sums
    if gains is not None:
        sums = Sliding(gains, moments.sums_of, moments.merge_sums, Windows.sums)
    gained = _shared(lambda span: moments.total(sums.over(span)), source, twins)

    def change(tick: int, first: int, last: int) -> Value:
        held = sums.between(first + 1, last + 1)
        if held[6] or source[first][2] or source[last][2]:
            return changes.ANY_NUMBER
        if gains is None:
            rise, begun = subtract(source[last], source[first]), inf
        else:
            rise, begun = gained((first + 1, first + 1, last + 1, last + 1)), source[first][0]
            if (error := slip(gains, first, last)) > MODERATE:
                return changes.ANY_NUMBER
            rise = rise[0] - error, rise[1] + error, rise[2]
        return changes.extrapolated(reader, tick, (first, last), held[0], rise, begun)

    return change
