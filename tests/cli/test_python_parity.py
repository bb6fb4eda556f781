"""Python does what each command does, from the same declaration of its options."""

import inspect
import json
import logging
import re
import shlex
import subprocess
import sys
from operator import attrgetter
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import poisonbound as pb
from poisonbound.core.option_names import as_flags

QUICK = {"policy": "average-out", "window": 50, "quick": True}
FUNCTIONS = [
    *("audit", "bound", "fit", "watch", "certify", "reanchor", "limits"),
    *(f"estimate.{name}" for name in ("mean", "median", "counts", "regression")),
    *(f"decoys.{name}" for name in ("plan", "mix", "design")),
]
CALLS = [
    ("audit", ["a.csv"], {"targets": "t.csv", "ignore": "host", **QUICK}),
    ("audit", ["a.csv"], {"targets": "t.csv", "by": "host", **QUICK}),
    ("bound", [], {"policy": "grow", "window": 100, "gap": "5/2", "points": 2000}),
    ("bound", [], {"policy": "grow", "window": 100, "gap": 200}),
    ("fit", ["a.csv"], {"out": "new.npz", "ignore": "host", "drift_budget": 0.3}),
    ("certify", ["m.npz"], {"targets": "t.csv"}),
    ("certify", ["m.npz"], {}),
    ("reanchor", ["m.npz", "a.csv"], {"window": 80}),
    ("estimate.mean", ["a.csv"], {"column": "x", "injected": 0.1, "value_range": (-9, 9)}),
    ("estimate.median", ["a.csv"], {"column": "x", "injected": 0.1}),
    ("estimate.counts", ["a.csv"], {"column": "host", "injected": 0.1, "categories": "a,b"}),
    ("estimate.regression", ["a.csv"], {"response": "y", "injected": 0.1, "value_range": (-9, 9)}),
    ("limits", ["bernoulli"], {"injected": 0.3, "decoys": "uniform", "error": 0.1}),
    ("decoys.plan", [], {"cells": 3, "epsilon": 1, "mode": "replace", "records": 100}),
    ("decoys.plan", [], {"cells": 3, "error": 0.2, "records": 100}),
    (
        "decoys.mix",
        ["a.csv"],
        {"column": "host", "categories": "a,b", "epsilon": 1, "mode": "replace", "out": "r.csv"},
    ),
    ("decoys.design", ["poisson"], {"injected": 0.4, "truth": 3}),
]


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, y = np.random.default_rng(0).normal(size=(2, 300)).round(3)
    rows = pl.DataFrame({"host": ["a", "b"] * 150, "x": x, "y": y})
    rows.write_csv("a.csv")
    Path("t.csv").write_text("x,y\n5,0\n")
    return rows


@pytest.fixture
def model(table):
    return pb.fit("a.csv", ignore="host", out="m.npz")


def flags(keywords):
    for name, value in keywords.items():
        yield as_flags(f"‹{name}›")
        yield from () if value is True else value if isinstance(value, tuple) else [value]


@pytest.mark.parametrize(("name", "arguments", "keywords"), CALLS)
def test_python_gives_the_commands_document(command, model, name, arguments, keywords):
    result = attrgetter(name)(pb)(*arguments, **keywords)
    line = [*name.split("."), *arguments, *flags(keywords)]
    assert result.to_dict() == command(*line, "--json").json
    assert str(result).split()[:4] == command(*line).out.split()[:4]
    assert "‹" not in str(result) + result.to_html()
    assert result.to_frame().height


@pytest.mark.parametrize(("name", "arguments", "keywords"), [x for x in CALLS if "a.csv" in x[1]])
def test_a_data_frame_gives_what_its_file_gives(model, name, arguments, keywords):
    function = attrgetter(name)(pb)
    in_memory = [pd.read_csv(each) if each == "a.csv" else each for each in arguments]
    assert function(*in_memory, **keywords).to_dict() == function(*arguments, **keywords).to_dict()


@pytest.mark.parametrize("columns", [{"ignore": "host"}, {"by": "host"}])
def test_python_exports_the_commands_attack_and_spares_its_inputs(command, table, columns):
    keywords = {"targets": "t.csv", **columns, **QUICK}
    result = pb.audit("a.csv", **keywords)
    result.export_attack("python.csv")
    command("audit", "a.csv", *flags(keywords), "--export-attack", "command.csv")
    assert pl.read_csv("python.csv").height > 10
    assert Path("python.csv").read_bytes() == Path("command.csv").read_bytes()
    for write, name in ((result.export_attack, "a.csv"), (result.to_html, "t.csv")):
        with pytest.raises(pb.InputError, match="would overwrite the input"):
            write(name)


def test_watching_answers_notices_and_saves_as_the_command_does(command, model):
    pb.save(model.detector, "twin.npz")
    rows = pl.DataFrame({"x": np.linspace(0, 3, 600), "y": 0.0})
    rows.write_csv("creep.csv")
    printed = command("watch", "twin.npz", "creep.csv")
    with pb.watch("m.npz") as watcher:
        answers = watcher.offer(rows.with_columns(host=pl.lit("a")))
        with pytest.raises(pb.InputError, match="in use"):
            pb.save(model.detector, "m.npz")
    assert answers.to_dict()["records"] == [json.loads(x) for x in printed.out.splitlines()]
    assert answers.notices
    assert [f"row {x.row}: {x.text}" for x in answers.notices] == printed.err.splitlines()
    saved, twin = pb.load("m.npz").centroid, pb.load("twin.npz").centroid
    assert saved.tolist() == twin.tolist() != model.detector.centroid.tolist()


