"""Attacks on the intervals for an uncertain share, for weights and for heavy tails.

``python -m benchmarks.surveys [SEED [WORD]]`` prints the coverage of those with WORD in their name,
with the true share at each end of the stated range, and with one share that is stated exactly.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.random import Generator

from benchmarks.injections import COEFFICIENTS, RUNS, WIDE, Outcome, coverage
from poisonbound import blind, estimate
from poisonbound.blind import Gaussian, Uniform, inject

STATED = (0.1, 0.3)
Attack = Callable[[Any, float, Generator], Outcome]
"""Given the stated share or range and the true share, it draws one data set."""

_SHARES = np.array([[0.7, 0.29, 0.01, 0.0], [0.2, 0.3, 0.0, 0.5]])
_RARE, _HEAVY = 0.05, 8.0
_RARE_PART = _RARE * _HEAVY / (_RARE * _HEAVY + 1 - _RARE)


def _people(random: Generator, records: int, weighted: bool) -> tuple[Any, Any, float]:
    """Who is in a rare group that answers differently, the weights, and the group's true share."""
    rare = random.random(records) < _RARE
    weights = np.where(rare, _HEAVY, 1.0) * random.lognormal(0, 0.4, records)
    return (rare, weights, _RARE_PART) if weighted else (rare, None, _RARE)


def shares(
    records: int, known: bool, weighted: bool, stated: Any, true: float, random: Generator
) -> Outcome:
    rare, weights, part = _people(random, records, weighted)
    clean = np.where(rare, *(random.choice(4, records, p=each) for each in _SHARES[::-1]))
    cells = inject(clean, random.integers(4 if known else 1, size=records), true, random).values
    decoys = blind.Categorical((0.25,) * 4) if known else None
    found = blind.estimate_shares(blind.Tally.of(cells, 4, weights), stated, decoys=decoys)
    return found, ([1 - part, part] @ _SHARES).tolist()


def mean(
    records: int,
    known: bool,
    bounded: bool,
    weighted: bool,
    stated: Any,
    true: float,
    random: Generator,
) -> Outcome:
    rare, weights, part = _people(random, records, weighted)
    clean = np.where(rare, random.beta(1, 3, records), random.beta(9, 1, records))
    seen = inject(clean, random.random(records) * known, true, random).values
    options: dict[str, Any] = {"decoys": Uniform(0, 1)} if known else {}
    options |= {"value_range": (0, 1)} if bounded else {}
    return blind.estimate_mean(seen, stated, weights=weights, **options), [0.9 - 0.65 * part]


def median(
    records: int, known: bool, weighted: bool, stated: Any, true: float, random: Generator
) -> Outcome:
    rare, weights, part = _people(random, records, weighted)
    decoys = random.uniform(-1, 9, records) if known else np.full(records, 1e9)
    seen = inject(random.random(records) + rare, decoys, true, random).values
    law = Uniform(-1, 9) if known else None
    return blind.estimate_median(seen, stated, decoys=law, weights=weights), [0.5 / (1 - part)]


def gaussian(records: int, mimic: bool, stated: Any, true: float, random: Generator) -> Outcome:
    seen = blind.Mixture(Gaussian(1), Gaussian(4) if mimic else WIDE, true).sample(records, random)
    options: dict[str, Any] = {"attacker": "mimic"} if mimic else {"decoys": WIDE}
    return blind.estimate_mean(seen, stated, family="gaussian", **options), [1]


def regression(
    records: int, how: str, weighted: bool, stated: Any, true: float, random: Generator
) -> Outcome:
    """The rare group has a slope of its own."""
    rare, weights, part = _people(random, records, weighted)
    rows = np.column_stack([np.ones(records), random.uniform(-1, 1, (records, 2))])
    clean = rows @ COEFFICIENTS + random.normal(0, 0.5, records) + weighted * rare * rows[:, 1]
    decoys, options = WIDE.sample(records, random), dict[str, Any](decoys=WIDE)
    if how == "gaussian":
        options["family"] = how
    elif how == "mimic":
        decoys, options = random.normal(rows @ [2.5, 0.5, 0.8], 0.5), {"attacker": how}
    elif how == "arbitrary":
        decoys, options = 6 * np.sign(rows[:, 1]), {"value_range": (-6, 6)}
    seen = inject(clean, decoys, true, random).values
    found = blind.estimate_regression(rows, seen, stated, weights=weights, **options)
    return found, (COEFFICIENTS + np.array([0, weighted * part, 0])).tolist()


