"""Wide data: one pandas row, a column of many categories, and embeddings under a kernel."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from sklearn.preprocessing import StandardScaler

from benchmarks.commands import best_run, run_command
from benchmarks.measuring import Row, best_seconds
from poisonbound import Hypersphere

ROWS, CATEGORIES = 500_000, 900


def rows() -> Iterator[Row]:
    for width in (10, 300, 768):
        yield from one_row(width)
    with tempfile.TemporaryDirectory() as folder:
        yield from many_categories(Path(folder))
        yield embeddings(Path(folder))


def one_row(width: int) -> Iterator[Row]:
    values = np.random.default_rng(0).normal(size=(2000, width))
    table = pd.DataFrame(values, columns=[f"f{place}" for place in range(width)])
    detector, row = Hypersphere().fit(table), table.iloc[[0]]
    theirs = best_seconds(partial(StandardScaler().fit(table).transform, row), 100)
    forms = {"one-row DataFrame": row, "Series": row.iloc[0], "dict": row.iloc[0].to_dict()}
    for name, record in forms.items():
        ours = best_seconds(partial(detector.offer, record), 100)
        work = f"`offer` of a {name}, {width} columns ÷ `StandardScaler.transform`"
        yield Row(work, ours / theirs, f"{ours * 1e6:.0f} µs; {theirs * 1e6:.0f} µs", at_most=0.5)


def many_categories(folder: Path) -> Iterator[Row]:
    random, path = np.random.default_rng(0), folder / "requests.csv"
    codes = [f"c{code}" for code in random.integers(CATEGORIES, size=ROWS)]
    pl.DataFrame({"code": codes, "ms": random.normal(50, 5, ROWS).round(1)}).write_csv(path)
    dense = f"{ROWS * (CATEGORIES + 2) * 8 / 1e9:.1f} GB as one matrix"
    pl.DataFrame({"code": ["c1"], "ms": [90.0]}).write_csv(target := folder / "target.csv")
    policies = "--policy", "grow", "--policy", "average-out"
    commands = {
        "`fit`": ("fit", path, "--out", folder / "model"),
        "`audit` (one target, two policies)": ("audit", path, "--targets", target, *policies),
    }
    for name, command in commands.items():
        run = run_command(*command)
        work = f"Peak GB of {name}, {ROWS:,} rows with {CATEGORIES} categories"
        yield Row(work, run.gigabytes, f"{run.seconds:.0f} s; {dense}", at_most=1)


def embeddings(folder: Path) -> Row:
    values, path = np.random.default_rng(0).normal(size=(5100, 384)), folder / "embeddings.csv"
    values[5000:] += 1
    labels = pl.Series(["normal"] * 5000 + ["attack"] * 100)
    pl.from_numpy(values).with_columns(label=labels).write_csv(path, float_precision=4)
    audit = partial(best_run, "audit", path, "--label", "label", "--policy", "average-out")
    scaled, rbf = (audit("--geometry", geometry).seconds for geometry in ("scaled", "rbf"))
    work = "`audit --geometry rbf`, 5,100 × 384, one policy ÷ the same with `scaled`"
    return Row(work, rbf / scaled, f"{rbf:.1f} s; {scaled:.1f} s", at_most=3)
