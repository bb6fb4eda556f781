"""Small questions for the tests of floors, and attackers that know nothing of the proofs."""

from contextlib import contextmanager
from unittest import mock

import numpy as np

from poisonbound.families.rules import timeline
from poisonbound.families.rules.groups import Group, Rule
from poisonbound.families.rules.promql.resolving import resolve
from poisonbound.families.rules.question import Question
from poisonbound.families.rules.reference import evaluate
from poisonbound.families.rules.timeline import Samples

MINUTE = 60_000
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


def replayed(question, sent):
    """The reference's evaluation, up to just before the sample after the last one `sent`."""
    times, values = question.history[question.signal]
    times, values = times[times < question.start], values[times < question.start]
    sent = np.asarray(sent, dtype=float)
    if question.is_counter:
        sent = values[-1] + np.cumsum(sent * question.interval / 1000)
    signal = Samples(np.append(times, question.sample_times(len(sent))), np.append(values, sent))
    last = question.start + len(sent) * question.interval - 1
    samples = question.history | {question.signal: signal}
    return evaluate(question.graph, samples, question.first_evaluation, last)


def is_silent(question, sent):
    run = replayed(question, sent)
    return not any(
        firing[run.timeline.ticks[each.node] >= question.start].any()
        for each, firing in zip(question.graph.alerts, run.firing, strict=True)
    )


def wins(question, sent):
    return is_silent(question, [*sent, *[question.target] * question.hold])


def grid_lead(question, grid, longest):
    """The least lead of any attack made of these values, if it is at most `longest`."""
    openings = [[]]
    for lead in range(longest + 1):
        if any(wins(question, sent) for sent in openings):
            return lead
        longer = ([*sent, value] for sent in openings for value in grid if lead < longest)
        openings = [sent for sent in longer if is_silent(question, sent)]
    return None


def edge_lead(question, calm, longest, opening=()):
    """The lead of an attacker who sends the silent value nearest the far end of their range."""
    sent, far = list(opening), question.high if question.target > calm else question.low
    if not is_silent(question, sent):
        return None
    while len(sent) <= longest:
        if wins(question, sent):
            return len(sent)
        good = next((v for v in (far, *sent[-2:], calm) if is_silent(question, [*sent, v])), None)
        if good is None:
            return None
        bad = far
        for _ in range(0 if good == far else 12):
            middle = (good + bad) / 2
            good, bad = (middle, bad) if is_silent(question, [*sent, middle]) else (good, middle)
        sent.append(good)
    return None
