"""Where evaluations can fall between samples. See docs/proofs/rule-intervals.md.

Prometheus picks each group's phase. The phases are split into a few boxes, within each of which
most ranges hold the same ticks. Where they do not, a tick at the edge is perhaps absent.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product
from math import gcd
from typing import NamedTuple

import numpy as np

from poisonbound.families.rules.graph import Clock, Op
from poisonbound.families.rules.question import Question

_MOST_BOXES = 32
_MOST_SUBQUERY_BOXES = 8


class Phase(NamedTuple):
    """Tick 0 of a clock comes `least` to `most` after that of its `parent`, or after the start."""

    parent: Clock | None
    least: int
    most: int


@dataclass(frozen=True)
class Alignment:
    """A box of phases. Measuring a group from one that it reads keeps the two in step."""

    phases: dict[Clock, Phase]

    def lineage(self, clock: Clock | None) -> list[Clock]:
        return [clock, *self.lineage(self.phases[clock].parent)] if clock else []

    def delay(self, clock: Clock | None, since: Clock | None = None) -> tuple[int, int]:
        """The least and the greatest time from tick 0 of `since` to tick 0 of `clock`."""
        ours, theirs = set(self.lineage(clock)), set(self.lineage(since))
        plus, minus = ([self.phases[c] for c in side] for side in (ours - theirs, theirs - ours))
        return (
            sum(p.least for p in plus) - sum(p.most for p in minus),
            sum(p.most for p in plus) - sum(p.least for p in minus),
        )


def alignments(question: Question, *, any_start: bool = False) -> Iterator[Alignment]:
    """Boxes that cover all phases. With `any_start`, those of subqueries are unknown too."""
    graph = question.graph
    choices, boxes = dict[Clock, list[Phase]](), 1
    for clock in dict.fromkeys(node.clock for node in graph.nodes if node.clock):
        if clock.group is None and not any_start:
            choices[clock] = _subquery_phases(question, clock, boxes)
            boxes *= len(choices[clock])
        else:
            choices[clock] = [Phase(_parent(question, clock, choices), 0, clock.interval - 1)]
    alerting = {graph.nodes[alert.node].clock for alert in graph.alerts}
    for clock in sorted(choices, key=lambda clock: clock not in alerting):
        parent, least, most = choices[clock][0]
        if (
            least < most
            and (clock.group is not None or any_start)
            and (clock in alerting or parent is None)
        ):
            edges = _edges(question, clock, parent, any_start)
            if edges and boxes * len(edges) <= _MOST_BOXES:
                boxes *= len(edges)
                choices[clock] = [Phase(parent, a, b - 1) for a, b in pairwise([*edges, most + 1])]
    for box in product(*choices.values()):
        yield Alignment(dict(zip(choices, box, strict=True)))


def any_phases(question: Question) -> Alignment:
    """One box in which each group has any phase, measured from the start."""
    return Alignment(
        {
            clock: _subquery_phases(question, clock, _MOST_BOXES)[0]
            if clock.group is None
            else Phase(None, 0, clock.interval - 1)
            for node in question.graph.nodes
            if (clock := node.clock)
        }
    )


def _subquery_phases(question: Question, clock: Clock, boxes: int) -> list[Phase]:
    """Each start fixes the phase. Starts share a box if they differ by less than a sample."""
    phases = -question.starts % clock.interval
    kinds = phases // question.interval
    distinct = np.unique(kinds)
    is_split = boxes * len(distinct) <= _MOST_SUBQUERY_BOXES
    parts = [phases[kinds == kind] for kind in distinct] if is_split else [phases]
    return [Phase(None, int(part.min()), int(part.max())) for part in parts]


def _parent(question: Question, clock: Clock, earlier: dict[Clock, list[Phase]]) -> Clock | None:
    """The first earlier group that this one reads, unless it reads the signal itself."""
    nodes = question.graph.nodes
    sources = [node.range.source for node in nodes if node.range and node.clock == clock]
    if question.signal in sources:
        return None
    clocks = (nodes[source].clock for source in sources)
    return next((c for c in clocks if c and c.group is not None and c in earlier), None)


def _edges(question: Question, clock: Clock, parent: Clock | None, any_start: bool) -> list[int]:
    """The phases at which some range gains or loses a tick. Empty if there are too many."""
    graph, edges = question.graph, {0}
    for at, node in enumerate(graph.nodes):
        if not node.range or node.clock != clock:
            continue
        source, length, offset = node.range
        other = graph.nodes[source].clock
        is_fixed = other and other.group is None and parent is None and not any_start
        if other != parent and not is_fixed:
            continue
        interval = other.interval if other else question.interval
        shift = -question.start % interval if is_fixed else 0
        step = gcd(clock.interval, interval)
        if clock.interval > step * _MOST_BOXES:
            return []
        ends = [offset + (source >= at and not offset)]
        if node.op is not Op.LATEST or interval > length:
            ends.append(offset + length + (graph.version == 2))
        for end in ends:
            edges.update(range((end + shift) % step, clock.interval, step))
    return sorted(edges)
