"""Attacks on the intervals of a regression with whole fake rows.

``python -m benchmarks.fake_rows [RUNS [WORD]]`` prints the coverage of those with WORD in their
name: that of the worst coefficient.
"""

import sys
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from benchmarks.injections import COEFFICIENTS, RUNS, Outcome, Trial, coverage
from poisonbound import blind

Features = Callable[[Generator, int], np.ndarray]
WIDE = blind.Uniform(-6, 6)


def gaussian(random: Generator, rows: int) -> np.ndarray:
    return random.normal(size=(rows, 2)) @ [[1, 0.6], [0, 0.8]]


def box(random: Generator, rows: int) -> np.ndarray:
    return random.uniform(-4, 4, (rows, 2))


def far(random: Generator, rows: int) -> np.ndarray:
    return random.normal([30, 0], 1, (rows, 2))


def with_category(chance: float, spread: float) -> Features:
    return lambda random, rows: np.column_stack(
        [random.normal(0, spread, rows), random.random(rows) < chance]
    )


def attack(
    real: Features,
    fake: Features,
    injected: float,
    *,
    stated: tuple[float, float] | None = None,
    decoys: blind.Law = WIDE,
    skewed: bool = False,
    rows: int = 500,
) -> Trial:
    def trial(random: Generator) -> Outcome:
        design = np.column_stack([np.ones(rows), real(random, rows)])
        noise = random.gamma(2, 0.5**0.5, rows) - 2**0.5 if skewed else random.normal(size=rows)
        responses = design @ COEFFICIENTS + 0.5 * noise
        faked = random.random(rows) < injected
        design[faked, 1:] = fake(random, faked.sum())
        responses[faked] = decoys.sample(faked.sum(), random)
        found = blind.estimate_whole_rows(design, responses, stated or injected, decoys=decoys)
        return found, COEFFICIENTS.tolist()

    return trial


TRIALS = {
    "uniform features, 15%": attack(gaussian, box, 0.15),
    "uniform features, 60%": attack(gaussian, box, 0.6),
    "a far cluster, 30%": attack(gaussian, far, 0.3),
    "copied features, Gaussian decoys, 30%": attack(
        gaussian, gaussian, 0.3, decoys=blind.Gaussian(1, 3)
    ),
    "skewed noise, 15%": attack(gaussian, box, 0.15, skewed=True),
    "a category that fakes favour, 15%": attack(with_category(0.1, 1), with_category(0.5, 2), 0.15),
    "10%, stated as 10% to 20%": attack(gaussian, box, 0.1, stated=(0.1, 0.2), rows=200),
    "20%, stated as 10% to 20%": attack(gaussian, box, 0.2, stated=(0.1, 0.2), rows=200),
}

if __name__ == "__main__":
    runs, word = [*sys.argv[1:], *[str(RUNS), ""][len(sys.argv) - 1 :]]
    for name, each in TRIALS.items():
        if word in name:
            print(f"| {name} | {coverage(each, int(runs), 2027):.1%} |", flush=True)
