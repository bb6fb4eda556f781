"""How far each alert's condition is from holding, as further nodes of its graph.

A margin is above zero where its node is present, and below where a comparison filters it out. It
guides the search and decides nothing, so it may be flat, absent or wrong.
"""

from dataclasses import replace

from poisonbound.families.rules.graph import Graph, Node, Op


def with_margins(graph: Graph) -> tuple[Graph, list[int]]:
    """The graph with nodes added, and the margin of each alert."""
    nodes = list(graph.nodes)

    def add(node: Node) -> int:
        nodes.append(node)
        return len(nodes) - 1

    def combined(op: Op, node: Node, parts: list[int | None]) -> int | None:
        known = tuple(dict.fromkeys(part for part in parts if part is not None))
        return add(Node(op, node.clock, known)) if len(known) > 1 else known[0] if known else None

    def negated(node: Node, margin: int | None) -> int | None:
        if margin is None:
            return None
        zero = add(Node(Op.NUMBER, node.clock, numbers=(0.0,)))
        return add(Node(Op.SUBTRACT, node.clock, (zero, margin)))

    margins: dict[int, int | None] = {}
    for at in _deciding(graph):
        node = graph.nodes[at]
        parts = [margins.get(part) for part in node.inputs]
        if node.op in (Op.GREATER, Op.GREATER_OR_EQUAL) and _is_tested(graph, at):
            parts.append(add(Node(Op.SUBTRACT, node.clock, node.inputs)))
        elif node.op is Op.UNLESS:
            parts[1] = negated(node, parts[1])
        elif node.range and (source := margins.get(node.range.source)) is not None:
            parts = [add(node._replace(range=node.range._replace(source=source)))]
        margins[at] = combined(Op.MAX if node.op >= Op.FIRST else Op.MIN, node, parts)
    # Where nothing is compared, a constant stands in.
    found = [
        margins[alert.node] or add(Node(Op.NUMBER, nodes[alert.node].clock, numbers=(0.0,)))
        for alert in graph.alerts
    ]
    return replace(graph, nodes=tuple(nodes)), found


def _is_tested(graph: Graph, at: int) -> bool:
    return any(node.op is Op.WHERE and node.inputs[1] == at for node in graph.nodes)


def _deciding(graph: Graph) -> list[int]:
    """The nodes whose presence reaches an alert without passing through a window."""
    needed = {alert.node for alert in graph.alerts}
    for at in reversed(range(len(graph.nodes))):
        node = graph.nodes[at]
        if at in needed:
            needed.update(node.inputs)
            if node.op is Op.LATEST and node.range and node.range.source < at:
                needed.add(node.range.source)
    return sorted(needed)
