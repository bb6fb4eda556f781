import math
import pickle
import shlex
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats

from benchmarks.injections import coverage
from benchmarks.surveys import ATTACKS, CASES, QUICK_ATTACKS, STATED
from poisonbound import blind, estimate
from poisonbound.blind import Gaussian, Mixture, Tally, Uniform, bernoulli
from poisonbound.core.errors import InputError

WIDE = Uniform(-5, 5)
VOTE = "estimate counts poll.csv --column vote --missing DK --decoys uniform --injected 0.1:0.2"


@pytest.fixture
def poll():
    random, size = np.random.default_rng(0), 900
    hours = random.uniform(0, 10, size)
    score = blind.inject(
        random.normal(3 + 0.4 * hours, 0.5), random.uniform(0, 10, size), 0.15, random
    )
    return pl.DataFrame(
        {
            "region": ["west"] * 500 + ["east"] * 397 + ["isle"] * 3,
            "w": random.integers(1, 4, size),
            "vote": random.choice(["yes", "no", "DK"], size),
            "hours": hours,
            "score": np.where(random.random(size) < 0.4, 99, score.values),
        }
    )


@pytest.fixture
def run(command, poll, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    poll.write_csv("poll.csv")
    return lambda line: command(*shlex.split(line))


def ends(answer):
    return np.array([(each.low, each.high) for each in answer.estimates])


@pytest.mark.parametrize("name", ATTACKS)
def test_intervals_cover_with_the_true_share_at_either_end(name):
    """``python -m benchmarks.surveys`` measures them in 2,000 runs."""
    runs = 100 if name in QUICK_ATTACKS else 8
    held = sum(
        coverage(partial(ATTACKS[name], *case), runs, seed) * runs
        for seed, case in enumerate(CASES[:2])
    )
    assert stats.binom.cdf(round(held), 2 * runs, 0.95) > 1e-3


def test_those_attacks_beat_an_interval_for_one_share():
    attack = QUICK_ATTACKS["Mean, uniform decoys; 2,000"]
    assert coverage(partial(attack, 0.2, STATED[1]), 50) < 0.1


@pytest.mark.parametrize("records", [3, 40, 400])
def test_a_share_is_covered_throughout_the_range_by_enumeration(records):
    counts, law = np.arange(records + 1), bernoulli(0.8)
    found = [blind.estimate_shares([records - x, x], (0.2, 0.6), decoys=law) for x in counts]
    low, high = np.array([ends(each)[1] for each in found]).T
    for injected in np.linspace(0.2, 0.6, 9):
        for share in np.linspace(0, 1, 21):
            chances = stats.binom.pmf(counts, records, (1 - injected) * share + injected * 0.8)
            assert chances @ ((low - 1e-12 <= share) & (share <= high + 1e-12)) >= 0.95


@pytest.mark.parametrize("decoys", [Uniform(0, 1), None])
def test_the_weighted_mean_in_a_range_covers_by_enumeration(decoys):
    """Heavy and light records have different chances of a 1."""
    weights, counts = np.repeat([5.0, 1.0], [8, 30]), np.indices((9, 31)).reshape(2, -1).T
    options = {"decoys": decoys, "value_range": (0, 1), "family": "any", "level": 0.6}
    columns = [np.append(np.arange(8) < x, np.arange(30) < y) for x, y in counts]
    found = [blind.estimate_mean(each, 0, weights=weights, **options) for each in columns]
    low, high = np.array([ends(each)[0] for each in found]).T
    assert np.median(high - low) < 0.8
    for chances in np.random.default_rng(0).random((200, 2)):
        mean, law = chances @ [40, 30] / 70, stats.binom.pmf(counts, [8, 30], chances).prod(axis=1)
        assert law @ ((low <= mean) & (mean <= high)) >= 0.6


@pytest.mark.parametrize("estimator", [blind.estimate_mean, blind.estimate_median])
def test_a_range_spans_the_interval_of_every_share_that_the_data_allow(estimator):
    values = Mixture(Gaussian(2), WIDE, 0.2).sample(3000, np.random.default_rng(0))
    found = estimator(values, "0.05:0.6", decoys=WIDE)
    allowed = found.share.allowed
    assert allowed.low == 0.05
    assert 0.2 < allowed.high < 0.26
    for share in np.linspace(allowed.low, allowed.high, 9):
        own = estimator(values, share, decoys=WIDE).value
        assert found.value.low <= own.low
        assert own.high <= found.value.high


def test_the_likelihood_narrows_the_range_as_a_brute_force_scan_does():
    values = Mixture(Gaussian(1), WIDE, 0.3).sample(380, np.random.default_rng(0))
    allowed = blind.estimate_mean(values, (0, 0.9), decoys=WIDE, sigma=1).share.allowed
    shares, means = np.linspace(0.1, 0.6, 251)[:, None, None], np.linspace(0.7, 1.3, 61)[:, None]
    densities = (1 - shares) * stats.norm.pdf(values, means) + shares * 0.1 * (abs(values) < 5)
    heights = np.log(densities).sum(axis=2).max(axis=1)
    kept = shares.ravel()[heights >= heights.max() - stats.chi2.isf(0.001, 1) / 2]
    assert (allowed.low, allowed.high) == pytest.approx((kept[0], kept[-1]), abs=3e-3)


@pytest.mark.parametrize("options", [{"decoys": WIDE, "family": "gaussian"}, {"attacker": "mimic"}])
def test_a_regression_narrows_the_range_from_both_sides(options):
    random = np.random.default_rng(0)
    rows = np.column_stack([np.ones(3000), random.uniform(-1, 1, 3000)])
    decoys = WIDE.sample(3000, random) if "decoys" in options else random.normal(4, 1, 3000)
    seen = blind.inject(random.normal(rows @ [1, 2], 0.3), decoys, 0.2, random).values
    found = blind.estimate_regression(rows, seen, (0, 0.45), **options)
    assert 0.15 < found.share.allowed.low < 0.2 < found.share.allowed.high < 0.25
    assert 1.9 < found.estimates[1].low < 2 < found.estimates[1].high < 2.1


def test_a_false_family_narrows_nothing():
    values = np.random.default_rng(0).exponential(size=5000).clip(0, 20)
    found = blind.estimate_mean(values, (0.05, 0.3), attacker="mimic", value_range=(0, 20))
    plain = blind.estimate_mean(values, 0.3, value_range=(0, 20))
    assert (found.estimates, found.share) == (plain.estimates, plain.share)
    assert "do not fit Gaussian" in found.contradictions[0]


def test_only_a_range_that_is_too_high_throughout_is_contradicted():
    assert not blind.estimate_shares([900, 100], (0.1, 0.6), decoys=bernoulli(0.5)).contradictions
    assert blind.estimate_shares([900, 100], (0.4, 0.6), decoys=bernoulli(0.5)).contradictions


def test_an_interval_misses_half_of_the_time_at_its_tolerance():
    def answer(true, random):
        counts = random.multinomial(5000, np.array([0.1, 0.9]) * (1 - true) + true / 2)
        return blind.estimate_shares(counts, 0.13, decoys=bernoulli(0.5)), [0.1, 0.9]

    tolerance = answer(0.13, np.random.default_rng(0))[0].estimates[0].tolerance
    for side in (-1, 1):
        assert 0.38 < coverage(partial(answer, 0.13 + side * tolerance), 400) < 0.62


def test_only_a_heavy_tail_leaves_its_end_open():
    random = np.random.default_rng(0)
    heavy = Mixture(blind.from_scipy(stats.lognorm(3)), Uniform(0, 2), 0.2).sample(500, random)
    found = blind.estimate_mean(heavy, 0.2, decoys=Uniform(0, 2))
    assert math.isfinite(found.value.low)
    assert found.value.high == math.inf
    assert "too heavy" in repr(found)
    assert found.to_dict()["estimates"]["0"]["high"] is None
    assert blind.estimate_mean(-heavy, 0.2, decoys=Uniform(-2, 0)).value.low == -math.inf
    light = Mixture(Gaussian(3), Uniform(0, 100), 0.1)
    found = [
        blind.estimate_mean(light.sample(200, random), 0.1, decoys=light.decoys) for _ in range(100)
    ]
    assert sum(np.isfinite(ends(each)).all() for each in found) >= 95


def test_equal_weights_give_clopper_and_pearsons_limits():
    tally = Tally.of(np.repeat([0, 1], [7, 33]), 2, np.full(40, 2.5))
    exact = stats.binomtest(7, 40).proportion_ci()
    assert tally.limits(0.05)[:, 0] == pytest.approx([exact.low, exact.high])


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (estimate.counts, {"column": "vote", "decoys": "uniform"}),
        (estimate.mean, {"column": "score", "decoys": "uniform:0:10"}),
        (estimate.mean, {"column": "score", "value_range": (0, 10), "minimax": True}),
        (estimate.median, {"column": "score", "decoys": "uniform:0:10"}),
        (estimate.regression, {"response": "score", "value_range": (0, 10)}),
        (estimate.regression, {"response": "score", "minimax": True}),
    ],
)
def test_whole_weights_estimate_as_repeated_rows_do_and_claim_less(poll, function, options):
    ask = partial(function, injected=0.15, missing=[99, "DK"], **options)
    weighted = ask(poll, weights="w")
    repeated = ask(poll.drop("w")[np.repeat(np.arange(len(poll)), poll["w"])])
    for ours, theirs in zip(weighted.estimates, repeated.estimates, strict=True):
        assert (ours.estimate, ours.naive) == pytest.approx(
            (theirs.estimate, theirs.naive), abs=5e-3
        )
        assert ours.high - ours.low >= theirs.high - theirs.low
    assert any("weights are fixed" in line for line in weighted.assumptions)
    scaled = ask(poll.with_columns(pl.col("w") * 1e-30), weights="w")
    assert ends(scaled) == pytest.approx(ends(weighted))


