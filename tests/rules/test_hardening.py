"""``rules harden``: what it proves, what it picks, and how the new alerts behave afterwards."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from poisonbound import InputError, rules
from poisonbound.families.rules.backtest import backtest
from poisonbound.families.rules.promql.resolving import resolve
from poisonbound.families.rules.timeline import Samples
from tests.rules.histories import DOUBLED, FIRST, Z_SCORE, rule_file, table
from tests.rules.standard_cases import CASES, CPU, MINUTE, SIGNAL

DAY = 1440
ASKED = {"target": 60, "min_lead": "12h", "starts": 2}


def harden(expr=Z_SCORE, data=None, **options):
    data = table(len(CPU), cpu=CPU) if data is None else data
    return rules.harden(expr=expr, data=data, **ASKED | options)


def fired(found, values):
    """The minutes at which each added alert fires on these samples. NaN is a gap."""
    graph, names = resolve(found.after.groups, [SIGNAL], 3).graph, [x.name for x in found.added]
    times, kept = MINUTE * np.arange(len(values)), ~np.isnan(values)
    alerts = backtest(graph, {0: Samples(times[kept], values[kept])}, 0, times[-1]).alerts
    firing = {x.alert.rule.name: np.flatnonzero(x.firing) for x in alerts}
    return {name.removeprefix("Alert"): firing[name] for name in names if len(firing[name])}


@pytest.fixture(scope="module")
def both_ways():
    return harden(target=[60, 0])


@pytest.mark.parametrize("case", [x for x in CASES if x.attacker == "any"], ids=lambda x: x.name)
def test_each_standard_rule_passes_the_gate_and_fires_on_its_attacks(case):
    found = harden(case.rule.expr, for_=f"{case.rule.pending}ms", valid="0:100", starts=1)
    assert found.passed
    assert [x.chosen.firing for x in found.choices] == [0]
    attacks = [x.values for x in found.before.signals[0].findings if x.values is not None]
    assert attacks
    for values in attacks:
        assert fired(found, np.append(CPU, values))["Ceiling"].min() >= len(CPU)


def test_the_guarantee_is_what_an_audit_of_the_text_proves(both_ways):
    data, text = table(len(CPU), cpu=CPU), rules.RuleText(both_ways.text)
    audit = rules.audit(text, data=data, target=[52, 4], min_lead="12h", starts=1, max_lead="1d")
    assert audit.gate.passed
    for finding, choice in zip(audit.signals[0].findings[::2], both_ways.choices, strict=True):
        assert choice.chosen.remedy.growth
        assert 12 * 60 <= choice.chosen.lead / MINUTE <= finding.lead.floor <= finding.lead.attack


def test_the_written_guarantee_names_what_the_proof_assumed():
    data = table(count=240, step=30)
    found = harden(DOUBLED, data, target="3x", min_lead="1w", valid="0:1234567.5")
    (said,) = (each.guarantee for each in found.added)
    assumed = "a sample every 30s, an evaluation every 1m, values from 0 to 1234567.5 and no NaN"
    assert f"{assumed}. It holds despite gaps" in said
    assert "exactly that level, on the series in the history" in said
    assert "fixed by the medians in the history" in said


def test_the_remedy_with_the_fewest_firings_is_chosen():
    values = CPU.copy()
    values[[100, 900]] = 70
    frame = harden(data=table(len(CPU), cpu=values)).to_frame()
    assert frame.select("remedy", "sustain", "firing", "chosen").rows() == [
        ("rising ceiling", 0, 2, False),
        ("rising ceiling", 300, 0, True),
        ("fixed ceiling", 0, 2, False),
        ("fixed ceiling", 300, 0, False),
    ]


def test_a_year_of_growth_at_five_percent_a_week_fires_nothing(both_ways):
    growth = 1.05 ** (np.arange(365 * DAY) / (7 * DAY))
    values = np.resize(CPU, len(growth)) * growth
    assert values[-DAY:].min() > 3 * 60
    assert not fired(both_ways, values)
    values[-15:] *= 3
    assert list(fired(both_ways, values)) == ["Ceiling"]


@pytest.mark.parametrize("gap", [DAY, 3 * DAY])
def test_a_gap_is_noticed_and_loosens_nothing(both_ways, gap):
    back = len(CPU) + gap
    honest = fired(both_ways, np.concatenate([CPU, np.full(gap, np.nan), CPU]))
    assert list(honest) == ["Missing"]
    assert list(honest["Missing"] - len(CPU)) == list(range(9, 59))
    attacked = fired(both_ways, np.concatenate([CPU, np.full(gap, np.nan), np.full(2 * DAY, 60)]))
    assert attacked["Ceiling"].min() == back
    assert back + 12 * 60 < attacked["Ceiling"].max() < back + DAY


def test_a_flat_stretch_and_a_restart_leave_no_mark(both_ways):
    assert not fired(both_ways, np.concatenate([CPU, np.full(3 * DAY, 20.0), CPU]))
    values = np.concatenate([CPU, np.full(3, np.nan), np.zeros(2), CPU])
    values[-DAY] = 3
    found = fired(both_ways, values)
    assert list(found) == ["Floor"]
    assert list(found["Floor"]) == [len(CPU) + 3, len(CPU) + 4, len(values) - DAY]


def test_an_outage_is_never_learned(both_ways):
    assert len(fired(both_ways, np.append(CPU, np.zeros(5 * DAY)))["Floor"]) == 5 * DAY


def test_a_new_series_is_held_to_the_limit_until_it_has_a_past(both_ways):
    assert not fired(both_ways, CPU)
    assert list(fired(both_ways, np.full(2 * DAY, 60.0))["Ceiling"]) == list(range(13 * 60))


def test_one_alert_serves_a_fleet_of_unlike_sizes():
    parts = [
        table(len(CPU), cpu=CPU * size, host=pl.repeat(f"h{size}", len(CPU), eager=True))
        for size in (1, 30, 1000)
    ]
    found = harden(data=pl.concat(parts), target="3x", starts=1)
    [choice] = found.choices
    assert (found.passed, len(found.added), len(found.after.signals)) == (True, 1, 3)
    assert (choice.chosen.remedy.kind, choice.chosen.firing) == ("rising ceiling", 0)
    assert choice.trials[-1].firing > len(CPU)


def test_each_selector_gets_the_labels_of_its_own_alert():
    alerts = [
        {"alert": x, "expr": DOUBLED.replace("cpu", f'cpu{{job="{x}"}}'), "labels": {"team": x}}
        for x in "ab"
    ]
    data = table(**{'cpu{job="a"}': 20.0, 'cpu{job="b"}': 30.0})
    found = rules.harden(rules.RuleText(rule_file(*alerts)), data=data, **ASKED)
    assert [(x.expr.split()[0], x.labels) for x in found.added] == [
        ('cpu{job="a"}', {"team": "a"}),
        ('cpu{job="b"}', {"team": "b"}),
    ]


SHAPES = {
    "counter": ("rate(c[5m]) > 2 * rate(c[5m] offset 10m)", table(300, c=1200.0 * np.arange(300))),
    "expression": ("sum(rate(c[5m])) > 2 * sum(rate(c[5m] offset 10m))", table(300)),
    "quick scrapes": (DOUBLED, table(1200, step=15)),
    "slow scrapes": ("cpu > 2 * avg_over_time(cpu[1h])", table(60, step=600)),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_prometheus_sees_the_new_alerts_fire_on_the_old_attacks(shape, promtool, tmp_path):
    asked = {"target": [60, 0], "min_lead": "1h", "starts": 1, "hold": "20m"}
    found = harden(*SHAPES[shape], prometheus_version=promtool.version, **asked)
    assert found.passed
    assert [x.chosen.remedy.kind for x in found.choices] == ["rising ceiling", "sinking floor"]
    assert not found.export_test(test := tmp_path / "test.yml")
    assert not promtool.run(test)
    assert all(f"Alert{x} fires as" in test.read_text() for x in ("Ceiling", "Floor"))
    beside = tmp_path / "test.rules.yml"
    beside.write_text(beside.read_text().replace("AlertCeiling", "Other"))
    assert promtool.run(test)


@pytest.mark.parametrize("signal", ["cpu", "(sum(good) / sum(total))"])
def test_prometheus_fires_on_missing_data_while_a_ratio_is_nan(signal, promtool, tmp_path):
    past = "avg_over_time(cpu[10m])" if signal == "cpu" else f"avg_over_time({signal}[10m:1m])"
    asked = {"target": 0, "min_lead": "1h", "starts": 1, "prometheus_version": promtool.version}
    found = harden(f"{signal} < {past} / 2", table(300), **asked)
    assert found.passed
    (tmp_path / "new.yml").write_text(found.text)
    # One NaN at minute 20, and an outage from minute 40 to 139.
    course = "{0}x19 {1} {0}x18 " + "{1} " * 100 + "{0}x20"
    inputs = {"cpu": (20, "NaN"), "good": (20, 0), "total": (1, 0)}
    firing = [{"labels": '{alertname="AlertMissing"}', "value": 1}]
    checks = [
        {
            "expr": 'count by (alertname) (ALERTS{alertname=~"Alert.+"})',
            "eval_time": f"{minute}m",
            "exp_samples": firing * (50 <= minute < 140),
        }
        for minute in (20, 21, 39, 47, 50, 139, 140)
    ]
    series = [{"series": name, "values": course.format(*x)} for name, x in inputs.items()]
    case = {"interval": "1m", "input_series": series, "promql_expr_test": checks}
    (test := tmp_path / "test.yml").write_text(
        json.dumps({"rule_files": ["new.yml"], "tests": [case]})
    )
    assert not promtool.run(test)


def test_a_selector_without_a_name_never_reads_the_new_alerts():
    records = [{"record": "picked", "expr": '{kind="load", seen=""}', "labels": {"seen": "1"}}]
    text = rules.RuleText(rule_file(*records, DOUBLED.replace("cpu", "picked")))
    found = rules.harden(text, data=table(**{'cpu{kind="load"}': 20.0}), **ASKED)
    assert (found.passed, found.added[0].labels) == (True, {"seen": "1"})


def test_a_term_older_than_the_data_fails_only_a_gate_that_rests_on_it():
    expr = "cpu > 2 * (cpu offset 1w or cpu offset 10m)"
    assert not rules.audit(expr=expr, data=table(), target=60, min_lead="5m").gate.passed
    found = harden(expr, table())
    assert found.passed
    assert "does not rest on that term" in found.after.notes[0]


def test_the_rules_of_a_server_come_back_as_one_file_that_it_loads(prometheus):
    times = FIRST + 60 * np.arange(121)
    routed = {"alert": "Odd", "expr": DOUBLED, "labels": {"paged": "yes"}}
    server = prometheus({"cpu": (times, np.full(121, 20.0))}, rule_file(routed))
    asked = {"prometheus": server.url, "end": int(times[-1]), **ASKED}
    found = rules.harden(**asked)
    assert "Load it in place of the old files" in found.to_dict()["notes"][0]
    server.load(found.text)
    [group] = server.get("rules")["groups"]
    assert {x["name"]: x["labels"] for x in group["rules"]} == dict.fromkeys(
        ["Odd", "OddCeiling"], routed["labels"]
    )
    assert repr(rules.harden(**asked)).startswith("Nothing to add")


@pytest.fixture
def run(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("r.yml").write_text(rule_file(DOUBLED))
    table().write_csv("cpu.csv")
    common = ("rules", "harden", "r.yml", "--data", "cpu.csv", "--starts", 1)
    return lambda *options: command(*common, *options)


def test_the_command_shows_remedies_and_a_diff_and_writes_the_file(run):
    asked = ("--target", 60, "--min-lead", "1d")
    outcome = run(*asked, "--out", "new.yml", "--report", "r.html", "--export-test", "t.yml")
    assert outcome.status == 0
    assert outcome.out.startswith(
        "With 1 alert added, every attack is proved to take at least 1 day"
    )
    assert all(x in outcome.out for x in ("fixed ceiling (chosen)", "+++ r.yml", "Wrote new.yml."))
    assert "cpu &gt; 51" in Path("r.html").read_text()
    found = rules.harden("r.yml", data="cpu.csv", target=60, min_lead="1d", starts=1)
    assert Path("new.yml").read_text() == found.text
    assert run(*asked, "--json").json == found.to_dict()
    assert found.to_dict()["targets"] == ["60", "52"]


def test_if_no_remedy_is_proved_it_tells_the_best_and_writes_nothing(run):
    Path("r.yml").write_text(rule_file(DOUBLED, interval="30m"))
    outputs = ("--out", "new.yml", "--report", "r.html", "--export-test", "t.yml")
    outcome = run("--target", 60, "--min-lead", "1d", *outputs)
    assert outcome.status == 1
    assert outcome.out.startswith("No remedy proves a lead of 1 day for cpu; the best is 0.")
    assert sorted(path.name for path in Path().iterdir()) == ["cpu.csv", "r.yml"]
    with pytest.raises(InputError, match="there are no hardened rules"):
        rules.harden("r.yml", data="cpu.csv", **ASKED).write("new.yml")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--target 60 --min-lead 1d --out r.yml", "would overwrite the input r.yml"),
        ("--target 60 --min-lead 1d --out cpu.csv", "would overwrite the input cpu.csv"),
        ("--target 60 --min-lead 1d --out . --export-test t.yml", "would overwrite the input"),
        ("--target 60 --min-lead 1d --out t.rules.yml --export-test t.yml", "overwrite the output"),
        ("--target 60 --out new.yml", "say what to prove"),
        ("--min-lead 1d --out new.yml", "needs a stated target"),
        ("--target 20 --min-lead 1d --out new.yml", "is the median of the history"),
        ("--target 60 --min-lead 1d --margin 1 --out new.yml", "--margin"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(run, options, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = run(*options.split())
    assert (outcome.status, cause in outcome.err) == (2, True), outcome.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
