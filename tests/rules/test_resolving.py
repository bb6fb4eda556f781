"""What is resolved, what is skipped, and what is refused."""

import pytest

from poisonbound.core import limits
from poisonbound.core.errors import InputError
from poisonbound.families.rules.graph import Op
from poisonbound.families.rules.groups import Group, Rule
from poisonbound.families.rules.promql.parsing import parse
from poisonbound.families.rules.promql.pruning import pruned
from poisonbound.families.rules.promql.resolving import resolve

SERIES = [(("__name__", name), ("host", host)) for name in "xy" for host in "ab"]


def alert(expr, **fields):
    return Rule("Odd", expr, True, **fields)


def record(name, expr, **fields):
    return Rule(name, expr, False, **fields)


def resolved(*rules, **fields):
    return resolve([Group("g", rules, **fields)], SERIES, 3)


@pytest.mark.parametrize(
    ("rules", "reason"),
    [
        ([alert("topk(1, x)")], "topk"),
        ([alert("changes(x[5m]) > 1")], "changes()"),
        ([alert("x @ 5")], "@ modifier"),
        ([alert("x offset -1m")], "negative offset"),
        ([alert("x[5m]")], "range vector"),
        ([alert("x atan2 y")], "atan2"),
        ([alert("x + fill(0) y")], "fill"),
        ([alert("holt_winters(x[5m], 0.5, 0.5)")], "Prometheus 3 has no"),
        ([alert("double_exponential_smoothing(x[5m], 1, 0.5)")], "between 0 and 1"),
        ([alert("quantile_over_time(scalar(y), x[5m])")], "not a constant"),
        ([alert("x > on () y")], "several series"),
        ([alert("x > on () group_left () y")], "several series"),
        ([alert("abs({host='a'})")], "two series"),
        ([alert("x", labels={"host": "all"})], "two series"),
        ([alert("x", labels={"at": "{{ $value }}"}, pending=1)], "can change"),
        ([alert("absent(x{a!='1', a='2'})")], "twice"),
        ([record("r", "topk(1, s)"), record("s", "x"), alert("{__name__!='s', z=~'.+'}")], "topk"),
        ([alert("ALERTS")], "ALERTS"),
        ([alert("{alertstate='pending'}"), Rule("Other", "x", True)], "ALERTS"),
        ([alert("max_over_time(r[5m:])"), record("r", "x")], "before that rule has run"),
        ([record("r", "x"), record("r", "y"), alert("r")], "two sources"),
        (
            [alert("s"), record("s", "r"), record("r", "topk(1, x)")],
            "'r', which cannot be modelled: it uses topk",
        ),
        ([record("r", "topk(1, x)"), alert("{host='a', __name__!~'x|y'}")], "topk"),
        ([record("r", "label_replace(r or x, 'n', '$1.', 'n', '(.*)')"), alert("r")], "new series"),
    ],
)
def test_what_cannot_be_modelled_is_skipped(rules, reason):
    result = resolved(*rules)
    [(rule, why)] = result.skipped.items()
    assert rule.name == "Odd"
    assert reason in why
    assert all(instance.rule is not rule for instance in result.graph.alerts)


def test_a_group_limit_that_can_be_passed_is_skipped():
    assert not resolved(alert("x"), limit=2).skipped
    assert resolved(alert("x"), limit=1).skipped


def test_an_unsupported_record_matters_only_to_its_readers():
    result = resolved(record("r", "topk(1, none)"), alert("{host='a', __name__!~'y|ALERTS.*'}"))
    assert not result.skipped
    assert [instance.labels for instance in result.graph.alerts] == [(("host", "a"),)]


def test_given_series_stand_in_for_a_record_that_cannot_be_modelled():
    assert len(resolved(record("x", "topk(1, none)"), alert("x")).graph.alerts) == 2


def test_equal_subexpressions_are_one_node():
    graph = resolved(
        record("r", "stddev_over_time(x[1h])"), alert("r < stdvar_over_time(x[60m])")
    ).graph
    assert [node.op for node in graph.nodes].count(Op.STDVAR_OVER_TIME) == 2
    assert Op.LATEST not in {node.op for node in graph.nodes}


def test_a_subquery_without_a_step_takes_the_servers_interval():
    graph = resolved(alert("max_over_time(x[5m:])"), default_step=15_000).graph
    assert {n.clock.interval for n in graph.nodes if n.op is Op.LATEST} == {15_000}


def test_pruning_keeps_what_one_alert_needs_in_order():
    graph = resolved(alert("x > r"), record("r", "y")).graph
    small, index = pruned(graph, graph.alerts[1:])
    assert list(small.data.values()) == [SERIES[1], SERIES[3]]
    assert list(index) == sorted(index)
    assert [node.op for node in small.nodes] == [graph.nodes[old].op for old in index]
    assert any(node.range and node.range.source > at for at, node in enumerate(small.nodes))


@pytest.mark.parametrize(
    ("expr", "cause"),
    [
        ("x >", "invalid"),
        ("(" * 10_000 + "x" + ")" * 10_000, "nests"),
        ("-" * 10_000 + "x", "operators"),
        ("x" + " OR x" * 5_000, "operators"),
        ("x" + " " * limits.MAX_PROMQL_LENGTH, "longer"),
        ("x{a='\ud800'}", "surrogates"),
    ],
    ids=range(6),
)
def test_a_bad_expression_is_refused_with_its_place(expr, cause):
    with pytest.raises(InputError, match=rf"^rules\.yml:7: .*{cause}"):
        parse(alert(expr, file="rules.yml", line=7))


@pytest.mark.parametrize("link", ["-", "x ^ ", "x or "])
def test_the_deepest_expression_allowed_resolves(link):
    depth = limits.MAX_PROMQL_NESTING
    expr = "abs(" * depth + link * limits.MAX_PROMQL_OPERATORS + "x" + ")" * depth
    assert len(resolved(alert(expr)).graph.alerts) == 2


def test_text_and_comments_do_not_count_as_nesting():
    assert parse(alert(f"x{{a='{'(-' * 999}'}} # {'(-' * 999}")).name == "x"
