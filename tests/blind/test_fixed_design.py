import shlex

import numpy as np
import polars as pl
import pytest
from scipy.special import softmax

import poisonbound
from poisonbound import blind

DESIGN = np.random.default_rng(0).normal(size=(400, 3)) @ [[1, 0.9, 0], [0, 0.3, 0], [0, 0, 50]]
LINE = "limits regression --injected 0.3 --decoys uniform --design"


@pytest.fixture
def run(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pl.DataFrame(DESIGN, schema=list("abc"))
    frame.write_csv("x.csv")
    frame.with_columns(name=pl.lit("text")).write_csv("named.csv")
    frame.with_columns(twin=pl.col("a") * 2).write_csv("twin.csv")
    frame.with_columns(gap=pl.col("a").shift()).write_csv("gap.csv")
    return lambda line: command(*shlex.split(line))


@pytest.mark.parametrize("records", [400, 1000, 10**9])
def test_without_injection_the_floor_is_just_below_least_squares(records):
    copies, rest = divmod(records, 400)
    gram = copies * DESIGN.T @ DESIGN + DESIGN[:rest].T @ DESIGN[:rest]
    exact = 0.1**2 * np.trace(np.linalg.inv(gram))
    found = blind.limits(blind.FixedDesign(injected=0, design=DESIGN, sigma=0.1), records)
    assert 0.98 * exact < found.floor.value <= exact <= found.achieved.value * (1 + 1e-12)


@pytest.mark.parametrize(("rows", "sigma"), [(5, 1), (60, 0.3), (300, 0.3)])
def test_the_posterior_mean_does_not_beat_the_floor(rows, sigma):
    """Its average error under any prior in the range is at most its worst."""
    random, decoys = np.random.default_rng(1), blind.Uniform(-4, 4)
    design, grid = random.uniform(0, 2, (rows, 1)), np.linspace(-1, 1, 201)
    errors = []
    for truth in random.uniform(-1, 1, 400):
        clean = design[:, 0] * truth + random.normal(0, sigma, rows)
        seen = blind.inject(clean, decoys.sample(rows, random), 0.5, random).values
        mixture = np.exp(blind.Gaussian(0, sigma).log_density(seen - np.outer(grid, design)))
        posterior = softmax(np.log(mixture + np.exp(decoys.log_density(seen)) + 1e-300).sum(axis=1))
        errors.append((posterior @ grid - truth) ** 2)
    problem = blind.FixedDesign(injected=0.5, decoys=decoys, design=design, sigma=sigma)
    assert 0.25 * np.mean(errors) < blind.limits(problem, rows).floor.value < 1.15 * np.mean(errors)


def test_an_arbitrary_attacker_hides_what_it_hides_of_a_mean():
    own = blind.FixedDesign(injected=0.1, design=np.full((50, 1), 4.0)).asymptotic_floor()
    assert own == pytest.approx(blind.GaussianLocation(injected=0.1).asymptotic_floor() / 16, 1e-5)
    assert blind.FixedDesign(injected=0.5, design=DESIGN).asymptotic_floor() == pytest.approx(
        3, 1e-5
    )


def test_uniform_features_agree_with_the_built_in_problem():
    design, shared = np.random.default_rng(0).uniform(-1, 1, (20_000, 3)), {"injected": 0.4}
    shared |= {"decoys": blind.Uniform(-5, 5), "sigma": 0.5}
    own = blind.limits(blind.FixedDesign(design=design, **shared), 20_000)
    usual = blind.limits(blind.LinearRegression(**shared), 20_000)
    assert own.floor.value == pytest.approx(usual.floor.value, rel=0.03)
    assert own.achieved.value == pytest.approx(usual.achieved.value, rel=0.03)


def test_the_command(run):
    found = run(f"{LINE} x.csv --json").json
    assert found["records"] == 400
    assert 0 < found["floor"] < found["achieved"]
    assert run(f"{LINE} named.csv --ignore name --json").json == found
    same = poisonbound.limits("regression", injected=0.3, decoys="uniform", design=DESIGN)
    assert same.floor.value == pytest.approx(found["floor"])
    needed = run(f"{LINE} x.csv --error 0.02 --json").json
    assert 400 < needed["records_floor"] <= needed["records_needed"] < 1.2 * needed["records_floor"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{LINE} named.csv", "--ignore name"),
        (f"{LINE} gap.csv", "row 1"),
        (f"{LINE} twin.csv", "'twin'"),
        (f"{LINE} x.csv --ignore z", "'z'"),
        (f"{LINE} x.csv --features 3", "leave out --features"),
        ("limits gaussian --injected 0.3 --design x.csv", "no meaning"),
        ("limits regression --injected 0.3 --records 9 --ignore a", "need --design"),
    ],
)
def test_bad_input(run, line, message):
    found = run(line)
    assert found.status == 2
    assert message in found.err
