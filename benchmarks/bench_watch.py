"""The hardened detector beside River's HalfSpaceTrees: in batches, by record, and on a pipe."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
from river import anomaly, base, stream

from benchmarks.measuring import Row, best_seconds
from poisonbound import hardened, save
from poisonbound.adapters.river import HypersphereDetector

WIDTH = 10
BLOCK = 100_000
PIPED = 5_000_000
LOOPED = 10_000
# A child's peak memory starts from its parent's, so a small process stands in between.
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, "
    "stdout=subprocess.DEVNULL); print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def rows() -> Iterator[Row]:
    # HalfSpaceTrees takes its features to lie between 0 and 1.
    values = np.random.default_rng(0).normal(0.5, 0.1, (BLOCK, WIDTH)).round(4)
    table = pl.from_numpy(values, [f"f{place}" for place in range(WIDTH)], orient="row")
    yield from _in_process(table, values)
    with tempfile.TemporaryDirectory() as folder:
        yield from _on_a_pipe(table, Path(folder))


def _in_process(table: pl.DataFrame, values: np.ndarray) -> Iterator[Row]:
    records, detector = table.head(LOOPED).to_dicts(), hardened(values[:1000])
    rival = _seconds_each(anomaly.HalfSpaceTrees(seed=0), records)
    ours = {
        "Batch `offer`": (best_seconds(lambda: detector.offer(values), 9) / BLOCK, 200),
        "The River adapter": (_seconds_each(HypersphereDetector(), records), 3),
    }
    for work, (seconds, target) in ours.items():
        detail = f"{seconds * 1e6:.3g} µs a record against {rival * 1e6:.3g} µs"
        yield Row(f"{work}, times faster than HalfSpaceTrees", rival / seconds, detail, target)


def _seconds_each(model: base.AnomalyDetector, records: list[dict[str, float]]) -> float:
    def loop() -> None:
        for record in records:
            model.score_one(record)
            model.learn_one(record)

    loop()
    return best_seconds(loop, 3) / len(records)


def _on_a_pipe(table: pl.DataFrame, folder: Path) -> Iterator[Row]:
    save(hardened(table.head(5000)), folder / "model")
    table.write_csv(folder / "block.csv")
    _, small = _watch(folder, PIPED // 5)
    seconds, large = _watch(folder, PIPED)
    looped = best_seconds(lambda: _river_loop(folder / "block.csv", table.columns), 3) / LOOPED
    yield Row(
        "`watch` on 5 million piped records, times faster than a River loop",
        looped * PIPED / seconds,
        f"{PIPED / seconds:,.0f} records a second with start-up, against {1 / looped:,.0f}",
        at_least=10,
    )
    unit = 2**20 if sys.platform == "darwin" else 2**10
    detail = f"{large / unit:.0f} MB against {small / unit:.0f} MB"
    yield Row("Its peak memory, over that on 1 million", large / small, detail, at_most=1.2)


def _watch(folder: Path, records: int) -> tuple[float, int]:
    """The seconds that a whole process takes, and its peak memory."""
    header, block = (folder / "block.csv").read_bytes().split(b"\n", 1)
    command = [sys.executable, "-c", PEAK, sys.executable, "-m", "poisonbound", "watch"]
    start = time.perf_counter()
    with subprocess.Popen(
        [*command, folder / "model", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        process.stdin.writelines([header + b"\n", *[block] * (records // BLOCK)])
        peak = int(process.communicate()[0])
    return time.perf_counter() - start, peak


def _river_loop(path: Path, names: list[str]) -> None:
    """It prints nothing and saves nothing, which only helps it."""
    model = anomaly.HalfSpaceTrees(seed=0)
    with path.open() as file:
        records = stream.iter_csv(file, converters=dict.fromkeys(names, float))
        for record, _ in islice(records, LOOPED):
            model.score_one(record)
            model.learn_one(record)
