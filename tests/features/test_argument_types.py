"""One row in any container is read alike, and a value that holds no rows is refused clearly."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from poisonbound import Hypersphere, Threat, audit, certify, hardened, simulate
from poisonbound.core.errors import InputError
from poisonbound.features.encoding import Encoding

ROWS = np.random.default_rng(0).normal(size=(60, 2))
NUMBERS = pd.DataFrame(ROWS, columns=["a", "b"])
MIXED = NUMBERS.assign(kind=["tcp", "udp", "80"] * 20)

NO_ROWS = {
    "not None": lambda: None,
    "type str; if it names a file": lambda: "traffic.csv",
    "Path; if it names a file": lambda: Path("traffic.csv"),
    "type int": lambda: 7,
    "type set": lambda: {1.0, 2.0},
    "type function": lambda: lambda: 0,
    r"have \(4, 3, 2\)": lambda: np.zeros((4, 3, 2)),
    r"generator; collect it with list\(\)": lambda: (row for row in ROWS),
    r"csr_matrix; convert it with \.toarray": lambda: sparse.csr_matrix(ROWS),
    r"dok_array; convert it with \.toarray": lambda: sparse.dok_array(ROWS),
    "DataFrame of the records": lambda: [{"a": 1.0, "b": 2.0}] * 5,
    r"\.to_frame\(\)": lambda: pl.Series([1.0, 2.0, 3.0, 4.0]),
    "cannot be read as a table": lambda: pl.LazyFrame({"a": [1.0], "b": [2.0]}),
}
TAKING_ROWS = {
    "audit": lambda rows: audit(rows),
    "audit by": lambda rows: audit(MIXED, rows, by="kind"),
    "fit": lambda rows: Hypersphere().fit(rows),
    "hardened": hardened,
    "offer": lambda rows: Hypersphere().fit(ROWS).offer(rows),
    "distance": lambda rows: Hypersphere().fit(MIXED).distance(rows),
}


@pytest.mark.parametrize("message", NO_ROWS)
@pytest.mark.parametrize("call", TAKING_ROWS)
def test_a_value_without_rows_is_named(call, message):
    reads_a_file = call.startswith("audit") and "names a file" in message
    if (call, message) != ("audit by", "not None"):  # No targets is a fair thing to ask.
        with pytest.raises(InputError, match="cannot read traffic" if reads_a_file else message):
            TAKING_ROWS[call](NO_ROWS[message]())


@pytest.mark.parametrize("call", ["audit", "fit", "hardened"])
@pytest.mark.parametrize("rows", [{"a": 1.0, "b": 2.0}, {"a": [1.0, 2.0]}, NUMBERS["a"]])
def test_a_dict_or_series_is_no_table_to_fit_on(call, rows):
    with pytest.raises(InputError, match="must be a DataFrame or a 2-D array"):
        TAKING_ROWS[call](rows)


@pytest.mark.parametrize("target", NO_ROWS.values())
@pytest.mark.parametrize("normal", [ROWS, MIXED], ids=["array", "table"])
@pytest.mark.parametrize("call", [certify, simulate])
def test_a_target_that_is_no_record_is_refused(call, normal, target):
    with pytest.raises(InputError, match=r"record|table"):
        call(Hypersphere().fit(normal), Threat(target()))


def test_a_dict_of_columns_is_no_record():
    with pytest.raises(InputError, match="give several records as a DataFrame"):
        Hypersphere().fit(MIXED).offer({"a": 1.0, "b": 2.0, "kind": ["tcp", "udp"]})


def test_a_dict_is_one_target_of_an_audit():
    options = {"policy": "grow", "quick": True}
    by_dict = audit(NUMBERS, {"b": 0.0, "a": 4.1}, **options).findings[0]
    assert by_dict.gap == audit(NUMBERS, [[4.1, 0.0]], **options).findings[0].gap


def containers(cells):
    return [cells, pd.Series(cells, dtype=object), pd.DataFrame([cells]), pl.DataFrame([cells])]


@pytest.mark.parametrize("kind", ["udp", " tcp ", "new", 80, 80.0, True])
@pytest.mark.parametrize("a", [1.5, 3, 2**60 + 1, "2.5"])
def test_one_row_is_encoded_as_it_is_in_a_longer_table(a, kind):
    encoding, cells = Encoding.fit(MIXED), {"kind": kind, "b": -1.0, "a": a}
    expected = encoding.encode(pd.DataFrame([cells, cells]))[:1]
    for row in containers(cells):
        assert np.array_equal(encoding.encode(row), expected)


def test_rows_may_change_their_column_order_between_calls():
    encoding = Encoding.fit(NUMBERS)
    for cells in [{"a": 1.0, "b": 2.0}, {"b": 2.0, "a": 1.0}] * 2:
        assert [encoding.encode(row).tolist() for row in containers(cells)] == [[[1, 2]]] * 4


@pytest.mark.parametrize(
    "fault",
    [{"a": np.nan}, {"a": None}, {"a": 1e101}, {"kind": ""}, {"kind": None}, {"extra": 1.0}],
    ids=str,
)
def test_a_bad_row_is_refused_in_every_container(fault):
    detector = Hypersphere().fit(MIXED)
    for row in containers({"a": 1.0, "b": 2.0, "kind": "tcp"} | fault):
        with pytest.raises(InputError, match=repr(*fault)):
            detector.offer(row)


def test_pandas_own_missing_value_is_no_category():
    with pytest.raises(InputError, match="'kind' is missing"):
        Hypersphere().fit(MIXED).offer(pd.Series({"a": 1.0, "b": 2.0, "kind": pd.NA}))


def test_a_repeated_name_is_refused():
    row = pd.DataFrame([[1.0, 2.0, 9.0]], columns=["a", "b", "a"])
    for given in (row, row.iloc[0]):
        with pytest.raises(InputError):
            Hypersphere().fit(NUMBERS).offer(given)
