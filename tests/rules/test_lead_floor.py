"""Floors on rules whose answers are known."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest

from poisonbound.families.rules.attacks.search import shortest_attack
from poisonbound.families.rules.bounds import lead_floor as module, linear_program
from poisonbound.families.rules.bounds.intervals.bands import Band
from poisonbound.families.rules.bounds.intervals.series import Budget, Series, Trail
from poisonbound.families.rules.bounds.lead_floor import lead_floor
from poisonbound.families.rules.groups import Group
from poisonbound.families.rules.timeline import Samples
from tests.rules.floor_questions import MINUTE, alert, ask, edge_lead, phased, record, wins
from tests.rules.seasonal import seasonal_question
from tests.rules.standard_cases import CASES, question_of

INF = math.inf
NOISE = np.random.default_rng(0).normal(20, 1, 400)
FLAT = np.full(400, 20.0)
EXACT = ("ratio-lagged", "quantile", "short-long")


def floor(question, longest=2000):
    return lead_floor(question, longest=longest).floor


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_standard_cases_are_sound_and_tight(case):
    question = case.question()
    least = floor(question)
    attack = shortest_attack(question, longest=2000, hint=least).lead
    assert least <= min(attack, case.known_lead)
    assert attack <= (least if case.name in EXACT else 1.05 * least)


@pytest.mark.parametrize(
    ("expr", "target"),
    [
        ("x > 1.5 * max_over_time(x[10m] offset 10m)", 60),
        ("x / max_over_time(x[10m] offset 10m) > 1.5", 60),
        ("x < min_over_time(x[10m] offset 10m) / 1.5", 7),
    ],
)
def test_a_lagged_ratio_gains_its_factor_once_in_each_lag(expr, target):
    assert floor(ask([alert(expr)], FLAT, target, 1, INF)) == 20


@pytest.mark.parametrize(("short", "long", "sign"), [("min", "max", ">"), ("max", "min", "<")])
@pytest.mark.parametrize(("version", "is_recorded"), [(2, True), (3, True), (3, False)])
def test_a_rising_ceiling_holds_against_any_values(version, short, long, sign, is_recorded):
    factor, target = (1.2, 60) if sign == ">" else (1 / 1.2, 20 / 3)
    s = f"{short}_over_time(x[5m])"
    past = "s[3h]" if is_recorded else f"{s}[3h:1m]"
    rules = [record("s", s), alert(f"{s} {sign} {factor} * {long}_over_time({past} offset 1h)")]
    # 1.2 ** 6 is just under 3.
    assert 355 <= floor(ask(rules, FLAT, target, -INF, INF, version=version)) <= 360


def test_clipped_learning_gets_a_floor_despite_for_and_unlimited_values():
    limit = record("limit", "1.2 * avg_over_time(kept[30m])")
    rules = [limit, record("kept", "(limit < x) or x"), alert("x > limit", 5)]
    question = ask(rules, FLAT, 60, 0, INF)
    assert 60 < floor(question) <= edge_lead(replace(question, high=100), 20, 200)


@pytest.mark.parametrize(
    ("rule", "low", "is_unreachable"),
    [
        (alert("x > 50", 5), -INF, True),
        (alert("x >= 60"), -INF, True),
        (alert("x > 60"), -INF, False),
        (alert("x > 50", 15), -INF, False),
        (alert("avg_over_time(x[1h]) > 10"), 0, True),
        (alert("avg_over_time(x[1h]) > 10"), -INF, False),
        (alert("x > 50 and on () hour() < 20"), 0, False),
        (alert("x > 1.5 * avg_over_time(x[1h] offset 1h)"), 0, False),
    ],
    ids=lambda value: getattr(value, "expr", None),
)
def test_unreachable_needs_an_invariant(rule, low, is_unreachable):
    found = lead_floor(ask([rule], np.full(400, 5.0), 60, low, INF), longest=100)
    assert found.unreachable == (found.floor is None) == is_unreachable


def test_running_out_of_steps_or_work_is_a_cap(monkeypatch):
    question = ask([alert("x > 1.1 * avg_over_time(x[1h] offset 1h)")], NOISE, 60, 0, 100)
    whole = lead_floor(question, longest=5000)
    assert not whole.capped
    short = lead_floor(question, longest=50)
    assert (short.floor, short.capped, short.unreachable) == (50, True, False)
    monkeypatch.setattr(module, "_WORK", 3000)
    tired = lead_floor(question, longest=5000)
    assert tired.capped
    assert 0 < tired.floor < whole.floor


def test_an_unlimited_attacker_can_overflow_the_variance():
    rule = alert("abs(x - avg_over_time(x[1h])) > 3 * stddev_over_time(x[1h])")
    question = ask([rule], NOISE, 60, -INF, INF)
    assert wins(question, [1e200])
    assert floor(question) == 1
    assert floor(replace(question, low=-1e9, high=1e9)) > 20
    [spike] = shortest_attack(question, longest=100, hint=1).values[:-15]
    assert wins(question, [spike])
    assert not wins(question, [0.98 * spike])


@pytest.mark.parametrize("longest", [3, 2000])
def test_an_alert_that_fires_whatever_is_sent_proves_nothing(longest):
    """A spike in the history fires it eight samples after the start."""
    values = np.where(np.arange(400) == 398, 90, FLAT)
    rules = [alert("x > 1.5 * x offset 1h"), alert("x offset 10m > 80")]
    found = lead_floor(ask(rules, values, 60, 0, 100), longest=longest)
    assert (found.floor, found.blocked, found.unreachable) == (0, True, False)
    assert not lead_floor(ask(rules, FLAT, 60, 0, 100), longest=longest).blocked


def test_a_program_that_runs_out_of_work_past_a_later_incident_keeps_the_start(monkeypatch):
    def excluded(program, *_):
        while not program.scan.is_blocked:
            program.scan.advance()
        raise module.OutOfWorkError

    short_long = alert("avg_over_time(x[5m]) > 1.5 * avg_over_time(x[30m])")
    question = ask([short_long, alert("vector(time()) > 600 * 60")], FLAT, 60, 0, 100)
    true = floor(question)
    monkeypatch.setattr(linear_program.Program, "excluded", excluded)
    assert 0 < floor(question) <= true < 100


@pytest.mark.parametrize("version", [2, 3])
def test_a_baseline_recorded_every_five_minutes_keeps_its_floor(version):
    question = seasonal_question(5, week=840, version=version)
    least = floor(question)
    assert 0.9 * shortest_attack(question, longest=200).lead <= least


@pytest.mark.parametrize("phases", [[0, 0], [1, 0], [5 * MINUTE - 1, 0], [2 * MINUTE, 1]])
@pytest.mark.parametrize("is_alert_first", [False, True])
def test_a_record_at_the_edge_of_the_lookback(phases, is_alert_first):
    """Prometheus 3 misses it if the alert runs just before it, at the very same time."""
    slow = Group("slow", (record("limit", "1.5 * avg_over_time(x[20m])"),), 5 * MINUTE)
    groups = [slow, Group("alerts", (alert("x > limit", 5),))][:: -1 if is_alert_first else 1]
    question = ask(groups, FLAT[:40], 60, 0, 60)
    least = floor(question)
    assert (least == 0) == is_alert_first
    with phased(phases):
        assert least <= edge_lead(question, 20, 40)


def test_the_worst_alignment_counts():
    """On the samples' own times, version 2 holds 11 of them, and the alert can fire."""
    rule = alert("(x - avg_over_time(x[10m])) / stddev_over_time(x[10m]) > 3.1")
    question = ask([rule], NOISE, 60, 0, 100, version=2)
    assert not wins(question, [])
    with phased([1]):
        assert wins(question, [])
    assert floor(question) == 0


