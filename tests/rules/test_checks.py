"""``rules check``. The plain evaluator confirms that what it reports is real."""

from itertools import product

import numpy as np
import pytest

from poisonbound import rules
from poisonbound.families.rules.promql.resolving import resolve
from poisonbound.families.rules.reading.sources import read_groups
from poisonbound.families.rules.reference import evaluate
from poisonbound.families.rules.timeline import Samples
from tests.rules.histories import Z_SCORE, rule_file

MEAN, SD = "avg_over_time(cpu[10m])", "stddev_over_time(cpu[10m])"


def found(*texts, **options):
    problems = rules.check(rules.RuleText(rule_file(*texts)), **options).problems
    return [problem.check for problem in problems]


def waiting(expr, wait="5m"):
    return {"alert": "Odd", "expr": expr, "for": wait}


def fires(rule, version, *sent, step=60_000):
    """Whether the rule fires on these samples, after a long and nearly flat history."""
    values = np.concatenate([20 + 1e-6 * (np.arange(400) % 2), *sent])
    samples = Samples(np.arange(len(values)) * step, values)
    groups = read_groups(rules.RuleText(rule_file(rule)))
    graph = resolve(groups, [(("__name__", "cpu"),)], version).graph
    return evaluate(graph, {0: samples}, 0, samples.times[-1], since=400 * step).firing[0].any()


@pytest.mark.parametrize(
    ("minutes", "sigmas", "wait", "version"),
    list(product([4, 9, 11, 25, 58, 61], [1.7, 3.02], [0, 2, 5], [2, 3])),
)
def test_a_step_is_reported_as_hidden_exactly_when_it_is(minutes, sigmas, wait, version):
    expr = Z_SCORE.replace("1h", f"{minutes}m").replace("> 3", f"> {sigmas}")
    rule = waiting(expr, f"{wait}m")
    checks = found(rule, prometheus_version=version)
    is_reported = bool({"cannot-fire", "step-hidden"} & set(checks))
    assert is_reported != fires(rule, version, np.full(80, 1e3))
    assert ("cannot-fire" in checks) != fires(expr, version, [1e3])


@pytest.mark.parametrize(
    "expr",
    [
        Z_SCORE.replace("1h", "6h"),
        "cpu > 1.5 * avg_over_time(cpu[6h])",
        "cpu / avg_over_time(cpu[6h:1m] offset 1m) > 1.5 and cpu > 30",
    ],
)
def test_a_reported_spike_does_blind_the_alert(expr):
    assert found(waiting(expr)) == ["spike-blinds"]
    assert fires(waiting(expr), 3, np.full(60, 100))
    assert not fires(waiting(expr), 3, [1e6], np.full(60, 100))


@pytest.mark.parametrize(
    "expr",
    [
        f"cpu > {MEAN} + 3 * {SD}",
        f"{MEAN} - {SD} * 4 > cpu or cpu > {MEAN} + 3 * {SD} + 5",
        f"3 < abs(({MEAN} - cpu) / ({SD} > 0))",
        f"(cpu - {MEAN}) / sqrt(stdvar_over_time(cpu[10m])) < -3 and on () up",
    ],
)
def test_a_band_is_recognised_however_it_is_written(expr):
    assert found(expr) == ["cannot-fire"]


@pytest.mark.parametrize(
    "rule",
    [
        f"cpu > {MEAN} + 2.9 * {SD}",
        f"cpu > {MEAN} + 3 * {SD} - 1",
        f"cpu > {MEAN} + 3 * {SD} or cpu > 90",
        f"cpu > bool {MEAN} + 3 * {SD}",
        f"cpu >= {MEAN} + 4 * {SD}",
        f"(cpu - {MEAN}) / {SD} < 3",
        f"memory > {MEAN} + 3 * {SD}",
        f"up unless cpu > {MEAN} + 3 * {SD}",
        f'cpu{{a="1"}} > ignoring (a) ({MEAN} + 3 * {SD})',
        f"cpu > {MEAN} + 3 * {SD}".replace("]", "] offset 1m"),
        waiting("cpu < 0.5 * avg_over_time(cpu[6h])"),
        waiting("rate(c[15m]) > 2 * avg_over_time(rate(c[15m])[6h:])"),
    ],
)
def test_a_rule_without_the_fault_is_not_reported(rule):
    assert found(rule) == []


def test_recording_rules_count_only_if_they_run_before_the_alert():
    band = [{"record": "mean", "expr": MEAN}, {"record": "sd", "expr": SD}]
    assert found(*band, "cpu > mean + 3 * sd") == ["cannot-fire"]
    assert found("cpu > mean + 3 * sd", *band) == []


def test_faster_samples_fill_a_window():
    assert found(f"cpu > {MEAN} + 3 * {SD}", scrape_interval="15s") == []
    assert fires(f"cpu > {MEAN} + 3 * {SD}", 3, [1e3], step=15_000)


def test_comments_switch_checks_off(command, tmp_path):
    rule = "  - alert: {}\n    for: 5m\n    expr: " + Z_SCORE + "{}\n"
    text = "groups:\n- name: g\n  rules:\n" + rule.format("A", "")
    text += "  # poisonbound: disable=step-hidden\n" + rule.format("B", "")
    text += rule.format("C", "  # poisonbound: disable=spike-blinds, step-hidden")
    (path := tmp_path / "r.yml").write_text(text)
    outcome = command("rules", "check", path, "--json")
    assert outcome.status == 1
    assert [(x["alert"], x["check"], x["file"], x["line"]) for x in outcome.json["problems"]] == [
        ("A", "step-hidden", str(path), 6),
        ("A", "spike-blinds", str(path), 6),
        ("B", "spike-blinds", str(path), 10),
    ]
    assert rules.check(path).to_frame()["line"].to_list() == [6, 6, 10]
    path.write_text(text + "# poisonbound: disable-file=step-hidden,spike-blinds\n")
    assert command("rules", "check", path).status == 0
