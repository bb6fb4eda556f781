import itertools

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import rel_entr

from poisonbound import blind
from poisonbound.core.errors import InputError


def summed_kl(laws, injected, decoys):
    mixed = (1 - injected) * laws + injected * decoys
    return sum(rel_entr(*pair).sum() for pair in itertools.permutations(mixed, 2))


def solver_minimum(objective, cells, rarest):
    total = {"type": "eq", "fun": lambda law: law.sum() - 1}
    start = np.full(cells, 1 / cells)
    return minimize(
        objective, start, bounds=[(rarest, 1)] * cells, constraints=total, tol=1e-12
    ).fun


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("rarest", [0, 0.1])
def test_a_general_solver_finds_nothing_better(seed, rarest):
    random = np.random.default_rng(seed)
    laws, injected = random.dirichlet(np.ones(6), 3), random.uniform(0.1, 0.9)
    found = blind.design_blind(laws, injected, rarest)
    assert found.law.min() >= rarest
    assert found.law.sum() == pytest.approx(1)
    assert found.objective == pytest.approx(summed_kl(laws, injected, found.law))
    assert found.gap < 1e-9 * found.objective
    assert (
        found.objective
        <= solver_minimum(lambda law: summed_kl(laws, injected, law), 6, rarest) + 1e-9
    )

    change = laws[1] - laws[0]
    told = blind.design_least_informative(laws[0], change, injected, rarest)

    def information(law):
        return np.sum(((1 - injected) * change) ** 2 / ((1 - injected) * laws[0] + injected * law))

    assert told.objective == pytest.approx(solver_minimum(information, 6, rarest), rel=1e-6)


@pytest.mark.parametrize(
    ("family", "gains"),
    [
        ("gaussian", (1.69, 1.36, 1.13)),
        ("exponential", (3.73, 1.64, 1.21)),
        ("poisson", (2.59, 1.67, 1.21)),
    ],
)
def test_gain_over_uniform_decoys(family, gains):
    designs = [blind.CellFamily.of(family).blind(injected) for injected in (0.9, 0.5, 0.1)]
    assert [each.uniform / each.objective for each in designs] == pytest.approx(gains, abs=0.01)


def test_symmetric_hypotheses_keep_uniform_decoys():
    general, closed = blind.design_blind(np.eye(5), 0.3), blind.design_categories(5, 0.3)
    assert general.law == pytest.approx(closed.law)
    assert general.objective == pytest.approx(closed.objective)


def test_a_floor_on_the_cells_gives_the_privacy_asked_for():
    family = blind.CellFamily.of("poisson")
    law = family.blind(0.5, blind.least_decoy_chance(0.5, epsilon=5)).law
    assert 4.99 < blind.replace_epsilon(0.5, law.min()) <= 5
    with pytest.raises(InputError, match="raise `epsilon"):
        family.blind(0.5, blind.least_decoy_chance(0.5, epsilon=1))


def test_the_disguise_is_exact_and_reaches_the_hidden_radius():
    family = blind.CellFamily.of("gaussian")
    found = family.disguise(0.0, injected=0.1)
    truth, rival = family.laws(np.array([0, found.rival]))
    assert np.min(0.9 * truth + 0.1 * found.law - 0.9 * rival) > -1e-15
    assert abs(found.rival) == pytest.approx(2 * blind.hidden_radius(0.1), abs=0.002)
