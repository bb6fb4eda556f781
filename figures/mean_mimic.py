"""Proposition 2: a mean with E X² ≤ 1, among decoys of any law with the same limit."""

import math

import numpy as np
from matplotlib.figure import Figure

from figures.errors import CONSTANT, Errors, counts, finish, panel
from poisonbound import blind


def errors(records: int, injected: float) -> Errors:
    printed = CONSTANT * min(1, math.sqrt(injected / records) / (4 - 2 * (1 - injected)))
    return Errors.of(blind.BoundedMean(injected=injected, attacker="mimic"), records, printed)


def draw(figure: Figure, samples: int = 23) -> None:
    fixed, shrinking, by_share = figure.subplots(1, 3)
    panel(fixed, counts(10, 1e7, samples), lambda records: errors(records, 0.25))
    fixed.set(title="(a) α = 0.75", xlabel="records n", xscale="log")
    panel(shrinking, counts(10, 1e12, samples), lambda records: errors(records, records**-0.5))
    shrinking.set(title="(b) 1 − α = 1/√n", xlabel="records n", xscale="log")
    panel(by_share, np.geomspace(1e-9, 0.5, samples), lambda injected: errors(10**12, injected))
    by_share.set(title="(c) n = 10¹²", xlabel="injected share 1 − α", xscale="log")
    finish(figure)
