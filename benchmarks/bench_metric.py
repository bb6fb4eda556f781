"""The metric detector: its speed on any stream, slow ramps, and ``watch`` on 1,000 hosts."""

import itertools
import tempfile
import time
import timeit
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
from river import anomaly

from benchmarks.commands import run_command
from benchmarks.measuring import Row
from poisonbound import MetricDetector, fit, watch

STEP, DAY, TRUSTED, RECORDS, HOSTS = 300, 86400, 4032, 200_000, 1000


def rows() -> Iterator[Row]:
    yield from _speed()
    yield from _ramps()
    with tempfile.TemporaryDirectory() as folder:
        yield from _many_hosts(Path(folder))


def _seasonal(records: int, seed: int = 0, noise: float = 1) -> tuple[np.ndarray, np.ndarray]:
    times = STEP * np.arange(records, dtype=float)
    wobble = np.random.default_rng(seed).normal(0, noise, records)
    return 50 + 10 * np.sin(2 * np.pi * times / DAY) + wobble, times


def _cpu_seconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, timer=time.process_time, repeat=5, number=1))


def _speed() -> Iterator[Row]:
    values, times = _seasonal(RECORDS)
    start, rng = MetricDetector().fit(values[:TRUSTED], times[:TRUSTED]), np.random.default_rng(1)
    trees = anomaly.HalfSpaceTrees(limits={"x": (0, 100)}, seed=0)
    records = [{"x": each} for each in values[:5000].tolist()]

    def seconds(values: np.ndarray, times: np.ndarray) -> float:
        return _cpu_seconds(lambda: start.copy().offer(values, times)) / RECORDS

    def loop() -> None:
        for record in records:
            trees.score_one(record)
            trees.learn_one(record)

    usual, rival = seconds(values, times), _cpu_seconds(loop) / len(records)
    detail = f"{usual * 1e9:.0f} ns a record against {rival * 1e6:.3g} µs"
    yield Row("A metric batch, times faster than HalfSpaceTrees", rival / usual, detail, 100)
    count = np.arange(RECORDS)
    hard_values = {
        "seasonal": values,
        "always new": 5 + 250 * (count * 0.618034 % 1),
        "ever wider": 50 + 200 * (-1.0) ** count * 2.0 ** (count % 4600 / 100 - 46),
        "flat with rare spikes": 50 + 100.0 * (count % 4600 == 0),
        "two levels": 45 + 10.0 * (count % 2),
    }
    hard_times = {
        "regular": times,
        "random": rng.uniform(0, 14 * DAY, RECORDS),
        "daily": times * 288,
    }
    slowest, which = max(
        (seconds(hard_values[x], hard_times[y]), f"{x} values at {y} times")
        for x, y in itertools.product(hard_values, hard_times)
    )
    yield Row("The slowest of 15 streams, over a typical one", slowest / usual, which, at_most=10)


def _ramps() -> Iterator[Row]:
    """An attacker lifts the metric slowly, until its peaks pass the height of a later spike."""
    tried, ours, gaussians = Counter(), Counter(), Counter()
    for seed, ramp, share in itertools.product(range(5), (6_000, 30_000), (0.5, 0.9, 2, 4, 10)):
        honest, times = _seasonal(TRUSTED + ramp, seed, noise=0.5)
        start = MetricDetector().fit(honest[:TRUSTED], times[:TRUSTED])
        top = honest[:TRUSTED].max()
        spike = top + share * (start.fences.high - top)
        lifted = honest + np.r_[np.zeros(TRUSTED), np.linspace(0, spike - top + 1, ramp)]
        peak = len(honest) - 1 - int(np.argmax(lifted[::-1][:288]))
        streams = [np.r_[each[:peak], spike] for each in (honest, lifted)]
        plain, walked = (
            start.copy().offer(x[TRUSTED:], times[TRUSTED : peak + 1]) for x in streams
        )
        where = "beyond" if share > 1 else "inside"
        tried[where] += 1
        ours[where] += walked.accepted[-1] and walked.notice.sum() <= plain.notice[:-1].sum()
        gaussians[where] += gaussian_scores(streams[1])[TRUSTED:].max() <= 3
    for where, most in (("beyond", 0), ("inside", None)):
        detail = f"of {tried[where]}; a windowed Gaussian missed {gaussians[where]}"
        yield Row(
            f"Spikes {where} the fences that a slow ramp hid", ours[where], detail, at_most=most
        )


def gaussian_scores(values: np.ndarray) -> np.ndarray:
    """Each value's distance from the mean of up to 4,000 before it, in standard deviations."""
    series = pl.Series(values)
    before, window = series.shift(), {"window_size": 4000, "min_samples": 2}
    away = (series - before.rolling_mean(**window)).abs() / before.rolling_std(**window)
    return away.fill_nan(0).fill_null(0).to_numpy()


def _fleet(first: int, steps: int) -> pl.DataFrame:
    times = STEP * np.arange(first, first + steps).repeat(HOSTS)
    noise = np.random.default_rng(first).normal(size=len(times))
    hosts = pl.Series([f"host-{each}" for each in range(HOSTS)]).gather(
        np.arange(len(times)) % HOSTS
    )
    cpu = (50 + 10 * np.sin(2 * np.pi * times / DAY) + noise).round(2)
    return pl.DataFrame({"time": 1_767_571_200 + times, "host": hosts, "cpu": cpu})


def _many_hosts(folder: Path) -> Iterator[Row]:
    model = fit(
        _fleet(0, 600), kind="metric", time="time", by="host", out=folder / "model"
    ).saved_as
    peaks = []
    for first, steps in ((600, 1500), (2100, 6000)):
        _fleet(first, steps).write_csv(folder / "stream.csv")
        peaks.append(run_command("watch", model, folder / "stream.csv", keep_output=False))
    short, long = (1000 * run.gigabytes for run in peaks)
    detail = f"{long:.0f} MB against {short:.0f} MB; {6e6 / peaks[1].seconds:,.0f} records a second"
    work = "`watch` on 1,000 hosts: peak memory on 6 million records, over that on 1.5 million"
    yield Row(work, long / short, detail, at_most=1.2)
    yield _waits(model)


def _waits(model: Path) -> Row:
    """Batches of one record from each host, while the model is saved as often as it may be."""
    waits, saves = [], set()
    with watch(model, save_every=0) as watcher:
        for batch in _fleet(8100, 900).iter_slices(HOSTS):
            start = time.perf_counter()
            watcher.offer(batch)
            waits.append(time.perf_counter() - start)
            saves.add(model.stat().st_mtime_ns)
    longest, usual = 1000 * max(waits[1:]), 1000 * np.median(waits)
    detail = (
        f"{longest:.0f} ms against {usual:.0f} ms, over {len(saves) - 1} saves of "
        f"{model.stat().st_size / 1e6:.0f} MB"
    )
    return Row("Its longest wait for 1,000 answers, over the median", longest / usual, detail)
