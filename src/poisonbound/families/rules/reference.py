"""The plain evaluator, which replays attacks. It shares no code with the engine or the bounds.

It follows Prometheus's definitions, and works out every window afresh from its samples.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from poisonbound.core.arrays import Counts, Flags, Matrix, Vector
from poisonbound.families.rules.graph import Graph, Node, Op
from poisonbound.families.rules.groups import Rule
from poisonbound.families.rules.reference_windows import NEED_TWO_SAMPLES, Windows, summarized
from poisonbound.families.rules.timeline import Samples, Timeline

_BLOCK_CELLS = 2**16
_SHORTEST_STRETCH = 16
_QUICK_SWEEPS = 5
_POINTWISE: dict[Op, Callable[..., Any]] = {
    Op.ADD: np.add,
    Op.SUBTRACT: np.subtract,
    Op.MULTIPLY: np.multiply,
    Op.DIVIDE: np.divide,
    Op.MODULO: np.fmod,
    Op.POWER: np.power,
    Op.GREATER: np.greater,
    Op.GREATER_OR_EQUAL: np.greater_equal,
    Op.EQUAL: np.equal,
    Op.NOT_EQUAL: np.not_equal,
    Op.LARGER: np.maximum,
    Op.SMALLER: np.minimum,
    Op.ABS: np.abs,
    Op.SQRT: np.sqrt,
    Op.EXP: np.exp,
    Op.LN: np.log,
    Op.LOG2: np.log2,
    Op.LOG10: np.log10,
    Op.FLOOR: np.floor,
    Op.CEIL: np.ceil,
}


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What each node and each alert of a graph is at each of its ticks in `timeline`.

    `values` are NaN where a node is not `present`. Ticks that were left out count as absent.
    """

    timeline: Timeline
    values: tuple[Vector, ...]
    present: tuple[Flags, ...]
    firing: tuple[Flags, ...]


def evaluate(
    graph: Graph, samples: Mapping[int, Samples], first: int, last: int, since: int | None = None
) -> Evaluation:
    """Run the rules from `first` to `last` on the `samples` of each data node.

    With `since`, only the ticks are worked out on which the alerts depend from that time on. The
    alerts are then exact from `since`, and reported as not firing before it.
    """
    timeline = Timeline.of(graph, {at: samples[at].times for at in graph.data}, first, last)
    run = _Run(graph, timeline, samples)
    if since is not None:
        run.skip_unneeded(since)
    with np.errstate(all="ignore"):
        for stage in _stages(graph):
            run.complete(stage, first, last)
    firing = []
    for alert in graph.alerts:
        ticks = timeline.ticks[alert.node]
        flags = _firing(alert.rule, ticks, run.present[alert.node])
        firing.append(flags if since is None else flags & (ticks >= since))
    return Evaluation(timeline, run.values, run.present, tuple(firing))


def _stages(graph: Graph) -> Iterator[list[int]]:
    """Runs of nodes that must advance together, because one of them reads a later one."""
    begin = end = 0
    for at, node in enumerate(graph.nodes):
        end = max(end, at, node.range.source if node.range else 0)
        if at == end:
            yield list(range(begin, end + 1))
            begin = end + 1


def _firing(rule: Rule, ticks: Counts, active: Flags) -> Flags:
    index = np.arange(len(ticks))
    changes = np.concatenate([[True], active[1:] != active[:-1]])[: len(ticks)]
    unchanged_for = ticks - ticks[np.maximum.accumulate(np.where(changes, index, 0))]
    begins = active & (unchanged_for >= rule.pending)
    ends = ~active & (unchanged_for >= rule.keep_firing)
    last_begin, last_end = (np.maximum.accumulate(np.where(f, index, -1)) for f in (begins, ends))
    return np.asarray(last_begin > last_end)


