"""Try to beat each floor with an estimator that the floor's code never sees."""

import mpmath
import numpy as np
import pytest
from scipy import stats

from poisonbound import blind
from poisonbound.blind import Categorical, Gaussian, Mixture, Uniform, bernoulli
from poisonbound.blind.distributions.counting import count_laws
from poisonbound.core.errors import InputError

TEN = Categorical((0.1,) * 10)


def floor(problem, records):
    return max(each.value for each in problem.floors(records))


@pytest.mark.parametrize(
    ("problem", "most"),
    [
        (blind.BernoulliShare(injected=0.4, decoys=bernoulli(0.5)), 1.1),
        (blind.CategoryShares(injected=0.4, decoys=TEN), 1.1),
        (blind.GaussianLocation(injected=0.4, decoys=Uniform(-5, 5)), 1.1),
        (blind.LinearRegression(injected=0.4, decoys=Uniform(-5, 5), sigma=0.5), 1.15),
        (blind.GaussianLocation(injected=0.4, attacker="mimic"), 1.5),
    ],
)
def test_our_estimators_come_close_to_the_floor(problem, most):
    found = blind.limits(problem, 10_000)
    assert found.floor.value < found.achieved.value <= most * found.floor.value


@pytest.mark.parametrize("records", [1, 7, 60])
@pytest.mark.parametrize(("injected", "chance"), [(0, 0.5), (0.3, 0), (0.9, 0.5), (0.5, 0.9)])
def test_the_shipped_minimax_share_meets_the_floor_exactly_summed(records, injected, chance):
    decoys, counts = bernoulli(chance), np.arange(records + 1)
    rule = [
        blind.estimate_shares([records - ones, ones], injected, decoys=decoys, minimax=True)
        .estimates[1]
        .estimate
        for ones in counts
    ]
    shares = np.linspace(0, 1, 333)[:, None]
    chances = stats.binom.pmf(counts, records, (1 - injected) * shares + injected * chance)
    risk = np.max(np.sum(chances * (rule - shares) ** 2, axis=1))
    found = blind.limits(blind.BernoulliShare(injected=injected, decoys=decoys), records)
    assert found.floor.value <= risk <= 1.02 * found.floor.value
    assert found.achieved.value == pytest.approx(risk, rel=0.01)


@pytest.mark.parametrize("injected", [0, 0.01, 0.3, 0.5, 0.7, 0.999])
@pytest.mark.parametrize("records", [1, 30, 10**4, 10**12])
def test_no_floor_exceeds_a_proved_risk(injected, records):
    problems = [
        blind.BernoulliShare(injected=injected),
        blind.BernoulliShare(injected=injected, decoys=bernoulli(1)),
        blind.CategoryShares(injected=injected, cells=7),
        blind.CategoryShares(injected=injected, decoys=TEN),
        blind.CategoryShares(injected=injected, cells=2, decoys=bernoulli(0.2)),
        blind.CategoryShares(injected=injected, cells=3, decoys=Categorical((0.9, 0.1, 0))),
        blind.BoundedMean(injected=injected, reach=10),
        blind.BoundedMean(injected=injected, attacker="mimic", sigma=3),
        blind.BoundedMean(injected=injected, decoys=Uniform(-9, 9), sigma=2),
        blind.GaussianLocation(injected=injected, sigma=2),
    ]
    for problem in problems:
        least = min(each.value for each in problem.risks(records, 0))
        assert 0 < max(floor(problem, records), problem.asymptotic_floor()) <= least * (1 + 1e-9), (
            problem
        )


@pytest.mark.parametrize(("injected", "records"), [(0.1, 20), (0.6, 100)])
def test_the_shipped_gaussian_estimator_has_the_stated_risk(injected, records):
    decoys, random = Uniform(-5, 5), np.random.default_rng(1)
    found = blind.limits(
        blind.GaussianLocation(injected=injected, decoys=decoys, within=(-1, 1)), records
    )
    errors = [
        blind.estimate_mean(
            Mixture(Gaussian(1), decoys, injected).sample(records, random),
            injected,
            decoys=decoys,
            sigma=1,
            within=(-1, 1),
        ).value.estimate
        - 1
        for _ in range(120)
    ]
    assert 0.7 * found.floor.value < np.mean(np.square(errors)) < 1.4 * found.achieved.value


@pytest.mark.parametrize("apart", [0, 1.2, 3])
def test_the_shipped_mimic_estimator_is_the_posterior_mean_that_is_simulated(apart):
    values = Mixture(Gaussian(0), Gaussian(apart), 0.4).sample(300, np.random.default_rng(0))
    means = np.linspace(-3, 5, 161)
    densities = stats.norm.pdf(values, means[:, None])
    heights = np.log(0.6 * densities[:, None] + 0.4 * densities).sum(axis=-1)
    weights = np.exp(heights - heights.max()).sum(axis=1)
    found = blind.estimate_mean(values, 0.4, attacker="mimic", sigma=1).value
    assert found.estimate == pytest.approx(weights @ means / weights.sum(), abs=0.003)


