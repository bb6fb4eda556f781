"""The resolver and the reference evaluator give what Prometheus gives."""

from dataclasses import replace

import numpy as np
import pytest

from poisonbound.families.rules.groups import Group, Rule
from poisonbound.families.rules.promql.labels import without
from poisonbound.families.rules.promql.resolving import resolve
from poisonbound.families.rules.reference import evaluate
from poisonbound.families.rules.timeline import Samples
from tests.rules.random_rules import MINUTE, Expressions, random_groups, random_series

TICKS = np.arange(61) * MINUTE


def modelled(groups, series, version):
    """The groups without their skipped alerts, and their graph."""
    resolved = resolve(groups, list(series), version)
    kept = [
        replace(g, rules=tuple(r for r in g.rules if r not in resolved.skipped)) for g in groups
    ]
    return kept, resolved.graph


def assert_same_firings(promtool, groups, series, ticks=TICKS):
    groups, graph = modelled(groups, series, promtool.version)
    run = evaluate(graph, dict(enumerate(series.values())), 0, int(ticks[-1]))
    ours = {
        (alert.rule.name, alert.labels): run.timeline.ticks[alert.node][flags].tolist()
        for alert, flags in zip(graph.alerts, run.firing, strict=True)
        if flags.any()
    }
    theirs = promtool.firings(groups, series, ticks)
    exprs = {rule.name: rule.expr for group in groups for rule in group.rules}
    for key in ours | theirs:
        assert ours.get(key) == theirs.get(key), (key, exprs[key[0]], exprs)
    assert ours


def assert_same_values(promtool, exprs, series, ticks):
    """Return how many of the expressions were modelled, and so compared."""
    group = Group("all", tuple(Rule(f"A{at}", expr, True) for at, expr in enumerate(exprs)))
    [group], graph = modelled([group], series, promtool.version)
    run = evaluate(graph, dict(enumerate(series.values())), 0, int(ticks[-1]))
    asked = [(rule, int(tick)) for rule in group.rules for tick in ticks]
    idle = [Group("idle", (Rule("Idle", "vector(1)", True),))]
    answers = promtool.answers(idle, series, int(ticks[-1]), [(r.expr, t) for r, t in asked])
    for (rule, tick), answer in zip(asked, answers, strict=True):
        ours = {
            alert.labels: run.values[alert.node][tick // MINUTE]
            for alert in graph.alerts
            if alert.rule is rule and run.present[alert.node][tick // MINUTE]
        }
        theirs = {without(labels): value for labels, value in answer.items()}
        assert ours == pytest.approx(theirs, rel=1e-9, abs=1e-9, nan_ok=True), (rule.expr, tick)
    return len(group.rules)


@pytest.mark.parametrize("seed", range(3))
def test_random_expressions_have_the_same_values(promtool, seed):
    rng = np.random.default_rng(seed)
    exprs = [Expressions(rng, promtool.version).vector(at % 3) for at in range(60)]
    assert assert_same_values(promtool, exprs, random_series(rng, 60), TICKS[seed % 3 :: 3]) > 50


@pytest.mark.parametrize("seed", range(6))
def test_random_rules_fire_at_the_same_evaluations(promtool, seed):
    rng = np.random.default_rng(seed)
    groups = random_groups(rng, promtool.version, alerts=20)
    assert_same_firings(promtool, groups, random_series(rng, 60))


CORNERS = [
    "abs(x > 20 or y)",
    "(x > 20 or y) / on (host) n",
    "x * on (host) group_left (kind) label_replace(y, 'kind', '$1', '__name__', '(.*)')",
    "x{host!='a'} > ignoring (host) group_right (host) max by (job) (y)",
    "sum by (kind) (label_replace({__name__=~'x|y'}, 'kind', '$1', '__name__', '(.*)'))",
    r"label_replace(x, 'new', '${first}-$2$2x$$-$9$', 'job', `(?P<first>\w)([[:alpha:]]*)`)",
    "label_replace(x, 'job', '', 'host', 'a')",
    "label_replace(x, 'new', 'set', 'missing', '')",
    "label_replace(x, 'new', 'set', 'job', 'p')",
    "x{job=~'(?i)API|', missing=''}",
    "x{missing!~'.+', job!=''}",
    "absent(none{a='1', b='', c=~'4', d!='5'})",
    "absent((none{a='1'}))",
    "absent_over_time((none{a='1'}[5m]))",
    "absent_over_time(none{a='1'}[5m:])",
    "count_over_time(vector(1)[10m:45s] offset 1m)",
    "sum_over_time(max_over_time(x[3m:45s] offset 30s)[7m:2m])",
    "round(x, 0.25) + round(y / 3, 5)",
    "x % 0 or x / 0",
    "quantile(-1, x) or quantile_over_time(NaN, x[5m])",
    "stdvar by (host) (x / 0)",
    "avg_over_time((1 / (x > bool 20))[5m:])",
    "deriv((1 / (x > bool 20))[3m:])",
    "quantile_over_time(0.5, (1 / (x > bool 20))[3m:])",
    "vector(-2 ^ 2 + 7 % -4 + pi() + (1 <= bool 1) + 0 ^ 0)",
    "vector(scalar(x > 24))",
    "x == y or x != bool x",
    "hour() + day_of_week() + minute()",
]


def test_corners_have_the_same_values(promtool):
    series = random_series(np.random.default_rng(1), 60)
    assert assert_same_values(promtool, CORNERS, series, TICKS[::4]) == len(CORNERS)


def test_flat_windows_round_as_in_prometheus(promtool):
    values = np.random.default_rng(0).normal(20, 5, 12).repeat(25)
    series = {(("__name__", "x"),): Samples(MINUTE * np.arange(300), values)}
    expr = "abs(x - avg_over_time(x[{0}m])) / stddev_over_time(x[{0}m]) > 2.1"
    rules = tuple(Rule(f"Odd{length}", expr.format(length), True) for length in (7, 11, 13))
    assert_same_firings(promtool, [Group("g", rules)], series, MINUTE * np.arange(300))


def test_a_rule_sees_only_the_past_of_a_later_one(promtool):
    # `copy` computes nothing that `Rises` has not already computed.
    rules = (
        Rule("Rises", "x > copy", True),
        Rule("Lagged", "x > max_over_time((copy offset 1m)[2m:])", True),
        Rule("copy", "x", False),
        Rule("Never", "x > copy", True),
    )
    groups, series = [Group("g", rules)], random_series(np.random.default_rng(0), 60)
    assert not resolve(groups, list(series), promtool.version).skipped
    assert_same_firings(promtool, groups, series)


@pytest.mark.parametrize("offsets", [(90_000, 90_000), (30_000, 150_000), (120_000, 0)])
def test_query_offsets(promtool, offsets):
    if promtool.version == 2:
        pytest.skip("query_offset came with Prometheus 2.53")
    rng = np.random.default_rng(sum(offsets))
    groups = random_groups(rng, promtool.version, alerts=20)
    groups = [replace(g, query_offset=offset) for g, offset in zip(groups, offsets, strict=True)]
    assert_same_firings(promtool, groups, random_series(rng, 60))
