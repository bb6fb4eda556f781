"""Text files as people save them."""

import math
import os
import threading
from pathlib import Path

import polars as pl
import pytest

from poisonbound.core.errors import InputError
from poisonbound.files.tables import Reading, read_table

TABLES = Path(__file__).parent / "tables"
NUMBERS = {
    "duration": [0.25, 1.5, 12.75, 0.5, 1234.5, 3.25, 0.75, 8.5],
    "src_bytes": [1810, 239, 23500, 219, 1217000, 217, 2120, 159],
    "rate": [0.125, 0.375, 1.125, 2.625, 0.875, -0.625, 1.375, 3.125],
}
AB = {"a": [1.5, 3.0], "b": ["x", "y"]}


@pytest.fixture
def read(tmp_path):
    def call(content, reading=Reading(), **columns):
        path = tmp_path / "traffic.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, reading, **columns).to_dict(as_series=False)

    return call


@pytest.mark.parametrize(
    "name", ["bom.csv", "cp1252.csv", "excel-de.csv", "excel-de-title.csv", "utf16-tab.txt"]
)
def test_saved_another_way_is_the_clean_table(name):
    table = read_table(TABLES / name)
    assert table.equals(read_table(TABLES / "clean.csv"))
    assert table["site"][:3].to_list() == ["Zürich Büro", "Dépôt Nîmes", "España lab"]


@pytest.mark.parametrize(
    "name",
    ["clean.csv", "bare-title.csv", "padded-header.csv", "gzipped.csv.gz", "cp1252-one-accent.csv"],
)
def test_six_columns_and_their_numbers(name):
    table = read_table(TABLES / name)
    assert table.columns == [*NUMBERS, "protocol", "site", "label"]
    assert table.dtypes == [pl.Float64] * 3 + [pl.String] * 3
    assert table[list(NUMBERS)].to_dict(as_series=False) == NUMBERS


def test_small_cases():
    assert read_table(TABLES / "cp1252-one-accent.csv")["site"][0] == "Café"
    assert read_table(TABLES / "infinity.csv")["rate"][:3].to_list() == [math.inf, -math.inf, 1.125]
    assert read_table(TABLES / "numeric-de.csv").rows() == [(1.5, 2.25), (3.5, 4.75), (5.5, 6.25)]
    assert read_table(TABLES / "one-column.csv")["bytes"].to_list() == [n + 0.25 for n in range(9)]
    assert read_table(TABLES / "hash-values.csv")["bytes"].to_list() == list(range(9))


def test_a_late_fraction_is_not_rounded(read):
    rows = "".join(f"{n}.5,{n}\n" for n in range(30000))
    assert read(f"a,b\n{rows}1.5,2.75\n")["b"][-1] == 2.75


def test_late_evidence_settles_the_decimal_mark(read):
    assert read("a;b\n" + "1.810;7\n" * 5000 + "2;0,5\n")["a"][0] == 1810


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("ambiguous", r"row 1 of column 'bytes'.*1\.81 or 1810.*`decimal"),
        ("dirty-number", r"row 3 of column 'duration' holds '12.75ms'.*correct"),
        ("long-last-row", r"line 9 has 7 cells.*correct"),
        ("long-row", r"line 4 has 7 cells.*correct"),
        ("short-row", r"line 4 has 2 cells.*correct"),
        ("truncated", r"line 9 has 3 cells.*correct"),
    ],
)
def test_refusals_name_the_file_place_and_remedy(name, cause):
    with pytest.raises(InputError, match=f"refuse-{name}.csv: .*{cause}"):
        read_table(TABLES / f"refuse-{name}.csv")


@pytest.mark.parametrize(
    "content",
    [
        "sep=;\na;b\n1,5;x\n3;y\n",
        "a|b\n1.5|x\n3|y",
        "a,b\r1.5,x\r3,y\r",
        "\n\na,b\n\n1.5,x\n,\n  \n3,y\n\n",
        'a, b\n1.5, "x"\n3, y\n',
        '"a","b"\n"1.5","x"\n"3","y"\n',
        'a,b\n"1,5",x\n3,y\n',
        "a,b,\n1.5,x,\n3,y,\n",
        "a,b\n1.5,x,\n3,y,\n",
        "a,b,\n1.5,x\n3,y\n",
        ",a,b\n,1.5,x\n,3,y\n",
        "Exported by,ops\n\na,b\n1.5,x\n3,y\n",
        "# Traffic of May\na,b\n+1.5e0,x\n 3 ,y\n",
        "a\tb\n1.5\tx\n3\ty\n".encode("utf-16-le"),
    ],
)
def test_ways_to_write_one_table(read, content):
    assert read(content) == AB


