"""Reading and encoding a table, beside polars' own read of the same file."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measuring import Row, best_seconds
from poisonbound.features.traffic import split_traffic
from poisonbound.files.tables import read_table

ROWS, COLUMNS = 1_000_000, 10


def rows() -> Iterator[Row]:
    values = np.random.default_rng(0).normal(100, 20, (ROWS, COLUMNS))
    table = pl.from_numpy(values, [f"f{place}" for place in range(COLUMNS)])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "traffic.csv"
        yield _beside_polars("CSV", table, path, ",")
        yield _beside_polars("CSV with decimal commas", table, path, ";")


def _beside_polars(name: str, table: pl.DataFrame, path: Path, separator: str) -> Row:
    comma = separator == ";"
    table.write_csv(path, separator=separator, decimal_comma=comma, float_precision=4)
    theirs = best_seconds(lambda: pl.read_csv(path, separator=separator, decimal_comma=comma), 3)
    ours = best_seconds(lambda: split_traffic(read_table(path)), 3)
    work = f"Reading and encoding {ROWS:,} × {COLUMNS} as {name} ÷ polars' read"
    return Row(work, ours / theirs, f"{ours:.2f} s and {theirs:.2f} s")
