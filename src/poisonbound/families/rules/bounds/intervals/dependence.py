"""How the nodes of a graph depend on the signal, and on themselves."""

from collections.abc import Mapping

from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from poisonbound.families.rules.bounds.intervals.spans import NEVER, Reader
from poisonbound.families.rules.graph import Graph


def reaches(graph: Graph, readers: Mapping[int, Reader], signal: int) -> list[int]:
    """For each node, the latest sample of the signal that its tick 0 can depend on, as a time.

    If uncertain phases could let a tick depend on itself, ranges that read a later node are marked
    as unknown.
    """
    late = [at for at in readers if is_read_early(graph, at)]
    if late and _longest_paths(graph, readers, [0] * len(graph.nodes), len(late), 1) is None:
        for at in late:
            readers[at].is_unknown = True
    begin = [0 if at == signal else NEVER for at in range(len(graph.nodes))]
    found = _longest_paths(graph, readers, begin, len(late), 0)
    assert found is not None
    return found


def memory(graph: Graph) -> int:
    """How far back the alerts look, each cycle of recording rules counted once."""
    back: list[int] = []
    for at, node in enumerate(graph.nodes):
        if node.range:
            source, length, offset = node.range
            back.append(length + max(offset, 0) + (back[source] if source < at else 0))
        else:
            back.append(max((back[other] for other in node.inputs), default=0))
    return max(back, default=0)


def is_read_early(graph: Graph, at: int) -> bool:
    """Whether this node reads one that is evaluated after it."""
    read = graph.nodes[at].range
    return read is not None and read.source >= at


def _longest_paths(
    graph: Graph, readers: Mapping[int, Reader], lengths: list[int], late: int, penalty: int
) -> list[int] | None:
    """Bellman and Ford's method. None if some cycle has a positive length."""
    for _ in range(late + 2):
        before = lengths.copy()
        for at, node in enumerate(graph.nodes):
            steps = [(other, 0) for other in node.inputs]
            if node.range and not readers[at].is_unknown:
                extra = penalty * is_read_early(graph, at)
                steps = [(node.range.source, readers[at].reach + extra)]
            found = [lengths[other] + step for other, step in steps if lengths[other] > NEVER]
            lengths[at] = max([lengths[at], *found])
        if lengths == before or not late:
            return lengths
    return None


def self_reading(graph: Graph) -> set[int]:
    """The recorded nodes that depend on their own past."""
    reads = [(at, node.range.source) for at, node in enumerate(graph.nodes) if node.range]
    if all(source < at for at, source in reads):
        return set()
    edges = reads + [(at, other) for at, node in enumerate(graph.nodes) for other in node.inputs]
    shape = len(graph.nodes), len(graph.nodes)
    matrix = coo_array(([1] * len(edges), tuple(zip(*edges, strict=True))), shape)
    _, cycle = connected_components(matrix, connection="strong")
    return {
        source
        for at, source in reads
        if cycle[at] == cycle[source]
        and (clock := graph.nodes[source].clock)
        and clock.group is not None
    }
