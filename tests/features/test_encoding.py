import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from poisonbound.core.errors import InputError
from poisonbound.features.encoding import Encoding
from poisonbound.features.roles import Roles

TABLE = {"size": [3, 5, 4], "protocol": ["udp", "tcp", "udp"], "label": ["a", "b", "a"]}
VECTORS = [[3, 0, 1, 0], [5, 1, 0, 0], [4, 0, 1, 0]]
LIBRARIES = [pl.DataFrame, pd.DataFrame, pa.table]


@pytest.fixture
def encoding():
    return Encoding.fit(pl.DataFrame(TABLE), Roles(integer=["size"], valid=["size:0.5:"]))


@pytest.mark.parametrize("library", LIBRARIES)
def test_columns_are_matched_by_name(library):
    encoding = Encoding.fit(library(TABLE))
    vectors = encoding.encode(library({name: TABLE[name] for name in ("protocol", "size")}))
    assert vectors.tolist() == encoding.encode(library(TABLE)).tolist() == VECTORS
    assert vectors.flags.c_contiguous
    assert encoding.numeric.tolist() == [True, False, False, False]


@pytest.mark.parametrize("library", LIBRARIES)
def test_tables_that_do_not_fit_name_the_column(library):
    encoding = Encoding.fit(library({"x": [1.0, 2.0]}))
    faults = {
        "unknown column 'y'": {"x": [1.0], "y": [2.0]},
        "missing column 'x'": {"z": [1.0]},
        "row 2 of column 'x' is missing": {"x": [1.0, None]},
        "row 2 of column 'x' holds '3ms'": {"x": ["1", "3ms"]},
    }
    for cause, table in faults.items():
        with pytest.raises(InputError, match=cause):
            encoding.encode(library(table))


def test_pandas_types():
    frame = pd.DataFrame(
        {
            "size": pd.array([1, 2], dtype="Int64"),
            "port": pd.Categorical([22, 80]),
            "up": [True, False],
            "seen": pd.to_datetime(["2026-01-01", "2026-01-02"], utc=True),
            7: [0.5, 1.5],
        }
    )
    encoding = Encoding.fit(frame)
    assert [feature.categories for feature in encoding.features] == [
        (),
        ("22", "80"),
        ("false", "true"),
        (),
    ]
    assert encoding.encode_record(frame.iloc[1]).tolist() == encoding.encode(frame)[1].tolist()


def test_arrays_pass_through_without_a_copy():
    rows = np.ones((4, 3))
    encoding = Encoding.fit(rows)
    assert encoding.encode(rows) is rows
    assert encoding.encode(np.asfortranarray(rows, np.float32)).flags.c_contiguous
    assert encoding.encode(pl.DataFrame({"b": [1], "a": [2], "c": [3]})).tolist() == [[1, 2, 3]]
    assert np.isnan(encoding.encode(np.ma.masked_equal(rows, 1))).all()


def test_arrays_load_no_table_library():
    code = (
        "import sys; from poisonbound.features.encoding import Encoding\n"
        "fitted = Encoding.fit([[1, 2]]); fitted.encode([[3, 4]]); fitted.encode_record([5, 6])\n"
        "sys.exit(bool({'polars', 'narwhals', 'sklearn'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    "rows", [[1, 2], [[1, 2, 3]], [[1, 2], [3]], [["a", "b"]], None, np.ones((1, 2), complex)]
)
def test_other_shapes_are_refused(rows):
    with pytest.raises(InputError, match="the rows"):
        Encoding.fit([[1, 2]]).encode(rows)


@pytest.mark.parametrize(
    "record",
    [
        [9, "icmp"],
        ("9", " icmp"),
        {"protocol": "icmp", "size": 9, "label": "x"},
        pl.DataFrame({"protocol": ["icmp"], "size": [9]}),
    ],
)
def test_a_record_with_a_new_category_decodes_to_itself(encoding, record):
    vector = encoding.encode_record(record)
    assert vector.tolist() == [9, 0, 0, 1]
    decoded = encoding.decode(np.array([vector, VECTORS[0]]), like=record)
    assert decoded.rows() == [(9, "icmp"), (3, "udp")]
    assert decoded["size"].dtype == pl.Int64


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ([9], "2 in all, and this one has 1"),
        (["nan", "tcp"], "'size' must be a finite number"),
        ([1e200, "tcp"], "'size' is past the limit"),
        ([9, None], "'protocol' is missing"),
        ({"size": 9, "protocol": "tcp", "y": 1}, "unknown column 'y'"),
        (pl.DataFrame(TABLE), "has 3 rows"),
    ],
)
def test_bad_records(encoding, record, cause):
    with pytest.raises(InputError, match=cause):
        encoding.encode_record(record)


def test_decoding_hides_nothing(encoding):
    vectors = np.array([[2.5, 0, 0, 1]])
    assert encoding.encode(encoding.decode(vectors)).tolist() == vectors.tolist()


def test_the_domain_allows_a_new_category_only_for_its_target(encoding):
    domain = encoding.domain(encoding.encode_record([9, "tcp"]))
    assert domain.low.tolist() == [1, 0, 0, 0]
    assert domain.high.tolist() == [np.inf, 1, 1, 0]
    assert domain.groups.tolist() == [[1, 4]]
    assert domain.integer.all()
    assert encoding.domain(encoding.encode_record([9, "icmp"])).high[-1] == 1
    assert not Encoding.fit([[1, 2]]).domain(np.zeros(2)).restricted


def test_a_numbered_category_is_the_same_in_any_spelling():
    encoding = Encoding.fit(pl.DataFrame({"port": [22, 80]}), Roles(categorical="port"))
    assert encoding.encode([[80], [80.0], ["80.0"]]).tolist() == [[0, 1, 0]] * 3


def test_text_has_unit_length_alone_and_in_a_table():
    texts = ["GET /", "", "é", "GET /", "POST /login"]
    encoding = Encoding.fit(pl.DataFrame({"path": texts}), Roles(text="path"))
    vectors = encoding.encode(pl.DataFrame({"path": texts}))
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1)
    assert vectors.tolist() == [encoding.encode_record([text]).tolist() for text in texts]
    assert len(np.unique(vectors, axis=0)) == 4
    with pytest.raises(InputError, match="'path' is hashed text"):
        encoding.decode(vectors)


def test_saving_loses_nothing(encoding):
    assert (
        Encoding.from_json(json.loads(json.dumps(encoding.to_json(), allow_nan=False))) == encoding
    )
    assert pickle.loads(pickle.dumps(encoding)) == encoding


@pytest.mark.parametrize(
    ("roles", "cause"),
    [
        ({"valid": ["size:1"]}, "COL:LOW:HIGH"),
        ({"valid": ["size:2:1"]}, "low end above"),
        ({"valid": ["size:0.2:0.8"], "integer": ["size"]}, "no value that can be sent"),
        ({"ignore": ["size"], "number": ["size"]}, "both `ignore` and `number`"),
        ({"normal": "a"}, "`normal_label` needs `label`"),
        ({"label": "lable"}, "no column 'lable' for `label`; did you mean 'label'"),
    ],
)
def test_roles_that_cannot_hold(roles, cause):
    with pytest.raises(InputError, match=cause):
        Encoding.fit(pl.DataFrame(TABLE), Roles(**roles))
