"""Kernel values from a matrix product, against extended precision on rows that invite error."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from poisonbound.geometry.kernels import Rbf
from poisonbound.geometry.linear import EPSILON
from poisonbound.geometry.pairwise import distances_among

WIDTH = 384
NOISE = np.random.default_rng(0).normal(size=(60, WIDTH))
SIDES = np.resize([-1.0, 1.0], (60, 1))
CLOUDS = {
    "plain": NOISE,
    "far from 0": NOISE + 1e9,
    "two near clusters": NOISE / 100 + 1.3 * SIDES,
    "two far clusters": NOISE + 1e7 * SIDES,
    "one outlier": np.vstack([NOISE, np.full(WIDTH, 1e100)]),
    "repeats": NOISE[:6].repeat(10, axis=0),
}


@pytest.mark.parametrize("bandwidth", [1e-140, 3.0, 28.0])
@pytest.mark.parametrize("cloud", CLOUDS)
def test_every_value_is_within_a_few_units_in_the_last_place(cloud, bandwidth):
    rows = CLOUDS[cloud]
    exact = rows.astype(np.longdouble)
    with np.errstate(over="ignore"):
        expected = np.exp(-(((exact[:, None] - exact) / bandwidth) ** 2).sum(axis=2) / 2)
    assert np.abs(Rbf(np.ones(WIDTH), bandwidth).gram(rows, rows) - expected).max() <= 8 * EPSILON


@pytest.mark.parametrize("cloud", CLOUDS)
def test_distances_are_right_and_exactly_0_between_repeats(cloud):
    found, expected = np.sort(distances_among(CLOUDS[cloud])), np.sort(pdist(CLOUDS[cloud]))
    assert found == pytest.approx(expected, rel=1e-13, abs=0)
