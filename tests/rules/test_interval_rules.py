"""Every node's interval holds what the reference computes, at any phase of the groups."""

import itertools
import math
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest

from poisonbound.families.rules.bounds.intervals import arithmetic
from poisonbound.families.rules.bounds.intervals.values import MAY_BE_NAN
from poisonbound.families.rules.bounds.records import records_of
from poisonbound.families.rules.graph import Op
from poisonbound.families.rules.promql.resolving import resolve
from poisonbound.families.rules.question import Fault, Question, Spell
from poisonbound.families.rules.reference import _POINTWISE
from tests.rules.floor_questions import MINUTE, holds, phased, replayed, scan_at, with_markers
from tests.rules.random_rules import random_groups, random_series

LARGEST = np.finfo(float).max
AWKWARD = [-math.inf, -LARGEST, -1e200, -3, -1, -0.0, 0.0, 1e-320, 0.5, 1, 2, 800, 1e200, math.inf]


@pytest.mark.parametrize("op", _POINTWISE, ids=lambda op: op.name)
def test_arithmetic_with_infinities_nan_and_overflow(op):
    inputs = [
        ((low, high, nan), [v for v in AWKWARD if low <= v <= high] + [math.nan] * bool(nan))
        for low, high in itertools.combinations_with_replacement(map(float, AWKWARD), 2)
        for nan in (0, MAY_BE_NAN)
    ]
    rule, count = (
        (arithmetic.UNARY[op], 1) if op in arithmetic.UNARY else (arithmetic.BINARY[op], 2)
    )
    for case in list(itertools.product(inputs, repeat=count))[:: 1 if count == 1 else 11]:
        values, numbers = zip(*case, strict=True)
        found = rule(*values)
        with np.errstate(all="ignore"):
            results = np.unique(
                _POINTWISE[op](*np.meshgrid(*map(np.float64, numbers))).astype(float)
            )
        assert found[0] <= found[1], values
        assert all(holds(found, result) for result in results), (values, found, results)


def random_question(rng):
    version, series = int(rng.choice([2, 3])), random_series(rng, 40)
    graph = resolve(random_groups(rng, version, alerts=3), list(series), version).graph
    if not graph.data:
        return None
    signal = int(rng.choice(list(graph.data)))
    is_counter = dict(graph.data[signal])["__name__"] == "n"
    history = {at: series[labels] for at, labels in graph.data.items()}
    start, interval = 25 * MINUTE + int(rng.choice([0, 7000])), int(rng.choice([20_000, MINUTE]))
    ranges = [(20, 20), (19, 21), (0, 40), (-5, 100), (0, math.inf), (-math.inf, math.inf)]
    low, high = map(float, ranges[rng.integers(len(ranges))])
    if np.isnan(history[signal].values[history[signal].times < start][-1]):
        return None
    return Question(graph, history, signal, start, interval, 20.0, 2, low, high, is_counter)


def random_attack(rng, question, count):
    low, high = max(question.low, -LARGEST), min(question.high, LARGEST)
    if question.is_counter:
        low, high = max(low, 0), min(high, 1e6)
    values = np.clip([low, high, 0, 20, 1e160, -1e160, rng.normal(20, 5)], low, high)
    return rng.choice(rng.choice(values, 3), count)


def among_starts(rng, question):
    """The question from one start of a spell, and that for the whole spell."""
    times = question.history[question.signal].times
    starts = np.append(times[(times > times[0]) & (times < question.start)], question.start)
    records, (first, stop) = records_of(question, starts[0]), rng.integers(len(starts), size=2)
    starts = starts[first : first + 1 + stop]
    wider = replace(question, start=int(starts[-1]), spell=Spell(starts, records))
    return replace(question, start=int(rng.choice(starts))), wider


def check(seed, kind):
    rng = np.random.default_rng(seed)
    if (question := random_question(rng)) is None:
        return 0
    phases = rng.choice([0, 0, 1, 7000, 30_000, 59_999], 2).tolist()
    count, faults, wider = 12 * MINUTE // question.interval, [], None
    if "faults" in kind:
        usable = list(Fault)[: 2 + question.is_counter]
        usable = [x for x in usable if rng.random() < 0.6] or usable
        question = replace(question, faults=frozenset(usable))
        faults = [[None, *usable][at] for at in rng.integers(len(usable) + 1, size=count)]
    if "starts" in kind:
        question, wider = among_starts(rng, question)
    sent = random_attack(rng, question, count)
    if Fault.NAN in question.faults and not question.is_counter:
        sent = np.where(abs(sent) == LARGEST, np.copysign(math.inf, sent), sent)
    markers = with_markers(rng, question) if Fault.GAP in question.faults else nullcontext()
    with phased(phases), markers:
        run = replayed(question, sent, faults)
    checked = 0
    for has_past in (True, False):
        scan, zeros = scan_at(question, phases, has_past, wider)
        world = scan.world
        for at, node in enumerate(question.graph.nodes):
            for index, time in enumerate(run.timeline.ticks[at] if node.clock else ()):
                tick = int(time - zeros[node.clock]) // node.clock.interval
                if tick >= (-8 if has_past else 0):
                    number, is_present = run.values[at][index], run.present[at][index]
                    value = world.series[at][tick]
                    assert holds(value, number, is_present), (seed, at, node, tick, value, number)
                    checked += node.op is not Op.NUMBER and not value[2]
        for watch in scan.watches:
            clock = question.graph.nodes[watch.node].clock
            for index, time in enumerate(run.timeline.ticks[watch.node]):
                if (tick := int(time - zeros[clock]) // clock.interval) >= 0:
                    assert watch.margin(tick) <= 0 or run.present[watch.node][index], seed
    return checked


@pytest.mark.parametrize("seeds", [range(n, n + 20) for n in range(0, 80, 20)], ids=str)
@pytest.mark.parametrize("kind", ["plain", "faults", "starts", "faults and starts"])
def test_random_rules_stay_within_their_intervals(seeds, kind):
    seeds, least = (seeds, 5000) if kind == "plain" else (seeds[::2], 500)
    assert sum(check(seed, kind) for seed in seeds) > least
