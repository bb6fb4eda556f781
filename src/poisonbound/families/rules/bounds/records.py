"""What the rules compute over the whole history, whichever start is chosen.

See docs/proofs/rule-starts.md.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from poisonbound.core.arrays import Counts
from poisonbound.families.rules.bounds.alignments import any_phases
from poisonbound.families.rules.bounds.intervals.dependence import memory
from poisonbound.families.rules.bounds.intervals.series import Budget, OutOfWorkError, Series
from poisonbound.families.rules.bounds.intervals.values import MAY_BE_NAN
from poisonbound.families.rules.bounds.intervals.world import World
from poisonbound.families.rules.question import Question, Record

_WORK = 6_000_000
"""Intervals computed for the records. What is left over is bounded tick by tick, more loosely."""

Key = tuple[int, bool]
"""A node, and whether its increments are meant."""


def records_of(question: Question, first: int) -> dict[Key, Record]:
    """For the starts from `first` to the question's."""
    world = World(question, any_phases(question), Budget(_WORK), has_past=True)
    records = {(at, False): _of_data(question, at) for at in question.graph.data}
    with suppress(OutOfWorkError, RecursionError):
        for key, record in _computed(world, first):
            records[key] = record
    return records


def _of_data(question: Question, at: int) -> Record:
    times, values = question.history[at]
    times, values = times[times < question.start], values[times < question.start]
    numbers = np.where(np.isnan(values), 0.0, values)
    return Record(times, numbers, numbers, np.isnan(values) * MAY_BE_NAN)


def _computed(world: World, first: int) -> Iterator[tuple[Key, Record]]:
    """The series that ranges read, their increments, and the ranges that have an offset."""
    start, sources = world.question.start, {world.source(at) for at in world.readers}
    back = start - first + memory(world.question.graph)
    for at, node in enumerate(world.nodes):
        if not node.clock and at in world.gains:
            times = _of_data(world.question, at).times
            yield (at, True), _recorded(world.gains[at], -len(times), times)
        elif node.clock and (at in sources or node.lag) and not world.is_alias(at):
            step = node.clock.interval
            begin, stop = -(back // step) - 2, node.lag // step
            world.trail.budget.spend(stop - begin)
            times = start + world.box.delay(node.clock)[0] + step * np.arange(begin, stop)
            yield (at, False), _recorded(world.series[at], begin, times)
            if at in world.gains:
                yield (at, True), _recorded(world.gains[at], begin, times)


def _recorded(series: Series, begin: int, times: Counts) -> Record:
    values = np.array([series[tick] for tick in range(begin, begin + len(times))]).reshape(-1, 3)
    lows, highs, flags = values.T.copy()
    return Record(times, lows, highs, flags.astype(np.int64))
