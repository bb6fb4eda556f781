"""Posterior means of a unit Gaussian's mean under a flat prior, summed on a grid."""

import math

import numpy as np

from poisonbound.core.arrays import Matrix, Vector


def posterior_means(counts: Matrix, log_chances: Matrix, means: Vector) -> Vector:
    """For each row of counts, the average of `means` weighted by their likelihoods.

    Row i of `log_chances` holds the log chance, or log density, of each column at grid point i.
    """
    heights = counts @ np.maximum(log_chances, -1e6).T
    weights = np.exp(np.maximum(heights - heights.max(axis=1, keepdims=True), -100))
    return np.asarray(weights @ means / weights.sum(axis=1))


def mimic_grid(points: Vector, weights: Vector, genuine: float) -> tuple[Vector, Vector]:
    """The genuine and the mimic's means, on a grid over all that fit these data's moments.

    The mixture's mean fixes their weighted average, and its variance their distance apart.
    """
    total = weights.sum()
    mean = weights @ points / total
    variance, fourth = (weights @ (points - mean) ** power / total for power in (2, 4))
    wobble = 5 * math.sqrt(max(fourth - variance**2, 2) / total)
    excess = np.maximum(max(variance - 1, 0) + np.array([-wobble, wobble]), 0)
    nearest, farthest = np.sqrt(excess / (genuine * (1 - genuine)))
    apart = nearest + (farthest - nearest) * (np.arange(30) + 0.5) / 30
    apart = np.concatenate([-apart, apart])
    averages = mean + np.linspace(-5, 5, 25) * math.sqrt(max(variance, 1) / total)
    clean = np.add.outer(averages, (1 - genuine) * apart).ravel()
    mimic = np.add.outer(averages, -genuine * apart).ravel()
    return clean, mimic
