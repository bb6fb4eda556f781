"""Every remedy that an error about reading advises works when it is followed."""

import io
import zipfile
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

from poisonbound import hardened, save
from tests.cli.saved_tables import written

TABLES = Path(__file__).parents[1] / "files" / "tables"
PLAIN = "a,b\n1,5\n2,7\n4,6\n"
STRAY = (TABLES / "stray-quotes.tsv").read_text()
CHOICES = (TABLES / "multi-select.csv").read_text()
DIRTY = "a,b\n1,5\n2,7\n4,x\n"
MANY = "a,b\n" + "".join(f"{n % 7},w{n % 1100}\n" for n in range(2200))
ROWS = pl.DataFrame({"a": [1, 2, 4], "b": [5, 7, 6]})
SPANNING = ROWS.with_columns(b=pl.lit("x\n2,y"))
INFLUX = ",result,table,_time,_value,_field\n" + "".join(
    f",,0,2026-03-14T00:0{n}:00Z,{n * n},a\n" for n in range(3)
)


def sheets(*names):
    def write(buffer):
        with xlsxwriter.Workbook(buffer) as book:
            for name in names:
                ROWS.write_excel(book, name)

    return written(write)


def zipped(text):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("table.csv", text)
    return buffer.getvalue()


# The file, the options that it is refused under, and each piece of advice with the options or the
# file that follow it.
FIT = {
    "ambiguous number": (
        "a;b\n1.810;5\n239;7\n4;6\n",
        [],
        {"--decimal .": ["--decimal", "."], "--decimal ,": ["--decimal", ","]},
    ),
    "wrong mark": ("a;b\n1,5;5\n2;7\n4;6\n", ["--decimal", "."], {"--decimal": ["--decimal", ","]}),
    "choices": (
        CHOICES,
        [],
        {"--decimal ,": ["--decimal", ","], "--categorical": ["--categorical", "picked"]},
    ),
    "choices beside points": (
        'a,b\n1,5.25\n"1,2",7.5\n2,6.5\n',
        [],
        {"--categorical": ["--categorical", "a"], "--ignore": ["--ignore", "a"]},
    ),
    "word among numbers": (
        DIRTY,
        [],
        {
            "correct the cell": PLAIN,
            "--categorical": ["--categorical", "b"],
            "--ignore": ["--ignore", "b"],
        },
    ),
    "other unit": (
        "a,b\n1,5 s\n2,7 s\n4,6 ms\n",
        [],
        {"correct": "a,b\n1,5 s\n2,7 s\n4,0.006 s\n", "--categorical": ["--categorical", "b"]},
    ),
    "no unit": ("a,b\n1,5K\n2,7K\n4,600\n", [], {"one unit": "a,b\n1,5K\n2,7K\n4,0.6K\n"}),
    "second header": ("by,me\n" + PLAIN, [], {"--header-row": ["--header-row", "2"]}),
    "no header": (PLAIN[4:], [], {"give 0": ["--header-row", "0"]}),
    "header past the end": (PLAIN, ["--header-row", "9"], {"--header-row": []}),
    "no full row": (
        "a,,\n1,5,\n2,,7\n4,6,\n3,,1\n",
        [],
        {"--header-row": ["--header-row", "1", "--ignore", "unnamed 2", "--ignore", "unnamed 3"]},
    ),
    "repeated name": (PLAIN.replace("b", "a"), [], {"rename": PLAIN}),
    "short row": (PLAIN + "3\n", [], {"remove it": PLAIN}),
    "wrong separator": (
        "a;b\n1,5;5\n2;7\n4;6\n",
        ["--separator", ","],
        {"--separator": ["--separator", ";"]},
    ),
    "stray quotes": (STRAY, [], {"remove the quote": STRAY.replace('"open', "open")}),
    "cell that looks like rows": (
        SPANNING.write_csv(),
        [],
        {"Parquet": written(SPANNING.write_parquet), "JSON Lines": SPANNING.write_ndjson()},
    ),
    "unclosed quote": (PLAIN + '3,"4\n', [], {"unclosed quote": PLAIN + '3,"4"\n'}),
    "totals": ("h,b\nx,5\nx,7\ny,6\nTotal,18\n", [], {"remove": "h,b\nx,5\nx,7\ny,6\n"}),
    "wrong encoding": (
        "a,b\n1,узел\n2,узел\n4,узел\n".encode("cp1251"),
        ["--encoding", "utf-8"],
        {"--encoding": ["--encoding", "cp1251"]},
    ),
    "not seen as text": (
        PLAIN.replace("b", "\x01\x02"),
        [],
        {"--encoding": ["--encoding", "utf-8"]},
    ),
    "no workbook": (PLAIN, ["--sheet", "1"], {"leave out --sheet": []}),
    "two sheets": (sheets("may", "june"), [], {"--sheet": ["--sheet", "june"]}),
    "zip archive": (zipped(PLAIN), [], {"unpack it": PLAIN, ".xlsx": sheets("may")}),
    "lists": (
        written(ROWS.with_columns(c=pl.lit(["x", "y"])).write_parquet),
        [],
        {"--ignore": ["--ignore", "c"]},
    ),
    "many categories": (MANY, [], {"--text": ["--text", "b"], "--ignore": ["--ignore", "b"]}),
    "label": ("label\n1\n2\n4\n", [], {"--number": ["--number", "label"]}),
    "identifier": ("id\n1\n2\n4\n", [], {"--number": ["--number", "id"]}),
    "counter": (
        "a\n" + "\n".join(map(str, range(30))),
        [],
        {"--number": ["--number", "a"]},
    ),
    "differing words": (
        "a\n" + "".join(f"w{n}\n" for n in range(30)),
        [],
        {"--text": ["--text", "a"]},
    ),
    "dates": (
        written(
            pl.DataFrame(
                {"a": [datetime(2026, 1, 1) + timedelta(n) for n in (0, 0, 1)]}
            ).write_parquet
        ),
        [],
        {"--categorical": ["--categorical", "a"]},
    ),
    "fields that clash": (INFLUX + ",,1,2026-03-14T00:00:00Z,1,b\n" * 2, [], {"one field": INFLUX}),
}
WATCH = {
    "no header": (PLAIN[4:], [], {"add a header": PLAIN, "--header-row 0": ["--header-row", "0"]}),
    "spaces": (PLAIN.replace(",", " "), [], {"--separator": ["--separator", "space"]}),
    "encoding": (PLAIN.encode("cp037"), [], {"--encoding": ["--encoding", "cp037"]}),
    "strange column": ("a,b,c\n1,5,0\n", [], {"--ignore": ["--ignore", "c"]}),
    "strange field": ('{"a": 1, "b": 5, "c": 0}\n', [], {"--ignore": ["--ignore", "c"]}),
    "other mark": ("a;b\n1,5;5\n", [], {"--decimal": ["--decimal", ","]}),
    "ambiguous number": (
        "a;b\n1,500;5\n",
        [],
        {"--decimal .": ["--decimal", "."], "--decimal ,": ["--decimal", ","]},
    ),
    "no workbook": (PLAIN, ["--sheet", "1"], {"leave out --sheet": []}),
    "two sheets": (sheets("may", "june"), [], {"--sheet": ["--sheet", "june"]}),
}


