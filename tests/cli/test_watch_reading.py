"""What watch answers, on files as people save them and on records that cannot be read."""

import json
import shutil

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings, strategies as st

from poisonbound import hardened, load, save
from poisonbound.files.streamed_rows import split_rows
from tests.cli.saved_tables import WAYS, table

GOOD = "40.5,500,Köln"


@pytest.fixture
def watch(command, tmp_path):
    """Watch some bytes with a fresh model of `table`, or of other rows."""

    def call(data, *options, fitted_on=None):
        save(hardened(table() if fitted_on is None else fitted_on), tmp_path / "model")
        (tmp_path / "records").write_bytes(data.encode() if isinstance(data, str) else data)
        return command("watch", tmp_path / "model", tmp_path / "records", *options)

    return call


def answers(outcome):
    assert outcome.status == 0, outcome.err
    return [json.loads(line) for line in outcome.out.splitlines()]


@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_saving_a_table_gives_the_detectors_own_answers(way, watch):
    records = table(300, seed=1)
    fitted = hardened(table()).fitted
    distances = fitted.sphere.offer(fitted.encoding.encode(records)).tolist()
    options = ("--decimal", ",") if way in ("german", "sep line", "title") else ()
    assert answers(watch(WAYS[way](records[:, ::-1]), *options)) == [
        {"row": row, "distance": distance, "accepted": distance <= 1}
        for row, distance in enumerate(distances, 1)
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"oops,500,a", "'cpu' holds 'oops'"),
        (b",500,a", "'cpu' is missing"),
        (b"NaN,500,a", "'cpu' is missing"),
        (b"40,inf,a", "past the limit"),
        (b"1e300,500,a", "past the limit"),
        (b"40,500,", "'site' is missing"),
        (b"40,500", "has 2 cells"),
        (b"40,500,a,b", "has 4 cells"),
        (b'40,500,"a', "quote"),
        (b'"40"x,500,a', "quote"),
        (b'"40,5",500,a', "decimal mark"),
        (b"40,\x00\x01,a", "not a number"),
        ("cpu,größe,site".encode(), "not a number"),
        pytest.param(b"40,500," + b"a" * 200_000, "past the limit", id="long cell"),
        pytest.param(b"4" * 5_000_000, "past the limit", id="long line"),
    ],
)
def test_an_unreadable_row_is_an_error_that_teaches_nothing(line, cause, watch, tmp_path):
    top, good = "cpu,größe,site\n".encode(), f"{GOOD}\n".encode()
    clean = answers(watch(top + good * 4))
    model = (tmp_path / "model").read_bytes()
    dirty = answers(watch(top + good * 2 + line + b"\n" + good * 2))
    bad = dirty.pop(2)
    assert (bad["row"], bad["accepted"], cause in bad["error"]) == (3, False, True), bad
    assert [each["distance"] for each in dirty] == [each["distance"] for each in clean]
    assert (tmp_path / "model").read_bytes() == model


@pytest.mark.parametrize("place", [0, 1])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"x": 1', "not a whole JSON object"),
        ("[1]", "not a JSON object"),
        ("{}", "'x' is missing"),
        ('{"x": null}', "'x' is missing"),
        ('{"x": NaN}', "'x' is missing"),
        ('{"x": true}', "not a number"),
        ('{"x": [1]}', "not a number"),
        ('{"x": 1, "y": 2}', "'y'"),
    ],
)
def test_an_unreadable_json_line_is_an_error(line, cause, place, watch):
    lines = ['{"x": 1.5, "timestamp": 7}'] * 2
    lines.insert(place, line)
    found = answers(watch("\n".join(lines), fitted_on=pl.DataFrame({"x": [1.0, 2.0]})))
    assert [each["accepted"] for each in found] == [row != place for row in range(3)]
    assert cause in found[place]["error"]


def test_a_stray_byte_spoils_only_its_own_record(watch):
    data = f"cpu,größe,site\n{GOOD}\n".encode() + b"40,500,\xff\n" + f"{GOOD}\n".encode()
    found = answers(watch(data, "--encoding", "utf-8"))
    assert ["error" in each for each in found] == [False, True, False]


def test_a_number_with_two_readings_names_the_option(watch):
    data = "cpu;größe;site\n40;1.200;Köln\n"
    assert "--decimal" in json.loads(watch(data).out)["error"]
    assert answers(watch(data, "--decimal", ",")) == answers(watch(data.replace("1.2", "12")))


def test_one_column_with_decimal_commas(watch):
    rows = pl.DataFrame({"x": [1.0, 2.0]})
    expected = answers(watch("x\n1.5\n2.25\n", fitted_on=rows))
    assert answers(watch("x\n1,5\n2,25\n", "--decimal", ",", fitted_on=rows)) == expected
    headless = "--header-row", "0", "--decimal", ","
    assert answers(watch("1,5\n2,25\n", *headless, fitted_on=rows)) == expected


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (f"{GOOD}\n" * 5, "--header-row 0"),
        ("cpu,site\n40,a\n", "'größe'"),
        (f"cpu,größe,site,y\n{GOOD},1\n", "'y'; name it in --ignore"),
        (f"cpu,größe,site,cpu\n{GOOD},1\n", "more than one column"),
        (WAYS["gzip"](table())[:12], "damaged gzip"),
    ],
)
def test_a_table_that_is_not_the_models_is_refused(data, cause, watch):
    outcome = watch(data)
    assert (outcome.status, outcome.out) == (2, "")
    assert "records: " in outcome.err
    assert cause in outcome.err


