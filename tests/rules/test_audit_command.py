"""``rules audit`` from end to end: its answers, its gate, its exports and its refusals."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from poisonbound import InputError, rules
from poisonbound.cli.main import run
from poisonbound.families.rules.audit import findings, weakest_start
from tests.rules.histories import DOUBLED, FIRST, Z_SCORE, reply, rule_file, table

SUMMED = "sum(rate(c[5m])) > 2 * sum(rate(c[5m] offset 10m))"
GATE = ("--target", 60, "--min-lead", "10m")


@pytest.fixture
def audit(command, tmp_path, monkeypatch):
    """Run the command on these rules, and on a table or the text of a reply."""
    monkeypatch.chdir(tmp_path)

    def call(texts=(DOUBLED,), data=None, *options):
        Path("r.yml").write_text(rule_file(*texts))
        data = table() if data is None else data
        Path("data").write_text(data if isinstance(data, str) else data.write_csv())
        return command("rules", "audit", "r.yml", "--data", "data", "--starts", 2, *options)

    return call


def leads(outcome):
    return [
        (finding["lead"]["floor"], finding["lead"]["attack"])
        for signal in outcome.json["signals"]
        for finding in signal["findings"]
        if finding["attacker"] == "any"
    ]


def test_the_answer_comes_first_and_the_document_agrees(audit):
    assert audit().out.startswith(
        "Odd can be walked to 60 in 10 minutes without firing; no attacker can do it faster.\n"
    )
    outcome = audit([DOUBLED], table(), "--target", 100, "--target", "3x", "--json")
    [signal] = outcome.json["signals"]
    assert leads(outcome) == [(20, 20), (10, 10)]
    assert (signal["signal"], signal["alerts"], signal["interval"]) == ("cpu", ["Odd"], 60)
    assert [(x["attacker"], x["hold"], x["values"]) for x in signal["findings"][:2]] == [
        ("any", 900, [None, None]),
        ("in-range", 900, [20, 100]),
    ]
    assert outcome.json == rules.audit("r.yml", data="data", target=[100, "3x"], starts=2).to_dict()


def test_the_weakest_start_leads(audit):
    data = table(cpu=np.repeat([35.0, 20.0], 60))
    outcome = audit([DOUBLED], data, "--target", 60, "--json")
    assert leads(outcome) == [(0, 0)]
    assert outcome.json["signals"][0]["findings"][0]["start"] == "2026-03-02T00:10:00Z"
    assert leads(audit([DOUBLED], data, "--target", 60, "--json", "--starts", 1)) == [(10, 10)]


def test_drops_and_counters(audit):
    assert leads(audit(["cpu < cpu offset 10m / 2"], table(), "--target", 6, "--json")) == [
        (10, 10)
    ]
    counter = table(c=1200.0 * (np.arange(120) % 70))
    outcome = audit(["irate(c[5m]) > 2 * irate(c[5m] offset 10m)"], counter, "--json")
    assert outcome.json["signals"][0]["findings"][0]["target"] == 60
    assert leads(outcome)[0][1] == 10


def test_gaps_stay_gaps(audit):
    values = [20.0] * 50 + [None] * 30 + [50.0] * 20 + [120.0] * 20
    outcome = audit([DOUBLED], table(cpu=values), "--json")
    assert outcome.json["signals"][0]["backtest"]["Odd"]["firing"] == 10


@pytest.mark.parametrize(
    ("texts", "data", "options", "title"),
    [
        ([DOUBLED], table(value=20.0), (), "cpu"),
        ([DOUBLED], table(cpu=20.0, other=1.0).reverse(), (), "cpu"),
        ([DOUBLED.replace("cpu", 'cpu{a="b"}')], table(), (), 'cpu{a="b"}'),
        (
            [DOUBLED.replace("cpu", 'cpu{a=~"b.*"}')],
            table(),
            ("--series", "cpu{a='bc'}"),
            'cpu{a="bc"}',
        ),
        ([SUMMED], reply(({}, 20)), (), "sum(rate(c[5m]))"),
        ([SUMMED], reply(({"__name__": "signal:Odd"}, 20)), (), "sum(rate(c[5m]))"),
        ([SUMMED.replace("sum", "")], table(), ("--series", "rate(c[300s])"), "rate(c[5m])"),
        ([{"record": "cpu", "expr": "rate(c[5m])"}, DOUBLED], table(), (), "cpu"),
        (
            [{"record": "old", "expr": "cpu offset 10m"}, "cpu > 2 * old"],
            table(cpu=20.0, old=1.0),
            (),
            "cpu",
        ),
    ],
    ids=range(9),
)
def test_data_finds_its_signal(audit, texts, data, options, title):
    outcome = audit(texts, data, *GATE, *options)
    assert "walked to 60 in 10 minutes" in outcome.out, outcome.err
    assert f"on {title}\n" in outcome.out
    assert outcome.status == 0


@pytest.mark.parametrize(
    ("texts", "data", "options", "message"),
    [
        (["cpu > avg_over_time(cpu[1d] offset 1h)"], table(), (), "covers 2h, .* look back 1d1h"),
        ([DOUBLED], table(a=1.0, b=2.0), (), "matches no selector: it holds 'a', 'b'"),
        ([DOUBLED], reply(({"__name__": "memory"}, 1)), (), r"no selector.* cpu\[7d\]"),
        ([SUMMED], table(c=np.arange(120.0)), (), "holds only its input 'c'"),
        (["rate(c[5m]) > rate(c[1h])"], table(c=np.arange(120.0) % 2), (), "as no counter does"),
        (["topk(1, cpu > cpu offset 5m)"], table(), (), "Odd: it uses topk"),
        ([DOUBLED], pl.concat([table(), table(cpu=1.0)]), (), "two values at one time"),
        ([DOUBLED], table().drop("time"), (), "--time"),
        ([DOUBLED], table(9, step=-(10**8)), (), "past the limit of 10,000,000 evaluations"),
        ([DOUBLED], table(cpu=0.0), (), "median of cpu is 0"),
        ([DOUBLED], table(), ("--valid", "0:50"), "outside the values that can be sent"),
        ([DOUBLED], table(), ("--min-lead", "1h"), "needs a stated target"),
        ([DOUBLED], table(), ("--alert", "Other"), "no alert 'Other'"),
        ([DOUBLED], table(), ("--export-test", "r.yml"), "would overwrite the input"),
    ],
    ids=range(14),
)
def test_bad_input_is_refused(audit, texts, data, options, message):
    outcome = audit(texts, data, *options)
    assert outcome.status == 2
    assert re.search(message, outcome.err), outcome.err


def test_the_gate_judges_the_floor(audit):
    assert audit([DOUBLED], table(), *GATE).status == 0
    assert audit([DOUBLED], table(), *GATE, "--min-lead", "601s").status == 1
    assert audit([DOUBLED], table(), *GATE, "--max-lead", "2m").status == 0
    ceiling = {"alert": "High", "expr": "cpu > 50"}
    assert audit([DOUBLED, ceiling], table(), *GATE, "--min-lead", "52w").status == 0
    assert (
        audit([DOUBLED, ceiling], table(), *GATE, "--min-lead", "1h", "--alert", "Odd").status == 1
    )


@pytest.mark.parametrize(
    ("texts", "data", "failure"),
    [
        ([DOUBLED, "topk(1, cpu > cpu offset 5m)"], table(), "it uses topk"),
        ([DOUBLED, "other > other offset 1m"], table(), "no data for 'other'"),
        ([f"{DOUBLED} unless muted"], table(), "--absent muted"),
        ([DOUBLED], reply(({"__name__": "cpu"}, 20), warnings=["a store is down"]), "partial"),
        ([f"{DOUBLED} or cpu > 9 * cpu offset 1w"], table(), "further than the data goes"),
        (["cpu > cpu offset 10m - 99"], table(), "fires on most of the history"),
        (["cpu > 0.5 * cpu offset 70m"], table(), "fires on most of the history"),
        (["cpu > 2 * cpu offset 2h"], table(), "only just fills the windows"),
        (
            [DOUBLED],
            table().with_columns(time=FIRST + np.cumsum(np.repeat([60, 15], [90, 30]))),
            "now has a sample every 15s",
        ),
        ([SUMMED], table(step=120, value=20.0), "has a sample every 2m"),
        (
            [DOUBLED],
            pl.concat([table(h=pl.Series(["a"] * 120), cpu=20.0), table(5, h="b", cpu=1.0)]),
            "short",
        ),
    ],
    ids=range(11),
)
def test_what_is_not_proved_fails_the_gate(audit, texts, data, failure):
    outcome = audit(texts, data, *GATE, "--json", "--max-lead", "3h")
    assert outcome.status == 1
    [said] = outcome.json["gate"]["failures"]
    assert failure in said


def test_an_alert_on_a_counters_total_does_not_cover_its_rate(audit):
    seasonal = "irate(c[5m]) > 2 * irate(c[5m] offset 10m) or irate(c[5m]) > irate(c[5m] offset 1w)"
    texts = [seasonal, {"alert": "Restarted", "expr": "c < 1000"}]
    steady = "--rule-out", "nan", "--rule-out", "gaps"
    outcome = audit(texts, table(c=1200.0 * np.arange(1, 121)), *GATE, *steady, "--json")
    [said] = outcome.json["gate"]["failures"]
    assert "further than the data goes" in said


def test_a_start_in_the_middle_of_an_incident_is_no_evidence(audit):
    texts = ["avg_over_time(cpu[10m]) > 1.5 * avg_over_time(cpu[20m] offset 10m)"]
    data, options = table(cpu=np.repeat([20.0, 90.0], [115, 5])), (*GATE, "--valid", "0:100")
    options += "--rule-out", "gaps"
    alone = audit(texts, data, *options, "--starts", 1)
    assert alone.status == 1
    assert alone.out.startswith("Nothing is proved")
    assert "fires whatever is sent" in alone.out
    both = audit(texts, data, *options, "--json")
    assert both.status == 0
    assert leads(both) == leads(audit(texts, table(), *options, "--json"))


@pytest.mark.parametrize(("valid", "status"), [("0:100", 0), ("0:60", 1), ("15:100", 1)])
def test_a_valid_range_that_the_history_contradicts_fails_the_gate(audit, valid, status):
    data = table(cpu=np.repeat([20.0, 10.0, 100.0, 20.0], [50, 1, 1, 68]))
    outcome = audit([DOUBLED], data, *GATE, "--valid", valid)
    assert outcome.status == status
    assert ("Widen --valid" in " ".join(outcome.out.split())) == bool(status)


@pytest.mark.parametrize(
    ("interval", "read", "status"),
    [("5m", "old", 1), ("4m", "old", 0), ("5m", "last_over_time(old[10m])", 0)],
)
def test_a_record_that_expires_before_the_next_is_stored_fails_the_gate(interval, read, status):
    slow = {
        "name": "a",
        "interval": interval,
        "rules": [{"record": "old", "expr": "cpu offset 30m"}],
    }
    alerts = {"name": "b", "rules": [{"alert": "Odd", "expr": f"cpu > 2 * {read}"}]}
    text = rules.RuleText(json.dumps({"groups": [slow, alerts]}))
    found = rules.audit(text, data=table(), target=60, min_lead="10m", starts=1)
    assert found.signals[0].weakest.lead.floor >= 30
    assert ["4m or less" in said for said in found.gate.failures] == [True] * status


def test_prometheus_confirms_the_spike_that_overflows(audit, promtool):
    data = table(cpu=np.random.default_rng(0).normal(20, 1, 120))
    files = "--export-test", "t.yml", "--report", "r.html"
    outcome = audit([Z_SCORE], data, "--prometheus-version", promtool.version, *files)
    assert "1 sample of 1.3" in outcome.out
    assert "--valid rules it out" in outcome.out
    assert promtool.run("t.yml") == ""


def test_alerts_that_learn_nothing_and_absent_metrics_do_not_fail_it(audit):
    texts = [f"{DOUBLED} unless muted", "up == 0", {"alert": "Top", "expr": "topk(1, cpu) > 99"}]
    outcome = audit(texts, table(), *GATE, "--absent", "muted", "--json")
    assert outcome.status == 0
    assert [each["alert"] for each in outcome.json["skipped"]] == ["Top"]


def test_many_series_are_ranked_alike_on_any_number_of_processes(audit):
    data = reply(*(({"__name__": "cpu", "host": str(x)}, x) for x in (10, 40, 20)))
    outcome = audit([DOUBLED], data, "--target", 60, "--json")
    assert [signal["labels"]["host"] for signal in outcome.json["signals"]] == ["40", "20", "10"]
    assert audit([DOUBLED], data, "--target", 60, "--json", "--jobs", 2).out == outcome.out


def test_a_cluster_gives_the_same_answer(audit):
    distributed = pytest.importorskip("distributed")
    data = reply(*(({"__name__": "cpu", "host": str(x)}, x) for x in (10, 40, 20)))
    line = [DOUBLED], data, *GATE, "--valid", "0:30000", "--json"
    where = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **where) as cluster:
        spread = audit(*line, "--scheduler", cluster.scheduler_address)
        assert any(step.finish == "memory" for step in cluster.scheduler.transition_log)
    assert spread.out == audit(*line).out
    assert leads(spread) == [(0, 0), (10, 10), (20, 20)]


@pytest.mark.parametrize("past", ["cpu[7d]", "cpu[3h:1s]"])
def test_a_range_too_long_for_promtool_is_refused_before_the_audit(audit, monkeypatch, past):
    monkeypatch.delattr(weakest_start, "lead_floor")
    texts = [f"cpu > 2 * avg_over_time({past})"]
    outcome = audit(texts, table(11_000), "--export-test", "t.yml")
    assert outcome.status == 2
    assert "stops at 10,000" in outcome.err


@pytest.mark.parametrize("expr", ["abs(cpu - avg_over_time(cpu[1h])) > 4", SUMMED])
def test_prometheus_confirms_the_exported_attacks(audit, promtool, expr):
    data = table(value=np.random.default_rng(0).normal(20, 0.5, 120))
    files = "--export-test", "t.yml", "--export-attack", "a.csv"
    outcome = audit(
        [expr], data, "--target", 45, "--prometheus-version", promtool.version, "--json", *files
    )
    assert promtool.run("t.yml") == ""
    attack = pl.read_csv("a.csv").filter(attacker="any")
    finding = outcome.json["signals"][0]["findings"][0]
    assert attack.columns == ["signal", "attacker", "target", "time", "value"]
    assert attack["time"][0] == finding["start"]
    assert attack["value"][finding["lead"]["attack"] :].to_list() == [45] * 15
    stricter = Path("t.rules.yml").read_text().replace("> 4", "> 3.9").replace("> 2", "> 1.4")
    Path("t.rules.yml").write_text(stricter)
    assert promtool.run("t.yml")


@pytest.mark.parametrize(
    ("name", "wrong"),
    [
        ("lead_floor", lambda floor: replace(floor, floor=floor.floor + 1)),
        ("shortest_attack", lambda attack: replace(attack, values=np.full(25, 60.0))),
        ("shortest_attack", lambda attack: replace(attack, values=np.full(25, 20.0))),
    ],
)
def test_a_beaten_floor_or_a_false_attack_is_never_printed(audit, name, wrong, monkeypatch, capsys):
    audit()
    module = weakest_start if name == "lead_floor" else findings
    real = getattr(module, name)
    monkeypatch.setattr(module, name, lambda *asked, **more: wrong(real(*asked, **more)))
    assert run(["rules", "audit", "r.yml", "--data", "data", "--starts", "1"]) == 3
    assert capsys.readouterr().out == ""


def test_names_and_labels_stay_text(audit):
    evil = "<script>\x1b[2J$x$"
    texts = [{"alert": evil, "expr": f"{DOUBLED} # {evil}", "annotations": {"a": evil}}]
    data = reply(({"__name__": "cpu", "host": evil}, 20), ({"__name__": "cpu"}, 10))
    outcome = audit(texts, data, "--target", 60, "--report", "r.html")
    page = Path("r.html").read_text()
    assert "\x1b" not in outcome.out + page
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert page.count("past the threshold") == page.count("<svg") == 2


def test_the_drawn_threshold_is_the_rules():
    from poisonbound.families.rules.audit.chart_data import history_course

    [signal] = rules.audit(
        expr="cpu / avg_over_time(cpu[1h]) > 1.5", data=table(), starts=1
    ).signals
    course = history_course(signal.series)
    assert (course.alerting == (course.grid > 30)[:, None]).all()
    assert course.alerting.any()


def test_python_takes_frames_and_names_its_own_keywords():
    pandas = pytest.importorskip("pandas")
    times = pandas.to_datetime(FIRST + 60 * np.arange(120), unit="s")
    frame = pandas.DataFrame({"cpu": 20.0}, index=times)
    found = rules.audit(rules.RuleText(rule_file(DOUBLED)), data=frame, starts=1)
    assert found.to_frame()["attacker", "floor"].rows() == [("any", 10), ("in-range", 10)]
    assert str(found).startswith("Odd can be walked")
    with pytest.raises(InputError, match="`min_lead` needs a stated target, such as `target=60`"):
        rules.audit(expr=DOUBLED, data=frame, min_lead="1h")


def test_python_never_writes_over_its_input(audit):
    audit()
    found = rules.audit("r.yml", data="data", starts=1)
    for write in (found.to_html, found.export_attack, found.export_test):
        with pytest.raises(InputError, match="would overwrite the input"):
            write("r.yml")


def test_the_pandas_translations_fire_when_pandas_does():
    pandas = pytest.importorskip("pandas")
    page = (Path(__file__).parents[2] / "docs" / "translating-rules.md").read_text(encoding="utf-8")
    page = page.partition("## pandas")[2]
    pairs = [(a, rule_file(b)) for a, b in re.findall(r"^\| `(.*)` \| `(.*)` \|$", page, re.M)]
    pairs += re.findall(r"`(x > .*?ewm.*?)`.*```yaml\n(.*)```", page.split("|\n\n")[-1], re.S)
    times = pandas.to_datetime(FIRST + 60 * np.arange(400), unit="s")
    x = pandas.Series(20 + np.random.default_rng(1).standard_t(2, 400), times, name="x")
    assert len(pairs) == 6
    for condition, text in pairs:
        expected = eval(condition, {"x": x, "r": x.rolling("1h")}).sum()
        found = rules.audit(rules.RuleText(text), data=x.to_frame(), starts=1, target="1x")
        assert [each.firing for each in found.signals[0].backtest.values()] == [expected], condition
        assert expected


def test_the_detector_audit_points_a_prometheus_user_here(command, tmp_path):
    (path := tmp_path / "reply.json").write_text(reply(({"__name__": "cpu"}, 20), count=5))
    assert command("audit", path).err.count("poisonbound rules audit") == 1
