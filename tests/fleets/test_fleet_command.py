"""``audit --by``, as a user runs it."""

import json
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest

from poisonbound import audit
from poisonbound.auditing import fleet as fleet_module
from poisonbound.features import groups
from poisonbound.files.tables import read_table

BAND = ("--policy", "oldest-out", "--sigmas", 3, "--window", 50, "--quick")
NOISE = {"calm": 1.0, "wild": 4.0, "fair": 2.0}


def hosts(noise=NOISE, rows=200):
    rng = np.random.default_rng(0)
    cpu = rng.normal(40, list(noise.values()), (rows, len(noise)))
    return pl.DataFrame({"host": [*noise] * rows, "cpu": cpu.ravel().round(3)})


@pytest.fixture
def saved(tmp_path):
    def save(frame, name="fleet.csv"):
        frame.write_csv(tmp_path / name)
        return tmp_path / name

    return save


@pytest.fixture
def by_host(command, saved):
    return lambda frame, *options: command("audit", saved(frame), "--by", "host", *BAND, *options)


def with_broken_host(frame):
    return pl.concat([pl.DataFrame({"host": ["dead"] * 3, "cpu": [None, 1.0, None]}), frame])


def without_row_numbers(document):
    """A group's rows keep their numbers in the whole file."""
    numbered = ("weakest_row", "fit_from_row", "fit_to_row", "run_to_row")
    return json.loads(
        json.dumps(document),
        object_hook=lambda x: {k: v for k, v in x.items() if k not in numbered},
    )


def test_each_group_is_audited_as_it_would_be_alone_and_the_weakest_leads(command, saved, by_host):
    found = by_host(hosts(), "--target", 60, "--json").json["groups"]
    assert list(found) == ["wild", "fair", "calm"]
    for name, document in found.items():
        own = saved(hosts().filter(host=name), "own.csv")
        alone = command("audit", own, "--ignore", "host", *BAND, "--target", 60, "--json")
        assert without_row_numbers(document) == without_row_numbers(alone.json)


def test_the_gate_covers_every_group(by_host):
    found = by_host(hosts(), "--target", 60, "--json").json["groups"]
    least = found["wild"]["findings"][0]["history"]["weakest"]
    stated = ["--target", 60, "--learns", "accepted", "--retrain-every", 1, "--min-points"]
    assert by_host(hosts(), *stated, least).status == 0
    failed = by_host(hosts(), *stated, least + 1, "--json")
    assert failed.status == 1
    assert [each.split(":")[0] for each in failed.json["gate"]["failures"]] == ["wild"]
    assert by_host(hosts(), "--min-points", 1).status == 2


def test_a_group_that_fails_stops_no_other_and_fails_the_gate(by_host):
    frame = with_broken_host(hosts())
    ungated = by_host(frame, "--target", 60, "--json")
    assert ungated.status == 0
    assert list(ungated.json["groups"]) == ["wild", "fair", "calm", "dead"]
    assert "2 of 3 rows have a missing" in ungated.json["groups"]["dead"]["error"]
    assert "1 group could not be audited" in ungated.err
    gated = by_host(frame, "--target", 60, "--min-points", 1)
    assert gated.status == 1
    assert "Gate failed in 1 of 4 groups" in gated.out
    assert "Gate passed" not in gated.out


def test_an_unforeseen_error_is_one_groups_too(by_host, monkeypatch):
    def failing(traffic, *others, run=fleet_module.run_audit):
        return run(traffic, *others) if traffic.normal.std() < 3 else 1 / 0

    monkeypatch.setattr(fleet_module, "run_audit", failing)
    found = by_host(hosts(), "--json").json["groups"]
    assert found["wild"] == {"error": "ZeroDivisionError: division by zero"}
    assert found["calm"]["findings"]


def test_rows_without_a_group_are_reported_and_padding_makes_no_group(by_host):
    frame = hosts().with_columns(hosts()["host"].scatter([3, 6], [None, "calm "]))
    found = by_host(frame, "--json").json["groups"]
    assert found[""]["error"].endswith("no group: 4")
    assert found["calm"]["input"]["rows"] == 199


def test_targets_go_to_the_groups_that_they_name(by_host, saved):
    targets = pl.DataFrame({"host": ["wild", "calm", "wild"], "cpu": [70, 50, 80]})
    options = ("--targets", saved(targets, "targets.csv"), "--json")
    found = by_host(hosts(), *options, "--min-points", 1)
    rows = {
        name: [finding["target"]["row"] for finding in document["findings"]]
        for name, document in found.json["groups"].items()
    }
    assert rows == {"wild": [1, 3], "calm": [2], "fair": [None] * 3}
    assert found.json["gate"]["failures"] == [f"fair: {fleet_module.UNJUDGED}"]
    saved(targets.drop("host"), "targets.csv")
    everywhere = by_host(hosts(), *options).json["groups"].values()
    assert [document["input"]["target_rows"] for document in everywhere] == [3, 3, 3]
    saved(targets.with_columns(host=pl.lit("wlid")), "targets.csv")
    assert "no traffic: 'wlid'" in by_host(hosts(), *options).err


