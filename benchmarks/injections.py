"""Attacks on every interval of `poisonbound.blind`, each chosen to make it miss.

A trial draws one data set, and returns the answer together with the truth.
``python -m benchmarks.injections [SEED [WORD]]`` prints the coverage of those with WORD in their
name.
"""

import sys
from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from poisonbound import blind
from poisonbound.blind import Answer, Gaussian, Law, Uniform, inject

Outcome = tuple[Answer, Sequence[float]]
Trial = Callable[[Generator], Outcome]
Noise = Callable[[Generator, np.ndarray], np.ndarray]

RUNS = 2000
WIDE = Uniform(-5, 5)
COEFFICIENTS = np.array([0.5, -1.0, 0.8])


def shares(records: int, injected: float, known: bool) -> Trial:
    truth = np.array([0.3, 0.3, 0.2, 0.15, 0.05])
    law = np.full(5, 0.2) if known else np.eye(5)[4]
    decoys = blind.Categorical(tuple(law)) if known else None

    def trial(random: Generator) -> Outcome:
        counts = random.multinomial(records, (1 - injected) * truth + injected * law)
        return blind.estimate_shares(counts, injected, decoys=decoys), truth.tolist()

    return trial


def lognormal(records: int, injected: float, median: bool) -> Trial:
    estimate = blind.estimate_median if median else blind.estimate_mean

    def trial(random: Generator) -> Outcome:
        clean, decoys = random.lognormal(size=records), random.uniform(0, 2, records)
        seen = inject(clean, decoys, injected, random).values
        return estimate(seen, injected, decoys=Uniform(0, 2)), [1 if median else np.exp(0.5)]

    return trial


def bounded_mean(records: int, injected: float, known: bool) -> Trial:
    law = Uniform(0, 1) if known else None

    def trial(random: Generator) -> Outcome:
        decoys = random.random(records) if known else np.ones(records)
        seen = inject(1.0 * (random.random(records) < 0.4), decoys, injected, random).values
        return blind.estimate_mean(seen, injected, decoys=law, value_range=(0, 1)), [0.4]

    return trial


def far_median(records: int, injected: float) -> Trial:
    def trial(random: Generator) -> Outcome:
        seen = inject(random.normal(size=records), np.full(records, 1e9), injected, random).values
        return blind.estimate_median(seen, injected), [0]

    return trial


def gaussian(records: int, injected: float, sigma: float | None, decoys: Law = WIDE) -> Trial:
    def trial(random: Generator) -> Outcome:
        seen = blind.Mixture(Gaussian(1), decoys, injected).sample(records, random)
        found = blind.estimate_mean(seen, injected, decoys=decoys, family="gaussian", sigma=sigma)
        return found, [1]

    return trial


def mimic(records: int, injected: float, sigma: float | None, law: Gaussian) -> Trial:
    def trial(random: Generator) -> Outcome:
        seen = blind.Mixture(Gaussian(0), law, injected).sample(records, random)
        return blind.estimate_mean(seen, injected, attacker="mimic", sigma=sigma), [0]

    return trial


def even_noise(random: Generator, feature: np.ndarray) -> np.ndarray:
    return random.normal(0, 0.5, len(feature))


def skewed_noise(random: Generator, feature: np.ndarray) -> np.ndarray:
    return random.exponential(0.5, len(feature)) - 0.5


def leaning_noise(random: Generator, feature: np.ndarray) -> np.ndarray:
    return random.gamma(9, 1 / 6, len(feature)) - 1.5


def uneven_noise(random: Generator, feature: np.ndarray) -> np.ndarray:
    return random.normal(0, 0.2 + 0.6 * abs(feature))


