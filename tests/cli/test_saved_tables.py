"""However a table was saved, every command finds the same in it."""

import numpy as np
import polars as pl
import pytest

from tests.cli.saved_tables import WAYS, table


def answers(command, path, label, column):
    """What audit, estimate and fit say, but for the kinds of columns that are no features."""
    detector = ("--label", label, "--window", 100, "--json")
    audit = command("audit", path, *detector, "--policy", "oldest-out", "--quick").json
    fit = command("fit", path, *detector, "--out", path.with_suffix(".model")).json
    estimate = command("estimate", "median", path, "--column", column, "--injected", 0.1, "--json")
    for read in (audit["input"], fit["input"]):
        read["columns"] = {x: kind for x, kind in read["columns"].items() if kind != "ignored"}
        del read["notes"]
    assert audit["findings"][0]["points"]["attack"] > 0
    return audit, fit, estimate.json


def assert_same_answers(command, folder, frame, label, column):
    relabelled = {
        "labels as 1.0": lambda _: frame.cast({label: pl.Float64}).write_csv().encode(),
    }
    found = {}
    for place, (way, save) in enumerate((WAYS | relabelled).items()):
        (path := folder / f"{place}.dat").write_bytes(save(frame))
        found[way] = answers(command, path, label, column)
    assert [way for way in found if found[way] != found["clean"]] == []


def test_a_made_up_table_with_awkward_text(command, tmp_path):
    bad = np.arange(300) % 50 == 7
    frame = table(300).with_columns(pl.col("cpu") + 30 * bad, bad=bad.astype(int))
    assert_same_answers(command, tmp_path, frame, "bad", "cpu")


def test_the_real_breast_cancer_table_that_ships_with_scikit_learn(command, tmp_path):
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer()
    frame = pl.from_numpy(data.data, data.feature_names.tolist())
    frame = frame.with_columns(malignant=1 - data.target)
    assert_same_answers(command, tmp_path, frame, "malignant", "mean area")


@pytest.mark.parametrize("spelling", ["%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p", "%s", "%+"])
def test_times_in_any_spelling_give_the_same_history(command, tmp_path, spelling):
    times = pl.datetime(2026, 3, 10, time_zone="UTC") + pl.duration(hours=pl.int_range(120))
    found = []
    for written in ("%Y-%m-%d %H:%M:%S", spelling):
        frame = table().select("cpu", when=times.dt.strftime(written))
        frame.write_csv(tmp_path / "timed.csv")
        options = ("--time", "when", "--window", "1d", "--policy", "oldest-out", "--json")
        found.append(command("audit", tmp_path / "timed.csv", *options, "--quick").json)
    assert found[0] == found[1]
    assert found[0]["detector"]["window"] == 24
