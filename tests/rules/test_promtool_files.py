"""Exported tests pass in promtool where their expectations hold, and fail where they do not."""

import numpy as np
import pytest

from poisonbound.core.errors import InputError
from poisonbound.families.rules.groups import Group, Rule
from poisonbound.families.rules.promql.resolving import resolve
from poisonbound.families.rules.promtool.cases import Case, Expectation
from poisonbound.families.rules.promtool.writing import rules_path, write_test
from poisonbound.families.rules.reference import evaluate
from poisonbound.families.rules.timeline import Samples

MINUTE = 60_000
NOW = 29_540_167 * MINUTE
CPU = (("__name__", "cpu"),)
HIGH = [Group("g", (Rule("High", "cpu > 10", True),))]


def minutes(values, first=NOW):
    return Samples(first + MINUTE * np.arange(len(values)), np.array(values, dtype=float))


def exact_case(groups, samples, version):
    """One expectation for each evaluation, as the reference gives it."""
    graph, first = resolve(groups, [CPU], version).graph, int(samples.times[0])
    run = evaluate(graph, {0: samples}, first, int(samples.times[-1]))
    [alert], [flags] = graph.alerts, run.firing
    assert 0 < flags.sum() < len(flags)
    ticks = zip(run.timeline.ticks[alert.node].tolist(), flags.tolist(), strict=True)
    claims = [Expectation([alert.rule.name], tick, tick, fires) for tick, fires in ticks]
    return Case("exact", {CPU: samples}, first, claims)


def noise(count, first=NOW):
    return minutes(np.random.default_rng(0).normal(20, 1, count), first)


def test_expectations_cover_exactly_their_times(promtool):
    spike, series = NOW + 3 * MINUTE, {CPU: minutes([1, 1, 1, 11, 1, 1, 1])}
    spans = {
        "before": (NOW, spike - 1, False),
        "after": (spike + 1, NOW + 6 * MINUTE, False),
        "between": (spike + 1, spike + 2, False),
        "at": (spike, spike, True),
    }
    right = [Case(name, series, NOW, [Expectation(["High"], *s)]) for name, s in spans.items()]
    assert promtool.failures(HIGH, *right) == ""
    wrong = [(NOW, spike, False), (spike, NOW + 6 * MINUTE, False), (NOW, spike - 1, True)]
    case = Case("wrong", series, NOW, [Expectation(["High"], *span) for span in wrong])
    assert promtool.failures(HIGH, case).count("exp:") == 3


def test_a_test_fails_without_its_rules(promtool, tmp_path):
    case = Case("quiet", {CPU: minutes([1, 1])}, NOW, [Expectation(["High"], NOW, NOW + MINUTE)])
    write_test(tmp_path / "a[1].yml", HIGH, [case], promtool.version)
    assert promtool.run(tmp_path / "a[1].yml") == ""
    rules_path(tmp_path / "a[1].yml").unlink()
    assert "rules_loaded" in promtool.run(tmp_path / "a[1].yml")


def test_values_keep_every_bit(promtool):
    values = [10.0, np.nextafter(10, 11), -1e-300, 1e300, np.nan, np.inf, -np.inf]
    assert promtool.failures(HIGH, exact_case(HIGH, minutes(values), promtool.version)) == ""


def test_text_stays_text(promtool):
    text = "a\"} 5\n# \\ {x}: 'é\u2028\x7f 🙂"
    labels = (*CPU, ("on", text), ("by", "no"))
    groups = [Group(text, (Rule("High: no", "cpu > 10 # [5m:]", True, labels={"n": "null"}),))]
    claim = Expectation(["High: no"], NOW, NOW, True, (*labels[1:], ("n", "null")))
    assert promtool.failures(groups, Case(text, {labels: minutes([11])}, NOW, [claim])) == ""


@pytest.mark.parametrize(
    ("expr", "interval"),
    [
        ("cpu > avg_over_time(cpu[20m:7m])", MINUTE),
        ("cpu > avg_over_time(cpu[6m:])", 2 * MINUTE),
        ("cpu > 20 and on () minute() < 30 and on () day_of_week() == 2", 5 * MINUTE),
    ],
)
def test_subqueries_and_the_calendar_stay_aligned(promtool, expr, interval):
    groups = [Group("g", (Rule("Odd", expr, True),), interval)]
    case = exact_case(groups, noise(60, NOW + 3 * MINUTE + 86_400_000), promtool.version)
    assert promtool.failures(groups, case) == ""


def test_subqueries_stay_aligned_between_evaluations(promtool):
    groups = [Group("g", (Rule("Odd", "cpu > max_over_time(cpu[3m:1m])", True),))]
    case = exact_case(groups, noise(60, NOW + 17_000), promtool.version)
    if promtool.version >= 3:
        assert promtool.failures(groups, case) == ""
    else:
        with pytest.raises(InputError, match="moves subquery steps"):
            promtool.failures(groups, case)


def slow_rules(reader):
    slow = (Rule("factor", "1", False), Rule("base", "cpu * on () factor", False))
    return [Group("g", slow, 5 * MINUTE), Group("g", (Rule("Odd", f"cpu > {reader}", True),))]


def test_a_slower_group_keeps_its_interval(promtool):
    groups = slow_rules("avg_over_time(base[10m])")
    assert promtool.failures(groups, exact_case(groups, noise(60), promtool.version)) == ""


def test_an_interval_that_promtool_cannot_keep_is_noted_or_refused(tmp_path):
    groups = slow_rules("base")
    with pytest.raises(InputError, match="every 1m, not every 5m"):
        write_test(tmp_path / "t.yml", groups, [exact_case(groups, noise(60), 3)], 3)
    flat = Case("flat", {CPU: minutes([1] * 9)}, NOW, [Expectation(["Odd"], NOW, NOW + 8 * MINUTE)])
    [note] = write_test(tmp_path / "t.yml", groups, [flat], 3)
    assert "every 1m, not every 5m" in note


def test_jittered_samples_stay_in_their_ranges(promtool):
    groups = [Group("g", (Rule("Odd", "cpu > avg_over_time(cpu[3m])", True),))]
    samples = noise(200)
    samples.times[1:] += np.random.default_rng(1).integers(-3, 4, 199)
    assert promtool.failures(groups, exact_case(groups, samples, promtool.version)) == ""


def test_a_range_past_promtools_limit_is_refused(tmp_path):
    groups = [Group("g", (Rule("Odd", "cpu > avg_over_time(cpu[1w])", True),))]
    case = Case("long", {CPU: noise(11_000)}, NOW, [Expectation(["Odd"], NOW, NOW + 10**9)])
    with pytest.raises(InputError, match="holds 10,080 samples"):
        write_test(tmp_path / "t.yml", groups, [case], 3)
