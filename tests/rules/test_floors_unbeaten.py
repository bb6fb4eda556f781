"""No attack is shorter than a floor: small random rules against brute force and a greedy walk."""

import math
from dataclasses import replace

import numpy as np

from poisonbound.families.rules.attacks.search import shortest_attack
from poisonbound.families.rules.bounds.forms import difference
from poisonbound.families.rules.bounds.inequalities import failing
from poisonbound.families.rules.bounds.lead_floor import lead_floor
from poisonbound.families.rules.bounds.linear_program import Program
from poisonbound.families.rules.groups import Group
from tests.rules.floor_questions import (
    MINUTE,
    alert,
    ask,
    edge_lead,
    grid_lead,
    holds,
    phased,
    record,
    replayed,
    scan_at,
    silent_towards,
)

LONGEST = 20


def random_rules(rng, is_counter):
    def pick(*choices):
        return choices[rng.integers(len(choices))]

    x = pick("rate(x[2m])", "irate(x[3m])", "rate(x[3m])") if is_counter else "x"
    records = []
    if is_counter or rng.random() < 0.4:
        smooth = pick("min_over_time(x[2m])", "avg_over_time(x[2m])", "x > 15", "x * 1")
        records, x = [record("s", x if is_counter else smooth)], "s"
    learned = x
    if rng.random() < 0.2:
        limit = f"1.3 * avg_over_time(kept[{pick(2, 4)}m])"
        clipped = pick(f"({limit} < {x}) or {x}", f"({x} + kept) / 2 or {x}")
        records, learned = [*records, record("kept", clipped)], "kept"
    past = f"{learned}[{pick('3m', '4m', '6m', '6m:1m', '210s')}]{pick('', '', ' offset 1m')}"
    mean, sd, k = f"avg_over_time({past})", f"stddev_over_time({past})", pick(0.9, 1.3, 1.6)
    level = pick(mean, mean, f"quantile_over_time(0.75, {past})", f"max_over_time({past})")
    ratio, short = pick(1.1, 1.25, 1.5), f"avg_over_time({x}[2m])"
    shapes = [
        f"abs({x} - {mean}) > {k} * {sd}",
        f"abs({x} - {mean}) / ({sd} + 0.1) > {k}",
        f"abs(({x} - {mean}) / {sd}) >= {k}",
        f"{x} > {mean} + {k} * clamp_min({sd}, 2) and {x} > 21",
        f"{x} < {mean} - {k} * {sd} or {x} > {mean} + {k} * {sd} + 1",
        f"{x} > {ratio} * {level} or {x} < {level} / {ratio}",
        f"{x} / {level} > {ratio}",
        f"{short} > {ratio} * clamp_min({mean}, {pick(1, 18)})",
        f"abs({short} - {mean}) > 2",
        f"{short} / {mean} > {ratio} or {short} / {mean} < 1 / {ratio}",
    ]
    alerts = [alert(pick(*shapes), pick(0, 0, 0, 1, 2)) for _ in range(pick(1, 1, 2))]
    if records and rng.random() < 0.4:
        groups = [Group("a", tuple(records)), Group("b", tuple(alerts), pick(1, 1, 2) * MINUTE)]
        return groups[:: pick(1, 1, -1)]
    return [Group("a", (*records, *alerts))]


def random_question(rng):
    is_counter = rng.random() < 0.2
    interval = int(rng.choice([MINUTE, MINUTE, MINUTE, 30_000]))
    values = 20 + rng.normal(0, 1.5, 14 * MINUTE // interval)
    values = np.cumsum(values * interval / 1000) if is_counter else values
    target = float(rng.choice([26, 30, 40, 13]))
    ranges = [(min(17, target), max(23, target)), (0, 45), (10, 42), (0, 1e3)]
    low, high = map(float, ranges[rng.integers(len(ranges))])
    hold, version = int(rng.integers(1, 6)), int(rng.choice([2, 3]))
    rules = random_rules(rng, is_counter)
    question = ask(rules, values, target, low, high, hold, version, interval, is_counter)
    return question if question.graph.alerts else random_question(rng)


def leads(seed):
    """The floor, and the shortest attack found at some phase of each group."""
    rng = np.random.default_rng(seed)
    question = random_question(rng)
    floor = lead_floor(question, longest=LONGEST).floor
    if floor is not None and rng.random() < 0.3:
        # A floor for an attacker with no limits holds for this one too.
        wider = lead_floor(replace(question, low=-math.inf, high=math.inf), longest=LONGEST).floor
        floor = None if wider is None else max(floor, wider)
    if floor == 0:
        return 0, None
    grid = [question.low, 20, (20 + question.target) / 2, question.high]
    longest = LONGEST if floor is None else floor
    with phased(rng.choice([0, 0, 1, 30_000, 59_999], 2).tolist()):
        openings = [[], [question.low if question.target > 20 else question.high]]
        found = [edge_lead(question, 20, longest, opening) for opening in openings]
        found.append(grid_lead(question, grid, min(longest, 3)))
    if attack := shortest_attack(question, longest=longest):
        found.append(attack.lead)
    return floor, min((lead for lead in found if lead is not None), default=None)


def test_no_floor_is_beaten_and_some_are_met():
    met = 0
    for seed in range(50):
        floor, lead = leads(seed)
        assert lead is None or (floor is not None and floor <= lead), seed
        met += lead is not None
    assert met >= 2


def silent_walk(rng, question, count):
    """Mostly towards one end of the range, and now and then towards the other."""
    sent, ends = [], rng.permutation([question.low, question.high])
    while len(sent) < count:
        value = silent_towards(question, sent, ends[int(rng.random() < 0.25)], 20)
        if value is None:
            break
        sent.append(value)
    return np.array(sent)


def facts_checked(seed):
    """Hold all that a scan concludes against one silent walk. Count the facts of each kind."""
    rng = np.random.default_rng(seed)
    question, phases = random_question(rng), rng.choice([0, 0, 1, 30_000, 59_999], 2).tolist()
    with phased(phases):
        sent = silent_walk(rng, question, 12 + question.hold)
        run = replayed(question, sent)
    scan, zeros = scan_at(question, phases)
    for _ in range(len(sent) - question.hold):
        scan.advance()
    assert not scan.is_blocked
    chosen = sent * (question.interval / 1000 if question.is_counter else 1)
    intervals = pauses = inequalities = 0
    for at, node in enumerate(question.graph.nodes):
        series = scan.world.series[at]
        ticks = (run.timeline.ticks[at] - zeros[node.clock]) // series.interval
        pairs = zip(run.values[at], run.present[at], strict=True)
        truth = dict(zip(ticks.tolist(), pairs, strict=True))
        for tick in range(min(series.first_open(), max(truth, default=-1) + 1)):
            assert holds(series[tick], *truth[tick]), (seed, at, tick)
            intervals += 1
        for pause in series.pauses:
            assert any(holds(value, *truth[tick]) for tick, value in pause.quiet), seed
            pauses += 1
    for watch, test, provided in Program(scan).tests:
        for tick in (t for t in range(watch.tick) if all(margin(t) > 0 for margin in provided)):
            for rows in failing(scan.world, test, difference(scan.world, test), tick, len(sent)):
                assert any(r and r.weights @ chosen + r.constant <= r.error for r in rows), seed
                inequalities += 1
    return intervals, pauses, inequalities


def test_silent_walks_obey_the_narrowed_intervals_the_pauses_and_the_inequalities():
    assert np.sum([facts_checked(seed) for seed in range(30)], axis=0).min() >= 5
