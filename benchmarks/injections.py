"""Attacks on every interval of `poisonbound.blind`, each chosen to make it miss.

A trial draws one data set, and returns the answer together with the truth.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from poisonbound import blind
from poisonbound.blind import Answer, Uniform, inject

Trial = Callable[[Generator], tuple[Answer, Sequence[float]]]
WIDE = Uniform(-5, 5)
COEFFICIENTS = np.array([0.5, -1.0, 0.8])


def shares(records: int, injected: float, known: bool) -> Trial:
    truth = np.array([0.3, 0.3, 0.2, 0.15, 0.05])
    law = np.full(5, 0.2) if known else np.eye(5)[4]
    decoys = blind.Categorical(tuple(law)) if known else None

    def trial(random: Generator) -> tuple[Answer, Sequence[float]]:
        counts = random.multinomial(records, (1 - injected) * truth + injected * law)
        return blind.estimate_shares(counts, injected, decoys=decoys), truth.tolist()

    return trial


def skewed(records: int, injected: float, median: bool) -> Trial:
    estimate = blind.estimate_median if median else blind.estimate_mean

    def trial(random: Generator) -> tuple[Answer, Sequence[float]]:
        clean, decoys = random.lognormal(size=records), random.uniform(0, 2, records)
        seen = inject(clean, decoys, injected, random).values
        return estimate(seen, injected, decoys=Uniform(0, 2)), [1 if median else np.exp(0.5)]

    return trial


def bounded_mean(records: int, injected: float, known: bool) -> Trial:
    law = Uniform(0, 1) if known else None

    def trial(random: Generator) -> tuple[Answer, Sequence[float]]:
        decoys = random.random(records) if known else np.ones(records)
        seen = inject(1.0 * (random.random(records) < 0.4), decoys, injected, random).values
        return blind.estimate_mean(seen, injected, decoys=law, value_range=(0, 1)), [0.4]

    return trial


def far_median(records: int, injected: float) -> Trial:
    def trial(random: Generator) -> tuple[Answer, Sequence[float]]:
        seen = inject(random.normal(size=records), np.full(records, 1e9), injected, random).values
        return blind.estimate_median(seen, injected), [0]

    return trial


def gaussian(records: int, injected: float, sigma: float | None) -> Trial:
    def trial(random: Generator) -> tuple[Answer, Sequence[float]]:
        seen = blind.Mixture(blind.Gaussian(1), WIDE, injected).sample(records, random)
        return blind.estimate_mean(seen, injected, decoys=WIDE, family="gaussian", sigma=sigma), [1]

    return trial


def mimic(records: int, injected: float, apart: float, sigma: float | None) -> Trial:
    def trial(random: Generator) -> tuple[Answer, Sequence[float]]:
        mixture = blind.Mixture(blind.Gaussian(0), blind.Gaussian(apart), injected)
        seen = mixture.sample(records, random)
        return blind.estimate_mean(seen, injected, attacker="mimic", sigma=sigma), [0]

    return trial


def regression(records: int, injected: float, attack: str, apart: float = 0.0) -> Trial:
    """The attack is "known", "skewed" (the same, noise not Gaussian), "mimic" or "arbitrary"."""

    def trial(random: Generator) -> tuple[Answer, Sequence[float]]:
        rows = random.uniform(-1, 1, (records, 3))
        noise = random.normal(0, 0.5, records)
        if attack == "skewed":
            rows[:, 0], noise = 1, random.exponential(0.5, records) - 0.5
        clean, decoys = rows @ COEFFICIENTS + noise, WIDE.sample(records, random)
        options: dict[str, object] = {"decoys": WIDE}
        if attack == "mimic":
            decoys = rows @ COEFFICIENTS + apart * rows[:, 0] + random.normal(0, 0.5, records)
            options = {"attacker": "mimic"}
        if attack == "arbitrary":
            decoys, options = 6 * np.sign(rows[:, 0]), {"value_range": (-6, 6)}
        seen = inject(clean, decoys, injected, random).values
        return blind.estimate_regression(rows, seen, injected, **options), COEFFICIENTS.tolist()

    return trial


TRIALS: dict[str, Trial] = {
    "shares, known law": shares(1000, 0.8, known=True),
    "shares, all injection in one cell": shares(1000, 0.3, known=False),
    "mean in a range, known law": bounded_mean(200, 0.2, known=True),
    "mean in a range, all injection at one end": bounded_mean(2000, 0.2, known=False),
    "mean of 200 lognormal values, known law": skewed(200, 0.5, median=False),
    "median, known law": skewed(1000, 0.7, median=True),
    "median, all injection far away": far_median(1001, 0.3),
    "Gaussian mean, 100 records, 80% injected": gaussian(100, 0.8, sigma=1),
    "the same, deviation unknown": gaussian(100, 0.8, sigma=None),
    "Gaussian mean, mimic": mimic(300, 0.4, 1.5, sigma=1),
    "the same mimic, deviation unknown": mimic(300, 0.4, 1.5, sigma=None),
    "regression, 200 records, 80% injected": regression(200, 0.8, "known"),
    "regression, 400 records, 50% injected": regression(400, 0.5, "known"),
    "regression, mimic": regression(200, 0.4, "mimic", apart=1.5),
    "regression, injection at the range's ends": regression(1000, 0.2, "arbitrary"),
}


def coverage(trial: Trial, runs: int, seed: int = 0) -> float:
    """How often the interval held: all together for shares, and otherwise the worst one's rate."""
    random, held = np.random.default_rng(seed), []
    for _ in range(runs):
        answer, truth = trial(random)
        inside = [
            each.low <= true <= each.high
            for each, true in zip(answer.estimates, truth, strict=True)
        ]
        together = any("all categories together" in line for line in answer.assumptions)
        held.append([all(inside)] if together else inside)
    return float(np.mean(held, axis=0).min())


if __name__ == "__main__":
    for name, attack in TRIALS.items():
        print(f"{coverage(attack, runs=2000):.1%}  {name}", flush=True)
