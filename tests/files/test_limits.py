"""Files past a limit are refused before memory is spent on them."""

import gzip
import re
import tracemalloc
import zipfile
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

from poisonbound.core import limits
from poisonbound.core.errors import InputError
from poisonbound.files.tables import read_table


def test_a_huge_gzip_file_is_refused_in_little_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("poisonbound.files.unpacking.MAX_UNPACKED_BYTES", 2**27)
    path = tmp_path / "huge.csv.gz"
    path.write_bytes(gzip.compress(b"1" * 2**20) * 50_000)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"limit of 0\.125 GiB"):
            read_table(path)
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size + 10e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("claimed", "cause"), [(50 * 10**9, "limit of 2 GiB"), (10, "damaged")])
def test_a_workbook_is_held_to_the_size_it_claims(tmp_path, claimed, cause):
    path = tmp_path / "huge.xlsx"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", " " * 10**6)
        archive.getinfo("xl/workbook.xml").file_size = claimed
    with pytest.raises(InputError, match=cause):
        read_table(path)


def test_one_far_off_cell_in_a_workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["a", 1])
        sheet.write("AAA1000000", 1)
    with pytest.raises(InputError, match="cells are past the limit"):
        read_table(tmp_path / "far.xlsx")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: ",".join(f"c{n}" for n in range(10_001)) + "\n", "10,001 columns"),
        (lambda: "a,b\n" + "1," * 10**7, "line is past the limit"),
        (lambda: "a,b\n1," + "x" * 200_000, "limit of 100,000 characters"),
        (lambda: "a,b\n" + "1,x\n" * 500 + "1," + "x" * 200_000, "row 501 of column 'b'"),
        (lambda: "a,b\n1,2\n3,1e200\n", "row 2 of column 'b' is past the limit"),
    ],
)
def test_text_files_past_a_limit(tmp_path, content, cause):
    (tmp_path / "a.csv").write_text(content())
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path / "a.csv")


def test_rows_are_counted_before_they_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr("poisonbound.files.cells.MAX_ROWS", 2)
    for write in (pl.DataFrame.write_csv, pl.DataFrame.write_parquet, pl.DataFrame.write_ndjson):
        write(pl.DataFrame({"a": [1, 2, 3]}), tmp_path / "table")
        with pytest.raises(InputError, match="3 rows are past the limit of 2"):
            read_table(tmp_path / "table")


def test_the_manual_states_every_limit():
    page = (Path(__file__).parents[2] / "docs" / "reading-data.md").read_text(encoding="utf-8")
    rows = re.findall(r"\| ([\d,e]+)[^|]*\| `(MAX_\w+)` \|", page)
    stated = {name: float(value.replace(",", "")) for value, name in rows}
    assert stated == {
        name: value for name, value in vars(limits).items() if name.startswith("MAX_")
    }


def test_a_history_of_huge_ranked_windows_is_refused(command, tmp_path):
    rows = pl.int_range(300_000, eager=True)
    pl.DataFrame({"t": rows, "cpu": rows % 7}).write_parquet(tmp_path / "long.parquet")
    options = ("--time", "t", "--radius-rule", "mad", "--window", 100_000)
    refused = command("audit", tmp_path / "long.parquet", *options)
    assert refused.status == 2
    assert "200,001 windows of 100,000 rows is past the limit" in refused.err
