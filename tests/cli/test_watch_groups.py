"""One model for many hosts, of either kind: its answers, its file and its Prometheus metrics."""

import json
import socket
import threading

import httpx
import numpy as np
import polars as pl
import pytest
from prometheus_client.parser import text_string_to_metric_families

import poisonbound as pb
from poisonbound.monitor import saver

ODD = 'a"} 1\n\\x\x1b[2J‹by›é'
LEVELS = {"web": 20, "db": 500, ODD: -7}


def fleet(first, rows, levels=LEVELS):
    noise = np.random.default_rng(first).uniform(-1, 1, rows * len(levels))
    return pl.DataFrame(
        {
            "time": 1_767_571_200 + 300 * np.arange(first, first + rows).repeat(len(levels)),
            "host": list(levels) * rows,
            "cpu": (np.tile(list(levels.values()), rows) + noise).round(3),
        }
    )


@pytest.fixture(params=["sphere", "metric"])
def kind(request):
    return request.param


@pytest.fixture
def model(kind, tmp_path):
    return pb.fit(fleet(0, 400), kind=kind, time="time", by="host", out=tmp_path / "model").saved_as


def lines_of(outcome):
    return [json.loads(line) for line in outcome.out.splitlines()]


@pytest.mark.parametrize("write", ["write_csv", "write_ndjson", "write_parquet"])
def test_each_host_is_answered_as_by_a_model_of_its_own(model, kind, command, tmp_path, write):
    stream = fleet(400, 200).with_columns(pl.col("cpu") + pl.int_range(600) / 50)
    getattr(stream, write)(tmp_path / "stream")
    outcome = command("watch", model, tmp_path / "stream")
    lines = lines_of(outcome)
    assert [(int(x["time"]), x["group"]) for x in lines] == stream["time", "host"].rows()
    for host in LEVELS:
        alone = pb.fit(fleet(0, 400).filter(host=host).drop("host"), kind=kind, time="time")
        with pb.watch(alone.detector) as watcher:
            answers = watcher.offer(stream.filter(host=host).drop("host"))
        own = [line for line in lines if line["group"] == host]
        assert [line[answers.measure] for line in own] == answers.scores.tolist()
        assert " ".join(x["reason"] for x in own if "notice" in x).replace(
            "Also, ", ""
        ) == " ".join(notice.text for notice in answers.notices)
        assert answers.notices
    assert "\x1b" not in outcome.out + outcome.err
    assert len(outcome.err.splitlines()) >= 3


def test_an_unknown_host_gets_a_clear_answer_until_it_is_added(model, command, tmp_path):
    (tmp_path / "stream").write_text(
        "time,host,cpu\n1767700000,new,9\n1767700000,,9\n1767700000, web,20\n"
    )
    before = pb.certify(model).to_dict()["groups"]
    stranger, nameless, known = lines_of(command("watch", model, tmp_path / "stream"))
    assert "no detector for 'new' in column 'host'" in stranger["error"]
    assert (stranger["group"], stranger["accepted"]) == ("new", False)
    assert (nameless["error"], known["accepted"]) == ("column 'host' is missing", True)
    fleet(0, 400, {"new": 9, "db": 900}).write_csv(tmp_path / "vetted.csv")
    after = command("reanchor", model, tmp_path / "vetted.csv", "--json").json
    assert (list(after["groups"]), len(after["kept"])) == (["db", "new"], 2)
    assert lines_of(command("watch", model, tmp_path / "stream"))[0]["accepted"]
    now = pb.certify(model).to_dict()["groups"]
    assert now["web"]["always_alarms"] == before["web"]["always_alarms"]
    assert now["db"]["always_alarms"] != before["db"]["always_alarms"]


def test_python_refuses_a_batch_with_an_unknown_host_and_learns_none(model):
    before = model.read_bytes()
    with pb.watch(model) as watcher:
        with pytest.raises(pb.InputError, match=r"in row 2, .* no detector for 'new'"):
            watcher.offer(fleet(400, 1, {"web": 20, "new": 3}))
        with pytest.raises(pb.InputError, match="must be a table"):
            watcher.offer([[20.0]])
    assert model.read_bytes() == before
    with pb.watch(model) as watcher:
        frame = watcher.offer({"time": 1_767_700_000, "host": "db", "cpu": 20}).to_frame()
    assert frame["group", "accepted"].rows() == [("db", False)]


def test_resuming_is_bit_identical_to_never_stopping(model, tmp_path):
    steady, stream = pb.load(model), fleet(400, 300)
    with pb.watch(steady) as watcher:
        expected = watcher.offer(stream).scores
    scores = []
    for part in (stream[:1], stream[1:50], stream[50:]):
        with pb.watch(model) as watcher:
            scores.extend(watcher.offer(part).scores)
    pb.save(steady, tmp_path / "steady")
    assert np.array_equal(scores, expected)
    assert model.read_bytes() == (tmp_path / "steady").read_bytes()


