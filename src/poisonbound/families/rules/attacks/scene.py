"""The samples that surround an attack: the history before it, and the other series during it."""

import math

import numpy as np

from poisonbound.core.arrays import Vector
from poisonbound.families.rules.graph import Graph
from poisonbound.families.rules.question import Question
from poisonbound.families.rules.timeline import Samples


def before_start(question: Question) -> Samples:
    """The signal's samples that the attacker has no say in."""
    times, values = question.history[question.signal]
    count = np.searchsorted(times, question.start)
    return Samples(times[:count], values[:count])


def samples_with(question: Question, values: Vector) -> dict[int, Samples]:
    """Every data node when the attacker sends `values`.

    Each other series keeps its recorded samples, and then repeats the last at the signal's pace.
    """
    end = question.start + question.interval * len(values)
    found = {}
    for at, past in question.history.items():
        if at == question.signal:
            past, times, added = before_start(question), question.sample_times(len(values)), values
        else:
            after = past.times[-1] + question.interval if len(past.times) else end
            times = np.arange(after, end, question.interval, dtype=np.int64)
            added = np.repeat(past.values[-1:], len(times))
        found[at] = Samples(np.append(past.times, times), np.append(past.values, added))
    return found


def choices_before(question: Question) -> Vector:
    """The signal's finite values before the start, or its rates if it is a counter."""
    times, values = before_start(question)
    if question.is_counter:
        with np.errstate(invalid="ignore"):
            rises = np.diff(values)
        values = np.where(rises < 0, values[1:], rises) / np.diff(times) * 1000
    return values[np.isfinite(values)]


def first_needed(question: Question) -> int:
    """The latest evaluation to begin from that changes nothing from the start on."""
    first, graph = question.first_evaluation, question.graph
    reach = _reach(graph)
    if reach is None:
        return first
    period = math.lcm(*(node.clock.interval for node in graph.nodes if node.clock))
    return first + max(0, (question.start - reach - first) // period - 1) * period


def _reach(graph: Graph) -> int | None:
    """How long evaluations affect the alerts, or None if they may do so for ever."""
    back = [0] * len(graph.nodes)
    for alert in graph.alerts:
        if alert.rule.keep_firing:
            return None
        back[alert.node] = max(back[alert.node], alert.rule.pending)
    for at, node in reversed(list(enumerate(graph.nodes))):
        for part in node.inputs:
            back[part] = max(back[part], back[at])
        if node.range and graph.nodes[node.range.source].clock:
            source, length, offset = node.range
            if source >= at:
                return None
            back[source] = max(back[source], back[at] + length + offset)
    return max(back, default=0)
