"""Hardened alert rules on the real series of the Numenta Anomaly Benchmark (NAB).

A 3 sd rule is hardened on the first half of each series, for a week's lead to three times that
half's peak, from its end. The added alerts are then run over the second half.
"""

import json
import statistics
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measuring import Row
from poisonbound import rules
from poisonbound.families.rules.backtest import backtest
from poisonbound.families.rules.timeline import Samples

NAB = Path(__file__).parents[2] / "shared" / "data" / "nab"
RULE = "abs(x - avg_over_time(x[1d])) > 3 * stddev_over_time(x[1d])"


def rows() -> Iterator[Row]:
    if not NAB.is_dir():
        return
    windows = json.loads((NAB / "windows.json").read_text())
    table = pl.read_csv(NAB / "series.csv.gz", try_parse_dates=True)
    real = table.filter(pl.col("series").str.starts_with("real")).rename({"value": "x"})
    parts = real.partition_by("series", as_dict=True, include_key=False)
    found = [_hardened(part, windows[name]) for (name,), part in parts.items()]
    kinds, counts = zip(*filter(None, found), strict=True)
    remedies = ", ".join(f"{count} by a {kind}" for kind, count in Counter(kinds).most_common())
    work = "NAB series hardened to a proved lead of a week"
    yield Row(work, len(counts), f"of {len(found)}: {remedies}", at_least=len(found))
    yield Row(
        "Added alerts outside the labelled windows, median series",
        statistics.median(counts),
        f"none on {counts.count(0)} series; {sum(counts)} in all, and {max(counts)} at most",
        at_most=0,
    )


def _hardened(part: pl.DataFrame, windows: list[list[str]]) -> tuple[str, int] | None:
    """The remedy, and how often it begins to fire outside the windows of the second half."""
    part = part.unique("timestamp", keep="first", maintain_order=True).sort("timestamp")
    half, times = part.head(part.height // 2), part["timestamp"].dt.epoch("ms").to_numpy()
    asked = {"target": 3 * half["x"].max(), "min_lead": "1w", "starts": 1}
    found = rules.harden(expr=RULE, data=half, evaluation_interval="5m", **asked)
    if not found.passed:
        return None
    if not found.after:
        return "rule that was enough", 0
    series = found.after.signals[0].series.only(lambda alert: alert.rule.name != "Alert")
    whole = {series.node: Samples(times, part["x"].to_numpy())}
    [alert] = backtest(series.graph, whole, times[0], times[-1]).alerts
    counted = alert.ticks >= times[half.height]
    for begin, end in np.array(windows, dtype="datetime64[ms]").astype(np.int64):
        counted &= (alert.ticks < begin) | (alert.ticks > end)
    outside = replace(alert, firing=alert.firing & counted)
    return found.choices[0].chosen.remedy.kind, outside.episodes