def test_each_host_keeps_its_own_categories(command, tmp_path):
    table = fleet(0, 400).with_columns(port=pl.col("host").str.slice(0, 1) + "-port")
    pb.fit(table, by="host", time="time", out=tmp_path / "model")
    (tmp_path / "stream").write_text("host,cpu,port\nweb,20,w-port\ndb,500,d-port\ndb,500,w-port\n")
    lines = lines_of(command("watch", tmp_path / "model", tmp_path / "stream"))
    distances = [line["distance"] for line in lines]
    assert max(distances[:2]) < 0.2 < 0.5 < distances[2]
    with pb.watch(tmp_path / "model") as watcher:
        again = watcher.offer(pl.read_csv(tmp_path / "stream")).scores
    assert again == pytest.approx(distances, abs=0.01)


def test_a_group_that_cannot_be_fitted_is_named_and_stops_no_other(kind, command, tmp_path):
    pl.concat([fleet(0, 300), fleet(0, 1, {"lone": 3})]).write_csv(tmp_path / "vetted.csv")
    options = ("--kind", kind, "--time", "time", "--by", "host", "--out", tmp_path / "model")
    outcome = command("fit", tmp_path / "vetted.csv", *options)
    assert "3 detectors, one for each host" in outcome.out
    assert "Not fitted: 'lone'" in outcome.out
    assert "\x1b" not in outcome.out
    assert set(pb.load(tmp_path / "model")) == set(LEVELS)
    assert pb.certify(tmp_path / "model", targets=[[21.5]]).to_frame().height == 3
    assert command("certify", tmp_path / "model", "--target", 21.5).status == 0


def test_records_are_answered_while_a_save_is_being_written(model, monkeypatch):
    write, started, may_end = saver.write_snapshot, threading.Event(), threading.Event()

    def slow(*arguments):
        started.set()
        assert may_end.wait(30)
        write(*arguments)

    monkeypatch.setattr(saver, "write_snapshot", slow)
    with pb.watch(expected := pb.load(model)) as watcher:
        watcher.offer(fleet(400, 5))
    pb.save(expected, model.with_name("expected"))
    with pb.watch(model, save_every=0) as watcher:
        watcher.offer(fleet(400, 5))
        assert started.wait(30)
        assert len(watcher.offer(fleet(405, 5)).scores) == 15
        may_end.set()
        watcher._saver._writing.result()
        assert model.read_bytes() == model.with_name("expected").read_bytes()
    assert model.read_bytes() != model.with_name("expected").read_bytes()


def scraped(address):
    text = httpx.get(f"http://{address}/metrics", trust_env=False).text
    families = text_string_to_metric_families(text)
    return {
        (x.name, *(x.labels[y] for y in sorted(x.labels))): x.value
        for y in families
        for x in y.samples
    }


def test_listen_serves_the_counts_and_the_limits_on_loopback(model, kind, tmp_path):
    stream = pl.concat([fleet(400, 10), fleet(410, 2, {ODD: 1e6, "new": 1})])
    stream.write_csv(tmp_path / "stream")
    with pb.watch(model, listen=0) as watcher:
        answers = list(watcher.read(tmp_path / "stream"))
        found = scraped(watcher.address)
    assert watcher.address.host == "127.0.0.1"
    assert found["poisonbound_records_total", ODD] == 12
    assert found["poisonbound_alarms_total", ODD] >= 2
    assert found["poisonbound_errors_total",] == 2
    notices = sum(found["poisonbound_notices_total", host] for host in LEVELS)
    assert notices == sum(len(each.notices) for each in answers)
    limit = pb.certify(model).to_dict()["groups"]["db"]["always_alarms"]["cpu"]["above"]
    assert found["poisonbound_limit", "cpu", "db", "upper"] == limit
    assert (("poisonbound_fence", "cpu", "db", "lower") in found) == (kind == "metric")
    assert not any("new" in key for key in found)
    with pytest.raises(httpx.ConnectError):
        scraped(watcher.address)


def test_an_address_that_cannot_be_used_is_refused(model, command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = command("watch", model, "--listen", taken.getsockname()[1])
    assert (outcome.status, "cannot listen on 127.0.0.1" in outcome.err) == (2, True)
    for address in ("70000", "localhost", "a b:80", ""):
        assert "HOST:PORT" in command("watch", model, "--listen", address).err


def test_a_prometheus_reply_is_fitted_and_watched_by_series(kind, command, tmp_path):
    for name, first in (("vetted.json", 0), ("stream.json", 300)):
        result = [
            {"metric": {"host": host}, "values": [[x, str(y)] for x, _, y in rows.rows()]}
            for (host,), rows in fleet(first, 300).group_by("host")
        ]
        reply = {"status": "success", "data": {"resultType": "matrix", "result": result}}
        (tmp_path / name).write_text(json.dumps(reply))
    fit = ("fit", tmp_path / "vetted.json", "--kind", kind, "--out", tmp_path / "model")
    assert "--by series" in command(*fit).err
    assert command(*fit, "--by", "series").status == 0
    lines = lines_of(command("watch", tmp_path / "model", tmp_path / "stream.json"))
    assert len({line["group"] for line in lines}) == 3
    assert sum(line["accepted"] and "time" in line for line in lines) > 850
    assert command("reanchor", tmp_path / "model", tmp_path / "stream.json").status == 0
