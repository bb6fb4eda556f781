"""InfluxDB's annotated CSV."""

from pathlib import Path

import pytest

from poisonbound.core.errors import InputError
from poisonbound.files.tables import Reading, read_cells, read_table

INFLUX = Path(__file__).parent / "tables" / "influx.csv"
ANNOTATIONS = (
    "#group,false,false,false,false,true,true,true,true\r\n"
    "#datatype,string,long,dateTime:RFC3339,double,string,string,string,string\r\n"
    "#default,_result,,,,,,,\r\n"
)
HEADER = ",result,table,_time,_value,_field,_measurement,host,site\r\n"


def saved(tmp_path, annotations, *series):
    tables = [
        f"{annotations}{HEADER},,{n},2026-03-14T00:00:00Z,{value},{field},cpu,{host},{site}\r\n"
        for n, (value, field, host, site) in enumerate(series)
    ]
    (tmp_path / "result.csv").write_text("\r\n".join([*tables, ""]), newline="")
    return tmp_path / "result.csv"


def test_an_export_is_its_values_in_time(command, tmp_path):
    table = read_table(INFLUX)
    assert (table.columns, table.height) == (["_time", "_value", "host"], 120)
    assert table["_value"][:3].to_list() == [20.1, 19.9, 20.6]
    quick = "--quick", "--policy", "average-out", "--target", "60"
    assert command("audit", INFLUX, "--by", "host", "--time", "_time", *quick).status == 0
    assert command("fit", INFLUX, "--out", tmp_path / "model").status == 0
    watched = command("watch", tmp_path / "model", INFLUX)
    assert (watched.status, watched.out.count("\n"), "error" in watched.out) == (0, 120, False)


@pytest.mark.parametrize("annotations", [ANNOTATIONS, ""])
def test_series_are_never_blended(tmp_path, annotations):
    fields = saved(tmp_path, annotations, (1.5, "user", "a", "x"), (98.5, "idle", "a", "x"))
    assert read_table(fields)["user", "idle"].rows() == [(1.5, 98.5)]
    hosts = saved(tmp_path, annotations, (1, "user", "a", "x"), (2, "user", "b", "x"))
    assert read_cells(hosts, Reading()).by == "host"
    both = saved(tmp_path, annotations, (1, "user", "a", "x"), (2, "user", "b", "y"))
    cells = read_cells(both, Reading())
    assert cells.frame[cells.by].to_list() == ["host=a,site=x", "host=b,site=y"]


def test_an_error_after_some_rows_is_refused(tmp_path):
    path = saved(tmp_path, ANNOTATIONS, (1, "user", "a", "x"))
    error = b"#datatype,string,long\r\n,error,reference\r\n,out of memory,576\r\n"
    path.write_bytes(path.read_bytes() + error)
    with pytest.raises(InputError, match="out of memory"):
        read_table(path)