def test_samples_between_evaluations_are_learned_but_not_tested():
    rule = alert("x > 1.5 * avg_over_time(x[20m])")
    question = ask([rule], FLAT, 60, 0, 1000, interval=15_000)
    with phased([MINUTE - 1]):
        assert wins(question, [1000, 1000])
    assert floor(question) == 2


def test_other_series_are_free_after_the_start():
    others = {(("__name__", "limit"),): Samples(np.arange(800) * MINUTE, np.full(800, 30.0))}
    assert floor(question_of([alert("cpu > limit")], FLAT, others=others)) == 0
    assert floor(question_of([alert("cpu > limit offset 1h")], FLAT, others=others)) == 60


def test_an_alert_in_another_group_stays_in_step_with_the_records():
    records = record("level", "x"), record("limit", "1.5 * avg_over_time(level[10m] offset 10m)")
    test = alert("level > limit")
    apart = ask([Group("a", records), Group("b", (test,))], NOISE, 60, 0, 100)
    assert floor(apart) == floor(ask([*records, test], NOISE, 60, 0, 100)) > 20


@pytest.mark.parametrize("past", ["r[1h]", "rate(x[5m])[1h:1m]"])
def test_a_band_on_the_rate_of_a_counter(past):
    test = alert(f"abs(rate(x[5m]) - avg_over_time({past})) > 3 * stddev_over_time({past})")
    rules = [record("r", "rate(x[5m])"), test]
    question = ask(rules, np.cumsum(60 * NOISE), 60, 0, 100, is_counter=True)
    assert 15 <= floor(question) <= shortest_attack(question, longest=200).lead