class _Run:
    """The nodes' values so far. `done` counts the ticks of each that agree with its inputs."""

    def __init__(self, graph: Graph, timeline: Timeline, samples: Mapping[int, Samples]) -> None:
        self.graph, self.ticks, self.spans = graph, timeline.ticks, timeline.spans
        self.values = tuple(np.full(len(ticks), np.nan) for ticks in self.ticks)
        self.present = tuple(np.zeros(len(ticks), dtype=np.bool_) for ticks in self.ticks)
        self.done = [0] * len(graph.nodes)
        self.readers: list[list[int]] = [[] for _ in graph.nodes]
        for at, node in enumerate(graph.nodes):
            for other in (node.range.source,) if node.range else node.inputs:
                self.readers[other].append(at)
        for at in graph.data:
            self.values[at][:], self.present[at][:] = samples[at].values, True

    def skip_unneeded(self, since: int) -> None:
        self.done = [len(ticks) for ticks in self.ticks]
        needs = []
        for alert in self.graph.alerts:
            # An alert that keeps firing can have begun at any time.
            now = np.searchsorted(self.ticks[alert.node], since - alert.rule.pending)
            needs.append((alert.node, 0 if alert.rule.keep_firing else max(int(now) - 1, 0)))
        while needs:
            at, tick = needs.pop()
            if tick < self.done[at]:
                self.done[at], node = tick, self.graph.nodes[at]
                needs += [(other, tick) for other in node.inputs]
                if node.range:
                    needs.append((node.range.source, int(self.spans[at][0][tick])))

    def complete(self, stage: list[int], first: int, last: int) -> None:
        """Rules that read their own past are run over a stretch of time until nothing changes.

        A tick depends only on earlier ones, so each sweep settles at least one more, and the
        result is that of going tick by tick. A stretch that settles quickly doubles the next.
        """
        intervals = [clock.interval for at in stage if (clock := self.graph.nodes[at].clock)]
        if not intervals:
            return
        begins = {at: self.done[at] for at in stage}
        end, width = first if len(stage) > 1 else last, _SHORTEST_STRETCH
        while True:
            end, sweeps = end + width * min(intervals), 0
            while sum(self._update(at, end, begins) for at in stage):
                sweeps += 1
            if end >= last:
                return
            width = 2 * width if sweeps <= _QUICK_SWEEPS else max(width // 2, _SHORTEST_STRETCH)

    def _update(self, at: int, end: int, begins: dict[int, int]) -> bool:
        """Work out a node up to the time `end`, if need be, and undo what that outdates."""
        ticks = slice(self.done[at], int(self.ticks[at].searchsorted(end, "right")))
        if ticks.start >= ticks.stop:
            return False
        values, present = self._computed(at, self.graph.nodes[at], ticks)
        values = np.where(present, values, np.full(ticks.stop - ticks.start, np.nan))
        changed = values.view(np.int64) != self.values[at][ticks].view(np.int64)
        changed |= present != self.present[at][ticks]
        self.values[at][ticks], self.present[at][ticks], self.done[at] = values, present, ticks.stop
        for reader in begins.keys() & self.readers[at] if changed.any() else ():
            tick = ticks.start + changed.argmax()
            if reader in self.spans:
                tick = self.spans[reader][1].searchsorted(tick, "right")
            self.done[reader] = min(self.done[reader], max(int(tick), begins[reader]))
        return True

    def _computed(self, at: int, node: Node, ticks: slice) -> tuple[Any, Any]:
        if node.range:
            return self._over_range(at, node, ticks)
        values = [self.values[other][ticks] for other in node.inputs]
        present = [self.present[other][ticks] for other in node.inputs]
        match node.op:
            case Op.NUMBER:
                return node.numbers[0], True
            case Op.TIME:
                return self.ticks[at][ticks] / 1000, True
            case Op.WHERE:
                return values[0], present[0] & present[1] & (values[1] == 1)
            case Op.AND:
                return values[0], present[0] & present[1]
            case Op.UNLESS:
                return values[0], present[0] & ~present[1]
            case op if op in _POINTWISE:
                return _POINTWISE[op](*values), present[0] & present[-1]
        flags = np.array(present).T
        counts = flags.sum(axis=1)
        return self._reduced(node, np.array(values).T[flags], counts.cumsum() - counts, counts)

    def _over_range(self, at: int, node: Node, ticks: slice) -> tuple[Vector, Flags]:
        assert node.range
        source = node.range.source
        starts, stops = (edge[ticks] for edge in self.spans[at])
        if not len(self.ticks[source]):
            return np.zeros(len(starts)), np.zeros(len(starts), dtype=np.bool_)
        if node.op is Op.LATEST:
            return self.values[source][stops - 1], (stops > starts) & self.present[source][
                stops - 1
            ]
        kept = starts[0] + self.present[source][starts[0] : stops[-1]].nonzero()[0]
        starts, stops = kept.searchsorted(starts), kept.searchsorted(stops)
        ends = self.ticks[at][ticks] - node.range.offset

        def times(rows: Counts, count: int) -> Matrix:
            held = kept[starts[rows, None] + np.arange(count)]
            return np.asarray(self.ticks[source][held] - ends[rows, None], dtype=np.float64)

        return self._reduced(node, self.values[source][kept], starts, stops - starts, times)

    def _reduced(
        self, node: Node, values: Vector, starts: Counts, counts: Counts, times: Any = None
    ) -> tuple[Vector, Flags]:
        """Summarize ``values[start : start + count]`` for each start and count."""
        result, present = np.zeros(len(counts)), counts > (node.op in NEED_TWO_SAMPLES)
        for count, rows in _blocks(counts, present):
            block = sliding_window_view(values, count)[starts[rows]]
            windows = Windows(block, lambda: times(rows, count))  # noqa: B023 (used at once)
            result[rows] = summarized(node, windows, self.graph.version)
        return result, present


def _blocks(counts: Counts, wanted: Flags) -> Iterator[tuple[int, Counts]]:
    """Each count that occurs, with a few of the wanted rows that have it at a time."""
    for count in set(counts[wanted].tolist()):
        rows, size = (counts == count).nonzero()[0], max(_BLOCK_CELLS // count, 16)
        for begin in range(0, len(rows), size):
            yield count, rows[begin : begin + size]
