"""The interval rule of each node that reads its inputs at its own tick."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from math import inf

from poisonbound.families.rules.bounds.intervals import arithmetic, moments, ranks
from poisonbound.families.rules.bounds.intervals.series import Series
from poisonbound.families.rules.bounds.intervals.values import ABSENT, UNKNOWN, Value, exactly
from poisonbound.families.rules.graph import Node, Op

_NEVER_NEGATIVE_ZERO = frozenset(
    {Op.ABS, Op.SUM_OVER_TIME, Op.AVG_OVER_TIME, Op.STDVAR_OVER_TIME, Op.STDVAR}
)
"""Where their interval begins at 0, these cannot be -0."""


def pointwise_rule(
    nodes: Sequence[Node], node: Node, series: Sequence[Series]
) -> Callable[[int], Value]:
    inputs = [series[at] for at in node.inputs]
    if node.op is Op.NUMBER:
        constant = exactly(node.numbers[0])
        return lambda _: constant
    if node.op is Op.UNLESS:
        return lambda tick: arithmetic.unless(inputs[0][tick], inputs[1][tick])
    if unary := arithmetic.UNARY.get(node.op):
        return lambda tick: unary(a) if (a := inputs[0][tick])[0] <= a[1] else ABSENT
    if binary := arithmetic.BINARY.get(node.op):
        if node.op is Op.DIVIDE and _has_unsigned_zero(nodes, node.inputs[1]):
            binary = arithmetic.divide_by_unsigned
        rule = _of_two(binary, *inputs)
        return _narrowed_by_test(nodes, node, series, rule) if node.op is Op.WHERE else rule
    if node.op is Op.FIRST:
        choices = [_choice(nodes, node.inputs[: n + 1], series) for n in range(len(inputs))]
        return lambda tick: ranks.first_present(choice(tick) for choice in choices)
    return lambda tick: _aggregated(node, [each[tick] for each in inputs])


def _of_two(
    rule: Callable[[Value, Value], Value], left: Series, right: Series
) -> Callable[[int], Value]:
    def of_two(tick: int) -> Value:
        a, b = left[tick], right[tick]
        return rule(a, b) if a[0] <= a[1] and b[0] <= b[1] else ABSENT

    return of_two


def _has_unsigned_zero(nodes: Sequence[Node], at: int) -> bool:
    node = nodes[at]
    if node.op is Op.LATEST and node.range and node.range.source < at:
        return _has_unsigned_zero(nodes, node.range.source)
    if node.op is Op.SQRT:
        return _has_unsigned_zero(nodes, node.inputs[0])
    return node.op in _NEVER_NEGATIVE_ZERO


def _narrowed_by_test(
    nodes: Sequence[Node], node: Node, series: Sequence[Series], rule: Callable[[int], Value]
) -> Callable[[int], Value]:
    """``x > y`` keeps only values of x above the least y."""
    kept, test = node.inputs[0], nodes[node.inputs[1]]
    if test.op not in (Op.GREATER, Op.GREATER_OR_EQUAL) or kept not in test.inputs:
        return rule
    is_above = kept == test.inputs[0]
    other = series[test.inputs[is_above]]

    def narrowed(tick: int) -> Value:
        value = rule(tick)
        if not value[2] or value[0] > value[1]:
            return value
        limit = other[tick][not is_above]
        if test.op is Op.GREATER:
            limit = math.nextafter(limit, inf if is_above else -inf)
        return arithmetic.filtered(value, *((limit, inf) if is_above else (-inf, limit)))

    return narrowed


def _choice(
    nodes: Sequence[Node], inputs: tuple[int, ...], series: Sequence[Series]
) -> Callable[[int], Value]:
    """The last input's value, if the others are absent. So ``(limit < x) or x`` is clipped."""
    own = kept = inputs[-1]
    while nodes[kept].op in (Op.WHERE, Op.AND, Op.UNLESS):
        kept = nodes[kept].inputs[0]
    limits = [
        (series[test.inputs[side]], side, [series[at] for at in needed])
        for test, needed in filter(None, (_test_of(nodes, at) for at in inputs[:-1][-4:]))
        for side in (0, 1)
        if series[test.inputs[1 - side]] is series[kept]
    ]

    def choice(tick: int) -> Value:
        low, high, flags = series[own][tick]
        for limit, is_above, needed in limits if low < high else ():
            if not limit[tick][2] and not any(each[tick][2] for each in needed):
                if is_above:
                    high = max(min(high, limit[tick][1]), low)
                else:
                    low = min(max(low, limit[tick][0]), high)
        return low, high, flags

    return choice if limits else series[own].__getitem__


def _test_of(nodes: Sequence[Node], at: int) -> tuple[Node, list[int]] | None:
    """The ordering that makes this node present, provided that some other nodes are."""
    node, needed = nodes[at], []
    if node.op is Op.AND:
        node, needed = nodes[node.inputs[1]], [node.inputs[0]]
    if node.op is Op.WHERE:
        test = nodes[node.inputs[1]]
        if test.op in (Op.GREATER, Op.GREATER_OR_EQUAL) and node.inputs[0] in test.inputs:
            return test, needed
    return None


def _aggregated(node: Node, values: list[Value]) -> Value:
    match node.op:
        case Op.MAX:
            return ranks.greatest(reduce(ranks.merge_peaks, map(ranks.peak_of, values)))
        case Op.MIN:
            return ranks.least(reduce(ranks.merge_peaks, map(ranks.trough_of, values)))
        case Op.QUANTILE:
            return ranks.Ranks(values).quantile(node.numbers[0])
    sums = reduce(moments.merge_sums, map(moments.sums_of, values))
    match node.op:
        case Op.COUNT:
            return moments.count(sums)
        case Op.SUM:
            return moments.total(sums)
        case Op.AVG:
            return moments.mean(sums)
        case Op.STDVAR if sums[0] + sums[6] and moments.is_moderate(sums):
            scatter = reduce(moments.merge_scatter, map(moments.scatter_of, values))
            return moments.variance(sums, *moments.deviation(sums, scatter))
        case Op.STDVAR:
            return moments.variance(sums, 0.0, inf)
    return UNKNOWN