def test_a_weight_of_0_leaves_the_row_out(poll):
    ask = partial(estimate.median, column="hours", injected=0.1, weights="w")
    zeroed = poll.with_columns(w=pl.col("w") * (pl.col("region") == "west"))
    assert ask(zeroed).estimates == ask(poll.filter(region="west")).estimates


@pytest.mark.parametrize(
    "task",
    [
        "counts {} --column vote --decoys uniform",
        "mean {} --column score --decoys uniform:0:10",
        "median {} --column score",
        "regression {} --response score --decoys uniform:0:10 --ignore region",
    ],
)
def test_a_subgroup_gets_the_answer_of_its_own_answered_rows(run, poll, task):
    common = "--injected 0.1:0.2 --weights w --json"
    found = run(
        f"estimate {task.format('poll.csv')} {common} --by region --missing 99 --missing DK"
    )
    rows = poll.filter(region="east")
    rows = rows if "vote" in task else rows.filter(pl.col("score") != 99)
    (rows if "--column score" in task else rows.filter(pl.col("vote") != "DK")).write_csv(
        "east.csv"
    )
    alone, groups = run(f"estimate {task.format('east.csv')} {common}").json, found.json["groups"]
    for document in (alone, groups["east"]):
        del document["input"], document["assumptions"]
    flat = [
        pl.json_normalize(each).select(pl.selectors.numeric()) for each in (alone, groups["east"])
    ]
    assert flat[0].row(0, named=True) == pytest.approx(flat[1].row(0, named=True))
    assert list(groups) == ["east", "west", "isle"]
    assert "too few" in groups["isle"]["error"]


