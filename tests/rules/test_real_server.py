"""``rules audit --prometheus`` against real servers."""

import json
import time

import httpx
import numpy as np
import pytest

from poisonbound import InputError, rules
from poisonbound.families.rules.audit.metrics import labels_of
from poisonbound.families.rules.reading.sources import read_groups
from poisonbound.families.rules.server import pages
from poisonbound.families.rules.server.client import connected
from poisonbound.families.rules.server.options import ServerOptions
from poisonbound.families.rules.server.status import rules_of
from tests.rules.histories import DOUBLED, FIRST, Z_SCORE, rule_file
from tests.rules.prometheus import as_reply

TIMES = FIRST + 60 * np.arange(2881)
END = int(TIMES[-1])
QUICK = {"end": END, "target": 60, "starts": 2, "max_lead": "3h"}
FLAT = (TIMES, np.full(len(TIMES), 20.0))


def noisy(seed, times=TIMES):
    return times, np.random.default_rng(seed).normal(20, 1, len(times))


def client_of(server):
    return connected(ServerOptions(server.url), lambda _: None)


def test_no_sample_is_lost_or_doubled_at_the_borders_of_pages(prometheus, monkeypatch):
    # With a sample every millisecond, each border has one on it and one on either side.
    times = FIRST + np.arange(3001) / 1000
    series = {'a{on="x"}': noisy(0, times), 'a{on="y"}': (times[5:8], [np.nan, np.inf, -np.inf])}
    server = prometheus(series, flags=["--query.max-samples=100"])
    monkeypatch.setattr(pages, "_MOST_STEPS", 37)
    with client_of(server) as client:
        pager = pages.Pager(client, FIRST * 1000 + 3000)
        for query in (pages.Query("a"), pages.Query('a{on="x"}', step=1)):
            found = pager.fetch(query, 3000)
            assert len(found) == (1 if query.step else 2)
            for name, (at, values) in list(series.items())[: len(found)]:
                inside = at > FIRST
                samples = found[labels_of(name)]
                np.testing.assert_array_equal(samples.times, np.rint(at * 1000)[inside])
                np.testing.assert_array_equal(samples.values, np.asarray(values)[inside])


def test_a_server_and_a_file_give_the_same_findings(prometheus, command, tmp_path):
    series = {'cpu{host="a"}': noisy(1), 'cpu{host="b"}': noisy(2, np.delete(TIMES, range(90, 99)))}
    (file := tmp_path / "r.yml").write_text(rule_file(Z_SCORE))
    (data := tmp_path / "data.json").write_text(as_reply(series))
    server = prometheus(series, file.read_text(), flags=["--query.max-samples=500"])
    with pytest.raises(httpx.HTTPStatusError, match="422"):
        server.get("query", query="cpu[3d]", time=END)
    common = ("rules", "audit", "--target", 30, "--starts", 3, "--max-lead", "6h", "--json")
    saved = command(*common, file, "--data", data, "--prometheus-version", server.version).json
    assert len(saved["signals"]) == 2
    assert saved["signals"][0]["findings"][0]["lead"]["attack"]
    assert command(*common, "--prometheus", server.url, "--end", END).json == saved
    assert command(*common, file, "--prometheus", server.url, "--end", END).json == saved


def test_an_expression_is_fetched_as_its_export_would_be(prometheus, tmp_path):
    times = FIRST + 7 + 15 * np.arange(12_000)
    series = {f'hits_total{{on="{x}"}}': (times, np.cumsum(noisy(x, times)[1])) for x in range(2)}
    expr, end = "sum(rate(hits_total[5m])) > 2 * sum(rate(hits_total[5m] offset 10m))", times[-1]
    server = prometheus(series, settings={"scrape_interval": "15s"})
    [query] = rules.check(expr=expr, scrape_interval="15s").signals[0].queries()
    saved = httpx.get(f"{server.url}/api/v1/query", params={"query": query, "time": end})
    (data := tmp_path / "data.json").write_text(saved.text)
    asked = {"expr": expr, "starts": 2, "max_lead": "1h"}
    found = rules.audit(prometheus=server.url, end=end, **asked)
    assert len(found.signals[0].series.samples.times) > 11_000
    assert found.to_dict() == (
        rules.audit(data=data, prometheus_version=server.version, **asked).to_dict()
    )


def test_the_rules_are_those_that_the_server_loaded(prometheus):
    text = rule_file(
        {"record": "cpu:mean", "expr": "avg_over_time(cpu[1h])", "labels": {"on": "no"}},
        {
            "alert": "Odd",
            "expr": "cpu > ignoring (on) 2 * cpu:mean",
            "for": "1m30s500ms",
            "keep_firing_for": "10m",
            "labels": {"team": "007", "page": "true"},
            "annotations": {"summary": "é: {{ $value }}\n # more"},
        },
        interval="30s",
        limit=7,
    )
    server = prometheus({"cpu": FLAT})
    with client_of(server) as client:
        with pytest.raises(InputError, match="has loaded no alerts"):
            rules_of(client)
        server.load(text)
        [group] = read_groups(rules_of(client).text)
    assert (group.name, group.interval, group.limit) == ("g", 30_000, 7)
    record, alert = group.rules
    assert (record.name, record.is_alert, record.labels) == ("cpu:mean", False, {"on": "no"})
    assert (alert.pending, alert.keep_firing) == (90_500, 600_000)
    assert alert.labels == {"team": "007", "page": "true"}
    assert alert.annotations == {"summary": "é: {{ $value }}\n # more"}


