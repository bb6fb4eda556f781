"""Following the advice in an error of ``estimate``, ``limits`` or ``decoys`` gives an answer."""

import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest

MEAN = "estimate mean t.csv --column y --injected 0.1"
MEDIAN = "estimate median t.csv --column y --injected 0.1"
COUNTS = "estimate counts t.csv --injected 0.1"
FIT = "estimate regression t.csv --response y --injected 0.1"
RANGE = "--range 0 10"
LAW = "--decoys uniform:0:10"
MIX = "decoys mix t.csv --epsilon 1 --out out.csv"
PLAN = "decoys plan --cells 2"
HALF_MIMIC = "--injected 0.5 --attacker mimic"
MANIFEST = Path(__file__).with_name("release-2.csv.manifest.json")
RELEASE = f"estimate counts release.csv --manifest {MANIFEST}"
LIMITS = "limits gaussian --records 100 --injected 0.1"

# The command, its faulty options, words of the advice, and the options once it is followed.
REMEDIES = [
    ("estimate median t.csv --column y", "", "give --injected", "--injected 0.2"),
    (MEAN, "", "give --range LOW HIGH", RANGE),
    (MEAN, HALF_MIMIC, "give --range LOW HIGH", f"{HALF_MIMIC} {RANGE}"),
    (MEAN, "--decoys uniform", "--decoys uniform:LOW:HIGH", LAW),
    (MEAN, "--decoys cauchy", "normal:MEAN:SD", "--decoys normal:5:2"),
    (MEAN, "--decoys cauchy", "bernoulli:P", "--decoys bernoulli:0.5"),
    (MEAN, "--decoys categorical:0.5:0.5", "uniform:LOW:HIGH", LAW),
    (MEAN, f"{LAW} --attacker mimic", "not both", "--attacker mimic"),
    (MEAN, f"{LAW} --sigma 1 --family any", "gaussian", f"{LAW} --sigma 1 --family gaussian"),
    (MEDIAN, "--series all", "leave out --series", ""),
    (COUNTS, "", "give --column", "--column kind --categories a,b"),
    (COUNTS, "--column y", "--bins E0,E1", "--column y --bins 0,5,10"),
    (COUNTS, "--column y --categories 1,2", "in place of", "--column y --bins 0,5,10"),
    (COUNTS, "--column y --bins 0,5", "0,18,65,120", "--column y --bins 0,18,65,120"),
    (
        f"{COUNTS} --column kind --categories a,b",
        "--decoys bernoulli:0.2",
        "categorical:P1:P2",
        "--decoys categorical:0.2:0.8",
    ),
    (RELEASE, "--minimax", "and --minimax", ""),
    (RELEASE, "--level 0.3", "a higher one", "--level 0.5"),
    (FIT, "", "give --range LOW HIGH", RANGE),
    (FIT, "", "or --decoys", LAW),
    (FIT, HALF_MIMIC, "give --range LOW HIGH (a mimic", f"{HALF_MIMIC} {RANGE}"),
    (FIT, f"{RANGE} --family gaussian", "leave it out", RANGE),
    (FIT, f"{LAW} --family any", "only be gaussian", f"{LAW} --family gaussian"),
    (FIT, f"{LAW} --minimax", "leave it out", LAW),
    (f"{FIT.replace('t.csv', 'twin.csv')} {RANGE}", "", "--ignore 'my twin'", "--ignore 'my twin'"),
    (f"{FIT.replace('t.csv', 'gaps.csv')} {RANGE}", "", "--ignore x", "--ignore x"),
    (f"{FIT.replace('t.csv', 'dirty.csv')} {RANGE}", "", "--ignore", "--ignore x"),
    (f"{MIX} --column kind --categories a,b", "", "give --mode replace", "--mode replace"),
    (f"{MIX} --column kind --categories a,b --mode add", "", "give --delta", "--delta 1e-6"),
    (f"{MIX} --column kind --mode replace", "", "--categories A,B", "--categories a,b"),
    (PLAN, "", "--epsilon and --mode", "--epsilon 1 --mode replace"),
    (PLAN, "", "--records and --error", "--records 100 --error 0.06"),
    (f"{PLAN} --error 0.06 --records 100", "--epsilon 1", "leave out --epsilon", ""),
    (f"{PLAN} --epsilon 1 --mode replace", "--delta 1e-6", "leave --delta out", ""),
    (
        "decoys plan --cells 1e5 --mode add --delta 1e-9",
        "--epsilon 0.01",
        "raise --epsilon",
        "--epsilon 2",
    ),
    ("decoys design gaussian --injected 0.5", "--epsilon 1", "raise --epsilon", "--epsilon 8"),
    ("decoys design categorical --injected 0.5", "--truth 1", "leave out --truth", ""),
    (LIMITS, "--cells 3", "leave it out", ""),
    (LIMITS, "--decoys categorical:0.5:0.5", "normal:MEAN:SD", "--decoys normal:0:2"),
    (LIMITS, "--decoys bernoulli:0.5", "such as uniform", "--decoys uniform"),
    ("limits mean --records 100 --injected 0.1", "--range 0 4", "such as -2 2", "--range -2 2"),
    ("limits bernoulli --injected 0.1", "", "give --records", "--records 100"),
]


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    x, y = random.uniform(0, 1, 100), random.normal(5, 1, 100)
    table = pl.DataFrame({"x": x, "kind": ["a", "b"] * 50, "y": y})
    table.write_csv("t.csv")
    table.with_columns(pl.col("kind").alias("my twin")).write_csv("twin.csv")
    table.with_columns(x=pl.when(pl.col("x") > 0.3).then("x")).write_csv("gaps.csv")
    table.with_columns(x=table["x"].cast(pl.String).scatter(9, "oops")).write_csv("dirty.csv")
    Path("release.csv").write_text("answer\n" + "yes\n" * 340 + "no\n" * 740)
    return table