def test_a_regression_drops_a_category_that_a_subgroup_lacks(poll):
    table = poll.filter((pl.col("region") != "east") | (pl.col("vote") != "yes")).drop("w")
    options = {"injected": 0.15, "decoys": "uniform:0:10", "missing": 99, "by": "region"}
    found = estimate.regression(table, response="score", **options)
    assert set(found["west"].of.names) - set(found["east"].of.names) == {"vote=yes"}


def test_several_columns_by_subgroup(run, poll):
    line = "estimate median poll.csv --column hours --column score --missing 99 --injected 0.1"
    assert list(run(f"{line} --json").json["columns"]) == ["hours", "score"]
    options = {"injected": 0.1, "missing": "99.0", "by": "region"}
    found = estimate.median("poll.csv", column=["hours", "score"], **options)
    assert found.to_dict() == run(f"{line} --by region --json").json
    frame = found.to_frame()
    assert frame.select("group", "column").rows()[1:3] == [("east", "score"), ("west", "hours")]
    assert frame["low"][1] == found["east"]["score"].value.low
    assert "Not estimated: region isle" in repr(found)
    assert pickle.loads(pickle.dumps(found)) == found


def test_rows_with_no_subgroup_form_their_own(poll):
    found = estimate.median(poll, column="hours", injected=0.1, by="vote", missing="DK")
    assert list(found.groups) == ["no", "yes", "(no answer)"]


