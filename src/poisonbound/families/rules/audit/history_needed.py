"""How much history the alerts of a graph look back on."""

from collections.abc import Iterator
from typing import NamedTuple

from poisonbound.families.rules.graph import Graph, Op

_ALTERNATIVES = (Op.FIRST, Op.SUM, Op.AVG, Op.MIN, Op.MAX, Op.QUANTILE)


class Needed(NamedTuple):
    """Milliseconds of history: for every term, and for those that the history at hand reaches."""

    whole: int
    usable: int


def history_needed(graph: Graph, span: int) -> Needed:
    """What the alerts need, if the data covers `span`.

    Rules often take the widest of several bands, one of them from a week ago, and do without it
    while a series is young. Such an alternative is left out of `usable` if it lies wholly before
    the data.
    """
    whole, usable, wait = ([0] * len(graph.nodes) for _ in range(3))
    for at in _inputs_first(graph):
        node = graph.nodes[at]
        if node.range:
            source, length, offset = node.range
            back = offset + (0 if node.op in (Op.LATEST, Op.LAST_OVER_TIME) else length)
            whole[at], usable[at] = whole[source] + back, usable[source] + back
            wait[at] = wait[source] + offset
        elif node.inputs:
            awake = [x for x in node.inputs if wait[x] <= span or node.op not in _ALTERNATIVES]
            whole[at] = max(whole[x] for x in node.inputs)
            usable[at] = max(usable[x] for x in awake or node.inputs)
            wait[at] = (min if node.op in _ALTERNATIVES else max)(wait[x] for x in node.inputs)
    alerts = [alert.node for alert in graph.alerts]
    most = max(whole[at] for at in alerts)
    return Needed(most, max(usable[at] for at in alerts) or most)


def _inputs_first(graph: Graph) -> Iterator[int]:
    """A rule may read a later one. A loop through a rule's own past is followed once."""
    seen, waiting = set[int](), [(alert.node, False) for alert in graph.alerts]
    while waiting:
        at, is_ready = waiting.pop()
        if is_ready:
            yield at
        elif at not in seen:
            seen.add(at)
            node = graph.nodes[at]
            sources = (node.range.source,) if node.range else node.inputs
            waiting += [(at, True), *((source, False) for source in sources)]
