"""fit, reanchor and certify."""

import json
import re

import numpy as np
import polars as pl
import pytest

from poisonbound import load
from tests.cli.saved_tables import WAYS, table


@pytest.fixture
def cpu(tmp_path):
    """A steady metric every five minutes, with three labelled anomalies."""
    values = np.random.default_rng(0).normal(40, 2, 1500)
    values[[7, 8, 9]] = 40, 45.3, 90
    frame = pl.DataFrame({"at": 1.7e9 + 300 * np.arange(1500), "cpu": values})
    frame = frame.with_columns(state=pl.int_range(1500).is_in([7, 8, 9]).cast(int))
    frame.write_csv(tmp_path / "cpu.csv")
    return tmp_path / "cpu.csv", "--label", "state", "--time", "at"


def test_the_defaults_are_hardened_and_the_guarantee_is_in_the_datas_units(command, cpu, tmp_path):
    document = command("fit", *cpu, "--out", tmp_path / "model", "--json").json
    detector, limits = document["detector"], document["always_alarms"]["cpu"]
    assert (detector["policy"], detector["learns"]) == ("average-out", "clipped")
    assert detector["guards"]["drift_budget"] == 0.1
    assert limits["above"] == pytest.approx(40 + 1.1 * 2.58 * 2, abs=0.4)
    assert document["targets"] == {"of": 3, "accepted": 1, "unreachable": 1}
    assert 0 < document["false_alarms"]["average-out"] < 0.02
    text = " ".join(command("fit", *cpu, "--out", tmp_path / "model").out.split())
    assert f"always alarms above {limits['above']} and below {limits['below']} in cpu" in text
    assert re.search(r"False alarms: Expect about \d", text)


def test_it_takes_the_audits_options(command, cpu, tmp_path):
    options = "--policy oldest-out --window 6h --sigmas 3 --drift-budget 1/4 --rate-limit 5"
    assert command("fit", *cpu, "--out", tmp_path / "model", *options.split()).status == 0
    design = load(tmp_path / "model").design
    assert (design.window, design.retraining.radius_rule) == (72, "sd")
    assert design.retraining.guards.drift_budget == 0.25


def test_the_model_never_overwrites_the_traffic(command, cpu):
    before = cpu[0].read_bytes()
    assert command("fit", *cpu, "--out", cpu[0]).status == 2
    assert cpu[0].read_bytes() == before


def test_several_series_are_not_blended_into_one_model(command, tmp_path):
    series = [{"metric": {"host": host}, "values": [[1, "1"], [2, "3"]]} for host in "ab"]
    reply = {"status": "success", "data": {"resultType": "matrix", "result": series}}
    (tmp_path / "reply.json").write_text(json.dumps(reply))
    outcome = command("fit", tmp_path / "reply.json", "--out", tmp_path / "model")
    assert (outcome.status, "one series" in outcome.err) == (2, True)


@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_saving_a_table_gives_the_same_model(way, command, tmp_path):
    found = []
    for name in ("clean", way):
        (tmp_path / "table").write_bytes(WAYS[name](table()))
        document = command("fit", tmp_path / "table", "--out", tmp_path / "model", "--json").json
        distances = load(tmp_path / "model").distance(table(seed=1)).tolist()
        found.append((document | {"input": None}, distances))
    assert found[0] == found[1]


def test_reanchoring_moves_the_limits_and_keeps_the_options(command, cpu, tmp_path):
    model, vetted = tmp_path / "model", tmp_path / "vetted.csv"
    old = command("fit", *cpu, "--out", model, "--drift-budget", "0.3", "--json").json
    moved = pl.read_csv(cpu[0]).with_columns(pl.col("cpu") + 20)
    for frame in (moved, moved.filter(state=0).select("cpu")):
        frame.write_csv(vetted)
        new = command("reanchor", model, vetted, "--json").json
        assert new["input"]["normal_rows"] == 1497
        assert new["detector"] == old["detector"] | {"radius": new["detector"]["radius"]}
        above = new["always_alarms"]["cpu"]["above"]
        assert above == pytest.approx(old["always_alarms"]["cpu"]["above"] + 20)


def test_reanchoring_on_other_columns_is_refused(command, cpu, tmp_path):
    model, vetted = tmp_path / "model", tmp_path / "vetted.csv"
    command("fit", *cpu, "--out", model)
    before = model.read_bytes()
    vetted.write_text("memory\n1\n2\n4\n")
    outcome = command("reanchor", model, vetted)
    assert (outcome.status, "'cpu'" in outcome.err, model.read_bytes()) == (2, True, before)


def test_certify_measures_the_budget_from_the_anchor(command, tmp_path):
    model, rows = tmp_path / "model", tmp_path / "rows.csv"
    rows.write_text("x\n" + "0\n" * 100)
    command("fit", rows, "--out", model, "--radius", "1", "--drift-budget", "0.5")
    rows.write_text("x\n" + "-9\n" * 200)
    command("watch", model, rows)
    before = model.read_bytes()
    rows.write_text("x\n1.405\n-1.51\n-1\n")
    document = command("certify", model, "--targets", rows, "--json").json
    points = {each["target"]["row"]: each["points"] for each in document["findings"]}
    assert document["drift"] == pytest.approx(0.5)
    assert (points[1]["floor"], points[1]["attack"], points[1]["replayed"]) == (91, 91, True)
    assert (points[2]["unreachable"], points[3]["floor"]) == (True, 0)
    assert "unreachable" in command("certify", model, "--target", "-1.51").out
    assert model.read_bytes() == before


def test_under_rbf_the_default_budget_stops_far_records_and_a_useless_one_is_said_to_be(
    command, tmp_path
):
    model, rows = tmp_path / "model", tmp_path / "rows.csv"
    table().select("cpu").write_csv(rows)
    fit = "fit", rows, "--out", model, "--geometry", "rbf"
    assert "puts nothing out of reach" in " ".join(command(*fit, "--drift-budget", "2").out.split())
    assert command("certify", model, "--target", "900", "--json").json["findings"][0]["points"][
        "floor"
    ]
    assert "always alarms beyond" in " ".join(command(*fit).out.split())
    rows.write_text("cpu\n" + "900\n" * 500)
    answers = command("watch", model, rows).out
    assert answers.count('"accepted": false') == 500
    assert command("certify", model, "--target", "900", "--json").json["targets"]["unreachable"]


def test_a_model_with_text_is_watched_and_certified(command, tmp_path):
    model, rows = tmp_path / "model", tmp_path / "rows.csv"
    rows.write_text("path\n" + "".join(f"GET /page/{number % 30}\n" for number in range(60)))
    command("fit", rows, "--out", model, "--text", "path", "--drift-budget", "9")
    assert command("watch", model, rows).out.count('"accepted": true') > 55
    assert command("certify", model, "--json").json["findings"] == []
    (finding,) = command("certify", model, "--target", "DROP TABLE", "--json").json["findings"]
    assert finding["points"]["floor"] > 0
    assert finding["points"]["attack"] is None or finding["points"]["replayed"]


@pytest.mark.parametrize("target", ["1\n2", "1" * 200_000], ids=["two lines", "too long"])
def test_a_target_that_cannot_be_split_is_refused(command, cpu, tmp_path, target):
    command("fit", *cpu, "--out", model := tmp_path / "model.npz")
    for outcome in (
        command("certify", model, "--target", target),
        command("audit", *cpu, "--target", target),
    ):
        assert outcome.status == 2
        assert "--target cannot be split" in outcome.err
