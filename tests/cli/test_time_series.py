"""Exports with outages, gaps, labels and summary rows, and the remedy that each refusal advises."""

import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from poisonbound import load
from poisonbound.core.errors import InputError
from poisonbound.features.roles import Roles
from poisonbound.features.traffic import split_traffic
from poisonbound.files.reading import Reading
from poisonbound.files.source import read_source

EXPORTS = Path(__file__).parents[1] / "files" / "exports"
QUICK = ("--quick", "--policy", "average-out")
CPU = np.random.default_rng(0).normal(40, 2, 60).round(2)
CLOCK = [f"2026-03-02 10:{minute:02}:00" for minute in range(60)]


def advised(outcome):
    """Each option that a refusal advises, with its value."""
    assert outcome.status == 2, outcome.out
    pattern = r"(?:give|or|with) (--[a-z-]+ (?:'[^']*'|[^\s,;]+))"
    return [shlex.split(each) for each in re.findall(pattern, " ".join(outcome.err.split()))]


def saved(tmp_path, **columns):
    pl.DataFrame(columns, strict=False).write_csv(tmp_path / "traffic.csv")
    return tmp_path / "traffic.csv"


def traffic_in(name, **columns):
    return read_source(EXPORTS / name, Reading(), Roles(**columns)).traffic()


def test_the_rows_after_an_outage_fail_the_gate(command):
    options = shlex.split("--time time --window 1h --target 60 --min-points 100 --json")
    outcome = command("audit", EXPORTS / "outage.csv.gz", *options, *QUICK)
    assert (outcome.status, outcome.json["input"]["skipped_rows"]) == (1, 0)
    assert outcome.json["findings"][0]["gap"] <= 0


def test_a_newest_first_file_is_never_taken_as_it_stands(command, tmp_path):
    path, model = EXPORTS / "newest-first.csv", tmp_path / "model"
    audit = (
        "audit",
        path,
        *shlex.split("--window 72 --sigmas 3 --target 80 --min-points 1"),
        *QUICK,
    )
    assert advised(command(*audit))[0] == ["--time", "timestamp"]
    assert command(*audit, "--time", "timestamp").status == 1
    latest = pl.read_csv(path)["cpu"].head(72).mean()
    pl.read_csv(path).reverse().write_csv(tmp_path / "in order.csv")
    assert command("fit", tmp_path / "in order.csv", "--out", model, "--window", 72).status == 0
    for arguments in (("reanchor", model, path), ("fit", path, "--out", model, "--window", 72)):
        sort, keep = advised(command(*arguments))
        assert command(*arguments, *keep).status == 0
        assert command(*arguments, *sort).status == 0
        assert load(model).centroid == pytest.approx([latest])


def test_the_repeated_hour(command):
    options = "--time Time --window 1h --policy oldest-out --sigmas 3 --learns all --target 28"
    outcome = command("audit", EXPORTS / "repeated-hour.csv", *options.split(), "--quick")
    assert "17 to 23" in " ".join(outcome.out.split())


def test_spreadsheet_days(command):
    refused = command("audit", EXPORTS / "day-numbers.csv", "--time", "day", *QUICK)
    assert ["--time-format", "days"] in advised(refused)
    traffic = traffic_in("day-numbers.csv", time="day", time_format="days")
    assert np.datetime64(int(traffic.times[0]), "s") == np.datetime64("2026-01-01")


def test_summary_rows_are_refused_until_they_are_removed(command, tmp_path):
    path, model = EXPORTS / "summary-rows.csv", tmp_path / "model"
    (tmp_path / "clean.csv").write_text("\n".join(path.read_text().splitlines()[:-2]))
    assert command("fit", tmp_path / "clean.csv", "--out", model).status == 0
    for arguments in (("fit", path, "--out", model), ("reanchor", model, path), ("audit", path)):
        refused = command(*arguments)
        assert refused.status == 2
        assert "row 201 ('Total'), row 202 ('Average')" in " ".join(refused.err.split())


@pytest.mark.parametrize(
    ("place", "word"),
    [(0, "Grand Total"), (30, "a Total"), (30, "Subtotal"), (58, "Summe:"), (59, "AVERAGE")],
)
@pytest.mark.parametrize("roles", [Roles(), Roles(ignore="host")])
def test_a_summary_row_in_any_place(place, word, roles):
    hosts = ["a", "b"] * 30
    hosts[place] = word
    with pytest.raises(InputError, match=f"row {place + 1} "):
        split_traffic(pl.DataFrame({"host": hosts, "cpu": CPU}), roles)


def test_a_total_without_a_name_and_a_category_named_total():
    with pytest.raises(InputError, match="row 61 holds the sum"):
        split_traffic(pl.DataFrame({"cpu": [*CPU, CPU.sum().round(1)]}))
    frame = pl.DataFrame({"cpu": CPU, "core": ["a", "Total", "disk total"] * 20})
    assert len(split_traffic(frame).normal) == 60


