"""Prometheus replies and survey exports, as ``estimate`` and ``decoys mix`` read them."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest

WARNING = "store 2 did not answer"
BINS = "--column value --bins 0,50,100"
LINES = [
    "estimate mean reply.json --column value --injected 0.1 --range 0 100",
    "estimate median reply.json --column value --injected 0.1",
    f"estimate counts reply.json {BINS} --injected 0.1",
    "estimate regression reply.json --response value --injected 0.1 --range 0 100",
    f"decoys mix reply.json {BINS} --epsilon 1 --mode replace --out out.csv",
]


@pytest.fixture
def run(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: command(*shlex.split(line))


def save_reply(**levels):
    noise = np.random.default_rng(0).normal(size=60)
    result = [
        {
            "metric": {"__name__": "cpu", "host": host},
            "values": [[1.8e9 + 60 * n, f"{level + x:.3f}"] for n, x in enumerate(noise)],
        }
        for host, level in levels.items()
    ]
    data = {"resultType": "matrix", "result": result}
    reply = {"status": "success", "data": data, "warnings": [WARNING]}
    Path("reply.json").write_text(json.dumps(reply))


@pytest.mark.parametrize("line", LINES)
def test_series_are_never_pooled_unasked(run, line):
    save_reply(web=20, mail=80)
    refused = run(line)
    assert (refused.status, refused.out, Path("out.csv").exists()) == (2, "", False)
    assert "it holds 2 series" in refused.err
    advised = refused.err.split("as with ")[1].split(", or pool")[0]
    for option, rows in ((advised, 60), ("--series all", 120)):
        found = run(f"{line} {option} --json").json
        assert found.get("input", found)["rows"] == rows


def test_the_chosen_series_is_the_one_estimated(run):
    save_reply(web=20, mail=80)
    found = run(f"""{LINES[1]} --series 'cpu{{host="mail"}}' --json""").json
    assert found["estimate"] == pytest.approx(80, abs=0.5)
    assert "it has no series 'db'" in run(f"{LINES[1]} --series db").err
    assert run(f"{LINES[3]} --categorical series --json").json["input"]["rows"] == 120


@pytest.mark.parametrize("line", LINES)
def test_a_replys_warning_reaches_every_output(run, line):
    save_reply(web=20)
    assert WARNING in run(line).out
    found = run(f"{line} --json")
    assert WARNING in found.err
    assert WARNING in found.json.get("input", found.json)["notes"][0]
