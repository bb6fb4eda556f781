"""A floor holds from every start in the history, however short a weak spell is."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from poisonbound import rules
from poisonbound.families.rules.audit import weakest_start
from poisonbound.families.rules.bounds.intervals.pasts import Windows
from poisonbound.families.rules.bounds.lead_floor import lead_floor
from poisonbound.families.rules.bounds.records import records_of
from poisonbound.families.rules.question import Spell
from poisonbound.families.rules.timeline import Samples
from tests.rules.floor_questions import MINUTE, edge_lead, grid_lead, phased
from tests.rules.histories import FIRST, table
from tests.rules.test_floors_unbeaten import random_question

WINDOW, HOLD, FACTOR, TARGET = 10, 3, 1.1, 60
LEVELS = {
    "avg_over_time(": np.mean,
    "quantile_over_time(0.5, ": np.median,
    "min_over_time(": np.min,
    "max_over_time(": np.max,
}


def planted(seed=0):
    """Two days near 20, with ten minutes near 30 that lie between two of 24 even starts."""
    values = np.random.default_rng(seed).normal(20, 0.5, 2880)
    values[1300:1310] += 10
    return values


def true_lead(before, level):
    """The threshold never falls as samples rise, so the best attack stays on it."""
    sent = list(before[-WINDOW:])
    while True:
        held = [*sent[-WINDOW:], *[TARGET] * HOLD]
        if all(FACTOR * level(held[at : at + WINDOW]) >= TARGET for at in range(HOLD)):
            return len(sent) - WINDOW
        sent.append(min(FACTOR * level(sent[-WINDOW:]), 100))


def audit(function, values, **options):
    expr = f"cpu > {FACTOR} * {function}cpu[{WINDOW}m] offset 1m)"
    asked = {"target": TARGET, "hold": f"{HOLD}m", "valid": "0:100", "rule_out": "gaps"}
    return rules.audit(expr=expr, data=table(len(values), cpu=values), **asked | options)


@pytest.mark.parametrize("function", LEVELS)
def test_a_planted_weak_spell_is_found(function):
    values = planted()
    # Far from the spell, every seventh start shows that none is nearly as weak.
    starts = sorted({*range(WINDOW + 1, 2881, 7), *range(1290, 1330)})
    leads = {at: true_lead(values[:at], LEVELS[function]) for at in starts}
    least = min(leads.values())
    few = audit(function, values, starts=24, min_lead=f"{least + 1}m", max_lead=f"{least + 1}m")
    assert "Gate passed. It leaves out all but 24 starts" in str(few)
    found = audit(function, values, min_lead=f"{least + 1}m")
    finding = found.signals[0].weakest
    assert not found.gate.passed
    assert least - 1 <= finding.lead.floor <= finding.lead.attack == least
    assert leads[(finding.start // 1000 - FIRST) // 60] == least
    assert audit(function, values, min_lead=f"{least}m").gate.passed


@pytest.mark.parametrize("first", [0, 300])
def test_a_series_that_begins_late_hides_no_start_of_another(first):
    values = np.repeat([20.0, 50, 20], [100, 15, 285])
    data = table(400, cpu=values, deploying=[None] * first + [1.0] * (400 - first))
    expr = "cpu > 1.1 * avg_over_time(cpu[10m] offset 1m) or (cpu > 95 unless on() deploying)"
    found = rules.audit(expr=expr, data=data, target=60, valid="0:100", max_lead="1h")
    finding = found.signals[0].weakest
    assert found.signals[0].starts == 390
    assert finding.lead.floor <= finding.lead.attack <= 10


def test_a_gate_is_met_with_uneven_times_and_holes_in_the_history():
    rng = np.random.default_rng(0)
    times = 1000 * FIRST + MINUTE * np.arange(1000) + rng.choice([0, 0, 0, 0, 9, -4], 1000)
    data = pl.DataFrame({"time": times, "c": np.cumsum(rng.normal(1200, 60, 1000))})
    data = data.with_columns(pl.col("time").cast(pl.Datetime("ms"))).filter(rng.random(1000) > 0.01)
    found = rules.harden(expr="rate(c[5m]) > 2 * rate(c[1h])", data=data, target=60, min_lead="2h")
    assert found.passed
    assert found.choices[0].chosen.remedy.growth
    assert found.after.signals[0].starts > 100


def test_a_proof_that_runs_out_of_work_claims_no_more(monkeypatch):
    monkeypatch.setattr(weakest_start, "_SHARPENINGS", {})
    monkeypatch.setattr(weakest_start, "_GATE_WORK", 0)
    monkeypatch.setattr(weakest_start, "_GATE_HALVINGS", 0)
    values = np.random.default_rng(0).normal(20, 1, 2880)
    asked = {"data": table(2880, cpu=values), "target": 60, "valid": "0:100", "min_lead": "26m"}
    expr = "abs(cpu - avg_over_time(cpu[1h])) > 3 * stddev_over_time(cpu[1h])"
    found = rules.audit(expr=expr, **asked)
    lead = found.signals[0].weakest.lead
    assert lead.floor < 26 <= lead.single
    assert "the proof for every start reached its limit" in found.gate.failures[0]


def spell_leads(seed):
    """The floor of a spell in an uneven history, and the shortest attack from any of its starts."""
    rng = np.random.default_rng(seed)
    question = random_question(rng)
    times, values = question.history[0]
    kept = np.append(rng.random(len(times) - 1) > rng.choice([0, 0.1]), True)
    times = times + rng.choice([0, rng.choice([0, 900])], len(times))
    question = replace(question, history={0: Samples(times[kept], values[kept])})
    starts = np.append(times[kept][-3:], question.start)
    spell = Spell(starts, records_of(question, starts[0]))
    floor = lead_floor(replace(question, spell=spell), longest=10).floor
    grid, found = [question.low, (20 + question.target) / 2, question.high], []
    with phased(rng.choice([0, 0, 1, 30_000, 59_999], 2).tolist()):
        for start in starts.tolist() if floor != 0 else ():
            single, longest = replace(question, start=start), 10 if floor is None else floor + 2
            found += [edge_lead(single, 20, longest), grid_lead(single, grid, min(longest, 1))]
    return floor, min((lead for lead in found if lead is not None), default=None)


def test_no_floor_of_a_spell_is_beaten_and_some_are_close():
    met = 0
    for seed in range(32):
        floor, lead = spell_leads(seed)
        assert lead is None or (floor is not None and floor <= lead), seed
        met += lead is not None
    assert met >= 2


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("count", [1, 2, 7, 10])
def test_a_summary_covers_each_window(count, offset):
    rng = np.random.default_rng(count)
    lows = offset + rng.standard_t(2, 40)
    highs = lows + rng.choice([0, 1], 40)
    windows = Windows(lows, highs, np.arange(41 - count), count)
    each = np.lib.stride_tricks.sliding_window_view(rng.uniform(lows, highs), count)
    assert (
        windows.sums()[1] <= each.sum(axis=1).min() <= each.sum(axis=1).max() <= windows.sums()[2]
    )
    assert windows.peaks()[0] == np.lib.stride_tricks.sliding_window_view(lows, count).max(1).min()
    assert ((each - offset - 1) ** 2).sum(axis=1).max() <= windows.squares(offset + 1)
    _, centre, squares, radii = windows.scatter()
    shifts, spreads = each.mean(axis=1) - centre, each.std(axis=1) - np.sqrt(squares / count)
    assert (count * (shifts**2 + spreads**2)).max() <= radii