def test_categories_come_from_the_data_in_order(run):
    Path("scale.csv").write_text("q\n" + "10\n9\n 9\n9.0\nother\n-9\n" * 5)
    found = run("estimate counts scale.csv --column q --injected 0 --missing -9 --json").json
    naive = {name: each["naive"] for name, each in found["categories"].items()}
    assert list(naive.items()) == [("9", 0.6), ("10", 0.2), ("other", 0.2)]


def test_codes_are_found_however_a_number_is_written(run):
    Path("n.csv").write_text("a;b\n" + "1,5;x\n99,00;x\nrefused;x\n;x\n" * 5)
    line = "estimate median n.csv --column a --injected 0 --missing 99 --missing refused --json"
    assert (run(line).json["estimate"], run(line).json["input"]["skipped_rows"]) == (1.5, 15)


def test_an_empty_code_allows_any_share_of_empty_cells(run):
    Path("n.csv").write_text("a,b\n" + "1,x\n,x\n" * 5)
    line = "estimate median n.csv --column a --injected 0 --json"
    assert "--missing ''" in run(line).err
    assert run(f"{line} --missing ''").json["input"]["skipped_rows"] == 5


def test_uneven_injection_may_fill_a_subgroup(run):
    line = "estimate median poll.csv --column hours --by region --uneven --json --injected"
    groups = run(f"{line} 0.45").json["groups"]
    assert 0.45 / (500 / 900) < groups["west"]["injected"]["allowed"][1] < 0.9
    assert "all of them could be injected" in groups["east"]["error"]


@pytest.mark.parametrize(
    ("injected", "decoys", "weighted", "basis"),
    [
        ((0, 0.6), Uniform(0, 10), True, "asymptotic"),
        ((0, 0.6), Uniform(0, 10), False, "proved"),
        (0.01, Uniform(0, 10), True, "proved"),
        ((0, 0.6), None, True, "proved"),
    ],
)
def test_narrowing_by_weighted_limits_is_not_proved(injected, decoys, weighted, basis):
    random = np.random.default_rng(0)
    values, weights = random.uniform(0, 3, 400), random.lognormal(size=400) if weighted else None
    asked = {"decoys": decoys, "value_range": (0, 10), "weights": weights}
    assert blind.estimate_mean(values, injected, **asked).basis == basis


@pytest.mark.parametrize(
    "task",
    [
        "mean poll.csv --column hours",
        "mean poll.csv --column hours --decoys uniform",
        "regression poll.csv --response hours --ignore vote --ignore score --ignore w",
    ],
)
def test_a_subgroups_share_from_weighted_limits_is_not_proved(run, task):
    line = f"estimate {task} --range 0 10 --injected 0.1 --by region --json"
    options = ("--uneven", "--weights w", "--uneven --weights w")
    found = [run(f"{line} {each}").json["groups"]["west"]["basis"] for each in options]
    assert found == ["proved", "proved", "asymptotic"]


