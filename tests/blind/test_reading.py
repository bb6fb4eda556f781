"""Prometheus replies and survey exports, as ``estimate`` and ``decoys mix`` read them."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest

WARNING = "store 2 did not answer"
BINS = "--column value --bins 0,50,100"
MIX = (
    "decoys mix t.csv --column answer --epsilon 1 --mode replace --out out.csv --categories yes,no"
)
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


@pytest.mark.parametrize("empty", ["", '""'])
def test_people_who_gave_no_answer_are_never_dropped_unseen(run, empty):
    counts = "estimate counts t.csv --column answer --categories yes,no --injected 0.1 --json"
    Path("t.csv").write_text("answer\n" + f"no\n{empty}\nyes\n{empty}\nyes\n" * 200)
    assert "row 2 of column 'answer' is empty" in run(MIX).err
    assert not Path("out.csv").exists()
    assert "400 of 1,000 rows have a missing" in run(counts).err
    Path("t.csv").write_text("answer\n" + "no\nnone\nyes\nnone\nyes\n" * 200)
    assert run(f"{MIX},none --json").json["rows"] == 1000
    Path("t.csv").write_text(f"answer\n{empty}\n" + "yes\nno\n" * 20)
    read = run(counts).json["input"]
    assert (read["rows"], read["skipped_rows"]) == (41, 1)


def test_a_multiple_choice_is_not_read_as_a_decimal(run):
    picks = ["1", "2", "1,2", "3", "2,3"] * 20
    rows = [f'"{pick}",{row * 7 % 11}' for row, pick in enumerate(picks)]
    Path("t.csv").write_text("\n".join(["picked,score", *rows]))
    line = "estimate regression t.csv --response score --injected 0.1 --decoys uniform:0:10 --json"
    found = run(line)
    if found.status:
        assert all(words in found.err for words in ("'1,2'", "--categorical"))
        found = run(f"{line} --categorical picked")
    assert found.json["input"]["columns"]["picked"] == "category"
    assert "picked=1,2" in found.json["coefficients"]
