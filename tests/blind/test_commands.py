import hashlib
import json
import secrets
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest

MANIFEST = Path(__file__).with_name("release.csv.manifest.json")
MANIFEST_2 = Path(__file__).with_name("release-2.csv.manifest.json")
MIX = "decoys mix answers.csv --column answer --epsilon 1 --mode replace"


@pytest.fixture
def run(command, tmp_path, monkeypatch):
    """Run a command line in a folder with two small tables, with repeatable decoys."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(secrets, "token_bytes", np.random.default_rng(0).bytes)
    answers = ["yes"] * 10 + ["no"] * 90
    pl.DataFrame({"name": [f"p{n}" for n in range(100)], "answer": answers}).write_csv(
        "answers.csv"
    )
    pl.DataFrame({"x": np.linspace(-3, 7.5, 100), "ones": np.arange(100) // 90}).write_csv(
        "values.csv"
    )
    return lambda line: command(*shlex.split(line))


def test_a_debiased_share_below_zero(run):
    line = (
        "estimate counts answers.csv --column answer --categories yes,no "
        "--injected 0.5 --decoys bernoulli:0.5"
    )
    found = run(line + " --json")
    yes = found.json["categories"]["yes"]
    assert (yes["estimate"], yes["raw"], yes["naive"]) == pytest.approx((0, -0.3, 0.1))
    assert "contradict the stated share" in found.err
    assert all(text in run(line).out for text in ("-0.3", "contradict the stated share"))
    mean = run("estimate mean values.csv --column ones --injected 0.5 --decoys uniform --json").json
    assert (mean["estimate"], mean["raw"]) == pytest.approx((0, -0.3))
    assert mean["contradictions"]


@pytest.mark.parametrize("order", ["yes,no", "no,yes"])
def test_a_bernoulli_law_is_the_chance_of_yes(run, order):
    found = run(
        f"estimate counts answers.csv --column answer --categories {order} "
        "--injected 0.5 --decoys bernoulli:0.1 --json"
    )
    assert found.json["categories"]["yes"]["estimate"] == pytest.approx(0.1)


def test_against_anyone_the_interval_leads_and_the_estimate_is_naive(run):
    line = "estimate mean values.csv --column x --injected 0.1 --range -3 8"
    found, (answer, _, _, header, *_) = run(line + " --json").json, run(line).out.splitlines()
    assert found["low"] < found["estimate"] == found["naive"] < found["high"]
    assert found["basis"] == "proved"
    assert answer.startswith("The mean of x among the genuine records lies in the range")
    assert header.index("interval") < header.index("estimate")


def test_an_unlimited_end_is_null(run):
    found = run("estimate median values.csv --column x --injected 0.99 --json").json
    assert (found["low"], found["high"]) == (None, None)


def test_a_few_missing_values_are_counted_and_many_refused(run):
    Path("gaps.csv").write_text("a;b\n" + "1,5;\n" * 30 + "NA;2\n")
    found = run("estimate median gaps.csv --column a --injected 0.1 --json").json
    assert (found["estimate"], found["input"]["skipped_rows"]) == (1.5, 1)
    assert "30 of 31 rows" in run("estimate median gaps.csv --column b --injected 0.1").err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("estimate mean values.csv --column x --injected 1 --range -9 9", "[0, 1)"),
        ("estimate median values.csv --column x --injected -0.1", "[0, 1)"),
        ("estimate mean values.csv --column x --injected 0.1", "--range"),
        ("estimate mean values.csv --column x --injected 0.1 --range -3 7", "7.5"),
        ("estimate mean values.csv --column x --injected 0.1 --range 9 -9", "LOW below HIGH"),
        ("estimate mean values.csv --column x --injected 0.1 --decoys uniform", "uniform:LOW:HIGH"),
        ("estimate mean values.csv --column x --injected 0.1 --decoys cauchy", "choose from"),
        ("estimate mean values.csv --column y --injected 0.1 --range -9 9", "no column 'y'"),
        (
            "estimate regression values.csv --response y --injected 0.1 --range -9 9",
            "no column 'y'",
        ),
        (
            "estimate counts answers.csv --column answer --injected 0.1 --categories no,maybe",
            "'yes'",
        ),
        (f"estimate counts answers.csv --manifest {MANIFEST}", "1,080"),
        ("estimate counts answers.csv --manifest answers.csv", "not JSON"),
        (f"{MIX} --categories yes,no --out ./answers.csv", "overwrite the input"),
        (f"{MIX} --categories yes,maybe --out out.csv", "row 11 of column 'answer' holds 'no'"),
        (f"{MIX} --categories yes,no,yes --out out.csv", "2 times"),
        (f"{MIX} --out out.csv", "never taken from the data"),
        (f"{MIX} --categories yes,no --out out.csv --seed 1", "--seed"),
        (f"{MIX} --categories yes,no --out out.csv --mode add", "--delta"),
        (f"{MIX} --categories yes,no --out no/out.csv", "no folder"),
        (
            "decoys mix values.csv --column x --categories 0,1 --epsilon 1 "
            "--mode replace --out out.csv",
            "--bins",
        ),
        (
            "decoys mix values.csv --column x --bins -3,0,7 --epsilon 1 "
            "--mode replace --out out.csv",
            "outside --bins",
        ),
        ("decoys plan --cells 1e7 --epsilon 1 --mode replace", "limit"),
        ("decoys plan --cells 1e6 --epsilon 0.001 --mode add --delta 1e-9", "limit"),
        ("decoys plan --cells 2 --records 100 --error 0.5", "below 0.5"),
        ("decoys design gaussian --injected 0.5 --cells 1e5", "limit"),
        ("limits bernoulli --records 1e13 --injected 0.1", "limit"),
        ("limits bernoulli --records 1.5 --injected 0.1", "whole number"),
        ("limits bernoulli --records 10 --injected 0.1 --cells 3", "no meaning"),
        ("limits gaussian --records 10 --injected 0.1 --range 0 1e9", "limit"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(run, line, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    found = run(line)
    assert (found.status, found.out) == (2, "")
    assert message in found.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_manifest_of_version_1_still_reads(run):
    Path("release.csv").write_text("answer\n" + "yes\n" * 340 + "no\n" * 740)
    found = run(f"estimate counts release.csv --manifest {MANIFEST} --json").json
    assert found["categories"]["yes"]["estimate"] == pytest.approx(0.3)
    assert "only the release's size could be checked" in found["input"]["notes"][0]


def test_a_manifest_of_version_2_reads_and_is_what_mix_writes(run):
    Path("release.csv").write_text("answer\n" + "yes\n" * 340 + "no\n" * 740)
    found = run(f"estimate counts release.csv --manifest {MANIFEST_2} --json").json
    assert found["categories"]["yes"]["estimate"] == pytest.approx(0.3)
    assert not found["input"]["notes"]
    run(f"{MIX} --categories no,yes --mode add --delta 1e-6 --out out.csv")
    header, *published = Path("out.csv").read_text().split()
    assert header == "answer"
    # All that the manifest adds to the plan follows from the published rows, so it leaks nothing.
    places = b"".join(int(answer == "yes").to_bytes(4, "little") for answer in published)
    own = {"rows": 180, "sha256": hashlib.sha256(places).hexdigest()}
    written = json.loads(Path("out.csv.manifest.json").read_text())
    assert written == json.loads(MANIFEST_2.read_text()) | own


def test_a_manifest_goes_with_its_own_release_however_that_is_saved(run):
    run(f"{MIX} --categories yes,no --out one.csv")
    run(f"{MIX} --categories yes,no --out other.csv --epsilon 3")
    line = "estimate counts {} --manifest one.csv.manifest.json --json"
    mismatched = run(line.format("other.csv"))
    assert (mismatched.status, mismatched.out) == (2, "")
    assert "other.csv is not the release" in mismatched.err
    quoted = "".join(f'"{cell}"\r\n' for cell in Path("one.csv").read_text().split())
    Path("saved.csv").write_bytes(quoted.encode("utf-8-sig"))
    assert run(line.format("saved.csv")).json == run(line.format("one.csv")).json


@pytest.mark.parametrize("name", ["out.csv", "out.csv.manifest.json"])
def test_a_release_never_replaces_a_model(run, name):
    model = (Path(__file__).parents[1] / "files" / "models" / "format-1-default.npz").read_bytes()
    Path(name).write_bytes(model)
    assert "is a poisonbound model" in run(f"{MIX} --categories yes,no --out out.csv").err
    assert [path.read_bytes() for path in Path().glob("out*")] == [model]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "version 3"),
        ({"version": 2}, "sha256"),
        ({"version": 2, "sha256": None}, "sha256"),
        ({"keep": 0.5}, "do not go"),
        ({"decoys": None}, "decoys"),
        ({"categories": [1, 2]}, "text"),
    ],
)
def test_a_damaged_manifest_is_refused(run, change, message):
    Path("bad.json").write_text(json.dumps(json.loads(MANIFEST.read_text()) | change))
    assert message in run("estimate counts answers.csv --manifest bad.json").err


def test_awkward_categories_stay_text_and_read_back(run):
    names = ["=1+1", "a;b", "1,5", "NA", "é\x1b[2J", "-3"]
    pl.DataFrame({"n": range(600), "=kind": names * 100}).write_csv("odd.csv")
    listed = shlex.quote(",".join(f'"{name}"' for name in names))
    assert (
        run(
            f"decoys mix odd.csv --column =kind --categories {listed} --epsilon 30 "
            "--mode replace --out out.csv"
        ).status
        == 0
    )
    assert not any(line.startswith(("=", "-")) for line in Path("out.csv").read_text().splitlines())
    line = "estimate counts out.csv --manifest out.csv.manifest.json"
    shares = {
        name: each["estimate"] for name, each in run(line + " --json").json["categories"].items()
    }
    assert shares == pytest.approx(dict.fromkeys(names, 1 / 6))
    assert "\x1b" not in run(line).out


def test_the_printed_privacy_is_never_rounded_down(run):
    found = run("decoys plan --cells 2 --epsilon 1.0986124 --mode add --delta 1.0000004e-6")
    assert all(level in found.out for level in ("1.0986124", "1.0000004e-06"))


def test_plans(run):
    assert (
        run("decoys plan --cells 10 --epsilon 1 --mode add --delta 1e-6 --json").json["decoys"]
        == 422
    )
    assert run("decoys plan --cells 4 --epsilon 1 --mode replace --json").json[
        "keep"
    ] == pytest.approx(0.300489181891562)
    hiding = run("decoys plan --cells 2 --records 200 --error 0.1053 --json").json
    assert hiding["decoys"] == pytest.approx(2000, rel=0.02)


@pytest.mark.parametrize(
    "family", ["bernoulli --truth 0", "categorical", "exponential --truth 2 --epsilon 7"]
)
def test_designs(run, family):
    found = run(f"decoys design {family} --injected 0.5 --json").json
    assert sum(found["law"]) == pytest.approx(1)
    assert found["objective"] <= found["uniform"] * (1 + 1e-12)
    assert "uniform" in run(f"decoys design {family} --injected 0.5").out


@pytest.mark.parametrize("task", ["bernoulli", "categorical", "gaussian", "mean", "regression"])
def test_limits(run, task):
    line = f"limits {task} --records 1e4 --injected 0.4 --error 0.02"
    known, unknown = (run(f"{line} {law} --json").json for law in ("--decoys uniform", ""))
    assert 0 == known["asymptotic_floor"] < known["floor"] <= known["achieved"]
    assert known["records_floor"] <= known["records_needed"]
    assert known["floor"] < unknown["asymptotic_floor"] <= unknown["floor"]
    assert (unknown["records_needed"], unknown["impossible"]) == (None, True)
    assert "no number of records" in run(line).out


@pytest.mark.parametrize("mode", ["replace", "add --delta 1e-6"])
def test_education_shares_survive_a_release(run, public_data, mode):
    adult = public_data / "adult.csv.gz"
    shares = dict(pl.read_csv(adult)["education"].value_counts(normalize=True).iter_rows())
    run(
        f"decoys mix {adult} --column education "
        f"--categories {','.join(sorted(shares))} --epsilon 2 --mode {mode} --out out.csv"
    )
    found = run("estimate counts out.csv --manifest out.csv.manifest.json --json").json[
        "categories"
    ]
    for name, share in shares.items():
        assert share - 0.04 < found[name]["low"] <= share <= found[name]["high"] < share + 0.04


def test_abalone_regression_lands_near_the_clean_fit(run, public_data):
    table, random = pl.read_csv(public_data / "abalone.csv"), np.random.default_rng(0)
    rows = np.column_stack(
        [np.ones(len(table)), table["sex"] == "I", table["sex"] == "M", table[:, 1:8]]
    )
    clean = np.linalg.lstsq(rows, table["rings"].to_numpy())[0]
    rings = np.where(
        random.random(len(table)) < 0.3, random.integers(1, 30, len(table)), table["rings"]
    )
    table.with_columns(rings=rings).write_csv("mixed.csv")
    found = run(
        "estimate regression mixed.csv --response rings --injected 0.3 --decoys uniform:1:29 --json"
    ).json
    ours, naive, low, high = (
        np.array([each[key] for each in found["coefficients"].values()])
        for key in ("estimate", "naive", "low", "high")
    )
    assert np.sqrt(np.mean((rows @ (ours - clean)) ** 2)) < 0.5
    assert np.sqrt(np.mean((rows @ (naive - clean)) ** 2)) > 1.5
    assert np.all((low < clean) & (clean < high))
    assert not found["contradictions"]
