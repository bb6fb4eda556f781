"""The Numenta Anomaly Benchmark's series, and its standard score for a fixed set of detections."""

import json
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

FOLDER = Path(__file__).parents[2] / "shared" / "data" / "nab"
FALSE_ALARM = 0.11


class Series(NamedTuple):
    """`windows` are the first and last rows of each labelled anomaly, in order."""

    values: np.ndarray
    times: np.ndarray
    windows: list[tuple[int, int]]

    @property
    def unscored(self) -> int:
        """How many rows a detector may learn from before it is scored."""
        return min(15 * len(self.values) // 100, 750)


class Score(NamedTuple):
    """0 is a detector that never alarms, and 100 one that alarms just as each window opens."""

    points: float
    found: int
    windows: int
    false_alarms: int

    @property
    def counts(self) -> str:
        return f"{self.found} of {self.windows} windows found, {self.false_alarms:,} false alarms"


def read_corpus(folder: Path = FOLDER) -> dict[str, Series]:
    """``series.csv.gz`` has the columns name, time and value, and ``windows.json`` the labels."""
    table = pl.read_csv(
        folder / "series.csv.gz", new_columns=["name", "time", "value"], infer_schema=False
    )
    labels, corpus = json.loads((folder / "windows.json").read_text()), {}
    for (name,), rows in table.group_by("name", maintain_order=True):
        windows = [tuple(map(rows["time"].index_of, ends)) for ends in labels[name]]
        times = rows["time"].str.to_datetime().to_numpy()
        corpus[name] = Series(rows["value"].cast(pl.Float64).to_numpy(), times, windows)
    return corpus


def score(corpus: Mapping[str, Series], detections: Mapping[str, Iterable[int]]) -> Score:
    """The score over the series that `detections` names, given the rows at which each alarmed."""
    total, found, windows, false_alarms = 0.0, 0, 0, 0
    for name, rows in detections.items():
        series, earned = corpus[name], {}
        for row in sorted(row for row in rows if row >= series.unscored):
            begun = [window for window in series.windows if window[0] <= row]
            first, last = begun[-1] if begun else (-math.inf, -math.inf)
            if row <= last:
                earned.setdefault(first, _worth((row - last - 1) / (last - first + 1)) / _worth(-1))
            else:
                total += FALSE_ALARM * (_worth((row - last) / (last - first)) if begun else -1)
                false_alarms += 1
        scored = sum(last >= series.unscored for _, last in series.windows)
        total += sum(earned.values()) - (scored - len(earned))
        found, windows = found + len(earned), windows + scored
    return Score(100 * (total + windows) / (2 * windows), found, windows, false_alarms)


def _worth(widths_after_the_window: float) -> float:
    return -1 if widths_after_the_window > 3 else -math.tanh(2.5 * widths_after_the_window)
