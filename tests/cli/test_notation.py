"""A model keeps its columns' units and decimal mark, and no record can change them."""

import json
from pathlib import Path

import polars as pl
import pytest

from poisonbound import load

TABLES = Path(__file__).parents[1] / "files" / "tables"
QUICK = "--quick", "--policy", "average-out", "--json"


@pytest.fixture
def watch(command, tmp_path):
    """Fit on some text, and then watch other text. Gives each record's answer."""

    def call(fitted, records, *options):
        (tmp_path / "fitted").write_text(fitted, encoding="utf-8")
        (tmp_path / "records").write_text(records, encoding="utf-8")
        fit = command("fit", tmp_path / "fitted", "--out", tmp_path / "model", *options)
        assert fit.status == 0, fit.err
        outcome = command("watch", tmp_path / "model", tmp_path / "records")
        answers = map(json.loads, outcome.out.splitlines())
        return [answer.get("error", answer["accepted"]) for answer in answers]

    return call


def test_95_degrees_are_not_accepted_against_20(watch):
    fitted = (TABLES / "units.csv").read_text(encoding="utf-8")
    records = "inlet,load\n95.0 °C,20\n20.0 °C,20\n20,20\n20.0 °F,20\n20 °C,20 %\n"
    assert watch(fitted, records, "--time", "Time") == [
        False,
        True,
        True,
        "column 'inlet' holds '20.0 °F', but the column's unit is '°C'",
        "column 'load' holds '20 %', but the column has no unit",
    ]


@pytest.mark.parametrize("name", ["audit", "certify"])
def test_a_target_may_have_the_columns_unit_and_no_other(name, command, tmp_path):
    model, targets = tmp_path / "model", tmp_path / "targets.csv"
    command("fit", TABLES / "units.csv", "--time", "Time", "--out", model)
    start = (name, model, "--json") if name == "certify" else (name, TABLES / "units.csv", *QUICK)

    def both_ways(cell):
        targets.write_text(f"inlet,load\n{cell},20\n", encoding="utf-8")
        return command(*start, "--target", f"{cell},20"), command(*start, "--targets", targets)

    for plain, measured in zip(both_ways("25"), both_ways("25 °C"), strict=True):
        assert measured.json["findings"] == plain.json["findings"] != []
    for refused in both_ways("25 °F"):
        assert (refused.status, "the column's unit is '°C'" in refused.err) == (2, True)


def test_the_first_record_cannot_choose_the_decimal_mark(watch):
    points, commas = "x;y\n1.25;1\n1.15;2\n1.35;3\n", "x;y\n1,25;1\n1,15;2\n1,35;3\n"
    first, *rest = watch(points, "x;y\n1,25;2\n1.250;2\n1,250;2\n")
    assert ("the decimal mark is '.'" in first, rest) == (True, [True, False])
    first, *rest = watch(commas, "x;y\n1.25;2\n1,250;2\n1.250;2\n")
    assert ("the decimal mark is ','" in first, rest) == (True, [True, False])


def test_a_model_with_a_decimal_comma_reads_other_formats_right(watch):
    commas = "x;y\n1,25;1\n1,15;2\n1,35;3\n"
    assert watch(commas, '{"x": 1.250, "y": 2}\n{"x": "1,250", "y": 2}\n') == [True, True]
    assert "may be 1.25 or 1250" in watch(commas, "x,y\n1.250,2\n")[0]


def test_a_model_of_format_2_has_its_notation():
    model = load(TABLES.parent / "models" / "format-2-units.npz")
    notations = [(each.unit, each.decimal) for each in model.fitted.encoding.features]
    assert notations == [("°C", ","), ("", ",")]


def test_every_line_after_a_stray_quote_is_answered(watch):
    records = (TABLES / "stray-quotes.tsv").read_text()
    answers = watch(records.replace('"', ""), records)
    assert len(answers) == 100
    assert [row for row, answer in enumerate(answers, 1) if isinstance(answer, str)] == [11]


def test_an_empty_line_in_one_column_is_answered_as_missing(watch):
    assert watch("x\n1\n2\n3\n", "x\n2\n\n2\n\n\n") == [True, "column 'x' is missing", True]


def test_a_replys_warnings_reach_standard_error(command, tmp_path):
    pl.DataFrame({"value": [1.0, 2.0]}).write_csv(tmp_path / "fitted")
    command("fit", tmp_path / "fitted", "--out", tmp_path / "model")
    data = {"resultType": "matrix", "result": [{"metric": {}, "values": [[1, "1.5"]]}]}
    for indent in (None, 2):
        reply = {"warnings": ["store is down" + "." * 300], "data": data, "status": "success"}
        (tmp_path / "reply").write_text(json.dumps(reply, indent=indent) + "\n")
        outcome = command("watch", tmp_path / "model", tmp_path / "reply")
        assert (outcome.json["accepted"], outcome.err.count("store is down")) == (True, 1)


def test_a_fleet_takes_a_target_with_its_unit(command, tmp_path):
    rows = [f"h{row % 2},{20 + row % 7 / 10} °C" for row in range(60)]
    (file := tmp_path / "fleet.csv").write_text("host,heat\n" + "\n".join(rows), encoding="utf-8")
    options = ["audit", file, "--by", "host", "--policy", "average-out", "--quick", "--json"]
    assert command(*options, "--target", "95 °C").json == command(*options, "--target", 95).json
    assert command(*options, "--target", "95 °F").status == 2
