"""Microsoft's Cloud Monitoring Dataset, with its labels turned into windows as NAB's are."""

from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.nab import Series

Corpus = dict[str, Series]


def read_halves(checkout: Path) -> tuple[Corpus, Corpus]:
    """The tuning half of the series and the held-out half. Rows without a value are left out."""
    paths = sorted(map(str, checkout.glob("data/*/*.csv")))
    if not paths:
        raise FileNotFoundError(f"{checkout} has no data/*/*.csv")
    tuning, held_out = np.array_split(np.random.default_rng(0).permutation(paths), 2)
    return {path: _read(path) for path in tuning}, {path: _read(path) for path in held_out}


def _read(path: str) -> Series:
    table = pl.read_csv(path, infer_schema=False).drop_nulls()
    stamps = table["TimeStamp"].str.replace("T", " ").str.slice(0, 19)
    times = stamps.str.to_datetime("%Y-%m-%d %H:%M:%S").to_numpy()
    labels = table["Label"].cast(pl.Int64).to_numpy()
    return Series(table["Value"].cast(pl.Float64).to_numpy(), times, windows_around(labels))


def windows_around(labels: np.ndarray) -> list[tuple[int, int]]:
    """A tenth of the rows is shared between the runs of 1s, centred on the start of each.

    A window reaches at least to the end of its run, and windows that overlap are joined.
    """
    edges = np.diff(np.r_[0, labels, 0])
    starts, stops = np.flatnonzero(edges == 1).tolist(), np.flatnonzero(edges == -1).tolist()
    windows = []
    for start, stop in zip(starts, stops, strict=True):
        half = max(len(labels) // 20 // len(starts), 1)
        first, last = max(start - half, 0), min(max(start + half, stop - 1), len(labels) - 1)
        if windows and first <= windows[-1][1]:
            first = windows.pop()[0]
        windows.append((first, last))
    return windows
