"""Blind injection: errors against their floors, coverage, and speed on a million rows.

The likelihood intervals' coverage takes longer: ``python -m benchmarks.injections`` measures it.
"""

import contextlib
import io
import tempfile
import time
import timeit
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.injections import QUICK_TRIALS, RUNS, coverage
from benchmarks.measuring import Row, best_seconds
from poisonbound import blind
from poisonbound.blind.distributions.divergences import location_information
from poisonbound.cli.main import run

RECORDS = 10_000
WIDE = blind.Uniform(-5, 5)
PROBLEMS = {
    "Bernoulli": (blind.BernoulliShare(injected=0.4, decoys=blind.bernoulli(0.5)), 1.1),
    "10 categories": (
        blind.CategoryShares(injected=0.4, decoys=blind.Categorical((0.1,) * 10)),
        1.1,
    ),
    "Gaussian": (blind.GaussianLocation(injected=0.4, decoys=WIDE), 1.1),
    "regression": (blind.LinearRegression(injected=0.4, decoys=WIDE, sigma=0.5), 1.15),
    "Gaussian mimic": (blind.GaussianLocation(injected=0.4, attacker="mimic"), 1.5),
}
COMMANDS = {
    "mean, known law": "mean --column value --decoys uniform:-5:5",
    "mean, arbitrary attacker": "mean --column value --range -9 9",
    "mean, Gaussian likelihood": "mean --column value --decoys uniform:-5:5 --family gaussian",
    "mean, mimic": "mean --column mimicked --attacker mimic",
    "median, known law": "median --column value --decoys uniform:-5:5",
    "median, arbitrary attacker": "median --column value",
    "shares": "counts --column answer --decoys uniform --categories red,green,blue",
}
SURVEY = "--weights weight --by region --injected 0.35:0.45"
SURVEY_COMMANDS = {
    "shares": "counts --column answer --decoys uniform --missing skip",
    "mean": "mean --column value --decoys uniform:-5:5 --missing 99",
    "median": "median --column value --decoys uniform:-5:5 --missing 99",
    "regression": "regression --response value --ignore answer --decoys uniform:-5:5",
}


def rows() -> Iterator[Row]:
    for name, (problem, most) in PROBLEMS.items():
        found = blind.limits(problem, RECORDS)
        ours, floor = found.achieved.value, found.floor.value
        detail = f"{ours:.4g} ({found.achieved.basis}) against {floor:.4g} ({found.floor.method})"
        yield Row(f"Achieved ÷ floor, {name}", ours / floor, detail, at_most=most)
    yield _regression_run()
    yield from _speeds()
    yield from survey_speeds()
    for name, trial in QUICK_TRIALS.items():
        yield Row(f"Coverage: {name}", coverage(trial, RUNS), f"{RUNS:,} runs", at_least=0.94)


def _regression_run() -> Row:
    """Run the estimator itself. The error of its linear part is known, which removes most noise."""
    random, excess = np.random.default_rng(0), []
    information = location_information(np.zeros(1), 0.5, WIDE, 0.6)[0]
    mixture = blind.Mixture(blind.Gaussian(0, 0.5), WIDE, 0.4)
    for _ in range(200):
        design, seen = random.uniform(-1, 1, (RECORDS, 3)), mixture.sample(RECORDS, random)
        found = blind.estimate_regression(design, seen, 0.4, decoys=WIDE).estimates
        belief = 0.6 * np.exp(mixture.clean.log_density(seen) - mixture.log_density(seen))
        linear = 3 * (belief * seen / 0.5**2) @ design / (RECORDS * information)
        excess.append(sum(each.estimate**2 for each in found) - linear @ linear)
    risk = 9 / (RECORDS * information) + np.mean(excess)
    floor = blind.limits(PROBLEMS["regression"][0], RECORDS).floor.value
    detail = f"{len(excess)} fits; standard error {np.std(excess) / len(excess) ** 0.5 / floor:.2g}"
    return Row("Simulated error ÷ floor, regression", risk / floor, detail, at_most=1.15)


def _speeds() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        small, large = (_write(Path(folder), count) for count in (250_000, 1_000_000))
        read = best_seconds(lambda: pl.read_csv(large))
        for name, line in COMMANDS.items():
            ours = best_seconds(partial(_estimate, line, large), 3)
            detail = f"{ours:.3f} s against {read:.3f} s"
            yield Row(f"Estimate ÷ polars' read, {name}", ours / read, detail, at_most=10)
        line, allowed = COMMANDS["median, known law"], 4 * np.log(1e6) / np.log(250_000)
        for what, cost in (("time", best_seconds), ("array memory", _peak_bytes)):
            before, after = (cost(partial(_estimate, line, path)) for path in (small, large))
            detail = f"{before:.3g} to {after:.3g}"
            yield Row(
                f"Median's {what}, four times the rows",
                after / before,
                detail,
                at_most=round(allowed, 2),
            )


def survey_speeds() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        path, random = _write(Path(folder), 1_000_000), np.random.default_rng(1)
        pl.read_csv(path).with_columns(
            weight=random.lognormal(0, 0.5, 1_000_000).round(4),
            region=random.choice(["north", "east", "south", "west", "centre"], 1_000_000),
        ).write_csv(path)
        read = _cpu_seconds(lambda: pl.read_csv(path))
        for name, line in SURVEY_COMMANDS.items():
            ours = _cpu_seconds(partial(_estimate, f"{line} {SURVEY}", path))
            what = f"Estimate ÷ polars' read, weighted {name} in 5 subgroups"
            yield Row(what, ours / read, f"{ours:.3f} s against {read:.3f} s", at_most=10)


def _cpu_seconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=3))


def _write(folder: Path, count: int) -> Path:
    random, path = np.random.default_rng(0), folder / f"{count}.csv"
    columns = {
        "value": blind.Mixture(blind.Gaussian(1), WIDE, 0.4).sample(count, random),
        "mimicked": blind.Mixture(blind.Gaussian(0), blind.Gaussian(1), 0.4).sample(count, random),
        "answer": random.choice(["red", "green", "blue"], count),
    }
    pl.DataFrame(columns).write_csv(path)
    return path


def _estimate(line: str, path: Path) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        if run(
            ["estimate", *line.split(), *["--injected", "0.4"] * (SURVEY not in line), str(path)]
        ):
            raise RuntimeError(f"estimate {line} failed")


def _peak_bytes(work: partial[None]) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak
