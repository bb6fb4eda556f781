import numpy as np
import polars as pl
import pytest

from poisonbound.core.errors import InputError
from poisonbound.features.roles import Roles
from poisonbound.features.traffic import split_traffic
from poisonbound.files.tables import read_table

ROWS = 40
CPU = [float(n * 7 % 11) for n in range(ROWS)]


def table(**columns):
    return pl.DataFrame({"cpu": CPU, **columns}, strict=False)


@pytest.mark.parametrize(
    ("labels", "normal", "target"),
    [
        (["Normal", " normal", "DoS"], None, "dos"),
        (["0.0", "0", "1.0"], None, "1"),
        ([0.0, 0.0, 1.0], None, "1"),
        ([False, False, True], None, "true"),
        ([1, 1, -1], 1.0, "-1"),
        ([None, "", "scan"], "", "scan"),
    ],
)
def test_labels_in_any_spelling(labels, normal, target):
    frame = pl.DataFrame({"cpu": [1, 2, 9], "kind": labels})
    traffic = split_traffic(frame, Roles(label="kind", normal=normal))
    assert (traffic.normal.tolist(), traffic.targets.tolist()) == ([[1], [2]], [[9]])
    assert (traffic.target_labels, traffic.target_rows.tolist()) == ((target,), [3])


@pytest.mark.parametrize(("labels", "normal"), [("ab", None), (["0", "normal"], None), ("ab", "c")])
def test_an_unclear_normal_label_is_refused(labels, normal):
    with pytest.raises(InputError, match="`normal"):
        split_traffic(table(kind=list(labels) * 20), Roles(label="kind", normal=normal))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Label", [0] * ROWS),
        ("class", ["a"] * ROWS),
        ("Unnamed: 0", CPU),
        ("sessionId", CPU),
        ("n", list(range(ROWS))),
        ("order", [5000 + n * n for n in range(ROWS)]),
        ("token", [f"a{n}f" for n in range(ROWS)]),
        ("seen", ["2026-01-01 10:00"] * ROWS),
        ("seen", [1.7e9 + n // 2 / 2 for n in range(ROWS)]),
        ("time", [n / 4 for n in range(ROWS)]),
    ],
)
def test_nothing_doubtful_becomes_a_feature_unasked(name, cells):
    frame = table(**{name: cells})
    traffic = split_traffic(frame)
    assert traffic.kinds == {"cpu": "number", name: "ignored"}
    assert f"{name!r} is left out" in traffic.notes[0]
    assert split_traffic(frame, Roles(categorical=name)).encoding.names == ("cpu", name)


@pytest.mark.parametrize("name", ["time", "valid", "paid", "response_time", "attack_rate"])
def test_ordinary_measurements_are_features(name):
    assert split_traffic(table(**{name: CPU})).kinds[name] == "number"


def test_a_dirty_cell_never_makes_a_category():
    with pytest.raises(InputError, match="row 140 of column 'load' holds '3 ms'"):
        split_traffic(table(load=["1"] * 39 + ["3 ms"]), row_numbers=np.arange(101, 141))


def test_skipped_rows_are_reported_and_targets_named():
    load = [None, *CPU[1:-1], float("inf")]
    traffic = split_traffic(table(load=load, y=[0] * 38 + [1, 1]), Roles(label="y"))
    assert (traffic.rows, len(traffic.normal), len(traffic.targets)) == (40, 37, 1)
    assert (traffic.skipped_rows, traffic.skipped_targets) == (2, 1)
    assert "'load': rows 1, 40." in traffic.notes[0]
    assert "row 40" in traffic.notes[1]
    with pytest.raises(InputError, match=r"3 of 40 rows.*'load'.*`ignore='load'"):
        split_traffic(table(load=[None] * 3 + CPU[3:]))


def test_categories_come_from_the_normal_rows_alone():
    frame = table(kind=["tcp"] * 39 + ["icmp"], y=[0] * 39 + [1], host=["a"] * ROWS)
    traffic = split_traffic(frame, Roles(label="y", by="host"))
    assert traffic.encoding.coordinate_names == ("cpu", "kind=tcp", "kind=(unseen)")
    assert traffic.targets.tolist() == [[CPU[-1], 0, 1]]
    assert traffic.target_records.rows() == [(CPU[-1], "icmp")]