def test_an_oracle_does_not_beat_the_regression_floor_without_injection():
    problem = blind.LinearRegression(injected=0, decoys=Uniform(-9, 9), features=4, sigma=0.3)
    rows = np.random.default_rng(0).uniform(-1, 1, (300, 500, 4))
    least_squares = 0.3**2 * np.mean(np.trace(np.linalg.inv(rows.mT @ rows), axis1=1, axis2=2))
    assert 0.97 * least_squares < floor(problem, 500) <= least_squares


@pytest.mark.parametrize(("injected", "facing"), [(0.1, [1, 0, 0]), (0.3, [1, 1, 1])])
def test_the_shipped_robust_regression_has_the_stated_risk(injected, facing):
    found = blind.limits(blind.LinearRegression(injected=injected, sigma=0.5), 3000)
    random, errors = np.random.default_rng(0), []
    for _ in range(40):
        rows = random.uniform(-1, 1, (3000, 3))
        far = 1e9 * np.sign(rows @ facing)
        seen = blind.inject(random.normal(0, 0.5, 3000), far, injected, random).values
        answer = blind.estimate_regression(rows, seen, injected, minimax=True)
        errors.append(sum(each.estimate**2 for each in answer.estimates))
    assert found.floor.value < np.mean(errors) == pytest.approx(found.achieved.value, rel=0.12)


def test_half_injected_hides_every_coefficient():
    found = blind.limits(blind.LinearRegression(injected=0.5, features=4), 10**6)
    assert found.floor.value == found.achieved.value == 4


def test_confused_laws_give_one_mixture():
    laws = np.random.default_rng(0).dirichlet(np.ones(6), 3)
    needed = blind.confusing_share(laws)
    for injected in (needed, (1 + needed) / 2):
        mixed = (1 - injected) * laws + injected * blind.confusing_decoys(laws, injected)
        assert np.ptp(mixed, axis=0).max() < 1e-12
    with pytest.raises(InputError, match="takes an injected share"):
        blind.confusing_decoys(laws, needed - 1e-6)


@pytest.mark.parametrize("attacker", [None, "mimic"])
def test_half_injected_leaves_nothing_to_learn(attacker):
    problem = blind.GaussianLocation(injected=0.5, attacker=attacker, within=(0, 4))
    assert blind.limits(problem, 10**9).floor.value == 4
    assert blind.records_needed(problem, error=1.9).impossible


def test_records_needed_is_bracketed():
    problem = blind.CategoryShares(injected=0.4, decoys=TEN)
    need = blind.records_needed(problem, error=0.01)
    assert blind.limits(problem, need.records).achieved.value <= 1e-4
    assert blind.limits(problem, int(need.records * 0.99)).achieved.value > 1e-4
    assert blind.limits(problem, need.at_least - 1).floor.value > 1e-4


@pytest.mark.parametrize(("cells", "concentration"), [(2, 2.01), (10, 5), (1000, 2.5), (10, 1e5)])
@pytest.mark.parametrize("injected", [1e-9, 1e-3, 0.5, 0.99])
def test_the_dirichlet_floor_errs_low(cells, concentration, injected):
    total, base = cells * concentration, injected / cells
    law = stats.beta(concentration, total - concentration)
    inverse = mpmath.quad(
        lambda u: 1 / ((1 - injected) * law.ppf(float(u)) + base), [0, 0.01, 0.5, 1], maxdegree=3
    )
    prior = (total - 1) * (total - 2) / (concentration - 2)
    exact = float((cells - 1) / (1e6 * (1 - injected) ** 2 * inverse + prior))
    assert (
        0.98 * exact
        < blind.van_trees_shares(cells, concentration, 10**6, injected)
        <= exact * (1 + 1e-6)
    )


def test_thinned_counts_keep_the_exact_law():
    counts, laws = count_laws([(10**6, np.array([0.5, 0.501]))])
    step = counts[1] - counts[0]
    assert step > 100
    assert laws[1] == pytest.approx(step * stats.binom.pmf(counts, 10**6, 0.501), abs=1e-12)


def test_divergences_of_awkward_laws():
    gammas = [blind.from_scipy(stats.gamma(0.5, scale=scale)) for scale in (1, 2)]
    assert blind.squared_hellinger(*gammas) == pytest.approx(1 - (2 * 2**0.5 / 3) ** 0.5, rel=1e-9)
    assert blind.kl(Gaussian(0), Gaussian(100)) == pytest.approx(5000)
    assert blind.kl(Gaussian(0), Uniform(-1, 1)) == np.inf
    assert blind.total_variation(bernoulli(0.5), Uniform(0, 1)) == pytest.approx(1)
    poissons = [blind.from_scipy(stats.poisson(mean)) for mean in (2, 3)]
    assert blind.squared_hellinger(*poissons) == pytest.approx(
        1 - np.exp(-((2**0.5 - 3**0.5) ** 2) / 2)
    )