def test_one_share_leads_to_a_range(run):
    line = "estimate mean poll.csv --column hours --decoys uniform:0:20 --injected"
    assert "--injected 0:0.06" in " ".join(run(f"{line} 0.01").out.split())
    assert run(f"{line} 0.01 --json").json["tolerance"] > 0
    assert "tolerance" not in run(f"{line} 0:0.01 --json").json


@pytest.mark.parametrize(
    "task",
    [
        "counts poll.csv --column vote --decoys uniform --weights w --by region",
        "mean poll.csv --column hours --column score --range 0 10",
        "mean poll.csv --column score --attacker mimic",
        "median poll.csv --column score --decoys uniform:0:10",
        "regression poll.csv --response score --decoys uniform:0:10 --ignore region --ignore vote",
    ],
)
def test_the_report_compares_with_the_naive_answer_and_varies_the_share(run, task):
    assert run(f"estimate {task} --injected 0.1:0.2 --missing 99 --report r.html").status == 0
    page = Path("r.html").read_text(encoding="utf-8")
    assert "naive interval" in page
    assert "moves with the injected share" in page
    assert page.count("<svg") >= 2


def test_names_stay_text_in_a_report():
    names = ["<script>x</script>", "$\\frac$", "_a\x1b"]
    table = pl.DataFrame({"<b>": names * 20, "<i>": ["<u>"] * 60})
    page = estimate.counts(table, column="<b>", by="<i>", injected=0.1).to_html()
    assert not any(raw in page for raw in ("<script", "<b>", "<i>", "<u>", "\x1b"))
    assert page.count("&lt;script&gt;") == 3


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("--injected 0.3:0.1", "reversed"),
        ("--injected 0.1:1", "[0, 1)"),
        ("--injected 0.1:", "finite number"),
        ("--injected 0:0.1:0.2", "LOW:HIGH"),
        ("--weights weight", "no column 'weight' for --weights"),
        ("--by regio", "did you mean 'region'"),
        ("--column votes", "no column 'votes'"),
        ("--weights region", "'west'"),
        ("--by vote", "no other role"),
        ("--by hours", "no subgroup can be estimated"),
        ("--column hours", "--bins"),
        ("--missing no", "only 'yes'"),
        ("--decoys categorical:0.2:0.8", "--categories"),
        ("--report poll.csv", "overwrite the input"),
    ],
)
def test_bad_input_exits_2_with_the_cause(run, more, message):
    found = run(f"{VOTE} {more}")
    assert (found.status, found.out) == (2, "")
    assert message in found.err


@pytest.mark.parametrize(
    ("cell", "message"), [("-1", "negative"), ("", "missing weight"), ("inf", "finite")]
)
def test_a_bad_weight_is_refused_with_its_row(run, cell, message):
    Path("poll.csv").write_text(f"vote,w\nyes,1\nno,{cell}\n")
    found = run(f"{VOTE} --weights w")
    assert found.status == 2
    assert "row 2" in found.err
    assert message in found.err


def test_a_release_never_takes_its_categories_from_the_data(run):
    run(
        "decoys mix poll.csv --column vote --categories yes,no,DK --epsilon 1 --mode replace "
        "--out r.csv"
    )
    assert "--manifest r.csv.manifest.json" in run("estimate counts r.csv --injected 0.5").err
    line = "estimate counts r.csv --manifest r.csv.manifest.json"
    assert "leave out --weights" in run(f"{line} --by vote").err
    assert "give a range" not in run(f"{line} --report r.html").out


def test_a_report_never_replaces_its_input(run):
    with pytest.raises(InputError, match="overwrite the input"):
        estimate.median("poll.csv", column="hours", injected=0.1).to_html("poll.csv")