def test_given_targets_replace_labelled_ones():
    frame, roles = table(y=[0] * 39 + [1]), Roles(label="y")
    traffic = split_traffic(frame, roles, pl.DataFrame({"y": ["Miner", None], "cpu": [90, 95]}))
    assert (traffic.targets.tolist(), traffic.target_labels) == ([[90], [95]], ("miner", None))
    assert len(traffic.normal) == 39
    for cause, targets in {
        "unknown column 'disk'": pl.DataFrame({"cpu": [1], "disk": [2]}),
        "row 2 of column 'cpu' is missing": [[1], [np.nan]],
        "no rows": np.empty((0, 1)),
    }.items():
        with pytest.raises(InputError, match=f"targets.*{cause}"):
            split_traffic(frame, roles, targets)


def test_arrays_keep_every_column_and_every_digit():
    rows = np.column_stack([np.arange(ROWS), np.random.default_rng(0).normal(size=ROWS)])
    traffic = split_traffic(rows, targets=rows[:3] / 3)
    assert traffic.normal.tolist() == rows.tolist()
    assert traffic.targets.tolist() == (rows[:3] / 3).tolist()


@pytest.mark.parametrize("years", [10, -10])
def test_a_stray_timestamp_is_reported_and_never_the_latest_traffic(years):
    times = [1.7e9 + 300 * n for n in range(ROWS)][::-1]
    times[6] += years * 365 * 86400
    traffic = split_traffic(table(when=times), Roles(time="when"))
    assert 3600 / traffic.interval == 12
    assert traffic.notes == ("Skipped for a timestamp far from all others: row 7.",)
    assert traffic.normal[:, 0].tolist() == (CPU[:6] + CPU[7:])[::-1]


def test_several_lone_timestamps_are_all_strays():
    times = [1.7e9 + 300 * n for n in range(ROWS - 3)] + [0, 2e9, 2.1e9]
    traffic = split_traffic(table(when=times), Roles(time="when"))
    assert traffic.notes == ("Skipped for a timestamp far from all others: rows 38, 39, 40.",)


@pytest.mark.parametrize(("after", "hours"), [(1, 2), (2, 2), (2, 10**5), (9, 24 * 30)])
def test_rows_after_an_outage_are_the_latest_traffic(after, hours):
    times = 1.7e9 + 60 * np.arange(1000) + 3600 * hours * (np.arange(1000) >= 1000 - after)
    traffic = split_traffic(pl.DataFrame({"cpu": CPU * 25, "at": times}), Roles(time="at"))
    assert traffic.normal_rows.tolist() == list(range(1, 1001))
    assert f"before row {1001 - after}." in traffic.notes[0]


def test_a_survey_is_not_vetted_as_traffic():
    frame = table(date=["2026-01-02", "1980-01-01"] * 20, label=[0, 1] * 20)
    assert split_traffic(frame, vet=False).normal[:, 0].tolist() == CPU


def test_gaps_and_repeated_timestamps_are_ordinary():
    times = [300 * (n // 2) + 10**7 * (n >= 20) for n in range(ROWS)]
    traffic = split_traffic(table(when=times), Roles(time="when"))
    assert (traffic.notes, traffic.interval, traffic.normal[:, 0].tolist()) == ((), 150, CPU)


def test_limits():
    with pytest.raises(InputError, match=r"1,001 categories.*`text"):
        split_traffic(pl.DataFrame({"path": [f"/{n}" for n in range(1001)] * 3}))
    with pytest.raises(InputError, match="past the limit of 500,000,000 cells"):
        split_traffic(pl.DataFrame({"path": ["/"] * 2 * 10**6}), Roles(text="path"))
    with pytest.raises(InputError, match=r"no column is left.*'id'"):
        split_traffic(pl.DataFrame({"id": [1]}))


def test_nsl_kdd(public_data):
    frame = read_table(public_data / "nsl_kdd_train20.csv.gz", text=["label"])
    traffic = split_traffic(frame, Roles(label="label"))
    assert len(traffic.normal) + len(traffic.targets) == 25192
    assert (len(traffic.encoding.names), len(set(traffic.target_labels))) == (41, 21)
    assert traffic.encoding.decode(traffic.normal).equals(traffic.normal_records)
