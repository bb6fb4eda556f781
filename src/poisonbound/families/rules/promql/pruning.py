"""Cut a graph down to what some of its alerts need."""

from collections.abc import Iterable

from poisonbound.families.rules.graph import Alert, Graph, Node


def pruned(
    graph: Graph, alerts: Iterable[Alert], also: Iterable[int] = ()
) -> tuple[Graph, dict[int, int]]:
    """The graph of these alerts and of the nodes in `also`, and the new index of each node in it.

    Nodes keep their order. The work depends on the size of the result, not on that of `graph`.
    """
    alerts = tuple(alerts)
    needed, waiting = set(), [*(alert.node for alert in alerts), *also]
    while waiting:
        if (at := waiting.pop()) not in needed:
            needed.add(at)
            node = graph.nodes[at]
            waiting += (node.range.source,) if node.range else node.inputs
    index = {old: new for new, old in enumerate(sorted(needed))}
    return Graph(
        tuple(_renumbered(graph.nodes[old], index) for old in index),
        {new: graph.data[old] for old, new in index.items() if old in graph.data},
        tuple(Alert(alert.rule, alert.labels, index[alert.node]) for alert in alerts),
        graph.version,
    ), index


def _renumbered(node: Node, index: dict[int, int]) -> Node:
    if node.range:
        return node._replace(range=node.range._replace(source=index[node.range.source]))
    return node._replace(inputs=tuple(index[at] for at in node.inputs))
