"""The whole ``audit`` command on large tables, and how its time and memory grow.

Start-up is the time that a command takes on a few rows: imports, and loading the compiled code.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.commands import Run, best_run, run_command
from benchmarks.measuring import Row, best_seconds

ROWS, COLUMNS = 1_000_000, 10
AVERAGE_OUT = ("--policy", "average-out")
WORDS = ("GET", "POST", "/api", "/login", "user", "timeout", "error", "cache", "disk", "retry")


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        yield from _csv(Path(folder))
        yield from _rows(Path(folder))
        yield _text(Path(folder))
        yield from _window_and_width(Path(folder))


def _saved(path: Path, height: int, width: int = COLUMNS) -> Path:
    rng = np.random.default_rng(0)
    table = pl.DataFrame({f"f{n}": rng.normal(100, 20, height).round(4) for n in range(width)})
    (table.write_csv if path.suffix == ".csv" else table.write_parquet)(path)
    return path


def _csv(folder: Path) -> Iterator[Row]:
    few = _saved(folder / "few.csv", 50)
    run_command("audit", few, *AVERAGE_OUT)
    start = best_run("audit", few, *AVERAGE_OUT).seconds
    path = _saved(folder / "large.csv", ROWS)
    whole, quick = (best_run("audit", path, *AVERAGE_OUT, *more) for more in ((), ("--quick",)))
    theirs = best_seconds(lambda: pl.read_csv(path), 3)
    work = f"`audit --policy average-out` on {ROWS:,} × {COLUMNS} as CSV"
    yield Row(f"{work}: peak GB", whole.gigabytes, "", at_most=1)
    detail = (
        f"{whole.seconds - start:.1f} s ({quick.seconds - start:.1f} s with `--quick`) and "
        f"{theirs:.2f} s; start-up {start:.1f} s"
    )
    ratio = (whole.seconds - start) / theirs
    yield Row(f"{work} ÷ polars' read, start-up aside", ratio, detail, at_most=10)


def _rows(folder: Path) -> Iterator[Row]:
    small, large = (
        run_command("audit", _saved(folder / "rows.parquet", height), *AVERAGE_OUT)
        for height in (ROWS, 10 * ROWS)
    )
    yield from _growth(f"Ten times the rows ({ROWS:,} as Parquet)", small, large, at_most=12)


def _text(folder: Path) -> Row:
    rng, height = np.random.default_rng(0), 100_000
    words, numbers = rng.choice(WORDS, (height, 6)), rng.integers(10**6, size=height)
    lines = [f"{' '.join(line)} {number}" for line, number in zip(words, numbers, strict=True)]
    pl.DataFrame({"message": lines}).write_csv(path := folder / "text.csv")
    target = ("--target", "'; DROP TABLE users; --")
    run = run_command("audit", path, "--text", "message", *AVERAGE_OUT, *target)
    work = f"`audit` of a hashed text column with {height:,} rows: peak GB"
    return Row(work, run.gigabytes, f"{run.seconds:.1f} s", at_most=2)


def _window_and_width(folder: Path) -> Iterator[Row]:
    narrow = _saved(folder / "narrow.parquet", ROWS // 10)
    wide = _saved(folder / "wide.parquet", ROWS // 10, 10 * COLUMNS)
    both = (*AVERAGE_OUT, "--policy", "oldest-out")
    run_command("audit", folder / "few.csv", *both)
    base = run_command("audit", narrow, *both, "--window", 1000)
    longer = run_command("audit", narrow, *both, "--window", 10_000)
    wider = run_command("audit", wide, *both, "--window", 1000)
    yield from _growth("Ten times the window (1,000; average-out and oldest-out)", base, longer)
    yield from _growth(f"Ten times the width ({COLUMNS}; the same policies)", base, wider)


def _growth(work: str, small: Run, large: Run, at_most: float | None = None) -> Iterator[Row]:
    seconds = f"{large.seconds:.1f} s and {small.seconds:.1f} s, start-up included"
    yield Row(f"{work}: time", large.seconds / small.seconds, seconds, at_most=at_most)
    sizes = f"{large.gigabytes:.2f} GB and {small.gigabytes:.2f} GB"
    yield Row(f"{work}: memory", large.gigabytes / small.gigabytes, sizes, at_most=at_most)
