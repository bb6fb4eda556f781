import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from benchmarks.injections import QUICK_TRIALS, TRIALS
from poisonbound import blind
from poisonbound.blind import Gaussian, Mixture, Uniform, bernoulli
from poisonbound.blind.estimators.least_squares import Table, band_limits
from poisonbound.core.errors import InputError

WIDE = Uniform(-5, 5)


def covers(trial, too_low):
    """Wald's sequential test of 95% coverage against `too_low`, for each interval of an answer.

    Coverage of `too_low` passes at most once in 100 seeds, and 95% fails at most once in 10,000.
    """
    random, evidence, passed = np.random.default_rng(0), 0.0, np.False_
    while not passed.all():
        answer, truth = trial(random)
        low, high = np.array([(each.low, each.high) for each in answer.estimates]).T
        held = (low <= truth) & (truth <= high)
        if any("all categories together" in line for line in answer.assumptions):
            held = held.all()
        evidence = evidence + np.log(np.where(held, 0.95 / too_low, 0.05 / (1 - too_low)))
        passed = passed | (evidence >= np.log(100))
        if np.any(~passed & (evidence <= np.log(1e-4))):
            return False
    return True


@pytest.mark.parametrize("name", TRIALS)
def test_intervals_cover(name):
    """Slow estimators get a coarser test. ``python -m benchmarks.injections`` measures them all."""
    assert covers(TRIALS[name], too_low=0.93 if name in QUICK_TRIALS else 0.90)


@pytest.mark.parametrize(("level", "passes"), [(0.95, True), (0.90, False), (0.73, False)])
def test_the_coverage_test_tells_a_short_interval_from_a_right_one(level, passes):
    reach = stats.norm.ppf((1 + level) / 2)

    def trial(random):
        interval = SimpleNamespace(low=-reach, high=reach)
        return SimpleNamespace(estimates=[interval], assumptions=()), [random.normal()]

    assert covers(trial, too_low=0.90) == passes


@pytest.mark.parametrize("name", TRIALS)
def test_intervals_do_not_cover_merely_by_being_endless(name):
    random = np.random.default_rng(0)
    firsts = [TRIALS[name](random)[0].estimates[0] for _ in range(5)]
    assert np.median([each.high - each.low for each in firsts]) < 20


@pytest.mark.parametrize("records", [1, 2, 5, 9])
@pytest.mark.parametrize("level", [0.6, 0.95])
def test_share_intervals_cover_with_fixed_counts_by_enumeration(records, level):
    for decoys, share in itertools.product((0, 1, 6), np.linspace(0, 1, 41)):
        total = records + decoys
        law = np.convolve(
            stats.binom.pmf(range(records + 1), records, share),
            stats.binom.pmf(range(decoys + 1), decoys, 0.5),
        )
        found = [
            blind.estimate_shares(
                [total - ones, ones], decoys / total, decoys=bernoulli(0.5), level=level
            ).estimates[1]
            for ones in range(total + 1)
        ]
        assert law @ [each.low - 1e-12 <= share <= each.high + 1e-12 for each in found] >= level


@pytest.mark.parametrize("records", [1, 8, 40, 300])
def test_the_bounded_mean_covers_two_valued_laws_by_enumeration(records):
    counts = np.arange(records + 1)
    found = [
        blind.estimate_mean(
            np.arange(records) < ones, 0, decoys=Uniform(0, 1), value_range=(0, 1), family="any"
        ).value
        for ones in counts
    ]
    for mean in np.geomspace(1e-3, 1, 60):
        held = [each.low <= mean <= each.high for each in found]
        assert stats.binom.pmf(counts, records, mean) @ held >= 0.95


def test_the_likelihood_interval_matches_a_brute_force_scan():
    values = Mixture(Gaussian(1), WIDE, 0.5).sample(5000, np.random.default_rng(0))
    found = blind.estimate_mean(values, 0.5, decoys=WIDE, sigma=1).value
    means = np.linspace(0.8, 1.2, 801)
    heights = np.log(0.5 * stats.norm.pdf(values, means[:, None]) + 0.05 * (abs(values) < 5)).sum(
        axis=1
    )
    kept = means[heights >= heights.max() - 1.9207]
    assert (found.low, found.high) == pytest.approx((kept[0], kept[-1]), abs=1e-3)


@pytest.mark.parametrize("sigma", [1, None])
def test_the_mimic_interval_holds_both_modes(sigma):
    one, other = blind.reflected_pair(0.6, 0.4)
    values = one.sample(20_000, np.random.default_rng(0))
    found = blind.estimate_mean(values, 0.4, attacker="mimic", sigma=sigma).value
    assert -0.6 < found.low < other.clean.mean < one.clean.mean < found.high < 0.6


