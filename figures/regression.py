"""Proposition 3: one coefficient in ±1, with responses replaced by decoys uniform in ±1."""

import numpy as np
from matplotlib.figure import Figure

from figures.errors import Errors, counts, finish, panel
from poisonbound import blind

SIGMA = 0.01
FEATURE_SQUARE = 1 / 3
"""The mean square of a feature uniform in ±1: the design's squared singular value."""


def errors(records: int, genuine: float) -> Errors:
    decoys = blind.Uniform(-1, 1)
    problem = blind.LinearRegression(injected=1 - genuine, decoys=decoys, features=1, sigma=SIGMA)
    printed = min(1, SIGMA**2 * (1 - genuine) / (records * genuine**2 * FEATURE_SQUARE))
    return Errors.of(problem, records, printed)


def draw(figure: Figure, samples: int = 9, records: int = 1000) -> None:
    by_size, by_share = figure.subplots(1, 2)
    panel(by_size, counts(records, 100 * records, samples), lambda size: errors(size, 0.1))
    by_size.set(title="(a) α = 0.1", xlabel="records n", xscale="log")
    panel(by_share, np.linspace(0.1, 0.9, samples), lambda genuine: errors(records, genuine))
    by_share.set(title=f"(b) n = {records:,}", xlabel="genuine share α")
    finish(figure)
