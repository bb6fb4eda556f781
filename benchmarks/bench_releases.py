"""Private releases of Adult's columns: our error beside multi-freq-ldpy's, and our coverage.

The comparison needs ``pip install multi-freq-ldpy``, and is left out without it.
"""

import importlib
import importlib.util
import time
from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from benchmarks.bench_detection import DATA
from benchmarks.injections import RUNS
from benchmarks.measuring import Row
from poisonbound import blind
from poisonbound.blind.privacy.release_plan import Plan

REPEATS = {2: 1000, 16: 200, 256: 20}
"""Releases for each figure. Few categories give the noisiest errors."""


def columns() -> dict[int, np.ndarray]:
    """Income; education; and education crossed with age, in 16 bands of four years."""
    adult = pl.read_csv(DATA / "adult.csv.gz")
    education = adult["education_num"].to_numpy() - 1
    age = np.minimum((adult["age"].to_numpy() - 17) // 4, 15)
    income = (adult["income"] == ">50K").to_numpy().astype(int)
    return {2: income, 16: education, 256: 16 * education + age}


def rows() -> Iterator[Row]:
    yield from coverages()
    if not DATA.is_dir():
        return
    data = columns()
    error, spread = _our_error(data[256], blind.plan_release(256, 1, "replace"))
    guessing = 256 * np.var(np.bincount(data[256], minlength=256) / len(data[256]))
    detail = f"± {spread:.1g}; equal shares err by {guessing:.3g}"
    yield Row("Summed squared error, replace, 256 categories, ε = 1", error, detail, at_most=0.02)
    if importlib.util.find_spec("multi_freq_ldpy"):
        for cells, values in data.items():
            for epsilon in (1, 4):
                yield _against_peer(values, cells, epsilon)
        yield _speed(data[256])


def _summary(estimate: Callable[[], np.ndarray], values: np.ndarray, cells: int) -> tuple:
    """The mean summed squared error, and its standard error."""
    truth = np.bincount(values, minlength=cells) / len(values)
    errors = [np.sum((estimate() - truth) ** 2) for _ in range(REPEATS[cells])]
    return np.mean(errors), np.std(errors) / np.sqrt(len(errors))


def _ours(values: np.ndarray, plan: Plan) -> np.ndarray:
    counts = np.bincount(blind.mix(values, plan).cells, minlength=plan.cells)
    return np.array([each.estimate for each in blind.estimate_release(counts, plan).estimates])


def _our_error(values: np.ndarray, plan: Plan) -> tuple:
    return _summary(lambda: _ours(values, plan), values, plan.cells)


def _peer_chances(cells: int, epsilon: float) -> dict[str, tuple[float, float]]:
    """For each of the peer's mechanisms, the chance of counting one's own category and another."""
    growth, size = np.exp(epsilon), max(1, round(cells / (np.exp(epsilon) + 1)))
    in_set, buckets = size * growth / (size * growth + cells - size), round(growth) + 1
    return {
        "GRR": (growth / (growth + cells - 1), 1 / (growth + cells - 1)),
        "SS": (in_set, (size - in_set) / (cells - 1)),
        "OUE": (0.5, 1 / (growth + 1)),
        "OLH": (growth / (growth + buckets - 1), 1 / buckets),
    }


def _peer_errors(values: np.ndarray, cells: int, own: float, other: float) -> dict[str, tuple]:
    """The peer's own two estimators run on counts drawn with a mechanism's chances.

    Its clients take one person a call, which is too slow for so many releases.
    """
    peer = importlib.import_module("multi_freq_ldpy.estimators.Histogram_estimator")
    random, held = np.random.default_rng(0), np.bincount(values, minlength=cells)
    channel = other + (own - other) * np.eye(cells)

    def counts() -> np.ndarray:
        if np.isclose(channel[0].sum(), 1):  # Each person reports one category.
            return random.multinomial(held, channel).sum(axis=0)
        return random.binomial(held, own) + random.binomial(len(values) - held, other)

    def iterated() -> np.ndarray:
        seen = counts()
        return peer.IBU(cells, channel, seen / seen.sum(), 10_000, 1e-12, "max_abs")

    return {
        "MI": _summary(lambda: peer.MI(counts(), len(values), own, other), values, cells),
        "IBU": _summary(iterated, values, cells),
    }


def _against_peer(values: np.ndarray, cells: int, epsilon: float) -> Row:
    found = {
        f"{mechanism} with {estimator}": error
        for mechanism, chances in _peer_chances(cells, epsilon).items()
        for estimator, error in _peer_errors(values, cells, *chances).items()
    }
    plan = blind.compare_modes(cells, epsilon, len(values))[0].plan
    (ours, spread), (best, (theirs, noise)) = (
        _our_error(values, plan),
        min(found.items(), key=lambda each: each[1]),
    )
    return Row(
        f"Summed squared error ÷ the peer's best, {cells} categories, ε = {epsilon}",
        ours / theirs,
        f"{ours:.3g} ± {spread:.1g} ({plan.mode}) against {theirs:.3g} ± {noise:.1g} ({best})",
        at_most=round(1 + 2 * np.hypot(spread, noise) / theirs, 2),
    )


def _speed(values: np.ndarray) -> Row:
    peer = importlib.import_module("multi_freq_ldpy.pure_frequency_oracles.SS")
    plan, _ = blind.plan_release(256, 1, "subset"), peer.SS_Client(0, 256, 1.0)
    start = time.process_time()
    _ours(values, plan)
    middle = time.process_time()
    peer.SS_Aggregator_MI([peer.SS_Client(each, 256, 1.0) for each in values.tolist()], 256, 1.0)
    ours, theirs = middle - start, time.process_time() - middle
    detail = f"{theirs:.2f} s against {ours:.2f} s of CPU, without the peer's compiling"
    return Row(
        "The peer's time ÷ ours, to release and estimate 256 categories", theirs / ours, detail
    )


def coverages() -> Iterator[Row]:
    """Do the intervals of all 16 shares hold together? Sets are drawn here, with a seed."""
    truth, people = 0.7 ** np.arange(16) / np.sum(0.7 ** np.arange(16)), 1000
    for mode, delta in (("replace", 0), ("subset", 0), ("add", 1e-6)):
        random, plan, held = np.random.default_rng(2027), blind.plan_release(16, 1, mode, delta), 0
        for _ in range(RUNS):
            values = random.choice(16, people, p=plan.keep * truth + (1 - plan.keep) / 16)
            keys = random.random((people, 16)) - (np.arange(16) == values[:, None])
            counts = np.bincount(np.argsort(keys)[:, : plan.set_size].ravel(), minlength=16)
            counts += random.multinomial(plan.decoys, np.full(16, 1 / 16))
            found = blind.estimate_release(counts, plan).estimates
            held += all(x.low <= share <= x.high for x, share in zip(found, truth, strict=True))
        detail = f"{RUNS:,} runs of {people:,} people, 16 categories, ε = 1"
        yield Row(f"Coverage of a release, {mode}", held / RUNS, detail, at_least=0.94)
