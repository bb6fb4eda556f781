"""What alerts learn from, found with no data."""

import promql_parser
import pytest

from poisonbound import rules
from poisonbound.families.rules.reading.sources import read_groups
from poisonbound.families.rules.signals.plan import plan_of
from poisonbound.families.rules.signals.recordings import RuleIndex
from poisonbound.families.rules.signals.syntax import Printer
from tests.rules.histories import rule_file

SUM = "sum by (job) (rate(c[5m]))"
RATIO = "sum(rate(e[5m])) / sum(rate(t[5m]))"
P99 = "histogram_quantile(0.99, sum by (le) (rate(b[5m])))"


def record(name, expr, **more):
    return {"record": name, "expr": expr, **more}


def signals(*texts):
    return rules.check(rules.RuleText(rule_file(*texts))).signals


@pytest.mark.parametrize(
    ("expr", "subjects"),
    [
        ("x > 2 * avg_over_time(x[1h])", ["x"]),
        ("x - x offset 1d > 5 and y > 1", ["x"]),
        ("delta(x[1h]) > 5", ["x"]),
        ("rate(c[5m]) > 2 * avg_over_time(rate(c[5m])[1h:])", ["c"]),
        (f"{SUM} > 2 * sum(rate(c[300s] offset 1w)) by (job)", [SUM]),
        (f"{RATIO} > 2 * avg_over_time(({RATIO})[1d:1m])", [RATIO]),
        (f"{P99} > 2 * max_over_time({P99}[1d:] offset 1h)", [P99]),
        ("sum(rate(c[5m])) > 2 * sum(rate(c[1h]))", ["c"]),
        ("avg_over_time(x[5m]) > 90", []),
        ('rate(c{code="500"}[5m]) / rate(c[5m]) > 0.1', []),
        ("rate(c[1h]) > 14 and rate(c[5m]) > 14", []),
        ("sum_over_time(up[5m]) / count_over_time(up[5m]) < 0.5", []),
    ],
)
def test_the_signal_is_what_an_alert_compares_with_itself(expr, subjects):
    assert [signal.subject for signal in signals(expr)] == subjects


def test_a_seasonal_chain_learns_from_its_first_combined_series():
    [signal] = signals(
        record("r", SUM),
        record("mean", "avg_over_time(r[1w])"),
        record("guess", "avg_over_time(r[4h] offset 166h) + mean - mean offset 1w"),
        'abs(r{job="a"} - guess) / stddev_over_time(r[1w]) > 3 unless on (job) muted',
    )
    assert signal.queries() == ["r[28d]", "muted[28d]"]


def test_a_baseline_that_reads_its_own_past_learns():
    found = signals(
        {"alert": "High", "expr": "x > high"},
        {"alert": "Low", "expr": "x < low"},
        record("kept", "(x < high > low) or kept or vector(1)"),
        record("high", "2 * kept"),
        record("low", "kept / 2"),
    )
    assert [(signal.subject, signal.alerts) for signal in found] == [("x", ("High", "Low"))]


def test_a_selector_takes_the_place_of_an_expression():
    expr = f"{SUM} > avg_over_time(sum by (job) (rate(c[5m] offset 1h))[1d:5m]) and y"
    plan = plan_of(RuleIndex(read_groups(expr=expr)))
    assert plan.groups[0].rules[0].expr == (
        "signal:Alert > avg_over_time((signal:Alert offset 1h)[1d:5m]) and y"
    )
    named = f'label_replace({SUM}, "__name__", "signal:Alert", "", "")'
    assert plan.signals[0].queries() == [f"{named}[7d:1m]", "y[7d]"]
    assert rules.check(expr=expr, scrape_interval="15s").signals[0].queries()[0].endswith(":15s]")


@pytest.mark.parametrize(
    "expr",
    [
        r'x{a=~"b\\.c\n\"", d!="é"} offset -5m',
        "-2 ^ 2 + 1e-20 * (x - -y) % 0.30000000000000004",
        "max_over_time((a + b)[1h30m:] offset 5m) > bool on (a) group_left (b) y @ 100.5",
        "a unless ignoring (b) topk without (c) (3, d @ start())",
        'label_replace(rate(x[1s500ms]), "a", "$1\\"", "b", "(.*)") / on () group_right () y',
    ],
)
def test_printing_an_expression_loses_nothing(expr):
    assert Printer().text(promql_parser.parse(expr)) == expr
