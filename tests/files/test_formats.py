"""Parquet, JSON Lines, Excel and Prometheus."""

import gzip
import json
import math
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from poisonbound.core.errors import InputError
from poisonbound.features.roles import Roles
from poisonbound.features.traffic import split_traffic
from poisonbound.files.source import read_source, read_targets
from poisonbound.files.tables import Reading, read_table

COLUMNS = Roles(label="label", time="when", categorical=("port",))


def sample():
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "when": [datetime(2026, 3, 12) + timedelta(minutes=50 * n) for n in range(60)],
            "cpu": [float(f"{value:.15g}") for value in rng.normal(size=60) / 1e4],
            "bytes": rng.integers(0, 10**7, 60),
            "port": rng.choice([22, 443], 60),
            "site": rng.choice(["Zürich", "Oslo, south"], 60),
            "secure": rng.random(60) < 0.5,
            "label": [int(n % 10 == 9) for n in range(60)],
        }
    )


SAVERS = {
    "german.csv": lambda table, path: table.write_csv(
        path, separator=";", decimal_comma=True, datetime_format="%d.%m.%Y %H:%M"
    ),
    "american.tsv": lambda table, path: table.write_csv(
        path, separator="\t", datetime_format="%m/%d/%Y %I:%M %p"
    ),
    "pandas.csv": lambda table, path: table.to_pandas().astype({"label": float}).to_csv(path),
    "t.parquet": pl.DataFrame.write_parquet,
    "t.jsonl": pl.DataFrame.write_ndjson,
    "t.json": pl.DataFrame.write_json,
    "t.jsonl.gz": lambda table, path: path.write_bytes(
        gzip.compress(table.write_ndjson().encode())
    ),
    "t.xlsx": pl.DataFrame.write_excel,
    "offset.xlsx": lambda table, path: table.write_excel(path, position="C4"),
    "workbook named [1].csv": pl.DataFrame.write_excel,
    "parquet named [1].csv": pl.DataFrame.write_parquet,
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_format_gives_the_same_traffic(tmp_path, name):
    SAVERS[name](sample(), tmp_path / name)
    read = read_source(tmp_path / name, Reading(), COLUMNS).traffic()
    expected = split_traffic(sample(), COLUMNS)
    assert read.encoding.features == expected.encoding.features
    assert read.target_labels == ("1",) * 6
    for part in ("normal", "targets", "times", "target_rows"):
        np.testing.assert_array_equal(getattr(read, part), getattr(expected, part))


def test_targets_are_read_as_the_traffic_was(tmp_path):
    (tmp_path / "a.csv").write_text("size,code\n1,ok\n2,ok\n3,007\n")
    (tmp_path / "b.csv").write_text("code,size\n007,9\n")
    traffic = read_source(tmp_path / "a.csv", Reading(), Roles())
    targets = read_targets(tmp_path / "b.csv", Reading(), traffic)
    assert traffic.traffic(targets).targets.tolist() == [[9, 1, 0, 0]]


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for place, row in enumerate(rows):
                sheet.write_row(place, 0, row)
    return path


def test_a_sheet_is_chosen_only_if_it_is_the_only_one(tmp_path):
    one = workbook(tmp_path / "a.xlsx", blank=[], may=[["Report"], [], ["a", "b"], [1.234, "x"]])
    assert read_table(one).rows() == [(1.234, "x")]
    two = workbook(tmp_path / "b.xlsx", may=[["a"], [1]], june=[[], ["a"], [2]])
    with pytest.raises(InputError, match=r"'may', 'june'.*`sheet"):
        read_table(two)
    assert read_table(two, Reading(sheet="june", header_row=2)).item() == 2
    assert read_table(two, Reading(sheet="1")).item() == 1
    with pytest.raises(InputError, match="no `sheet='july'"):
        read_table(two, Reading(sheet="july"))


def test_numbers_stored_as_text_in_a_workbook(tmp_path):
    path = workbook(tmp_path / "a.xlsx", may=[["a", "b"], ["1,5", 1.234], [2, 1e-12]])
    assert read_table(path).rows() == [(1.5, 1.234), (2, 1e-12)]
    path = workbook(tmp_path / "a.xlsx", may=[["a"], ["1.811"], [239]])
    with pytest.raises(InputError, match="`decimal"):
        read_table(path)
    assert read_table(path, Reading(decimal=","))["a"].to_list() == [1811, 239]
    path = workbook(tmp_path / "a.xlsx", may=[["a"], [1.234], [3], ["2,5"]])
    with pytest.raises(InputError, match="row 3 of column 'a'"):
        read_table(path)


def test_json_lines_with_late_nested_and_missing_fields(tmp_path):
    path = tmp_path / "a.log"
    path.write_text('{"a": 1}\n\n{"net": {"in": "2.5"}, "a": NaN}\n{"a": null, "s": "\\ud800"}\n')
    table = read_table(path).fill_nan(None)
    assert table.to_dict(as_series=False) == {
        "a": [1, None, None],
        "net.in": [None, 2.5, None],
        "s": [None, None, "?"],
    }


def reply(*series, kind="matrix"):
    return {"status": "success", "data": {"resultType": kind, "result": list(series)}}


def test_a_prometheus_reply_becomes_groups_in_time(tmp_path, caplog):
    first = {"metric": {"job": "a", "__name__": "up", "host": "h"}, "values": [[1.5, "1.234"]]}
    second = {"metric": {}, "values": [[16.5, "+Inf"], [31.5, "NaN"]]}
    path = tmp_path / "reply.json"
    path.write_text(json.dumps(reply(first, second) | {"warnings": ["partial"]}, indent=2))
    source = read_source(path, Reading(), Roles())
    table, roles = source.table, source.roles
    assert (roles.by, roles.time) == ("series", "timestamp")
    assert "Prometheus warned: partial" in caplog.text
    assert table.columns == ["series", "timestamp", "value"]
    assert read_table(path).rows()[:2] == [
        ('up{host="h",job="a"}', 1.5, 1.234),
        ("{}", 16.5, math.inf),
    ]
    assert math.isnan(table["value"][2])
    assert read_source(path, Reading(), Roles(ignore=("series",))).roles.by is None


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (reply(), "matched no samples"),
        (reply({"metric": {}, "value": [1, "1"]}, kind="vector"), "query_range"),
        (reply({"metric": {}, "histograms": [[1, {}]]}), "histograms"),
        (reply({"metric": {}, "values": [[1]]}), "damaged reply"),
        ({"status": "error", "errorType": "bad_data", "error": "parse error"}, "parse error"),
        (b'{"a": 1}\n{"a": 2', "line 2 is not a whole JSON object"),
        (b'{"a": 1}\n[2]\n', "line 2 is not a JSON object"),
        (b'{"a": 1}\n{"a": 2}\n{"a": "x"}\n', "row 3 of column 'a'"),
        (b'{"a":' * 10**5, "nested too deeply"),
        (b"PAR1\x15" + bytes(50), "damaged Parquet"),
        (b"PK\x03\x04" + bytes(50), "damaged or locked workbook"),
        (b"\xd0\xcf\x11\xe0" + bytes(50), "damaged or locked workbook"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(tmp_path, content, cause):
    path = tmp_path / "saved"
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    with pytest.raises(InputError, match=cause):
        read_table(path)
