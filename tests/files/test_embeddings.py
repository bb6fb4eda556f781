"""Embeddings in .npy files and in list columns."""

import gzip
import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.lib import format as npy

from poisonbound import Hypersphere, audit, fit, watch
from poisonbound.core.errors import InputError
from poisonbound.features.roles import Roles
from poisonbound.files.source import read_source, read_targets
from poisonbound.files.tables import Reading, read_table

ROWS = np.random.default_rng(0).normal(size=(60, 3)).astype(np.float32).astype(float)
TARGETS = np.array([[9.0, 0.5, 0.25], [0.0, -8.0, 1.0]])


def saved(folder, name, rows):
    path = folder / name
    if name.endswith(".npy"):
        np.save(path, rows)
    else:
        pl.DataFrame({"vector": rows.tolist()}).write_parquet(path)
    return path


def traffic_of(normal, targets=None, **roles):
    source = read_source(normal, Reading(), Roles(**roles))
    return source.traffic(read_targets(targets, Reading(), source))


@pytest.mark.parametrize("normal", ["a.npy", "a.parquet", None])
@pytest.mark.parametrize("targets", ["b.npy", "b.parquet", None])
def test_any_form_of_traffic_goes_with_any_form_of_targets(tmp_path, normal, targets):
    traffic = traffic_of(
        saved(tmp_path, normal, ROWS) if normal else ROWS,
        saved(tmp_path, targets, TARGETS) if targets else TARGETS,
    )
    assert (traffic.normal.tolist(), traffic.targets.tolist()) == (ROWS.tolist(), TARGETS.tolist())


@pytest.mark.parametrize(
    "rows",
    [ROWS.astype(np.float32), ROWS.astype(">f8"), np.asfortranarray(ROWS), ROWS.astype(np.int8)],
)
@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_layout_gives_what_numpy_reads(tmp_path, rows, version):
    file = io.BytesIO()
    npy.write_array(file, rows, version)
    (path := tmp_path / "rows.npy.gz").write_bytes(gzip.compress(file.getvalue()))
    assert read_table(path).to_numpy().tolist() == rows.tolist()


@pytest.mark.parametrize(
    "table",
    [
        pl.DataFrame({"vector": ROWS}),
        pl.DataFrame({"vector": ROWS.tolist()}, {"vector": pl.List(pl.Float32)}),
        pd.DataFrame({"vector": list(ROWS)}),
        pd.DataFrame({"vector": ROWS.tolist()}),
        pa.table({"vector": ROWS.tolist()}),
    ],
)
def test_tables_in_memory(table):
    traffic = traffic_of(table)
    assert traffic.encoding.names == ("vector[0]", "vector[1]", "vector[2]")
    assert traffic.normal.tolist() == ROWS.tolist()
    detector, plain = Hypersphere().fit(table), Hypersphere().fit(ROWS)
    assert detector.distance(table).tolist() == plain.distance(ROWS).tolist()
    for one in (table[:1], {"vector": ROWS[0].tolist()}):
        assert detector.distance(one) == plain.distance(ROWS[:1])


def test_lists_beside_labels_groups_and_ignored_lists(tmp_path):
    rows = np.vstack([ROWS, TARGETS]).tolist()
    rows[4] = None
    table = pl.DataFrame({"vector": rows, "label": ["normal"] * 60 + ["bad"] * 2})
    table = table.with_columns(tags=pl.lit(["a", "b"]), host=pl.lit("one"))
    table.write_parquet(path := tmp_path / "a.parquet")
    traffic = traffic_of(path, label="label", ignore=["tags", "host"])
    assert traffic.normal.tolist() == np.delete(ROWS, 4, axis=0).tolist()
    assert (traffic.skipped_rows, traffic.targets.tolist()) == (1, TARGETS.tolist())
    fleet = audit(path, label="label", ignore="tags", by="host", policy="grow", quick=True)
    assert not fleet.errors


