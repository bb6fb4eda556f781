"""The ticks of each node, and which ticks each range holds. Neither depends on any value."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Counts, Vector
from poisonbound.families.rules.graph import Clock, Graph


class Samples(NamedTuple):
    """A scraped series. `times` are rising milliseconds since 1970."""

    times: Counts
    values: Vector


@dataclass(frozen=True, eq=False)
class Timeline:
    """When everything in a graph happens.

    Attributes
    ----------
    ticks
        The times of each node. Nodes on one clock share one array.
    spans
        For each node with a range, the first tick of its source that it reads at each of its own
        ticks, and the tick after the last.
    """

    ticks: tuple[Counts, ...]
    spans: dict[int, tuple[Counts, Counts]]

    @staticmethod
    def of(graph: Graph, times: Mapping[int, Counts], first: int, last: int) -> "Timeline":
        """Groups are evaluated from `first` to `last`. `times` holds those of the data nodes."""
        # A subquery also covers the time before the first evaluation, where `vector(1)` is present.
        clocks = {node.clock for node in graph.nodes if node.clock}
        before = dict.fromkeys(clocks, 0)
        for _ in clocks:
            for node in graph.nodes:
                source = graph.nodes[node.range.source].clock if node.range else None
                if node.range and node.clock and source and source.group is None:
                    back = before[node.clock] + node.range.length + node.range.offset
                    before[source] = max(before[source], back)
        by_clock = {clock: _ticks(clock, first - before[clock], last) for clock in clocks}
        ticks = tuple(
            by_clock[node.clock] if node.clock else times[at] for at, node in enumerate(graph.nodes)
        )
        return Timeline(ticks, _spans(graph, ticks))


def _ticks(clock: Clock, first: int, last: int) -> Counts:
    begin = first if clock.group is not None else first + -first % clock.interval
    return np.arange(begin, last + 1, clock.interval, dtype=np.int64)


def _spans(graph: Graph, ticks: tuple[Counts, ...]) -> dict[int, tuple[Counts, Counts]]:
    """Ranges often share an end, which is then found once."""
    found: dict[tuple[int, Clock, int], Counts] = {}

    def up_to(source: int, reader: int, clock: Clock, back: int) -> Counts:
        if (key := (source, clock, back)) not in found:
            found[key] = _counted(ticks[source], ticks[reader], clock.interval, back)
        return found[key]

    spans = {}
    for at, node in enumerate(graph.nodes):
        if node.range and node.clock:
            source, length, offset = node.range
            sees_now = source < at or offset > 0
            backs = offset + length + (graph.version == 2), offset + (not sees_now)
            begins, ends = (up_to(source, at, node.clock, back) for back in backs)
            spans[at] = begins, ends
    return spans


def _counted(times: Counts, ticks: Counts, interval: int, back: int) -> Counts:
    """How many `times` lie `back` or more before each tick. Even ticks need no search."""
    if not len(ticks):
        return ticks
    firsts = times + (back - int(ticks[0]) + interval - 1)
    firsts //= interval
    counts = np.bincount(firsts.clip(0, len(ticks), out=firsts), minlength=len(ticks) + 1)
    return np.cumsum(counts, out=counts)[:-1]