@pytest.mark.parametrize(
    ("content", "table"),
    [
        ("load\n1,5\n2,25\n", {"load": [1.5, 2.25]}),
        ("Report\n\nload\n1.5\n2\n", {"load": [1.5, 2]}),
        ('a,b\n"1,234.5",x\n7,y\n', {"a": [1234.5, 7], "b": ["x", "y"]}),
        ("a;b\n1\u202f234,5;x\n−7;y\n", {"a": [1234.5, -7], "b": ["x", "y"]}),
        ("a,b\n1.810,1\n23.500,2\n", {"a": [1.81, 23.5], "b": [1, 2]}),
        ("a,b\n1,N/A\n2,\n3,4\n", {"a": [1, 2, 3], "b": [None, None, 4]}),
        ("a,b\n1,NA\n2,EU\n", {"a": [1, 2], "b": ["NA", "EU"]}),
        (",a\n0,1.5\n1,2.5\n", {"unnamed 1": [0, 1], "a": [1.5, 2.5]}),
        ('a,b\n1,5" disk\n2,x\n3,4" disk\n', {"a": [1, 2, 3], "b": ['5" disk', "x", '4" disk']}),
        ('a,b\n1,"x,\ny"\n2,\n', {"a": [1, 2], "b": ["x,\ny", None]}),
        ("a,b\n1.5,192.168.100.101\n", {"a": [1.5], "b": ["192.168.100.101"]}),
        ("a,b\n" + "1,x\n" * 99 + "1,\0\n", {"a": [1] * 100, "b": ["x"] * 99 + ["\0"]}),
    ],
)
def test_tables_that_are_easily_misread(read, content, table):
    assert read(content) == table


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("\ufeff\n \n", "empty"),
        ("a,b\n", "no data rows"),
        ("1.5,2\n3,4\n", "`header_row"),
        ("a,a\n1,2\n", "more than one column is named 'a'"),
        ('a,b\n"1,810",x\n239,y\n', "`decimal"),
        ("a;b\n1,5;0.25\n2,5;1\n", "row 1 of column 'b'.*decimal mark"),
        ("a,b\n45%,x\n50 ms,y\n", "row 2 of column 'a'.*unit is '%'"),
        ('a,b\n1,"x\n2,y\n', "unclosed quote"),
        ("a,b\n" + "1,2\n" * 300 + "3,4,\n", "line 302 has 3 cells"),
        ('a,b\n1,"x,y"\n2\n3,z\n4,z\n', "line 3 has 1 cell "),
        ("host,bytes\na,1\nb,2\nTotal,3\n", "last row begins with 'Total'"),
        (b"\x1f\x8b\x08\x00\x00", "damaged gzip"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "neither text nor"),
    ],
)
def test_refusals(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_options_settle_two_readings(read):
    ambiguous = (TABLES / "refuse-ambiguous.csv").read_bytes()
    assert read(ambiguous, Reading(decimal=","))["bytes"] == [1810, 239, 23500]
    assert read(ambiguous, Reading(decimal="."))["bytes"] == [1.81, 239, 23.5]
    assert read("1.5,2\n3,4\n", Reading(header_row=0)) == {"x1": [1.5, 3], "x2": [2, 4]}
    assert read("by,me\na,b\n1.5,x\n3,y\n", Reading(header_row=2)) == AB
    assert read("a   b\n1.5 x\n3   y\n", Reading(separator="space")) == AB
    assert read("a\nузел\n".encode("cp1251"), Reading(encoding="cp1251")) == {"a": ["узел"]}


@pytest.mark.parametrize(
    ("option", "value"),
    [("decimal", ";"), ("separator", "::"), ("header_row", -1), ("encoding", "x"), ("sheet", 1)],
)
def test_bad_options_are_named(read, option, value):
    with pytest.raises(InputError, match=f"`{option}"):
        read("a,b\n1,2\n", Reading(**{option: value}))


def test_only_the_columns_asked_for_are_typed(read):
    content = "a;b;c;d\n1.810;0,5;007;1\n239;2;008;x\n"
    assert read(content, columns=["a"], text=["c"]) == {
        "a": [1810, 239],
        "b": ["0,5", "2"],
        "c": ["007", "008"],
        "d": ["1", "x"],
    }
    with pytest.raises(InputError, match="no column 'A'; did you mean 'a'"):
        read(content, columns=["A"])
    with pytest.raises(InputError, match="row 1 of column 'b' holds 'x'"):
        read("a,b\n1,x\n2,y\n", numbers=["b"])


def test_a_missing_file_and_a_folder(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError, match=f"cannot read {path}"):
            read_table(path)


def test_a_pipe(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_text, args=["a,b\n1.5,x\n3,y\n"], daemon=True).start()
    assert read_table(pipe).to_dict(as_series=False) == AB


@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
@pytest.mark.parametrize("accents", [1, 30])
def test_utf8_with_a_corrupt_byte_is_not_taken_for_windows_1252(tmp_path, mark, accents):
    text = mark + ("site,cpu\n" + "Köln,1\n" * accents).encode() + b"Z\xfcrich,2\n"
    (tmp_path / "damaged.csv").write_bytes(text)
    with pytest.raises(InputError, match=r"it is not utf-8.* text .*0xfc"):
        read_table(tmp_path / "damaged.csv")


@pytest.mark.parametrize("empty", ["", '""', "  "])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_an_empty_line_in_one_column_is_a_missing_value_except_at_the_end(read, empty, ending):
    lines = ["load", "1.5", empty, empty, "2", "", " ", ""]
    assert read(ending.join(lines)) == {"load": [1.5, None, None, 2]}


def test_people_who_did_not_answer_keep_their_rows(read):
    answers = read_table(TABLES / "no-answers.csv")["answer"].fill_null("")
    assert (len(answers), (answers == "").sum()) == (1000, 400)
    assert read('a\n\n1\n""\n\n') == {"a": [None, 1, None]}


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("between", [0, 1, 300])
def test_two_stray_quotes_never_join_rows(read, separator, between):
    lines = ["x,msg,y", "1,ok,2", '2,"open,3', *["3,ok,4"] * between, '4,close",5', "5,ok,6"]
    with pytest.raises(InputError, match=f"line 3 joins the rows up to line {4 + between}"):
        read("\n".join(lines).replace(",", separator))


def test_one_column_of_decimal_commas_with_a_unit(read):
    assert read("inlet\n20,1 °C\n19,9 °C\n") == {"inlet": [20.1, 19.9]}


@pytest.mark.parametrize(
    "content", ["a;b\n1;0,25\n1,2;7\n2;1\n", "a\n1\n2\n2,1\n", 'a,b\n"3,10",1\n10,2\n']
)
def test_a_list_of_choices_is_never_read_as_a_number_unasked(read, content):
    with pytest.raises(InputError, match="may be a number or a list of choices"):
        read(content)