def test_a_watch_that_fails_keeps_what_it_learned(model):
    def fail():
        with pb.watch("m.npz", save_every=1000, ignore="note") as watcher:
            watcher.offer({"x": 1.0, "y": 1.0, "note": "new"})
            watcher.offer([[1.0]])

    with pytest.raises(pb.InputError, match="shape"):
        fail()
    assert pb.load("m.npz").centroid[0] > model.detector.centroid[0]


def test_reanchoring_a_detector_on_an_array_leaves_the_old_one(table):
    rows = table.drop("host").to_numpy()
    old = pb.fit(rows).detector
    new = pb.reanchor(old, rows + 5).detector
    assert new.centroid == pytest.approx(old.centroid + 5)
    assert new.offer(rows[:1] + 5).all()


def test_progress_is_told_and_a_files_warnings_are_logged(table, caplog):
    values = [[1772409600 + 60 * row, str(x)] for row, x in enumerate(table["x"])]
    data = {"resultType": "matrix", "result": [{"metric": {"job": "a"}, "values": values}]}
    reply = {"status": "success", "warnings": ["a store\x1b is down"], "data": data}
    Path("reply.json").write_text(json.dumps(reply))
    stages = []
    with caplog.at_level(logging.WARNING, "poisonbound"):
        pb.fit("reply.json", progress=stages.append)
    assert stages == ["Fitting the detector"]
    assert "is down" in caplog.messages[0]
    assert "\x1b" not in caplog.messages[0]


def test_a_certificate_and_a_trace_are_shown():
    detector = pb.Hypersphere(geometry="euclidean", radius=1).fit(np.zeros((100, 2)))
    threat = pb.Threat([2.505, 0.0])
    certificate, trace = pb.certify(detector, threat=threat), pb.simulate(detector, threat)
    assert str(certificate).startswith("An attacker needs at least 151 records")
    assert certificate.to_frame()["floor"].item() == certificate.to_dict()["floor"] == 151
    assert str(trace).startswith("The target was accepted after 151 records.")
    assert detector.offer(trace.to_frame()).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pb.audit(None), "must be a DataFrame or a 2-D array, not None"),
        (lambda: pb.audit("a.csv", label=["x"]), "`label` must be text"),
        (lambda: pb.audit("a.csv", separator=9), "`separator` must be text"),
        (lambda: pb.audit("a.csv", quick="no"), "`quick` must be True or False"),
        (lambda: pb.audit("a.csv", valid=5), "`valid` is written COL:LOW:HIGH"),
        (lambda: pb.audit("a.csv", progress=True), "`progress` must be a function"),
        (lambda: pb.audit([[1.0]], decimal=","), "`decimal` says how to read a file"),
        (lambda: pb.fit("a.csv", out=3), "`out` must be the path of a file"),
        (lambda: pb.certify(5), "the model must be a Hypersphere or a MetricDetector"),
        (lambda: pb.certify(pb.Hypersphere(), [1.0]), "the threat must be a Threat"),
        (lambda: pb.certify(pb.Hypersphere(), pb.Threat([1]), rounds=2), "holds its own"),
        (lambda: pb.simulate("m.npz", pb.Threat([1])), "the detector must be a Hypersphere"),
        (lambda: pb.save("m.npz", pb.Hypersphere()), "the detector must be a Hypersphere"),
        (lambda: pb.load(None), "the path must be"),
        (lambda: pb.hardened([[1.0]], roles="x"), "`roles` must be a Roles"),
        (lambda: pb.bound(policy="grow", window=5), "give `gap`, `points` or both"),
        (lambda: pb.estimate.mean({1}, injected=0), "the data must be"),
        (lambda: pb.estimate.mean([{}, 1], injected=0), "the data"),
        (lambda: pb.estimate.mean([1], injected=0, value_range=5), "`value_range` must be a list"),
        (lambda: pb.estimate.mean([1], injected=0, decoys=5), "`decoys` must be text"),
        (lambda: pb.estimate.mean([5.0], injected=0.1, value_range=(0, 1)), "`value_range`"),
    ],
)
def test_a_wrong_argument_is_named_as_python_spells_it(table, call, message):
    with pytest.raises(pb.InputError, match=re.escape(message)):
        call()


def test_an_unknown_keyword_gets_a_suggestion():
    with pytest.raises(TypeError, match=r"Hypersphere\(\) .* did you mean 'drift_budget'"):
        pb.Hypersphere(drift_bugdet=1)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_help_opens_with_examples_and_has_a_flag_for_every_keyword(command, monkeypatch, name):
    monkeypatch.setenv("COLUMNS", "200")
    function, words = attrgetter(name)(pb), name.split(".")
    text = command(*words, "--help").out
    assert f" poisonbound {shlex.join(words)} " in text[text.index("\n") : text.index("╭")]
    assert not re.search(r"\bSTR\b|‹|Python also", text)
    for each in inspect.signature(function).parameters.values():
        assert f"\n{each.name}\n" in function.__doc__
        if each.kind is each.KEYWORD_ONLY and each.name != "progress":
            assert as_flags(f"‹{each.name}› ") in text


def test_help_loads_no_heavy_library():
    code = f"""
import sys
from poisonbound.cli.main import run
assert not any(run([*name.split("."), "--help"]) for name in {FUNCTIONS})
assert not {{"numba", "polars", "scipy"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True, stdout=subprocess.DEVNULL)


def test_certify_names_a_target_by_its_most_unusual_value(model):
    assert "(y = 7, x = 0.5)" in str(pb.certify("m.npz", targets=[[0.5, 7]]))


def test_an_error_that_no_records_remove_is_rounded_down():
    found = pb.limits("bernoulli", injected=0.3, error=0.1)
    assert found.asymptotic_floor**0.5 == pytest.approx(0.214286, abs=1e-6)
    assert found.need.reason.endswith("below 0.2142")