def test_options_settle_a_missing_header_and_a_strange_column(watch):
    expected = answers(watch(f"cpu,größe,site\n{GOOD}\n"))
    assert answers(watch(f"{GOOD}\n", "--header-row", "0")) == expected
    assert answers(watch(f'cpu,größe,site,y\n{GOOD},"a\nb"\n', "--ignore", "y")) == expected


def test_a_model_fitted_on_an_array_takes_columns_in_order(watch):
    rows = np.array([[1.0, 10], [2, 30], [3, 20]])
    assert answers(watch("a,b\n2,20\n", fitted_on=rows))[0]["distance"] == 0


def test_a_header_without_records_is_no_error(watch):
    assert answers(watch("cpu,größe,site\n")) == []


@pytest.mark.parametrize(
    ("data", "answered", "cause"),
    [
        ("", 0, "it is empty"),
        ("\n \n", 0, "it is empty"),
        ("cpu,größe,site\nx,1,a\n1,2\n", 2, "In row 1 of 2, column 'cpu'"),
        ('{"y": 1}\n{"y": 2}\n', 2, "no record could be read"),
    ],
)
def test_a_stream_in_which_nothing_can_be_read_fails(data, answered, cause, watch):
    outcome = watch(data)
    assert (outcome.status, len(outcome.out.splitlines())) == (2, answered)
    assert cause in outcome.err


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(*[st.text('a ,"\n', max_size=5).map("x{}".format)] * 2), min_size=1, max_size=6
    ),
    st.integers(1, 5),
)
def test_rows_are_split_alike_wherever_the_batches_end(rows, size):
    frame = pl.DataFrame(rows, schema=["a", "b"], orient="row")
    lines = frame.with_row_index().write_csv(include_header=False).split("\n")
    batches = (lines[start : start + size] for start in range(0, len(lines), size))
    splits = list(split_rows(batches, ",", "nab", {"a": 1, "b": 2}))
    assert pl.concat(split.cells.frame for split in splits).equals(frame)
    assert not any(split.errors for split in splits)


def test_stopping_and_resuming_gives_the_same_answers_notices_and_file(command, tmp_path):
    rng = np.random.default_rng(0)
    values = np.where(rng.random(3000) < 0.3, 2.2, rng.normal(size=3000))
    save(hardened(pl.DataFrame({"x": rng.normal(size=1000)})), tmp_path / "whole")
    shutil.copy(tmp_path / "whole", tmp_path / "parts")

    def run(model, part):
        pl.DataFrame({"x": part}).write_csv(tmp_path / "records")
        outcome = command("watch", tmp_path / model, tmp_path / "records")
        return [each["distance"] for each in answers(outcome)], outcome.err

    whole, notices = run("whole", values)
    parts = [run("parts", part) for part in np.split(values, [5, 1234])]
    assert [distance for part, _ in parts for distance in part] == whole
    assert (tmp_path / "parts").read_bytes() == (tmp_path / "whole").read_bytes()
    assert notices.count("creeping, most in x") == notices.count("budget") == 1
    assert sum(err.count("creeping") for _, err in parts) == 1


def test_the_budget_notice_comes_once_an_episode(watch):
    rng = np.random.default_rng(0)
    levels = np.repeat([0, 1, 0, -1], 6000)
    records = pl.DataFrame({"x": levels + rng.normal(size=len(levels))}).write_csv()
    outcome = watch(records, fitted_on=pl.DataFrame({"x": rng.normal(size=2000)}))
    assert outcome.err.count("used up") == outcome.err.count("creeping") == 2


def test_an_exported_attack_beats_the_plain_detector_and_not_the_hardened(command, tmp_path):
    normal, attack, model = (tmp_path / name for name in ("normal.csv", "attack.csv", "model"))
    table().select("cpu").write_csv(normal)
    audit = "--policy", "average-out", "--target", "70", "--quick", "--export-attack", attack
    assert command("audit", normal, *audit).status == 0
    for options, accepted in [(("--drift-budget", "1e9"), True), ((), False)]:
        command("fit", normal, "--out", model, *options)
        assert (
            all(each["accepted"] for each in answers(command("watch", model, attack))) == accepted
        )
        assert (load(model).distance([[70]])[0] <= 1) == accepted


def test_spaces_are_kept_only_inside_quotes():
    splits = split_rows(iter([[" a, b"], ['" a", " b"']]), ",", "ab", {"a": 0, "b": 1})
    assert pl.concat(split.cells.frame for split in splits).rows() == [("a", "b"), (" a", " b")]


@pytest.mark.parametrize("hosts", ["a", "ab"])
def test_a_prometheus_reply_is_watched_if_it_holds_one_series(hosts, watch):
    series = [{"metric": {"host": host}, "values": [[1, "1.5"], [2, "NaN"]]} for host in hosts]
    reply = {"status": "success", "data": {"resultType": "matrix", "result": series}}
    outcome = watch(json.dumps(reply), fitted_on=pl.DataFrame({"value": [1.0, 2.0]}))
    if len(hosts) == 1:
        assert [each["accepted"] for each in answers(outcome)] == [True, False]
    else:
        assert (outcome.status, "one series" in outcome.err) == (2, True)