@pytest.mark.parametrize("fitted", ["a.npy", "a.parquet"])
@pytest.mark.parametrize("watched", ["b.npy", "b.parquet"])
def test_a_saved_detector_watches_either_form(tmp_path, fitted, watched):
    fit(saved(tmp_path, fitted, ROWS), out=tmp_path / "model.npz")
    with watch(tmp_path / "model.npz") as watcher:
        answers = watcher.read(saved(tmp_path, watched, np.vstack([TARGETS, np.zeros(3)])))
        assert [x for each in answers for x in each.accepted] == [False, False, True]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_nothing_is_unpickled(tmp_path):
    sign = tmp_path / "ran"
    np.save(path := tmp_path / "a.npy", np.array([[Trap(sign)]]), allow_pickle=True)
    with pytest.raises(InputError, match="pickled Python objects, which are never loaded"):
        traffic_of(path)
    path.write_bytes(pickle.dumps(Trap(sign)))
    with pytest.raises(InputError):
        audit(path)
    assert not sign.exists()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (np.zeros(3), r"shape \(3,\), and needs \(rows, features\); reshape one record"),
        (np.zeros((2, 2, 2)), r"shape \(2, 2, 2\)"),
        (np.zeros((0, 3)), r"shape \(0, 3\)"),
        (np.zeros((2, 2), complex), "type complex128"),
        (np.array([["a"]]), "type <U1"),
        (np.zeros((1, 10_001)), "10,001 columns are past the limit of 10,000"),
    ],
)
def test_arrays_that_are_no_rows_of_numbers(tmp_path, rows, message):
    with pytest.raises(InputError, match=f"a.npy.*{message}"):
        traffic_of(saved(tmp_path, "a.npy", rows))


def test_a_header_is_not_trusted(tmp_path):
    whole, path = saved(tmp_path, "a.npy", ROWS).read_bytes(), tmp_path / "a.npy"
    huge = whole.replace(b"(60, 3), }      ", b"(600000000, 3),}")
    for data, message in (
        (whole[:-8], "takes 1,440 bytes, and it holds 1,432"),
        (whole * 2, "save one whole array"),
        (whole[:20], "damaged .npy"),
        (whole.replace(b"'shape'", b"('shap'"), "damaged .npy"),
        (huge, "600,000,000 rows are past the limit"),
    ):
        path.write_bytes(data)
        with pytest.raises(InputError, match=message):
            traffic_of(path)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (
            [[1.0], [1.0, 2.0], [3.0, 4.0]],
            "row 1 of column 'v' is a list of length 1, and the usual",
        ),
        ([[1.0, 2.0], [], [3.0, 4.0]], "row 2 of column 'v' is a list of length 0"),
        ([["a"], ["b"]], "holds lists of String"),
        ([[[1.0]], [[2.0]]], "one flat list of numbers"),
        ([[], []], "only empty lists"),
        ([[0.0] * 10_001], "10,001 columns are past the limit"),
    ],
)
def test_lists_that_are_no_embeddings(tmp_path, cells, message):
    pl.DataFrame({"v": cells}).write_parquet(path := tmp_path / "a.parquet")
    with pytest.raises(InputError, match=message):
        traffic_of(path)


@pytest.mark.parametrize("normal", ["a.npy", "a.parquet"])
@pytest.mark.parametrize("targets", ["b.npy", "b.parquet"])
def test_targets_of_another_width(tmp_path, normal, targets):
    with pytest.raises(InputError, match=r"in the targets, .*(shape \(n, 3\)|missing column)"):
        traffic_of(saved(tmp_path, normal, ROWS), saved(tmp_path, targets, TARGETS[:, :2]))


def test_the_command_reads_them(tmp_path, command):
    normal, targets = saved(tmp_path, "a.parquet", ROWS), saved(tmp_path, "b.npy", TARGETS)
    options = ["--targets", targets, "--targets", targets, "--policy", "grow", "--quick", "--json"]
    read = command("audit", normal, *options).json["input"]
    assert (read["normal_rows"], read["target_rows"]) == (60, 4)
