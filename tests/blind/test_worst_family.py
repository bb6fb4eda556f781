import itertools

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import rel_entr, softmax

from poisonbound import blind
from poisonbound.blind.error_limits import worst_family


def summed(laws, decoys, injected):
    mixed = (1 - injected) * laws + injected * decoys
    return sum(rel_entr(*pair).sum() for pair in itertools.permutations(mixed, 2))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("injected", [0.02, 0.25])
def test_no_solver_finds_a_better_family(seed, injected):
    laws = np.random.default_rng(seed).dirichlet(np.full(5, 0.5), 3)
    laws = np.column_stack([laws, np.zeros(3)])
    found = blind.design_family(laws, injected)
    assert found.laws.min() >= 0
    assert found.laws.sum(axis=1) == pytest.approx(1)
    assert found.objective == pytest.approx(summed(laws, found.laws, injected), abs=1e-12)
    rival = minimize(lambda x: summed(laws, softmax(x.reshape(3, 6), 1), injected), np.zeros(18))
    assert found.objective - found.gap - 1e-12 <= rival.fun < found.objective * 1.05 + 1e-6
    assert found.gap <= 1e-6 * found.objective
    assert found.objective <= blind.design_blind(laws, injected).objective


def test_the_gap_holds_when_the_search_is_cut_short(monkeypatch):
    family = blind.CellFamily.of("poisson")
    laws = family.laws(family.hypotheses)
    best = blind.design_family(laws, 0.3)
    monkeypatch.setattr(worst_family, "_MOST_UPDATES", 5 * len(laws))
    early = blind.design_family(laws, 0.3)
    assert 0 < early.objective - early.gap <= best.objective < early.objective


def test_enough_injection_makes_the_mixtures_equal():
    found = blind.design_family(np.eye(4), 0.75)
    assert found.objective == 0 == pytest.approx(summed(np.eye(4), found.laws, 0.75), abs=1e-12)


def test_the_best_family_beats_the_papers_swap():
    first, second = blind.bernoulli(0.4), blind.bernoulli(0.7)
    found = blind.design_family(np.array([first.chances, second.chances]), 0.1)
    assert found.objective < 0.6 * blind.swap(first, second, 0.1).divergence


@pytest.mark.parametrize("family", ["bernoulli", "categorical", "poisson"])
def test_the_command(command, family):
    line = f"decoys design {family} --injected 0.2 --blind-learner".split()
    found = command(*line, "--json").json
    assert np.shape(found["laws"]) == (len(found["hypotheses"]), len(found["values"]))
    assert found["gap"] < 1e-6 * found["objective"] < 1e-6 * found["uniform"]
    assert "No family does better" in " ".join(command(*line).out.split())
    assert command(*line, "--epsilon", "8").status == 2
