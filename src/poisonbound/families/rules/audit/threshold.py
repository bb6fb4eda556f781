"""Where a rule's threshold stood at each time, found without knowing the rule's shape.

The alert's condition is evaluated for many values of what it tests, while its baseline is left as
the backtest computed it. The tested value is the most recent view of the signal that it reads.
"""

from collections.abc import Mapping

import numpy as np

from poisonbound.core.arrays import Counts, Flags, Vector
from poisonbound.families.rules import reference
from poisonbound.families.rules.audit.series import Series
from poisonbound.families.rules.backtest import Backtest
from poisonbound.families.rules.graph import Alert, Clock, Graph, Node, Op, Range
from poisonbound.families.rules.groups import Rule
from poisonbound.families.rules.timeline import Samples

_COPIES = (Op.LATEST, Op.LAST_OVER_TIME)
_FILTERS = (Op.WHERE, Op.AND, Op.UNLESS, Op.FIRST)
_LEVELS = (Op.AVG_OVER_TIME, Op.MIN_OVER_TIME, Op.MAX_OVER_TIME, Op.QUANTILE_OVER_TIME, Op.IRATE)
_CLOCK = Clock(1, 0)


def alerting_region(series: Series, run: Backtest, times: Counts, levels: Vector) -> Flags:
    """For each level and time, whether some alert's condition would have held at that level."""
    region = np.zeros(len(levels) * len(times), dtype=np.bool_)
    for alert in series.graph.alerts:
        parts, leaves = _condition(series.graph, alert.node)
        scales = {at: scale for at in leaves if (scale := _scale(series, at))}
        if not scales:
            continue
        tested = min(scales, key=lambda at: (series.graph.nodes[at].range or (0, 0))[1])
        inputs = {at: _held(run, at, times, len(levels)) for at in leaves}
        tried = np.repeat(levels * scales[tested], len(times))
        inputs[tested] = Samples(np.arange(len(region)), tried)
        region |= _holds(series.graph, parts, inputs, len(region))
    return region.reshape(len(levels), len(times))


def _condition(graph: Graph, top: int) -> tuple[list[int], set[int]]:
    """The nodes that `top` reads as of now, and the data and windows at which they end."""
    parts, leaves, waiting = {top}, set[int](), [top]
    for at in waiting:
        node = graph.nodes[at]
        is_copy = node.op in _COPIES and node.range and not node.range.offset
        if is_copy and node.range and node.range.source < at:
            inner: tuple[int, ...] = (node.range.source,)
        else:
            inner = node.inputs
            leaves.update([at] if node.range or node.op in (Op.DATA, Op.TIME) else [])
        waiting += set(inner) - parts
        parts.update(inner)
    return sorted(parts), leaves


def _scale(series: Series, at: int) -> float | None:
    """What a node is while the signal stays at 1, if it simply follows the signal's level."""
    read, op = series.graph.nodes[at].range, series.graph.nodes[at].op
    if read is None:
        return 1 if at == series.node and not series.is_counter else None
    source = read.source
    while (node := series.graph.nodes[source]).op in (*_FILTERS, Op.LATEST):
        earlier = node.range.source if node.range else node.inputs[0]
        if earlier >= source:
            return None
        source = earlier
    if read.offset or source != series.node or series.is_counter != (op in (Op.INCREASE, Op.IRATE)):
        return None
    sums = {Op.INCREASE: read.length / 1000, Op.SUM_OVER_TIME: read.length / series.interval}
    return 1 if op in _LEVELS else sums.get(op)


def _held(run: Backtest, at: int, times: Counts, repeats: int) -> Samples:
    """A node at these times, over and over, on a clock that counts the cells of the region."""
    past = run.node(at)
    last = np.tile(np.searchsorted(past.ticks, times, "right") - 1, repeats)
    cells = np.flatnonzero((last >= 0) & past.present[last])
    return Samples(cells, past.values[last[cells]])


def _holds(graph: Graph, parts: list[int], inputs: Mapping[int, Samples], cells: int) -> Flags:
    data = {at: place for place, at in enumerate(inputs)}
    nodes = [Node(Op.DATA, None)] * len(data)
    place = {at: len(data) + count for count, at in enumerate(parts)}
    for at in parts:
        node = graph.nodes[at]
        if at in data:
            nodes.append(Node(Op.LATEST, _CLOCK, range=Range(data[at], 1)))
        elif node.range:
            nodes.append(Node(Op.FIRST, _CLOCK, (place[node.range.source],)))
        else:
            nodes.append(
                Node(node.op, _CLOCK, tuple(map(place.__getitem__, node.inputs)), node.numbers)
            )
    alert = Alert(Rule("", "", is_alert=True), (), len(nodes) - 1)
    flat = Graph(tuple(nodes), dict.fromkeys(data.values(), ()), (alert,))
    samples = {data[at]: each for at, each in inputs.items()}
    return reference.evaluate(flat, samples, 0, cells - 1).firing[0]
