"""The compiled evaluator gives what the plain reference and Prometheus give."""

from dataclasses import replace

import numpy as np
import pytest

from poisonbound.families.rules.backtest import backtest
from poisonbound.families.rules.engine.machine import Program
from poisonbound.families.rules.engine.stepping import advance
from poisonbound.families.rules.graph import Op
from poisonbound.families.rules.groups import Group
from poisonbound.families.rules.promql.resolving import resolve
from poisonbound.families.rules.reference import evaluate
from poisonbound.families.rules.timeline import Samples
from tests.rules.random_rules import MINUTE, Expressions, random_groups, random_series
from tests.rules.standard_cases import SIGNAL, alert

LAST = 60 * MINUTE


def drawn(seed):
    rng, version = np.random.default_rng(seed), 2 + seed % 2
    draw = Expressions(rng, version)
    exprs = [draw.vector(at % 2) for at in range(20)] + ["x == 20"]
    plain = Group("plain", tuple(alert(expr, name=f"A{at}") for at, expr in enumerate(exprs)))
    groups = [*random_groups(rng, version), replace(plain, interval=rng.choice([1, 3]) * MINUTE)]
    series = random_series(rng, 60)
    return resolve(groups, list(series), version).graph, dict(enumerate(series.values()))


def computed(expr, values, version=3):
    graph = resolve([Group("g", (alert(expr),))], [SIGNAL], version).graph
    times = np.arange(len(values)) * MINUTE
    run = backtest(graph, {0: Samples(times, np.array(values, dtype=float))}, 0, times[-1])
    return run.node(graph.alerts[0].node).values


@pytest.mark.parametrize("seed", range(20))
def test_every_node_and_alert_agrees_with_the_reference(seed):
    graph, samples = drawn(seed)
    ours, theirs = backtest(graph, samples, 0, LAST), evaluate(graph, samples, 0, LAST)
    for at, node in enumerate(graph.nodes):
        np.testing.assert_array_equal(ours.node(at).present, theirs.present[at], str(node))
        np.testing.assert_allclose(
            ours.node(at).values, theirs.values[at], rtol=1e-9, atol=1e-9, err_msg=str(node)
        )
    for history, firing in zip(ours.alerts, theirs.firing, strict=True):
        np.testing.assert_array_equal(history.firing, firing, history.alert.rule.expr)


def test_the_random_graphs_use_every_operation():
    assert {node.op for seed in range(20) for node in drawn(seed)[0].nodes} == set(Op)


@pytest.mark.parametrize("seed", range(2))
def test_the_same_firings_as_promtool(promtool, seed):
    rng = np.random.default_rng(100 + seed)
    groups, series = random_groups(rng, promtool.version, alerts=20), random_series(rng, 60)
    resolved = resolve(groups, list(series), promtool.version)
    kept = [
        replace(g, rules=tuple(r for r in g.rules if r not in resolved.skipped)) for g in groups
    ]
    ours = {
        (history.alert.rule.name, history.alert.labels): history.ticks[history.firing].tolist()
        for history in backtest(resolved.graph, dict(enumerate(series.values())), 0, LAST).alerts
        if history.firing.any()
    }
    assert ours
    assert ours == promtool.firings(kept, series, np.arange(61) * MINUTE)


@pytest.mark.parametrize("seed", range(10))
def test_going_back_with_other_samples_equals_starting_afresh(seed):
    rng, (graph, samples) = np.random.default_rng(seed), drawn(seed)
    program, reached = Program.of(graph, samples, 0, LAST), 0
    for _ in range(60):
        back = max(0, reached - rng.choice([0, 1, 1, 2, 30]))
        for at in graph.data:
            later = program.ticks[at] > program.moments[back - 1] if back else slice(None)
            program.values(at)[later] = rng.permutation(program.values(at)[later])
        reached = min(len(program.moments), back + rng.choice([1, 1, 3, 40]))
        advance(program.machine, back, reached)
    advance(program.machine, reached, len(program.moments))
    final = {at: Samples(program.ticks[at], program.values(at)) for at in graph.data}
    fresh = Program.of(graph, final, 0, LAST)
    advance(fresh.machine, 0, len(fresh.moments))
    present = fresh.machine.present
    np.testing.assert_array_equal(program.machine.present, present)
    np.testing.assert_array_equal(program.machine.values[present], fresh.machine.values[present])


@pytest.mark.parametrize("level", [0.1, 57.3, -1e9 / 7])
def test_a_flat_window_is_exactly_flat_once_a_spike_has_left(level):
    values = [level] * 30 + [1e18, -3e17] + [level] * 100
    for expr, expected in [("avg_over_time", level), ("stddev_over_time", 0), ("deriv", 0)]:
        assert (computed(f"{expr}(cpu[37m])", values)[68:] == expected).all(), expr


def test_opposite_spikes_cancel_without_swallowing_the_other_samples():
    assert computed("sum_over_time(cpu[1h])", [1, 1e30, 2, -1e30, 3])[-1] == 6


@pytest.mark.parametrize(
    "function", ["avg", "sum", "stdvar", "min", "max", "mad", "last", "quantile"]
)
def test_infinite_and_nan_values_agree_with_the_reference(function):
    rng = np.random.default_rng(0)
    values = rng.choice([np.inf, -np.inf, np.nan, *range(12)], 400)
    expr = f"{function}_over_time({'0.4, ' if function == 'quantile' else ''}cpu[7m])"
    graph = resolve([Group("g", (alert(expr),))], [SIGNAL], 3).graph
    times = np.arange(len(values)) * MINUTE
    theirs = evaluate(graph, {0: Samples(times, values)}, 0, times[-1]).values
    np.testing.assert_allclose(computed(expr, values), theirs[graph.alerts[0].node], atol=1e-12)


def test_pending_is_not_firing_and_episodes_are_counted():
    rule = alert("cpu > 0", 2, keep_firing=2 * MINUTE)
    graph = resolve([Group("g", (rule,))], [SIGNAL], 3).graph
    values = np.array([1, 1, 0, 1, 1, 1, 0, 1, 0, 0, 0, 1, 1, 1], dtype=float)
    [history] = backtest(graph, {0: Samples(np.arange(14) * MINUTE, values)}, 0, 13 * MINUTE).alerts
    assert np.flatnonzero(history.firing).tolist() == [5, 6, 7, 8, 9, 13]
    assert history.episodes == 2


def test_a_graph_without_alerts_or_samples_is_empty():
    nothing = Samples(np.zeros(0, dtype=np.int64), np.zeros(0))
    assert backtest(resolve([], [SIGNAL], 3).graph, {0: nothing}, 0, LAST).alerts == ()
    graph = resolve([Group("g", (alert("cpu > avg_over_time(cpu[5m])"),))], [SIGNAL], 3).graph
    assert not backtest(graph, {0: nothing}, 0, LAST).alerts[0].firing.any()