def test_rows_labelled_as_attacks_are_never_trusted_unasked(command, tmp_path):
    path, model = EXPORTS / "labelled.csv", tmp_path / "model"
    assert advised(command("audit", path))[0] == ["--label", "label"]
    attacks = pl.read_csv(path).filter(label="attack")
    for arguments in (("fit", path, "--out", model), ("reanchor", model, path)):
        assert command("fit", path, "--out", model, "--ignore", "label").status == 0
        heed, trust = advised(command(*arguments))
        assert command(*arguments, *trust).status == 0
        assert command(*arguments, *heed).status == 0
        assert (load(model).distance(attacks) > 1).all()


def test_staggered_columns_keep_every_sample(command):
    traffic = traffic_in("staggered.csv")
    assert traffic.normal[:3].tolist() == [[19.9, 20.1], [19.9, 20.6], [20.1, 20.6]]
    assert (len(traffic.normal), traffic.interval) == (199, 300)
    assert command("audit", EXPORTS / "staggered.csv", *QUICK).status == 0
    frame = pl.read_csv(EXPORTS / "staggered.csv")
    with pytest.raises(InputError, match="`time='Time'`"):
        split_traffic(frame)
    assert split_traffic(frame, Roles(time="Time")).normal.tolist() == traffic.normal.tolist()


def test_a_gap_is_never_filled():
    cpu = [None if 20 <= n < 40 else value for n, value in enumerate(CPU)]
    frame = pl.DataFrame({"at": CLOCK, "cpu": cpu, "disk": CPU})
    traffic = split_traffic(frame, Roles(time="at"))
    assert traffic.normal_rows.tolist() == [*range(1, 21), *range(41, 61)]


HALF = [None] * 40 + CPU[40:].tolist()
REFUSED = {
    "day or month": ({"at": [f"02/03/2026 10:{n:02}:30" for n in range(60)]}, ["--time", "at"], 2),
    "short year": ({"at": [f"02/03/26 10:{n:02}" for n in range(60)]}, ["--time", "at"], 2),
    "days or seconds": ({"at": range(46000, 46060)}, ["--time", "at"], 2),
    "newest first": ({"Seen at": CLOCK[::-1]}, [], 2),
    "labels": ({"is_attack": [0] * 59 + [1]}, [], 2),
    "empty labels": ({"y": ["normal"] * 9 + [None] * 51}, ["--label", "y"], 1),
    "sparse column": ({"disk use": HALF}, [], 1),
    "sparse timed column": ({"at": CLOCK, "disk use": HALF}, [], 1),
    "counter": ({"at": CLOCK, "bytes": CPU.cumsum()}, [], 1),
}


@pytest.mark.parametrize("case", REFUSED)
def test_every_advised_option_works(command, tmp_path, case):
    columns, options, count = REFUSED[case]
    fit = ("fit", saved(tmp_path, cpu=CPU, **columns), "--out", tmp_path / "model", *options)
    remedies = advised(command(*fit))
    assert len(remedies) == count
    for remedy in remedies:
        outcome = command(*fit, *remedy)
        assert outcome.status == 0, outcome.err


def test_missing_times_can_be_done_without(command, tmp_path):
    path = saved(tmp_path, cpu=CPU, at=[None] * 9 + CLOCK[9:])
    (remedy,) = advised(command("audit", path, *QUICK, "--time", "at"))
    assert command("audit", path, *QUICK, *remedy).status == 0


def test_the_only_feature_is_never_advised_away():
    frame = pl.DataFrame({"cpu": HALF})
    with pytest.raises(InputError, match=r"or remove those rows$"):
        split_traffic(frame)
    assert len(split_traffic(frame.drop_nulls()).normal) == 20


def test_reanchor_and_certify_take_the_options_that_they_advise(command, tmp_path):
    model = tmp_path / "model"
    command("fit", saved(tmp_path, at=CLOCK, cpu=CPU), "--out", model, "--time", "at")
    path = saved(tmp_path, at=CLOCK, cpu=CPU, disk=CPU)
    for arguments in (("certify", model, "--targets", path), ("reanchor", model, path)):
        assert "--ignore" in command(*arguments).err
        assert command(*arguments, "--ignore", "disk").status == 0
    assert "poisonbound fit" in command("reanchor", model, path, "--ignore", "cpu").err
    for columns in ({"cpu": CPU.cumsum()}, {"at": range(46000, 46060)}):
        path = saved(tmp_path, **{"at": CLOCK, "cpu": CPU} | columns)
        remedy = advised(command("reanchor", model, path))[0]
        assert command("reanchor", model, path, *remedy).status == 0
