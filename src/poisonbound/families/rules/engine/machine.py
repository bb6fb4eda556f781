"""A graph and its timeline laid out in flat arrays, for compiled code.

Each node has a *cell* for each of its ticks. A *moment* is a time at which some clock ticks.
Whatever a node remembers is stored by tick, so evaluation can go back to any moment already reached
and continue with other samples.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from poisonbound.core.arrays import Counts, Flags, Matrix, Vector
from poisonbound.families.rules.graph import Graph, Op
from poisonbound.families.rules.timeline import Samples, Timeline

ALERT = 0
"""The operation of an alert's own cells: present while pending or firing, and 1 while firing."""

# How an operation summarises many values, and the numbers that it keeps beside their count.
TOTAL = 0
"""The sum, and what rounding took from it."""
LINE = 1
"""The means of value and time, and the sums of deviations time × time and time × value."""
SPREAD = 2
"""As `LINE`, with the value in place of the time."""
LEAST = 3
GREATEST = 4
ENDS = 5
"""The first cell, the last cell, and the sum of the values before each fall."""
SORTED = 6
"""All the values, in `Machine.pool`."""

_KINDS = {
    op: kind
    for kind, ops in {
        LINE: (Op.DERIV, Op.PREDICT_LINEAR),
        SPREAD: (Op.STDVAR, Op.STDVAR_OVER_TIME),
        LEAST: (Op.MIN, Op.MIN_OVER_TIME),
        GREATEST: (Op.MAX, Op.MAX_OVER_TIME),
        ENDS: (Op.FIRST, Op.LAST_OVER_TIME, Op.INCREASE, Op.DELTA, Op.IRATE, Op.IDELTA),
        SORTED: (Op.QUANTILE, Op.QUANTILE_OVER_TIME, Op.MAD_OVER_TIME),
    }.items()
    for op in ops
}

_WHOLE_FIELDS = (
    "op",
    "kind",
    "clock",  # Its column in `Machine.ticks`.
    "cell",  # Its first cell.
    "time",  # Its first entry in `Machine.times`.
    "first_input",  # Its part of `Machine.inputs`.
    "end_input",
    "source",  # The first cell and time of the node that its range reads.
    "source_time",
    "length",
    "offset",
    "span",  # Its first column in `Machine.spans`.
    "tick_row",  # Its rows of `Machine.memory`: one for each tick, and one for each source tick.
    "source_row",
    "tick_mask",  # Rows are used in a ring: a tick's number is masked with these.
    "source_mask",
    "pool",  # Its part of `Machine.pool`.
    "version",
    "rebuilt",  # From here on, fields change as it runs. See `summaries` and `quantiles`.
    "held_from",
    "held_to",
    "size",
    "nans",
)
INSTRUCTION = np.dtype(
    [*((name, np.int64) for name in _WHOLE_FIELDS), ("a", np.float64), ("b", np.float64)]
)
Instruction = Any
"""A record of `INSTRUCTION`. Its `a` and `b` are the node's numbers, or an alert's durations."""

_GIVEN = (Op.DATA, Op.NUMBER, Op.TIME)


class Machine(NamedTuple):
    """All that compiled code reads and writes."""

    instructions: NDArray[Any]
    inputs: Counts
    """The first cell of each input."""
    ticks: Counts
    """For each moment and clock, the number of the tick, or −1."""
    times: Counts
    spans: Counts
    values: Vector
    present: Flags
    memory: Matrix
    pool: Vector
    """Room for sorted values."""


@dataclass(frozen=True, eq=False)
class Program:
    """A machine, and where things are in it. Alerts are numbered after the graph's nodes."""

    machine: Machine
    moments: Counts
    ticks: tuple[Counts, ...]
    cells: Counts

    @staticmethod
    def of(
        graph: Graph, samples: Mapping[int, Samples], first: int, last: int, goes_back: bool = True
    ) -> "Program":
        """Ready to evaluate groups from `first` to `last`. Only going forwards saves memory."""
        timeline = Timeline.of(graph, {at: samples[at].times for at in graph.data}, first, last)
        ticks = (*timeline.ticks, *(timeline.ticks[alert.node] for alert in graph.alerts))
        cells = np.cumsum([0, *map(len, ticks)])
        layout = _Layout(graph, timeline, cells, goes_back)
        moments, numbers = _moments(list(layout.clocks.values()))
        machine = Machine(
            layout.instructions,
            np.array(layout.inputs, dtype=np.int64),
            numbers,
            np.concatenate([*layout.times.values(), moments[:0]]),
            _spans(timeline),
            np.zeros(cells[-1]),
            np.zeros(cells[-1], dtype=np.bool_),
            np.empty((layout.rows, 6)),
            np.empty(layout.pool),
        )
        program = Program(machine, moments, ticks, cells)
        program._fill(graph, samples)
        return program

    def values(self, node: int) -> Vector:
        return self.machine.values[self.cells[node] : self.cells[node + 1]]

    def present(self, node: int) -> Flags:
        return self.machine.present[self.cells[node] : self.cells[node + 1]]

    def _fill(self, graph: Graph, samples: Mapping[int, Samples]) -> None:
        for at, node in enumerate(graph.nodes):
            if node.op is Op.DATA:
                self.values(at)[:] = samples[at].values
            elif node.op in _GIVEN:
                self.values(at)[:] = (
                    self.ticks[at] / 1000 if node.op is Op.TIME else node.numbers[0]
                )
            self.present(at)[:] = node.op in _GIVEN


