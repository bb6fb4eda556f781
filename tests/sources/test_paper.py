"""The paper's statements that hold. tests/blind/test_counterexamples.py has those that fail."""

import itertools
import math

import numpy as np
import pytest

from poisonbound import blind


@pytest.mark.parametrize("seed", range(20))
def test_equations_3_and_4(seed):
    random = np.random.default_rng(seed)
    points, chances, records = np.eye(6), random.dirichlet(np.full(3, 10), size=6), 3
    laws = [blind.Categorical(row) for row in chances]
    pairwise = np.mean([blind.kl(*pair) for pair in itertools.product(laws, laws)])
    printed = 1 - (records * pairwise + math.log(2)) / math.log(6)
    joint = chances[:, list(itertools.product(range(3), repeat=records))].prod(axis=-1) / 6
    bayes_risk = 1 - np.sum(joint**2 / joint.sum(axis=0))
    assert max(printed, 0) < blind.fano(points, laws, records) <= bayes_risk


@pytest.mark.parametrize("injected", [0.5, 0.7])
def test_lemma_1(injected):
    for laws in np.eye(2), np.random.default_rng(0).dirichlet(np.ones(5), size=2):
        decoys = blind.confusing_decoys(laws, injected)
        assert decoys.min() >= 0
        assert decoys.sum(axis=1) == pytest.approx(1)
        first, second = (1 - injected) * laws + injected * decoys
        assert first == pytest.approx(second)
