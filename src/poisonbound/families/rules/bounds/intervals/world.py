"""A graph's series of intervals, for one box of phases."""

from collections import Counter
from collections.abc import Callable, Hashable
from math import inf

from poisonbound.families.rules.bounds.alignments import Alignment
from poisonbound.families.rules.bounds.intervals import dependence
from poisonbound.families.rules.bounds.intervals.bands import Band
from poisonbound.families.rules.bounds.intervals.pasts import Past
from poisonbound.families.rules.bounds.intervals.pointwise import pointwise_rule
from poisonbound.families.rules.bounds.intervals.ranges import Twins, range_rule
from poisonbound.families.rules.bounds.intervals.samples import Signal, gains_of, past
from poisonbound.families.rules.bounds.intervals.series import Budget, Series, Trail
from poisonbound.families.rules.bounds.intervals.spans import Reader, Times
from poisonbound.families.rules.bounds.intervals.values import Value, exactly
from poisonbound.families.rules.graph import Node, Op
from poisonbound.families.rules.question import Question

_INSTANT = (Op.LATEST, Op.LAST_OVER_TIME)


class World:
    """Without `has_past`, nothing is known of the time before the start, nor when the start is.

    Attributes
    ----------
    series
        One for each node. An instant selector on its source's own clock shares the source's.
    bands
        The moments of each node's range. Nodes with one range share them.
    gains
        The increments of each node whose rate is taken.
    """

    def __init__(self, question: Question, box: Alignment, budget: Budget, has_past: bool) -> None:
        self.question, self.box, self.has_past = question, box, has_past
        self.nodes = nodes = question.graph.nodes
        self.trail = Trail(budget)
        self.signal = Signal(question, self.trail, has_past)
        self._past = {at: past(question, at) for at, n in enumerate(nodes) if n.op is Op.DATA}
        records = question.spell.records if question.spell and has_past else {}
        self._pasts = {
            key: Past(record, question.starts, nodes[key[0]], box, budget.spend)
            for key, record in records.items()
        }
        self.readers = {
            at: Reader(question, box, at, self._times(node.range.source), has_past)
            for at, node in enumerate(nodes)
            if node.range
        }
        self.series: list[Series] = []
        for at, reach in enumerate(
            dependence.reaches(question.graph, self.readers, question.signal)
        ):
            self.series.append(self._new_series(at, reach))
        self.bands: dict[int, Band] = {}
        self._bands: dict[Hashable, Band] = {}
        self.gains = {question.signal: self.signal.chosen} if question.is_counter else {}
        kinds = Counter(_kind(node) for node in nodes if node.range and node.op not in _INSTANT)
        self._twins: dict[Hashable, Twins] = {kind: {} for kind, n in kinds.items() if n > 1}
        for at in range(len(nodes)):
            if at != question.signal and not self.is_alias(at):
                self.series[at].compute = self._rule(at)
        cyclic = dependence.self_reading(question.graph)
        for source, first in {
            self.source(at): r.begun[0] for at, r in self.readers.items()
        }.items():
            if source in cyclic:
                self.series[source].compute_in_order(first)
        for (at, is_gains), known in self._pasts.items():
            if not self.is_alias(at):
                (self.gains[at] if is_gains else self.series[at]).recall(known)

    def source(self, at: int) -> int:
        read = self.nodes[at].range
        assert read
        return read.source

    def is_alias(self, at: int) -> bool:
        return self.is_in_step(at) and self.nodes[self.source(at)].clock == self.nodes[at].clock

    def is_in_step(self, at: int) -> bool:
        """Whether this node equals an earlier one at each tick from 0 on."""
        return at in self.readers and self.readers[at].is_in_step and self.source(at) < at

    def origin(self, at: int) -> int:
        """The earliest node that equals this one at each tick from 0 on."""
        while self.is_in_step(at):
            at = self.source(at)
        return at

    def _times(self, at: int) -> tuple[Times, Times]:
        if at in self._past and (known := self._pasts.get((at, False))):
            return known.earliest, known.latest
        times = self._past[at][0] if at in self._past else ()
        return times, times

    def _new_series(self, at: int, reach: int) -> Series:
        if at == self.question.signal:
            return self.signal.samples
        if self.is_alias(at):
            return self.series[self.source(at)]
        clock = self.nodes[at].clock
        return Series(self.trail, clock.interval if clock else self.question.interval, reach)

    def _rule(self, at: int) -> Callable[[int], Value]:
        node = self.nodes[at]
        if node.op is Op.DATA:
            values = self._past[at][1]
            return lambda tick: exactly(values[tick])
        if node.op is Op.TIME:
            return self._time_rule(node)
        if not node.range:
            return pointwise_rule(self.nodes, node, self.series)
        reader, source = self.readers[at], self.series[node.range.source]
        key = node.clock, node.range, dependence.is_read_early(self.question.graph, at)
        band = self.bands[at] = self._bands.get(key) or self._bands.setdefault(key, Band(source))
        gains = self._gains_of(at) if node.op in (Op.INCREASE, Op.IRATE) else None
        if gains is None:
            source.is_learned |= node.op not in _INSTANT or node.range.offset > 0
        return range_rule(node, reader, band, gains, self._twins.get(_kind(node)), self.signal.slip)

    def _gains_of(self, at: int) -> Series:
        source = self.source(at)
        if source not in self.gains:
            is_data = self.has_past and source in self._past
            first = -len(self._times(source)[0]) if is_data else self.readers[at].begun[0]
            self.gains[source] = gains_of(self.series[source], first)
        return self.gains[source]

    def _time_rule(self, node: Node) -> Callable[[int], Value]:
        assert node.clock
        if not self.has_past:
            return lambda _: (-inf, inf, 0)
        least, most = (self.question.starts[[0, -1]] + self.box.delay(node.clock)).tolist()
        step = node.clock.interval
        return lambda tick: ((least + tick * step) / 1000, (most + tick * step) / 1000, 0)


def _kind(node: Node) -> Hashable:
    assert node.range
    return node.op, node.numbers, node.range.source, node.range.length
