"""Estimators beat bounds as printed by Beatson, Wang and Liu (2016), and do not beat ours."""

import math

import numpy as np
import pytest
from scipy.stats import binom

from poisonbound import blind
from poisonbound.blind import Categorical, Mixture, Uniform, bernoulli

SWAPPED = Categorical((0.0099, 0.0001, 0.99)), Categorical((0.0001, 0.0099, 0.99))


def spikes(count, height, width):
    """Laws on [0, 1] seen through cells: one for each spike, and one for all the rest."""
    even = np.append(np.full(count, width), 1 - count * width)
    laws = [Categorical((1 - height) * even + height * np.eye(count + 1)[j]) for j in range(count)]
    return laws, Categorical(even)


def symmetric_kl(first, second):
    return blind.kl(first, second) + blind.kl(second, first)


def vote_risk(records, own, other):
    """Answer 0 or 1 by the fuller of two cells, and a half on a tie."""
    totals = np.arange(records + 1)
    split = own / (own + other)
    wrong = binom.cdf((totals - 1) // 2, totals, split)
    tied = binom.pmf(totals / 2, totals, split)
    return binom.pmf(totals, records, own + other) @ (wrong + tied / 4)


def two_point_floor(pair, records):
    by_affinity = blind.le_cam(1, blind.squared_hellinger(*pair), records)
    return max(by_affinity, blind.pinsker(1, blind.kl(*pair), records))


def test_equation_2_is_twice_too_large():
    pair = bernoulli(0.45), bernoulli(0.55)
    printed = 0.1**2 * (0.5 - math.sqrt(blind.kl(*pair) / 8))
    assert 0 < 0.1**2 * two_point_floor(pair, 1) <= 0.05**2 < printed


def test_theorem_1_and_corollary_1_1_fail_on_spikes():
    clean, decoys = spikes(2, height=0.01, width=1e-6)
    pair = [Mixture(each, decoys, 0.5) for each in clean]
    printed = 0.5 * blind.total_variation(*clean) ** 2
    assert 4 * printed < symmetric_kl(*pair) <= 2 * blind.kl_ceiling(*clean, decoys, 0.5)
    risk = vote_risk(1000, *pair[0].mass(np.arange(2.0)))
    assert risk == pytest.approx(0.0017, abs=1e-4)
    assert 0 < two_point_floor(pair, 1000) <= risk < 0.5 - math.sqrt(1000 * 4 * printed / 8)


def test_corollary_1_2_and_the_golden_ratio_fail_on_16_spikes():
    clean, decoys = spikes(16, height=0.5, width=1e-5)
    laws = [Mixture(each, decoys, 0.99) for each in clean]
    own, other = laws[0].mass(np.arange(2.0))
    counts = np.arange(2001)
    outvoted = binom.pmf(counts, 2000, own) @ np.minimum(
        1, 15 * binom.sf(counts - 1, 2000, other / (1 - own))
    )
    assert blind.fano(np.eye(16), laws, 2000) <= 2 * outvoted < 0.0017
    kept = blind.kl(*laws[:2]) / blind.kl(*clean[:2])
    assert 0.01**2 / 0.99 < kept <= blind.effective_share(0.99, density_ratio=0.5 + 0.5 / 1e-5)


def test_theorem_2_and_corollary_2_1_fail_on_a_rare_swap():
    found, variation = blind.swap(*SWAPPED, 0.3), blind.total_variation(*SWAPPED)
    first, second = 0.4**2 * variation / 0.3, 4 * 0.7**4 * variation**2 / 0.3
    assert max(first, 4 * second) < found.divergence <= min(found.by_variation, found.by_divergence)
    pair = Mixture(*SWAPPED, 0.3), Mixture(*SWAPPED[::-1], 0.3)
    risk = vote_risk(2000, *pair[0].mass(np.arange(2.0)))
    assert 0 < two_point_floor(pair, 2000) <= risk < 0.04


def test_proposition_1_fails_on_a_fixed_support():
    problem = blind.BoundedMean(injected=0.5, decoys=Uniform(-1, 1))
    for records in (10, 10**4, 10**8):
        debiased_mean = (0.5 + 0.5 / 3) / (0.25 * records)
        assert 0 < blind.limits(problem, records).floor.value <= debiased_mean


def test_proposition_2_fails_when_the_share_shrinks():
    records = 10**8
    injected = records**-0.5
    found = blind.limits(blind.BoundedMean(injected=injected, attacker="mimic"), records)
    assert found.floor.value <= 2.01 / records < math.sqrt(injected / records) / 4 / 10


def test_proposition_3_fails_when_the_noise_is_narrow():
    random, sigma, errors = np.random.default_rng(0), 0.001, []
    for _ in range(200):
        clean = random.normal(0.15, sigma, 10_000)
        seen = np.sort(blind.inject(clean, random.uniform(-1, 1, 10_000), 0.9, random).values)
        ends = np.searchsorted(seen, seen + 8 * sigma)
        densest = np.argmax(ends - np.arange(10_000))
        errors.append(2 * (seen[densest : ends[densest]].mean() - 0.15))
    risk = 2 * np.mean(np.square(errors))
    design = np.repeat(np.eye(2) / 2, 10_000, axis=0)
    information = blind.effective_share(0.9, 2 / (sigma * math.sqrt(2 * math.pi))) / sigma**2
    assert 0 < blind.van_trees_regression(design, information, 1) <= risk < 7.2e-8


def test_the_printed_privacy_ratio_is_too_small():
    assert math.exp(blind.replace_epsilon(keep=0.5, rarest=0.1)) == pytest.approx(11)
    assert blind.replace_epsilon(keep=0.5, rarest=0) == math.inf


def test_the_reflected_pair_is_far_stronger_than_the_swap():
    found = blind.limits(blind.GaussianLocation(injected=0.25, attacker="mimic"), 10_000)
    swaps = [
        blind.le_cam(
            apart,
            blind.squared_hellinger(
                Mixture(blind.Gaussian(0), blind.Gaussian(apart), 0.25),
                Mixture(blind.Gaussian(apart), blind.Gaussian(0), 0.25),
            ),
            10_000,
        )
        for apart in np.linspace(0.02, 0.06, 9)
    ]
    assert found.floor.value == pytest.approx(0.0134, rel=0.01)
    assert max(swaps) == pytest.approx(0.000147, rel=0.01)