def follow(run, path, content, options, remedies):
    def outcome(content, options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return run(*options)

    refused = outcome(content, options)
    assert refused.status == 2
    for advice, change in remedies.items():
        assert advice in " ".join(refused.err.split())
        cured = outcome(content, change) if isinstance(change, list) else outcome(change, options)
        assert (cured.status, '"error"' in cured.out) == (0, False), (advice, cured.err)


@pytest.mark.parametrize("fault", FIT)
def test_the_remedies_for_a_file(fault, command, tmp_path):
    start = "fit", tmp_path / "table", "--out", tmp_path / "model"
    follow(lambda *options: command(*start, *options), tmp_path / "table", *FIT[fault])


@pytest.mark.parametrize("fault", WATCH)
def test_the_remedies_for_a_stream(fault, command, tmp_path):
    save(hardened(ROWS), tmp_path / "model")
    start = "watch", tmp_path / "model", tmp_path / "table"
    follow(lambda *options: command(*start, *options), tmp_path / "table", *WATCH[fault])


def test_a_list_of_choices_is_no_number_in_a_regression(command):
    start = "estimate", "regression", TABLES / "multi-select.csv", "--response", "score"
    start += "--injected", "0.1", "--decoys", "uniform:0:10"
    refused = command(*start)
    assert (refused.status, "row 3 of column 'picked' holds '1,2'" in refused.err) == (2, True)
    assert "picked=1,2" in command(*start, "--categorical", "picked").out
