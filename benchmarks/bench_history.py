"""Floors from every state of a long time series, as the window, the rows and the rule change.

The series is one metric with a daily cycle and noise, sampled about once a minute. Times are the
CPU time of `audit` with its defaults, without start-up.
"""

import time
from collections.abc import Iterator

import numpy as np
import polars as pl

from benchmarks.measuring import Row
from poisonbound import audit

YEAR, ROWS = 525_600, 100_000
SLIDING = "`--time --policy oldest-out`"


def rows() -> Iterator[Row]:
    for rule in ("fixed", "sd", "mad"):  # Loads or compiles all the code that is timed.
        _seconds(_minutes(1500), radius_rule=rule)
    day, week = (_sliding(_minutes(YEAR), window) for window in ("1d", "7d"))
    yield _row(f"{SLIDING} on a year of minutes: a `7d` window ÷ `1d`", week, day, 2)
    quarter = _sliding(_minutes(YEAR // 4), "1d")
    yield _row(f"{SLIDING} with `1d`: a year ÷ a quarter of one", day, quarter, 4.8)
    random = np.random.default_rng(1)
    for kind, times in {
        "jittered": _minutes(YEAR // 4) + random.uniform(-2, 2, YEAR // 4),
        "Poisson": np.cumsum(random.exponential(60, YEAR // 4)),
    }.items():
        yield _row(f"The same quarter: {kind} times ÷ regular", _sliding(times, "1d"), quarter)
    mad, sd = (_seconds(_minutes(ROWS), radius_rule=rule) for rule in ("mad", "sd"))
    yield _row(f"`--time` on {ROWS:,} rows: `--radius-rule mad` ÷ `sd`", mad, sd, 5)


def _minutes(count: int) -> np.ndarray:
    return 60.0 * np.arange(count)


def _sliding(times: np.ndarray, window: str) -> float:
    return _seconds(times, policy="oldest-out", window=window)


def _seconds(times: np.ndarray, **options: str) -> float:
    noise = np.random.default_rng(0).normal(0, 3, len(times))
    cpu = 50 + 5 * np.sin(2 * np.pi * times / 86_400) + noise
    table = pl.DataFrame({"at": 1_700_000_000 + times, "cpu": cpu})
    start = time.process_time()
    audit(table, pl.DataFrame({"cpu": [100.0]}), time="at", **options)
    return time.process_time() - start


def _row(work: str, seconds: float, against: float, at_most: float | None = None) -> Row:
    return Row(work, seconds / against, f"{seconds:.1f} s and {against:.1f} s", at_most=at_most)
