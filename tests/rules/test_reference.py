"""The reference evaluator, where no promtool is needed."""

import numpy as np
import pytest

from poisonbound.families.rules.groups import Group, Rule
from poisonbound.families.rules.promql.resolving import resolve
from poisonbound.families.rules.reference import evaluate
from poisonbound.families.rules.timeline import Samples
from tests.rules.random_rules import MINUTE, random_groups, random_series


def run(rules, values, version=3, since=None):
    graph = resolve([Group("g", tuple(rules))], [(("__name__", "x"),)], version).graph
    samples = Samples(MINUTE * np.arange(len(values)), np.array(values, dtype=float))
    return graph.alerts[0].node, evaluate(graph, {0: samples}, 0, int(samples.times[-1]), since)


@pytest.mark.parametrize(("version", "count"), [(2, 61), (3, 60)])
def test_an_hour_holds_one_more_sample_in_version_2(version, count):
    node, result = run([Rule("A", "count_over_time(x[1h])", True)], np.ones(100), version)
    assert result.values[node][-1] == count


def test_for_and_keep_firing_for():
    rule = Rule("A", "x > 0", True, pending=90_000, keep_firing=2 * MINUTE)
    _, result = run([rule], [1, 1, 0, 1, 1, 1, 0, 0, 1, 0, 0, 0, 1])
    assert result.firing[0].tolist() == [0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 0, 0]


def test_a_rule_that_reads_its_own_past_goes_tick_by_tick():
    values = np.random.default_rng(0).normal(size=300)
    node, result = run([Rule("r", "r + x or x", False), Rule("A", "r", True)], values)
    assert result.values[node].tolist() == values.cumsum().tolist()


@pytest.mark.parametrize("seed", range(8))
def test_since_changes_no_firing_from_then_on(seed):
    rng = np.random.default_rng(seed)
    series, since = random_series(rng, 90), 70 * MINUTE + seed % 2
    graph = resolve(random_groups(rng, 3), list(series), 3).graph
    samples = dict(enumerate(series.values()))
    whole, late = (evaluate(graph, samples, 0, 90 * MINUTE, time) for time in (None, since))
    for alert, all_flags, flags in zip(graph.alerts, whole.firing, late.firing, strict=True):
        assert (flags == all_flags & (whole.timeline.ticks[alert.node] >= since)).all()
    assert any(flags.any() for flags in late.firing)


def test_since_leaves_out_earlier_ticks():
    node, result = run([Rule("A", "avg_over_time(x[1h])", True)], np.ones(200), since=190 * MINUTE)
    assert result.present[node].sum() == 11