def test_groups_keep_the_order_of_their_dependencies(prometheus):
    groups = [
        {"name": "z", "rules": [{"record": "now", "expr": "last_over_time(cpu[2m])"}]},
        {"name": "m", "rules": [{"record": "usual", "expr": "avg_over_time(now[1h])"}]},
        {"name": "a", "rules": [{"alert": "Odd", "expr": "now > 1.5 * usual", "for": "2m"}]},
    ]
    text = rules.RuleText(json.dumps({"groups": groups}))
    server = prometheus({"cpu": FLAT}, text.text)
    assert [group["name"] for group in server.get("rules")["groups"]] == ["a", "m", "z"]
    loaded, given = (rules.audit(x, prometheus=server.url, **QUICK) for x in (None, text))
    assert [group.name for group in loaded.groups] == ["z", "m", "a"]
    assert loaded.to_dict() == given.to_dict()


def test_the_servers_settings_count_unless_others_are_given(prometheus):
    server = prometheus(
        {"cpu": FLAT}, settings={"evaluation_interval": "20s"}, flags=["--query.lookback-delta=1m"]
    )
    found = rules.audit(expr=DOUBLED, prometheus=server.url, min_lead="1m", **QUICK)
    assert (found.version, found.groups[0].interval) == (server.version, 20_000)
    assert ["lookback-delta" in failure for failure in found.gate.failures] == [True]
    other = {"prometheus_version": 5 - server.version, "evaluation_interval": "2m"}
    found = rules.audit(expr=DOUBLED, prometheus=server.url, **other, **QUICK)
    assert (found.version, found.groups[0].interval) == (5 - server.version, 120_000)


def test_all_that_another_alert_on_the_signal_reads_is_fetched(prometheus):
    server = prometheus({"cpu": FLAT, "muted": FLAT, "other": FLAT})

    def audit(*ceiling):
        alerts = [{"alert": name, "expr": expr} for name, expr in [*ceiling, ("Else", "other > 1")]]
        text, stages = rules.RuleText(rule_file(DOUBLED, *alerts)), []
        found = rules.audit(text, prometheus=server.url, progress=stages.append, **QUICK)
        assert not found.doubts
        assert "Fetching 'cpu': 0%" in stages
        assert not any("other" in stage for stage in stages)
        return found.signals[0].weakest.lead

    assert audit(("High", "cpu > 45 unless no_such_series")).unreachable
    assert audit(("High", "cpu > 45 unless muted")).attack == 10


def test_the_default_history_covers_what_the_rules_look_back(prometheus):
    times = END - 3600 * np.arange(24 * 40)[::-1]
    server = prometheus({"cpu": noisy(3, times)})
    text = rule_file(
        {"record": "usual", "expr": "avg_over_time(cpu[2d] offset 3d)"},
        "cpu > 2 * usual offset 5d",
        interval="1h",
    )
    found = rules.audit(rules.RuleText(text), prometheus=server.url, **QUICK)
    assert len(found.signals[0].series.samples.times) == 24 * 20
    with pytest.raises(InputError, match="too short"):
        rules.audit(rules.RuleText(text), prometheus=server.url, history="9d", **QUICK)


def test_a_recording_rule_that_is_not_deployed_is_computed(prometheus):
    server = prometheus({'cpu{host="a"}': FLAT, 'cpu{host="b"}': FLAT})
    record = {"record": "all:cpu", "expr": "sum(cpu)", "labels": {"team": "x"}}
    text = rules.RuleText(rule_file(record, "all:cpu > 1.25 * all:cpu offset 10m"))
    found = rules.audit(text, prometheus=server.url, **QUICK)
    [signal] = found.signals
    assert (signal.signal, signal.labels, signal.weakest.lead.floor) == (
        "all:cpu",
        {"team": "x"},
        10,
    )
    assert "has not recorded all:cpu" in found.notes[0]


def test_a_rule_that_fails_on_the_server_fails_the_gate(prometheus):
    broken = f"{DOUBLED} or on () (twice + on () twice)"
    now = time.time() // 60 * 60 - 60 * np.arange(3)[::-1]
    series = {"cpu": FLAT, 'twice{a="1"}': (now, [1, 1, 1]), 'twice{a="2"}': (now, [1, 1, 1])}
    server = prometheus(series, rule_file(broken, interval="1s"))
    deadline = time.monotonic() + 30
    while server.get("rules")["groups"][0]["rules"][0]["health"] != "err":
        assert time.monotonic() < deadline
        time.sleep(0.1)
    found = rules.audit(prometheus=server.url, min_lead="1m", history="30m", **QUICK)
    assert ["fails to evaluate Odd" in failure for failure in found.gate.failures] == [True]


def test_refusals_exit_2_and_write_nothing(prometheus, command, tmp_path):
    server = prometheus({'cpu{on="a"}': FLAT, 'cpu{on="b"}': FLAT}, flags=["--query.max-samples=1"])
    for url, expr, cause in [
        (
            server.url,
            "nil > 2 * nil offset 1h",
            "has no samples of 'nil' in the 7d up to 2026-03-04",
        ),
        (server.url, DOUBLED, "is too much for one query"),
        (f"{server.url}/api/v1", DOUBLED, "the part of the URL before /api/v1"),
    ]:
        asked = ("--prometheus", url, "--expr", expr, "--end", END)
        outcome = command("rules", "audit", *asked, "--report", tmp_path / "report.html")
        assert (outcome.status, outcome.out) == (2, "")
        assert cause in outcome.err
        assert not any(tmp_path.iterdir())
