"""When would each alert have fired on a history?"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from poisonbound.core.arrays import Counts, Flags, Vector
from poisonbound.families.rules.engine.machine import Program
from poisonbound.families.rules.engine.stepping import advance
from poisonbound.families.rules.graph import Alert, Graph
from poisonbound.families.rules.timeline import Samples


@dataclass(frozen=True, eq=False)
class AlertHistory:
    """Whether an alert was firing at each of its evaluations. Pending is not firing."""

    alert: Alert
    ticks: Counts
    firing: Flags

    @property
    def episodes(self) -> int:
        """How often it began to fire."""
        return int(np.count_nonzero(np.diff(self.firing, prepend=False) & self.firing))


@dataclass(frozen=True, eq=False)
class NodeHistory:
    """A node at each of its ticks. Its `values` are NaN where it is not `present`."""

    ticks: Counts
    values: Vector
    present: Flags


@dataclass(frozen=True, eq=False)
class Backtest:
    """Everything that a graph computed. `alerts` are in the order of the graph's."""

    alerts: tuple[AlertHistory, ...]
    _program: Program

    def node(self, at: int) -> NodeHistory:
        present = self._program.present(at)
        values = np.where(present, self._program.values(at), np.nan)
        return NodeHistory(self._program.ticks[at], values, present)


def backtest(graph: Graph, samples: Mapping[int, Samples], first: int, last: int) -> Backtest:
    """Evaluate each group from `first` to `last`, given the samples of each data node."""
    program = Program.of(graph, samples, first, last, goes_back=False)
    advance(program.machine, 0, len(program.moments))
    alerts = tuple(
        AlertHistory(alert, program.ticks[at], program.values(at) == 1)
        for at, alert in enumerate(graph.alerts, len(graph.nodes))
    )
    return Backtest(alerts, program)
