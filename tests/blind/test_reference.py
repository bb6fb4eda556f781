"""Values computed independently with 30 digits. In them, `alpha` is the genuine share."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from poisonbound import blind
from poisonbound.blind import Categorical, Gaussian, Mixture, Uniform, bernoulli
from poisonbound.blind.distributions.counting import count_laws
from poisonbound.blind.distributions.divergences import location_information
from poisonbound.blind.error_limits.confusion import mimic_hellinger

CASES = json.loads(Path(__file__).with_name("reference.json").read_text())


def law(name, *numbers):
    if name in ("norm", "uniform"):
        return {"norm": Gaussian, "uniform": Uniform}[name](*numbers)
    if name == "truncnorm":
        mean, sigma, low, high = numbers
        return blind.from_scipy(
            stats.truncnorm((low - mean) / sigma, (high - mean) / sigma, mean, sigma)
        )
    return blind.from_scipy(stats.expon(0, *numbers) if name == "expon" else stats.cauchy(*numbers))


def divergences(alpha, first, second, decoys):
    pair = Mixture(first, decoys, 1 - alpha), Mixture(second, decoys, 1 - alpha)
    return {
        "kl": blind.kl(*pair),
        "tv": blind.total_variation(*pair),
        "h2": blind.squared_hellinger(*pair),
    }


def categorical_divergences(alpha, f1, f2, g):
    return divergences(alpha, *map(Categorical, (f1, f2, g)))


def continuous_divergences(alpha, f1, f2, g):
    return divergences(alpha, law(*f1), law(*f2), law(*g))


def bernoulli_prior_bound(alpha, g, thetas, n):
    shares = np.array(thetas)
    return blind.finite_prior(shares, count_laws([(n, alpha * shares + (1 - alpha) * g)])[1]).risk


def bernoulli_two_point(alpha, g, theta1, theta2, n):
    apart = divergences(alpha, *map(bernoulli, (theta1, theta2, g)))
    return {
        "pinsker": blind.pinsker(theta2 - theta1, apart["kl"], n),
        "hellinger": blind.le_cam(theta2 - theta1, apart["h2"], n),
        "exact": bernoulli_prior_bound(alpha, g, [theta1, theta2], n),
    }


def bernoulli_van_trees(alpha, g, centre, half_width, n):
    def information(shares):
        chances = alpha * shares + (1 - alpha) * g
        return alpha**2 / (chances * (1 - chances))

    return blind.van_trees(information, centre, half_width, n)


def gaussian_fisher(alpha, theta, b):
    general = blind.fisher_information(
        lambda at: Mixture(Gaussian(at), Uniform(-b, b), 1 - alpha), theta
    )
    special = location_information(np.array([theta]), 1, Uniform(-b, b), alpha)[0]
    assert general == pytest.approx(special, rel=1e-6)
    return special


def categorical_fano(alpha, points, g, n):
    laws = [Mixture(Categorical(point), Categorical(g), 1 - alpha) for point in points]
    return blind.fano(np.array(points), laws, n)


def swap(alpha, f1, f2):
    found = blind.swap(Categorical(f1), Categorical(f2), 1 - alpha)
    return {
        "j": found.divergence,
        "ceiling_tv": found.by_variation,
        "ceiling_j": found.by_divergence,
    }


def gaussian_mimic_reflection(alpha, d, n):
    pair = blind.reflected_pair(d, 1 - alpha)
    means = np.array([part.mean for each in pair for part in (each.clean, each.decoys)])
    hellinger = blind.squared_hellinger(*pair)
    assert mimic_hellinger(means, alpha) == pytest.approx(hellinger, rel=1e-9)
    return {"h2": hellinger, "bound": blind.le_cam(means[0] - means[2], hellinger, n)}


def gaussian_floor(alpha, sigma):
    floor = blind.GaussianLocation(injected=1 - alpha, sigma=sigma).asymptotic_floor()
    return {"radius": blind.hidden_radius(1 - alpha), "floor": floor}


def second_moment_blind(alpha, n):
    found = blind.limits(blind.BoundedMean(injected=1 - alpha, attacker="mimic"), n)
    return {"lower": found.asymptotic_floor, "upper": found.achieved.value}


def second_moment_uniform(alpha, b, n):
    found = blind.limits(blind.BoundedMean(injected=1 - alpha, decoys=Uniform(-b, b)), n)
    lower = {each.method: each.value for each in found.floors}["Le Cam"]
    return {"lower": lower, "upper": found.achieved.value}


def bernoulli_interval(alpha, g, successes, n, level):
    values = np.arange(n) < successes
    found = blind.estimate_mean(values, 1 - alpha, decoys=bernoulli(g), level=level).value
    return {"estimate": found.estimate, "low": found.low, "high": found.high}


def design(alpha, points):
    found = blind.design_blind(np.array(points), 1 - alpha)
    return {"g": found.law.tolist(), "optimum": found.objective, "uniform": found.uniform}


def fixed_count_two_point(n, m, g, theta1, theta2):
    shares = np.array([theta1, theta2])
    return blind.finite_prior(shares, count_laws([(n, shares), (m, np.full(2, g))])[1]).risk


ONE_LINERS = {
    "categorical_assouad": lambda alpha, k, step, n: blind.assouad(k, step, n, 1 - alpha),
    "categorical_van_trees": lambda alpha, k, a, n: blind.van_trees_shares(k, a, n, 1 - alpha),
    "regression_van_trees": lambda x, info, r: blind.van_trees_regression(np.array(x), info, r),
    "contraction": lambda alpha, b: blind.effective_share(1 - alpha, b),
    "confusable_alpha": lambda points: 1 - blind.confusing_share(np.array(points)),
    "gaussian_huber_pair": lambda alpha, r, n: blind.huber_floor(r, n, 1 - alpha),
    "identified_mean": lambda alpha, values: blind.compatible_means(np.array(values), 1 - alpha),
    "median_rank": lambda alpha, n, level: blind.median_rank(n, 1 - alpha, level),
    "replace_epsilon": lambda alpha, g: blind.replace_epsilon(alpha, min(g)),
    "replace_delta": lambda alpha, g_min, epsilon: blind.replace_delta(alpha, g_min, epsilon),
    "replace_alpha": lambda k, epsilon: blind.keep_chance(k, epsilon),
    "add_delta": lambda m, g, epsilon: blind.add_delta(m, g, epsilon),
    "add_count": lambda k, epsilon, delta: blind.decoys_to_add(k, epsilon, delta),
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['id']}-{case['kind']}")
def test_reference_value(case):
    compute = ONE_LINERS.get(case["kind"]) or globals()[case["kind"]]
    found = compute(**{name.lower(): value for name, value in case["inputs"].items()})
    wanted = np.inf if case["output"] == "inf" else case["output"]
    if not isinstance(wanted, dict):
        found, wanted = {"": found}, {"": wanted}
    for name, value in wanted.items():
        assert found[name] == pytest.approx(value, rel=1e-9, abs=1e-14), name
