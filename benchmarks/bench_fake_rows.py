"""Whole fake rows in abalone: our coefficients' error beside that of statsmodels' robust fits.

It needs ``pip install statsmodels``, and is left out without it. Coverage takes longer:
``python -m benchmarks.fake_rows`` measures it.
"""

import importlib
import importlib.util
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
import polars as pl
from numpy.random import Generator

from benchmarks.bench_detection import DATA
from benchmarks.measuring import Row
from poisonbound import blind

INJECTED = 0.15
REPEATS = 8
Faking = Callable[[Generator, np.ndarray, int], np.ndarray]


def box(random: Generator, features: np.ndarray, rows: int) -> np.ndarray:
    return random.uniform(features.min(axis=0), features.max(axis=0), (rows, features.shape[1]))


def shuffled(random: Generator, features: np.ndarray, rows: int) -> np.ndarray:
    return np.column_stack([random.choice(column, rows) for column in features.T])


@cache
def _abalone() -> np.ndarray:
    return pl.read_csv(DATA / "abalone.csv").drop("sex").to_numpy()


def poisoned(random: Generator, fake: Faking) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The design and the rings with fake rows added, and least squares on the real rows."""
    real = np.column_stack([np.ones(len(_abalone())), _abalone()])
    count = round(len(real) * INJECTED / (1 - INJECTED))
    fakes = [np.ones(count), fake(random, real[:, 1:-1], count), random.integers(1, 30, count)]
    rows = random.permutation(np.vstack([real, np.column_stack(fakes)]))
    return rows[:, :-1], rows[:, -1], np.linalg.lstsq(real[:, :-1], real[:, -1])[0]


def _fits(design: np.ndarray, rings: np.ndarray) -> dict[str, Callable[[], np.ndarray]]:
    api = importlib.import_module("statsmodels.api")

    def ours(decoys: blind.Law | None) -> np.ndarray:
        found = blind.estimate_whole_rows(design, rings, INJECTED, decoys=decoys)
        return np.array([each.estimate for each in found.estimates])

    norms = api.robust.norms
    return {
        "known distribution": lambda: ours(blind.Uniform(1, 29)),
        "high-breakdown fit": lambda: ours(None),
        "Huber": lambda: api.RLM(rings, design, norms.HuberT()).fit().params,
        "Tukey": lambda: api.RLM(rings, design, norms.TukeyBiweight()).fit().params,
        "median": lambda: api.QuantReg(rings, design).fit().params,
        "MM": lambda: api.robust.RLMDetSMM(rings, design).fit(len(rings) // 2 + 5).params,
    }


def rows() -> Iterator[Row]:
    if not (DATA.is_dir() and importlib.util.find_spec("statsmodels")):
        return
    for kind, fake in {"uniform": box, "shuffled": shuffled}.items():
        random, offsets, seconds = np.random.default_rng(0), defaultdict(list), defaultdict(float)
        for _ in range(REPEATS):
            design, rings, truth = poisoned(random, fake)
            for name, fit in _fits(design, rings).items():
                start = time.process_time()
                with warnings.catch_warnings(action="ignore"):
                    offsets[name].append(fit() - truth)
                seconds[name] += (time.process_time() - start) / REPEATS
        scales = {"own units": 1, "standardised": np.append(0, _abalone()[:, :-1].std(axis=0))}
        for units, scale in scales.items():
            errors = {
                x: np.linalg.norm(np.multiply(y, scale), axis=1).mean() for x, y in offsets.items()
            }
            best = min(list(errors)[2:], key=errors.get)
            for name in list(errors)[:2]:
                yield Row(
                    f"Error ÷ statsmodels' best, {name}, {kind} features, {units}",
                    errors[name] / errors[best],
                    f"{errors[name]:.3g} in {seconds[name]:.2f} s against {errors[best]:.3g} in "
                    f"{seconds[best]:.2f} s ({best})",
                    at_most=0.5 if name == "known distribution" else None,
                )
