"""Proposition 1: the mean of values in ±1, among decoys that are uniform there."""

import math

import numpy as np
from matplotlib.figure import Figure

from figures.errors import CONSTANT, Errors, counts, finish, panel
from poisonbound import blind


def errors(records: int, genuine: float) -> Errors:
    problem = blind.BoundedMean(injected=1 - genuine, decoys=blind.Uniform(-1, 1))
    printed = CONSTANT * min(1, math.sqrt(2 * (1 - genuine) / (genuine**2 * records)))
    return Errors.of(problem, records, printed)


def draw(figure: Figure, samples: int = 25) -> None:
    by_size, by_share = figure.subplots(1, 2)
    panel(by_size, counts(10, 1e7, samples), lambda records: errors(records, 0.5))
    by_size.set(title="(a) α = 0.5", xlabel="records n", xscale="log")
    panel(by_share, np.linspace(0.02, 0.98, samples), lambda genuine: errors(10**4, genuine))
    by_share.set(title="(b) n = 10,000", xlabel="genuine share α")
    finish(figure)