@pytest.mark.parametrize("far", [8, 1e6])
@pytest.mark.parametrize("spread", [0, 1])
def test_a_distant_mimic_is_set_aside(far, spread):
    random = np.random.default_rng(0)
    values = blind.inject(
        random.normal(size=3000), random.normal(far, spread, 3000), 0.3, random
    ).values
    found = blind.estimate_mean(values, 0.3, attacker="mimic").value
    assert -0.15 < found.low < 0 < found.high < 0.15


def test_rounded_gaussian_values_still_fit():
    values = Mixture(Gaussian(50, 5), Gaussian(62, 5), 0.3).sample(50_000, np.random.default_rng(0))
    answer = blind.estimate_mean(values.round(), 0.3, attacker="mimic")
    assert not answer.contradictions
    assert 49.5 < answer.value.low < 50 < answer.value.high < 50.5


def test_a_false_family_is_reported_and_not_assumed():
    values = np.random.default_rng(0).exponential(size=5000).clip(0, 20)
    answer = blind.estimate_mean(values, 0.2, attacker="mimic", value_range=(0, 20))
    assert "do not fit Gaussian" in answer.contradictions[0]
    assert answer.basis == "proved"
    assert answer.value.low < 1 < answer.value.high


@pytest.mark.parametrize("estimate", [blind.estimate_mean, blind.estimate_median])
def test_missing_decoys_contradict_the_share(estimate):
    random = np.random.default_rng(0)
    values = Mixture(Gaussian(0), WIDE, 0.1).sample(2000, random)
    assert "contradict the stated share" in estimate(values, 0.5, decoys=WIDE).contradictions[0]
    assert not estimate(values, 0.1, decoys=WIDE).contradictions


@pytest.mark.parametrize("options", [{}, {"family": "gaussian"}])
def test_sensitivity_predicts_a_restated_share(options):
    values = Mixture(Gaussian(2), WIDE, 0.3).sample(3000, np.random.default_rng(0))
    stated, higher = (
        blind.estimate_mean(values, share, decoys=WIDE, **options).value for share in (0.3, 0.31)
    )
    assert stated.sensitivity == pytest.approx(higher.estimate - stated.estimate, rel=0.2)


@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1), (0, 1e-30), (0, 1e30)])
def test_answers_follow_the_units(shift, scale):
    values = Mixture(Gaussian(1), WIDE, 0.3).sample(1000, np.random.default_rng(0))
    moved = Uniform(shift - 5 * scale, shift + 5 * scale)
    for estimate, options in [
        (blind.estimate_median, {}),
        (blind.estimate_mean, {}),
        (blind.estimate_mean, {"family": "gaussian"}),
    ]:
        plain = estimate(values, 0.3, decoys=WIDE, **options).value
        found = estimate(shift + scale * values, 0.3, decoys=moved, **options).value
        for end in ("low", "estimate", "high"):
            assert (getattr(found, end) - shift) / scale == pytest.approx(
                getattr(plain, end), abs=2e-3
            )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("values", [[3.0], [3.0] * 50, [1.0, 2.0], [0.5, 0.5, 0.5, 1, 4, 4.5, 2]])
@pytest.mark.parametrize("injected", [0, 0.3, 0.99])
def test_degenerate_columns_give_ordered_answers(values, injected):
    for options in (
        {"decoys": WIDE},
        {"decoys": WIDE, "value_range": (-5, 5)},
        {"decoys": Gaussian(), "family": "gaussian"},
        {"decoys": WIDE, "sigma": 1},
        {"attacker": "mimic", "value_range": (-5, 5)},
        {"attacker": "mimic", "value_range": (-5, 5), "sigma": 1},
        {"value_range": (-5, 5)},
    ):
        found = blind.estimate_mean(values, injected, **options).value
        assert found.low <= found.estimate <= found.high, options
    for options in ({}, {"decoys": WIDE}):
        found = blind.estimate_median(values, injected, **options).value
        assert found.low <= found.estimate <= found.high, options


def test_regression_without_injection_is_least_squares():
    random = np.random.default_rng(0)
    rows = np.column_stack([np.ones(300), random.normal(1000, 1, 300)])
    responses = rows @ [1, 2] + random.normal(size=300)
    found = blind.estimate_regression(rows, responses, 0, decoys=WIDE, family="gaussian").estimates[
        1
    ]
    plain = stats.linregress(rows[:, 1], responses)
    assert found.estimate == pytest.approx(plain.slope)
    assert found.high - found.estimate == pytest.approx(1.968 * plain.stderr, rel=0.01)