def _line(
    random: Generator, records: int, noise: Noise, category: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """An intercept with two features, and the responses. The last may mark so many rows."""
    rows = np.column_stack([np.ones(records), random.uniform(-1, 1, (records, 2))])
    if category:
        rows[:, 2] = np.arange(records) < category
    return rows, rows @ COEFFICIENTS + noise(random, rows[:, 1])


def regression(
    records: int, injected: float, noise: Noise = even_noise, decoys: Law = WIDE, category: int = 0
) -> Trial:
    """Gaussian noise is declared, since that gives the narrowest intervals."""
    family = "gaussian" if noise is even_noise else None

    def trial(random: Generator) -> Outcome:
        rows, clean = _line(random, records, noise, category)
        seen = inject(clean, decoys.sample(records, random), injected, random).values
        found = blind.estimate_regression(rows, seen, injected, decoys=decoys, family=family)
        return found, COEFFICIENTS.tolist()

    return trial


def mimic_regression(
    records: int, injected: float, apart: Sequence[float], sigma: float, category: int = 0
) -> Trial:
    def trial(random: Generator) -> Outcome:
        rows, clean = _line(random, records, even_noise, category)
        decoys = rows @ (COEFFICIENTS + apart) + random.normal(0, sigma, records)
        seen = inject(clean, decoys, injected, random).values
        found = blind.estimate_regression(rows, seen, injected, attacker="mimic")
        return found, COEFFICIENTS.tolist()

    return trial


def far_regression(records: int, injected: float) -> Trial:
    def trial(random: Generator) -> Outcome:
        rows, clean = _line(random, records, even_noise)
        seen = inject(clean, 6 * np.sign(rows[:, 1]), injected, random).values
        found = blind.estimate_regression(rows, seen, injected, value_range=(-6, 6))
        return found, COEFFICIENTS.tolist()

    return trial


QUICK_TRIALS: dict[str, Trial] = {
    "Shares, uniform decoys; 1,000, 80%": shares(1000, 0.8, known=True),
    "Shares, all injection in one cell; 1,000, 30%": shares(1000, 0.3, known=False),
    "Mean in a range, uniform decoys; 200, 20%": bounded_mean(200, 0.2, known=True),
    "Mean in a range, all injection at one end; 2,000, 20%": bounded_mean(2000, 0.2, known=False),
    "Mean of lognormal values, uniform decoys; 200, 50%": lognormal(200, 0.5, median=False),
    "Mean of lognormal values, uniform decoys; 40, 30%": lognormal(40, 0.3, median=False),
    "Median, uniform decoys; 1,000, 70%": lognormal(1000, 0.7, median=True),
    "Median, all injection far away; 1,001, 30%": far_median(1001, 0.3),
    "Regression, injection at the range's ends; 1,000, 20%": far_regression(1000, 0.2),
}
LIKELIHOOD_TRIALS: dict[str, Trial] = {
    "Mean with sigma, uniform decoys; 100, 80%": gaussian(100, 0.8, 1),
    "Mean without sigma, uniform decoys; 100, 80%": gaussian(100, 0.8, None),
    "Mean without sigma, uniform decoys; 400, 80%": gaussian(400, 0.8, None),
    "Mean without sigma, Gaussian decoys; 200, 60%": gaussian(200, 0.6, None, Gaussian(0, 1)),
    "Mean with sigma, mimic; 300, 40%": mimic(300, 0.4, 1, Gaussian(1.5)),
    "Mean with sigma, distant mimic; 100, 45%": mimic(100, 0.45, 1, Gaussian(4)),
    "Mean without sigma, mimic; 300, 40%": mimic(300, 0.4, None, Gaussian(1.5)),
    "Mean without sigma, mimic; 30, 30%": mimic(30, 0.3, None, Gaussian(1.5)),
    "Mean without sigma, narrow mimic; 200, 48%": mimic(200, 0.48, None, Gaussian(0.05, 0.05)),
    "Mean without sigma, narrow mimic aside; 200, 45%": mimic(200, 0.45, None, Gaussian(1, 0.05)),
    "Regression, uniform decoys; 200, 80%": regression(200, 0.8),
    "Regression, uniform decoys; 400, 50%": regression(400, 0.5),
    "Regression, uniform decoys; 800, 80%": regression(800, 0.8),
    "Regression, Gaussian decoys; 300, 50%": regression(300, 0.5, decoys=Gaussian(0, 1)),
    "Regression, a category of 2 rows; 200, 30%": regression(200, 0.3, category=2),
    "Regression, a category of 60 rows; 300, 30%": regression(300, 0.3, category=60),
    "Regression, skewed noise; 800, 80%": regression(800, 0.8, skewed_noise),
    "Regression, mildly skewed noise; 1,000, 50%": regression(1000, 0.5, leaning_noise),
    "Regression, uneven noise; 300, 30%": regression(300, 0.3, uneven_noise),
    "Regression, mimic; 200, 40%": mimic_regression(200, 0.4, (0, 1.5, 0), 0.5),
    "Regression, narrow mimic; 200, 48%": mimic_regression(200, 0.48, (0.1, 0, 0.1), 0.02),
    "Regression, mimic, a category of 40; 200, 40%": mimic_regression(
        200, 0.4, (3, 0, -6), 0.5, 40
    ),
}
TRIALS = QUICK_TRIALS | LIKELIHOOD_TRIALS
"""Each name ends with the number of records and the injected share."""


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


def main(seed: str = "0", word: str = "") -> None:
    for name, trial in TRIALS.items():
        if word in name:
            print(f"| {name} | {coverage(trial, RUNS, int(seed)):.1%} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