def test_the_linear_program_uses_the_last_evaluation_of_the_hold():
    rule = alert("avg_over_time(x[4m]) > 1.3 * avg_over_time(x[20m] offset 4m)")
    question = ask([rule], FLAT, 60, 15, 60, hold=2)
    least = floor(question)
    assert least == shortest_attack(question, longest=200, hint=least).lead


def test_a_wrong_answer_from_the_solver_proves_nothing(monkeypatch):
    question = next(case for case in CASES if case.name == "short-long").question()
    solve, rng = linear_program.linprog, np.random.default_rng(0)

    def careless(*arguments, **options):
        solution = solve(*arguments, **options)
        solution.ineqlin.marginals = -rng.random(len(solution.ineqlin.marginals))
        return solution

    assert floor(question) == 56
    monkeypatch.setattr(linear_program, "linprog", careless)
    assert floor(question) < 56


@pytest.mark.parametrize("slope", [-1, -1 / 3, 0, 1 / 3, 2])
def test_the_edge_of_a_band_is_near_that_of_the_worst_corner(slope):
    rng = np.random.default_rng(1)
    for _ in range(20):
        ends = np.sort(rng.normal(20, 5, (10, 2)))
        ends[:3, 1] = ends[:3, 0]
        series = Series(Trail(Budget(10**6)), 1, 0)
        series.update({at - 3: (low, high, 0) for at, (low, high) in enumerate(ends.tolist())})
        band, span = Band(series), (-3, -3, 7, 7)
        corners = np.array(list(itertools.product(*ends)))
        worst = (slope * corners.mean(axis=1) + corners.std(axis=1)).max()
        assert worst <= band.edge(span, band.sums.over(span), slope) <= worst + 0.25


@pytest.mark.parametrize(("target", "lead"), [(29, 0), (39, 0), (40, 10), (79, 10), (81, 20)])
def test_a_limit_that_a_lagged_baseline_lifts_has_its_exact_floor(target, lead):
    question = ask([alert("x > 30 unless x < 2 * x offset 10m")], FLAT, target, -math.inf, math.inf)
    assert lead_floor(question, longest=100).floor == lead
    assert wins(question, [39.99] * min(lead, 10) + [79.9] * (lead - 10))
    assert lead_floor(question, longest=max(lead, 1)).floor == lead
