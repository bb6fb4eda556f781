"""Small questions for the tests of floors, and attackers that know nothing of the proofs."""

import math
from contextlib import contextmanager
from unittest import mock

import numpy as np

from poisonbound.families.rules import reference, timeline
from poisonbound.families.rules.bounds.alignments import alignments
from poisonbound.families.rules.bounds.intervals.series import Budget
from poisonbound.families.rules.bounds.intervals.values import MAY_BE_ABSENT, MAY_BE_NAN
from poisonbound.families.rules.bounds.intervals.world import World
from poisonbound.families.rules.bounds.scanning import Scan
from poisonbound.families.rules.groups import Group, Rule
from poisonbound.families.rules.promql.resolving import resolve
from poisonbound.families.rules.question import Fault, Question
from poisonbound.families.rules.timeline import Samples

MINUTE = 60_000
STALE = -1234.5678
X = (("__name__", "x"),)


def alert(expr, minutes=0):
    return Rule("Odd", expr, is_alert=True, pending=int(minutes * MINUTE))


def record(name, expr):
    return Rule(name, expr, is_alert=False)


def ask(rules, values, target, low, high, hold=15, version=3, interval=MINUTE, is_counter=False):
    """About the series `x`. `rules` is a list of groups, or of the rules of one group."""
    groups = rules if isinstance(rules[0], Group) else [Group("g", tuple(rules))]
    graph = resolve(groups, [X], version).graph
    times = interval * np.arange(len(values))
    history = {0: Samples(times, np.asarray(values, dtype=float))}
    start = interval * len(values)
    return Question(graph, history, 0, start, interval, target, hold, low, high, is_counter)


@contextmanager
def phased(phases):
    """Delay the evaluations of each group by its phase, which the reference takes to be 0."""
    plain = timeline._ticks

    def ticks(clock, first, last):
        delay = 0 if clock.group is None else phases[clock.group % len(phases)] % clock.interval
        return plain(clock, first + delay, last)

    with mock.patch.object(timeline, "_ticks", ticks):
        yield


@contextmanager
def with_markers(rng, question):
    """Put staleness markers, which the reference knows nothing of, into most holes of the data."""
    plain = reference.evaluate

    def marked(at, times, values):
        steps = np.diff(times)
        usual = question.interval if at == question.signal else np.median(steps)
        places = np.flatnonzero((steps > 1.5 * usual) & (rng.random(len(steps)) < 0.7))
        due = times[places] + usual
        if at == question.signal:  # The scrape at the start may be a little late.
            due = np.where(due + usual / 2 < question.start, due, np.maximum(due, question.start))
        times = np.insert(times, places + 1, due)
        return Samples(times, np.insert(values, places + 1, STALE))

    class Run(reference._Run):
        def __init__(self, graph, *more):
            super().__init__(graph, *more)
            for at in graph.data:
                self.present[at][:] = self.values[at] != STALE

    def evaluate(graph, samples, *span):
        return plain(graph, {at: marked(at, *each) for at, each in samples.items()}, *span)

    with mock.patch.multiple(reference, evaluate=evaluate, _Run=Run):
        yield


def replayed(question, sent, faults=()):
    """The reference's evaluation, up to just before the sample after the last one `sent`.

    `faults` holds a fault or None for each of the first samples.
    """
    times, values = question.history[question.signal]
    times, values = times[times < question.start], values[times < question.start]
    sent = np.asarray(sent, dtype=float)
    if question.is_counter:
        sent = values[-1] + np.cumsum(sent * question.interval / 1000)
    faults = np.array([*faults, *[None] * (len(sent) - len(faults))], dtype=object)
    for at in np.flatnonzero(faults == Fault.RESET):
        sent[at:] -= sent[at - 1] if at else values[-1]
    sent, kept = np.where(faults == Fault.NAN, np.nan, sent), faults != Fault.GAP
    added = question.sample_times(len(sent))[kept]
    signal = Samples(np.append(times, added), np.append(values, sent[kept]))
    last = question.start + len(sent) * question.interval - 1
    samples = question.history | {question.signal: signal}
    return reference.evaluate(question.graph, samples, question.first_evaluation, last)


def is_silent(question, sent, faults=()):
    run = replayed(question, sent, faults)
    return not any(
        firing[run.timeline.ticks[each.node] >= question.start].any()
        for each, firing in zip(question.graph.alerts, run.firing, strict=True)
    )


def wins(question, sent, faults=()):
    return is_silent(question, [*sent, *[question.target] * question.hold], faults)


def grid_lead(question, grid, longest):
    """The least lead of any attack made of these values, if it is at most `longest`."""
    openings = [[]]
    for lead in range(longest + 1):
        if any(wins(question, sent) for sent in openings):
            return lead
        longer = ([*sent, value] for sent in openings for value in grid if lead < longest)
        openings = [sent for sent in longer if is_silent(question, sent)]
    return None


def silent_towards(question, sent, far, calm):
    """A next sample that keeps the alerts silent, as near to `far` as halving finds."""
    good = next((v for v in (far, *sent[-2:], calm) if is_silent(question, [*sent, v])), None)
    for _ in range(0 if good in (far, None) else 12):
        middle = (good + far) / 2
        good, far = (middle, far) if is_silent(question, [*sent, middle]) else (good, middle)
    return good


def edge_lead(question, calm, longest, opening=()):
    """The lead of an attacker who sends the silent value nearest the far end of their range."""
    sent, far = list(opening), question.high if question.target > calm else question.low
    if not is_silent(question, sent):
        return None
    while len(sent) <= longest:
        if wins(question, sent):
            return len(sent)
        if (good := silent_towards(question, sent, far, calm)) is None:
            return None
        sent.append(good)
    return None


def holds(value, number, is_present=True):
    low, high, flags = value
    if not is_present:
        return flags & MAY_BE_ABSENT
    return flags & MAY_BE_NAN if math.isnan(number) else low <= number <= high


def _places(box, question, phases):
    """The time of tick 0 of each clock, if the box holds these phases."""
    zeros = {None: question.start}
    for clock, (parent, least, most) in box.phases.items():
        tick = 0 if clock.group is None else question.first_evaluation + phases[clock.group]
        delay = (tick - zeros[parent]) % clock.interval
        if not least <= delay <= most:
            return None
        zeros[clock] = zeros[parent] + delay
    return zeros


def scan_at(question, phases, has_past=True, wider=None):
    """A scan of the one box that holds these phases, and the time of each clock's tick 0.

    It is a scan of the `wider` question, if one is given that covers this one's start.
    """
    wider = wider or question
    boxes = alignments(wider, any_start=not has_past)
    ((box, zeros),) = [(b, at) for b in boxes if (at := _places(b, question, phases))]
    return Scan(World(wider, box, Budget(10**9), has_past)), zeros