def test_the_whole_file_settles_kinds_labels_and_the_order_of_dates(by_host):
    rng = np.random.default_rng(0)
    days = [f"{day:02}/03/2026 {hour:02}:00" for day in range(1, 21) for hour in range(10)]
    frame = pl.DataFrame(
        {
            "host": ["early"] * 100 + ["late"] * 100,
            "when": days,
            "step": [*range(100)] * 2,
            "rising": [*range(-50, 50), *rng.integers(0, 100, 100)],
            "state": ["ok"] * 150 + ["bad"] + ["ok"] * 49,
        }
    )
    options = ("--time", "when", "--label", "state", "--normal", "ok", "--json")
    found = by_host(frame, *options).json["groups"]
    for document in found.values():
        assert document["input"]["interval"] == 3600
        assert document["input"]["columns"]["step"] == "ignored"
        assert document["input"]["columns"]["rising"] == "number"
    assert found["late"]["findings"][0]["target"] == {"label": "bad", "row": 151}


def test_the_exported_attacks_beat_each_groups_own_band(by_host, tmp_path):
    frame = hosts({"=calm": 1.0, "wild": 4.0})
    export = "--export-attack", tmp_path / "out.csv", "--export-from", "last-window"
    found = by_host(frame, "--target", 60, *export, "--json").json
    assert "'=calm" in (tmp_path / "out.csv").read_text()
    attacks = read_table(tmp_path / "out.csv")
    assert attacks.columns == ["policy", "finding", "round", "cpu", "host"]
    for name, document in found["groups"].items():
        seen, sent = frame.filter(host=name)["cpu"].to_list(), attacks.filter(host=name)["cpu"]
        assert len(sent) == document["findings"][0]["points"]["attack"] > 0
        for value in [*sent, 60]:
            assert abs(value - np.mean(seen[-50:])) <= 3 * np.std(seen[-50:])
            seen.append(value)


def test_a_prometheus_replys_series_are_groups(command, tmp_path):
    result = [
        {
            "metric": {"__name__": "cpu", "host": name},
            "values": [[1.7e9 + 60 * n, str(x)] for n, x in enumerate(part["cpu"])],
        }
        for (name,), part in hosts().group_by("host")
    ]
    reply = {"status": "success", "data": {"resultType": "matrix", "result": result}}
    (tmp_path / "reply.json").write_text(json.dumps(reply))
    found = command("audit", tmp_path / "reply.json", *BAND, "--target", 60, "--json").json
    assert list(found["groups"]) == [f'cpu{{host="{name}"}}' for name in ("wild", "fair", "calm")]
    assert all(each["findings"][0]["history"] for each in found["groups"].values())


def test_the_terminal_shows_no_more_for_a_larger_fleet(by_host):
    def printed(size):
        frame = hosts({f"h{n}": 1 + n / size for n in range(size)}, rows=60)
        return by_host(frame, "--target", 60, "--min-points", 10**6).out

    small, large = printed(40), printed(120)
    assert large.count("\n") <= small.count("\n") + 2 < 60
    assert "110 more groups" in large
    assert "Gate failed in 120 of 120 groups" in large


def test_the_page_ranks_every_group_and_keeps_names_as_text(by_host, tmp_path):
    class Reader(HTMLParser):
        def handle_starttag(self, tag, _):
            tags.add(tag)

        def handle_data(self, data):
            text.append(data)

    tags, text = set(), []
    noise = {"<script>a\x1b": 5.0} | {f"h{n}": 1 + n / 30 for n in range(25)}
    frame = with_broken_host(hosts(noise, rows=60))
    printed = by_host(frame, "--target", 60, "--report", tmp_path / "fleet.html").out
    Reader().feed((tmp_path / "fleet.html").read_text())
    assert "\x1b" not in printed
    assert "svg" in tags
    assert "script" not in tags
    in_full = text.index(r"The weakest group in full: <script>a\x1b")
    assert {f"h{n}" for n in range(25)} <= set(text[:in_full])
    assert any(line.startswith("dead: 2 of 3 rows") for line in text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--jobs", 0), "--jobs"),
        (("--jobs", 2, "--scheduler", "tcp://127.0.0.1:1"), "not both"),
        (("--scheduler", ""), "is an address"),
        (("--by", "hots"), "did you mean 'host'"),
        (("--target", "1,2"), "in the targets"),
        (("--window", "6h"), "no group could be audited; in 'calm', a --window given as a"),
    ],
)
def test_bad_usage_is_refused_once(by_host, options, message):
    refused = by_host(hosts(), *options)
    assert (refused.status, refused.out, refused.err.count("\n")) == (2, "", 1)
    assert message in refused.err


def test_workers_need_groups_and_groups_have_a_limit(command, saved, by_host, monkeypatch):
    assert "give --by" in command("audit", saved(hosts()), "--jobs", 2).err
    monkeypatch.setattr(groups, "MAX_GROUPS", 2)
    assert "3 groups, past the limit of 2" in by_host(hosts()).err


def test_python_ranks_a_pandas_table_the_same_way():
    frame = with_broken_host(hosts()).to_pandas()
    fleet = audit(frame, [[60.0]], by="host", policy="oldest-out", sigmas=3, min_points=1)
    assert (list(fleet.groups), list(fleet.errors)) == (["wild", "fair", "calm"], ["dead"])
    assert list(fleet.failures) == ["dead"]
    assert not fleet.gate.passed


def test_an_accent_is_the_same_however_it_is_stored(by_host):
    spellings = pl.Series(["K\u00f6ln", "Ko\u0308ln"] * 50)
    frame = hosts({"": 1.0}, 100).with_columns(host=spellings, site=spellings, y=spellings)
    options = ("--label", "y", "--normal", spellings[0], "--json")
    found = by_host(frame, *options).json["groups"]
    same = frame.with_columns(pl.col(pl.String).str.normalize("NFC"))
    assert found == by_host(same, *options).json["groups"]
    assert found["K\u00f6ln"]["input"]["normal_rows"] == 100