@pytest.fixture
def run(command, table):
    """Run a command line, and check that it has every option that its messages name."""

    def call(line):
        words = shlex.split(line)
        found = command(*words)
        notes = found.out if "regression" in words else ""
        named = set(re.findall(r"--[a-z][a-z-]+", found.err + notes))
        assert named <= set(re.findall(r"--[a-z][a-z-]+", command(*words[:2], "--help").out))
        return found

    return call


@pytest.mark.parametrize(("start", "fault", "advice", "followed"), REMEDIES)
def test_the_advice_works(run, start, fault, advice, followed):
    refused = run(f"{start} {fault}")
    assert refused.status == 2
    assert advice in refused.err
    answered = run(f"{start} {followed}")
    assert answered.status == 0, answered.err


@pytest.mark.parametrize(
    ("fault", "kept"),
    [("", ""), (HALF_MIMIC, HALF_MIMIC), ("--family gaussian", ""), ("--family any --sigma 1", "")],
)
def test_the_median_answers_where_the_mean_sends_you(run, fault, kept):
    assert "estimate the median" in run(f"{MEAN} {fault}").err
    assert run(f"{MEDIAN} {kept}").status == 0


def test_missing_responses_are_to_be_removed_and_not_ignored(run, table):
    gaps = table.with_columns(y=pl.when(pl.col("x") > 0.3).then("y"))
    gaps.write_csv("t.csv")
    assert "fill or remove them" in run(f"{FIT} {RANGE}").err
    gaps.drop_nulls().write_csv("t.csv")
    assert run(f"{FIT} {RANGE}").status == 0


ODD_COLUMNS = {
    "label": ["normal"] * 80 + ["attack"] * 20,
    "time": [f"2026-01-{28 - row // 4:02} 00:00" for row in range(100)],
    "row": list(range(100)),
    "ticket": [f"case {row * 37 % 70} x{row * 37 % 70}z" for row in range(100)],
}


@pytest.mark.parametrize("name", ODD_COLUMNS)
def test_a_column_that_a_regression_leaves_out_comes_back_as_advised(run, table, name):
    table.with_columns(pl.Series(name, ODD_COLUMNS[name])).drop("kind").write_csv("t.csv")
    first = run(f"{FIT} {RANGE} --json")
    option = re.search("--number|--categorical", first.out + first.err)[0]
    found = run(f"{FIT} {RANGE} {option} {name} --json").json
    assert any(coefficient.startswith(name) for coefficient in found["coefficients"])