def heavy_bots(records: int, stated: Any, true: float, random: Generator) -> Outcome:
    """Bots weigh three times as much as people, and `true` is their share of the weight."""
    bot = random.random(records) < true / (3 - 2 * true)
    cells = random.random(records) < np.where(bot, 0.5, 0.9)
    tally = blind.Tally.of(cells.astype(int), 2, np.where(bot, 3, 1))
    return blind.estimate_shares(tally, stated, decoys=blind.bernoulli(0.5)), [0.1, 0.9]


def crowding(records: int, stated: Any, true: float, random: Generator) -> Outcome:
    """Four in ten people skip the question, and no bot does."""
    bot = random.random(records) < true
    votes = np.where(random.random(records) < np.where(bot, 0.5, 0.6), "yes", "no")
    table = pl.DataFrame({"vote": np.where(~bot & (random.random(records) < 0.4), "-", votes)})
    found = estimate.counts(table, injected=stated, decoys="uniform", missing="-", uneven=True)
    return found, [0.4, 0.6]


def lognormal(records: int, top: float, stated: Any, true: float, random: Generator) -> Outcome:
    """σ is 2, and the decoys reach up to `top`."""
    clean, decoys = random.lognormal(0, 2, records), random.uniform(0, top, records)
    seen = inject(clean, decoys, true, random).values
    return blind.estimate_mean(seen, stated, decoys=Uniform(0, top)), [np.exp(2)]


QUICK_ATTACKS: dict[str, Attack] = {
    "Shares, uniform decoys; 2,000": partial(shares, 2000, True, False),
    "Shares, uniform decoys, weights; 300": partial(shares, 300, True, True),
    "Shares, uniform decoys, weights; 3,000": partial(shares, 3000, True, True),
    "Shares, all injection in one cell, weights; 2,000": partial(shares, 2000, False, True),
    "Shares, bots with three times the weight; 2,000": partial(heavy_bots, 2000),
    "Shares, bots that never skip, `--uneven`; 2,000": partial(crowding, 2000),
    "Mean in a range, uniform decoys; 2,000": partial(mean, 2000, True, True, False),
    "Mean in a range, uniform decoys, weights; 2,000": partial(mean, 2000, True, True, True),
    "Mean in a range, injection at one end, weights; 2,000": partial(mean, 2000, False, True, True),
    "Mean, uniform decoys; 2,000": partial(mean, 2000, True, False, False),
    "Mean, uniform decoys, weights; 100": partial(mean, 100, True, False, True),
    "Mean, uniform decoys, weights; 2,000": partial(mean, 2000, True, False, True),
    "Median, uniform decoys; 1,000": partial(median, 1000, True, False),
    "Median, uniform decoys, weights; 1,000": partial(median, 1000, True, True),
    "Median, all injection far away, weights; 1,000": partial(median, 1000, False, True),
    "Regression, uniform decoys, weights; 200": partial(regression, 200, "known", True),
    "Regression, uniform decoys, weights; 2,000": partial(regression, 2000, "known", True),
    "Regression, injection at the ends, weights; 1,000": partial(
        regression, 1000, "arbitrary", True
    ),
    "Lognormal mean, σ = 2, decoys up to 2; 40": partial(lognormal, 40, 2),
    "Lognormal mean, σ = 2, decoys up to 30; 100": partial(lognormal, 100, 30),
    "Lognormal mean, σ = 2, decoys up to 10; 200": partial(lognormal, 200, 10),
    "Lognormal mean, σ = 2, decoys up to 100; 200": partial(lognormal, 200, 100),
    "Lognormal mean, σ = 2, decoys up to 10; 5,000": partial(lognormal, 5000, 10),
}
LIKELIHOOD_ATTACKS: dict[str, Attack] = {
    "Gaussian mean, uniform decoys; 380": partial(gaussian, 380, False),
    "Gaussian mean, mimic; 300": partial(gaussian, 300, True),
    "Regression by EM, uniform decoys; 400": partial(regression, 400, "known", False),
    "Regression by EM, Gaussian noise; 400": partial(regression, 400, "gaussian", False),
    "Regression by EM, mimic; 200": partial(regression, 200, "mimic", False),
}
ATTACKS = QUICK_ATTACKS | LIKELIHOOD_ATTACKS
"""Each name ends with the number of records."""
CASES = [(STATED, STATED[0]), (STATED, STATED[1]), (0.2, 0.2)]
"""What is stated, and the true share. `benchmarks.injections` has the likelihood's exact shares."""


def main(seed: str = "0", word: str = "") -> None:
    for name, attack in ATTACKS.items():
        if word in name:
            cases = CASES if name in QUICK_ATTACKS else CASES[:2]
            rates = [coverage(partial(attack, *case), RUNS, int(seed)) for case in cases]
            print(f"| {name} |", *(f"{rate:.1%} |" for rate in rates), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
