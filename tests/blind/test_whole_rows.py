import shlex

import numpy as np
import polars as pl
import pytest

from benchmarks import bench_fake_rows, fake_rows
from benchmarks.injections import COEFFICIENTS, coverage
from poisonbound import blind, estimate

LINE = "estimate regression t.csv --response y --injected 0.2"


def table(fake=fake_rows.box, rows=1000, injected=0.2, seed=0):
    random = np.random.default_rng(seed)
    features = fake_rows.gaussian(random, rows)
    responses = COEFFICIENTS[0] + features @ COEFFICIENTS[1:] + random.normal(0, 0.5, rows)
    faked = random.random(rows) < injected
    features[faked], responses[faked] = (
        fake(random, faked.sum()),
        random.uniform(-6, 6, faked.sum()),
    )
    return pl.DataFrame({"a": features[:, 0], "b": features[:, 1], "y": responses})


def values(answer):
    return np.array([each.estimate for each in answer.estimates])


@pytest.fixture
def run(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    groups = np.where(np.arange(1000) < 3, "tiny", np.array(["x", "z"] * 500))
    table().write_csv("t.csv")
    table().with_columns(g=groups, w=np.arange(1000) % 3 + 1).write_csv("survey.csv")
    return lambda line: command(*shlex.split(line))


@pytest.mark.parametrize("name", fake_rows.TRIALS)
def test_intervals_cover(name):
    assert coverage(fake_rows.TRIALS[name], 10) >= 0.8


@pytest.mark.parametrize("decoys", [None, "uniform:-6:6"])
@pytest.mark.parametrize("distance", [30, 1e9])
def test_a_far_cluster_does_not_move_the_fit(decoys, distance):
    data = table(lambda random, rows: random.normal([distance, 0], 1, (rows, 2)), injected=0.35)
    found = estimate.regression(data, response="y", injected=0.4, decoys=decoys, whole_rows=True)
    assert values(found) == pytest.approx(COEFFICIENTS, abs=0.15)


def test_a_rival_line_among_ordinary_features_does_not_move_the_high_breakdown_fit():
    data = table(injected=0).to_numpy().copy()
    data[:400, 2] = 20 + 3 * data[:400, 0]
    design = np.column_stack([np.ones(1000), data[:, :2]])
    found = blind.estimate_whole_rows(design, data[:, 2], 0.4)
    assert values(found) == pytest.approx(COEFFICIENTS, abs=0.15)


@pytest.mark.parametrize("decoys", [None, blind.Uniform(-6, 6)])
def test_the_units_of_a_feature_change_nothing(decoys):
    data, scales = table().to_numpy(), np.array([1, 1e7, 1e-7])
    design = np.column_stack([np.ones(1000), data[:, :2]])
    plain, scaled = (
        values(blind.estimate_whole_rows(x, data[:, 2], 0.2, decoys=decoys))
        for x in (design, design * scales)
    )
    assert scaled * scales == pytest.approx(plain, abs=1e-3)


@pytest.mark.parametrize("decoys", [None, blind.Uniform(1, 5)])
@pytest.mark.parametrize("rows", [6, 300])
def test_categories_and_whole_numbers_alone(decoys, rows):
    design = np.column_stack([np.ones(rows), np.arange(rows) % 2])
    responses = 2 + 2 * design[:, 1]
    responses[: rows // 6] = np.arange(rows // 6) % 5 + 1
    found = blind.estimate_whole_rows(design, responses, 0.17, decoys=decoys)
    assert all(each.low <= 2 <= each.high for each in found.estimates)
    assert values(found) == pytest.approx([2, 2], abs=0.05 if rows > 6 else 0.6)


def test_a_category_of_one_row_is_not_limited():
    data = table().to_numpy()
    design = np.column_stack([np.ones(1000), data[:, :2], np.arange(1000) == 0])
    found = blind.estimate_whole_rows(design, data[:, 2], 0.2, decoys=fake_rows.WIDE).estimates
    assert [np.isfinite(each.high) for each in found] == [True, True, True, False]


def test_many_rows():
    data = table(rows=30_000)
    found = estimate.regression(
        data, response="y", injected=0.2, decoys="uniform:-6:6", whole_rows=True
    )
    for each, truth in zip(found.estimates, COEFFICIENTS, strict=True):
        assert truth - 0.03 < each.low < truth < each.high < truth + 0.03


def test_abalone(public_data):
    design, rings, truth = bench_fake_rows.poisoned(np.random.default_rng(0), bench_fake_rows.box)
    found = blind.estimate_whole_rows(design, rings, 0.15, decoys=blind.Uniform(1, 29))
    assert np.linalg.norm(values(found) - truth) < 3
    assert all(x.low < y < x.high for x, y in zip(found.estimates, truth, strict=True))


def test_each_interval_states_its_standing(run):
    known = run(f"{LINE} --whole-rows --decoys uniform:-6:6 --json").json
    assert (known["basis"], known["contradictions"]) == ("asymptotic", [])
    unknown = run(f"{LINE} --whole-rows --json").json
    assert (unknown["basis"], unknown["coefficients"]["a"]["low"]) == ("absent", None)
    text = " ".join(run(f"{LINE} --whole-rows").out.split())
    assert "There are no intervals" in text
    assert "intervals hold" not in text


@pytest.mark.parametrize("law", ["", "--decoys uniform:-6:6"])
def test_ranges_subgroups_and_the_report(run, law):
    line = f"estimate regression survey.csv --response y --ignore w --by g --whole-rows {law}"
    found = run(f"{line} --injected 0.1:0.3 --report r.html --json").json["groups"]
    assert "coefficients" not in found["tiny"]
    for group in "xz":
        assert found[group]["coefficients"]["a"]["estimate"] == pytest.approx(-1, abs=0.15)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ("--weights w", "--weights"),
        ("--minimax", "--minimax"),
        ("--family gaussian", "--family"),
        ("--injected 0.5", "--decoys"),
    ],
)
def test_refusals(run, options, named):
    found = run(f"{LINE.replace('t.csv', 'survey.csv')} --ignore g --whole-rows {options}")
    assert found.status == 2
    assert named in found.err


@pytest.mark.parametrize("law", ["--range -20 20", "--decoys uniform:-6:6"])
def test_fake_features_are_reported_without_the_option(run, law):
    assert "--whole-rows" in run(f"{LINE} {law} --json").json["contradictions"][0]


@pytest.mark.parametrize("seed", range(5))
def test_genuine_features_with_heavy_tails_are_not_reported(seed):
    random = np.random.default_rng(seed)
    feature = random.lognormal(size=2000)
    clean = feature / 10 + random.normal(0, 0.3, 2000) * feature**0.25
    seen = blind.inject(clean, random.uniform(-6, 6, 2000), 0.2, random).values
    data = pl.DataFrame({"x": feature, "y": seen})
    found = estimate.regression(data, response="y", injected=0.2, decoys="uniform:-6:6")
    assert not found.contradictions