def test_regression_without_injection_is_least_squares_whatever_the_noise():
    random = np.random.default_rng(0)
    rows = np.column_stack([np.ones(500), random.random(500)])
    responses = rows @ [1, 2] + rows[:, 1] * random.lognormal(size=500)
    found = blind.estimate_regression(rows, responses, 0, decoys=WIDE).estimates
    assert [each.estimate for each in found] == pytest.approx(np.linalg.lstsq(rows, responses)[0])


def test_a_narrow_mimic_on_the_genuine_mean_does_not_hide_the_wide_fit():
    genuine, mimic = stats.norm.ppf(np.arange(0.5, 98) / 98), np.linspace(-0.08, 0.08, 102)
    values = np.concatenate([genuine, mimic]) + 0.1
    found = blind.estimate_mean(values, 0.48, attacker="mimic").value
    assert found.low < 0 < 0.2 < found.high


def test_a_category_of_two_injected_rows_is_not_trusted():
    random = np.random.default_rng(0)
    rows = np.column_stack([np.ones(400), np.arange(400) < 2])
    seen = Mixture(Gaussian(0, 0.3), WIDE, 0.3).sample(400, random)
    seen[:2] = 4.0, 4.1
    for options in ({"decoys": WIDE, "family": "gaussian"}, {"decoys": WIDE}):
        found = blind.estimate_regression(rows, seen, 0.3, **options).estimates[1]
        assert found.low < 0 < found.high


@pytest.mark.parametrize("genuine", [17, 20, 23])
def test_a_mimic_may_hold_either_line_within_a_category(genuine):
    random = np.random.default_rng(0)
    rows = np.column_stack([np.ones(200), np.arange(200) < 40])
    means = np.repeat([0, -3, 0, 3], [genuine, 40 - genuine, 96, 64])
    answer = blind.estimate_regression(rows, random.normal(means, 0.5), 0.4, attacker="mimic")
    assert -8 < answer.estimates[1].low < -3 < 0 < answer.estimates[1].high < 5


@pytest.mark.parametrize("decoys", [WIDE, Gaussian(1, 2), blind.Categorical((0.1,) * 10, -4)])
def test_debiasing_near_the_fit_reaches_the_mean_of_skewed_noise(decoys):
    random = np.random.default_rng(0)
    rows = np.column_stack([np.ones(200_000), random.uniform(-1, 1, 200_000)])
    clean = rows @ [2, 3] + random.beta(1, 4, 200_000) - 0.2
    seen = blind.inject(clean, decoys.sample(200_000, random), 0.6, random).values
    table = Table.of(rows, seen)
    line = table.least_squares(rows @ [1.9, 3])
    low, high = band_limits(table, 0.4, decoys, line, reach=1.5, level=0.999)
    assert np.all((low < [2, 3]) & (high > [2, 3]) & (high - low < 0.04))


def test_many_rows_and_skewed_noise_still_reach_the_clean_fit():
    random = np.random.default_rng(0)
    rows = np.column_stack([np.ones(30_000), random.uniform(0, 1, 30_000)])
    for noise in (
        random.normal(0, 0.5, 30_000),
        rows[:, 1] * (random.exponential(size=30_000) - 1),
    ):
        seen = blind.inject(rows @ [1, 2] + noise, WIDE.sample(30_000, random), 0.3, random).values
        for found, true in zip(
            blind.estimate_regression(rows, seen, 0.3, decoys=WIDE).estimates, (1, 2), strict=True
        ):
            assert found.low < true < found.high
            assert found.estimate == pytest.approx(true, abs=0.07)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: blind.estimate_mean([1, np.nan], 0.1, decoys=WIDE), "finite"),
        (lambda: blind.estimate_mean([], 0.1, decoys=WIDE), "at least one"),
        (lambda: blind.estimate_mean([1, 2], 0.1, decoys=WIDE, attacker="mimic"), "`decoys` for"),
        (lambda: blind.estimate_mean([1, 2], 0.5, attacker="mimic"), "half the records"),
        (lambda: blind.estimate_shares([1.5, 2], 0.1), "whole numbers"),
        (
            lambda: blind.estimate_regression(np.ones((9, 2)), np.arange(9), 0.1, decoys=WIDE),
            "column 1",
        ),
        (lambda: blind.estimate_regression(np.ones((9, 1)), np.arange(9), 0.1), "`value_range`"),
        (lambda: blind.Categorical((0.5, 0.6)), "add up to 1"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
