"""The first run, which compiles, beside a later run and beside another checkout's first run.

Set ``POISONBOUND_BASELINE`` to the path of that checkout. Times are CPU seconds of the command.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measuring import Row

CHECKOUT = Path(__file__).parents[1]
AUDITS = {
    "`audit --demo`": "--demo",
    "the tutorial's audit": (
        "cpu.csv --time time --window 6h --sigmas 3 --policy average-out --target 60"
    ),
}


def write_tutorial_metric(folder: Path) -> None:
    times = np.datetime64("2026-03-01", "ms") + np.arange(4032) * np.timedelta64(5, "m")
    cpu = np.random.default_rng(0).normal(20, 1, 4032) + 6 * (np.arange(4032) > 2000)
    pl.DataFrame({"time": times, "cpu": cpu.round(2)}).write_csv(folder / "cpu.csv")


def cpu_seconds(checkout: Path, arguments: str, folder: Path, cache: str) -> float:
    """Run one audit in `folder`, keeping compiled code in its subfolder `cache`."""
    source = (checkout / "src").resolve(strict=True)  # Else the installed package would be timed.
    settings = {"PYTHONPATH": str(source), "NUMBA_CACHE_DIR": str(folder / cache)}
    command = [sys.executable, "-m", "poisonbound", "audit", *arguments.split()]
    before = os.times()
    subprocess.run(command, cwd=folder, env=os.environ | settings, check=True, capture_output=True)
    after = os.times()
    user = after.children_user - before.children_user
    return user + after.children_system - before.children_system


def rows() -> Iterator[Row]:
    baseline = os.environ.get("POISONBOUND_BASELINE")
    for name, arguments in AUDITS.items():
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            write_tutorial_metric(folder)
            first, later = (cpu_seconds(CHECKOUT, arguments, folder, "own") for _ in range(2))
            work = f"First run of {name} ÷ "
            yield Row(work + "a later run", first / later, f"{first:.1f} s; {later:.1f} s")
            if baseline:
                theirs = cpu_seconds(Path(baseline), arguments, folder, "baseline")
                detail = f"{first:.1f} s; {theirs:.1f} s"
                yield Row(work + "the baseline's", first / theirs, detail, at_most=0.5)