class _Layout:
    """Gives each node and alert an instruction, and its share of the arrays."""

    def __init__(self, graph: Graph, timeline: Timeline, cells: Counts, goes_back: bool) -> None:
        self.graph, self.timeline, self.cells, self.goes_back = graph, timeline, cells, goes_back
        self.clocks = {id(timeline.ticks[at]): timeline.ticks[at] for at in self._clocked()}
        self.times = {id(ticks): ticks for ticks in timeline.ticks}
        ends = np.cumsum([0, *map(len, self.times.values())])
        self.first_times = dict(zip(self.times, ends, strict=False))
        self.inputs: list[int] = []
        self.rows = self.spans = self.pool = 0
        found = [self._node(at) for at in self._clocked() if graph.nodes[at].op not in _GIVEN]
        found += [self._alert(number) for number in range(len(graph.alerts))]
        names = INSTRUCTION.names or ()
        self.instructions = np.array(
            [tuple(fields.get(name, 0) for name in names) for fields in found], dtype=INSTRUCTION
        )

    def _clocked(self) -> list[int]:
        return [at for at, node in enumerate(self.graph.nodes) if node.clock]

    def _common(self, op: int, at: int, ticks: Counts, inputs: tuple[int, ...]) -> dict[str, Any]:
        first_input = len(self.inputs)
        self.inputs += [self.cells[node] for node in inputs]
        return {
            "op": op,
            "clock": list(self.clocks).index(id(ticks)),
            "cell": self.cells[at],
            "time": self.first_times[id(ticks)],
            "first_input": first_input,
            "end_input": len(self.inputs),
            "version": self.graph.version,
            "rebuilt": -1,
        }

    def _rows(self, name: str, count: int, at_once: int) -> dict[str, int]:
        mask = -1 if self.goes_back else 2 ** at_once.bit_length() - 1
        first, self.rows = self.rows, self.rows + (count if self.goes_back else mask + 1)
        return {f"{name}_row": first, f"{name}_mask": mask}

    def _node(self, at: int) -> dict[str, Any]:
        node, ticks = self.graph.nodes[at], self.timeline.ticks[at]
        fields = self._common(node.op, at, ticks, node.inputs)
        fields |= {"kind": _KINDS.get(node.op, TOTAL), "pool": self.pool}
        fields |= zip("ab", node.numbers, strict=False)
        most = len(node.inputs)
        if node.range:
            source = self.timeline.ticks[node.range.source]
            fields |= {
                "source": self.cells[node.range.source],
                "source_time": self.first_times[id(source)],
                "length": node.range.length,
                "offset": node.range.offset,
                "span": self.spans,
            }
            begins, ends = self.timeline.spans[at]
            most = int((ends - begins).max(initial=0))
            if node.op not in (Op.LATEST, Op.SMOOTHED):
                fields |= self._rows("tick", len(ticks), 2) | self._rows(
                    "source", len(source), most
                )
            self.spans += len(ticks)
        self.pool += most if fields["kind"] == SORTED else 0
        return fields

    def _alert(self, number: int) -> dict[str, Any]:
        alert = self.graph.alerts[number]
        ticks = self.timeline.ticks[alert.node]
        fields = self._common(ALERT, len(self.graph.nodes) + number, ticks, (alert.node,))
        durations = {"a": alert.rule.pending, "b": alert.rule.keep_firing}
        return fields | durations | self._rows("tick", len(ticks), 2)


def _moments(clocks: list[Counts]) -> tuple[Counts, Counts]:
    merged = np.sort(np.concatenate([*clocks, np.zeros(0, dtype=np.int64)]), kind="stable")
    moments = merged[np.diff(merged, prepend=merged[:1] - 1) > 0]
    numbers = np.full((len(moments), len(clocks)), -1, dtype=np.int64)
    for column, ticks in enumerate(clocks):
        numbers[np.searchsorted(moments, ticks), column] = np.arange(len(ticks))
    return moments, numbers


def _spans(timeline: Timeline) -> Counts:
    spans = np.empty((2, sum(len(begins) for begins, _ in timeline.spans.values())), np.int64)
    for row, parts in zip(spans, zip(*timeline.spans.values(), strict=True), strict=False):
        np.concatenate(parts, out=row)
    return spans
