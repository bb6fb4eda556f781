"""The resolver and the reference evaluator give what Prometheus gives."""

from dataclasses import replace

import numpy as np
import pytest

from poisonbound.families.rules.groups import Group, Rule
from poisonbound.families.rules.promql.labels import without
from poisonbound.families.rules.promql.resolving import resolve
from poisonbound.families.rules.reference import evaluate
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
