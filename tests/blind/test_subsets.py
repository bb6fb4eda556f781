import hashlib
import itertools
import json
import math
import secrets
import shlex
from collections import Counter
from fractions import Fraction
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from mpmath import mp
from scipy import stats

from poisonbound import blind
from poisonbound.core.errors import InputError

MANIFEST = Path(__file__).with_name("release-subset.csv.manifest.json")
SETS = {"ab": 30, "ac": 20, "ad": 20, "ae": 10, "bc": 10, "ef": 10}
"""The release that goes with that manifest: each set, and how often it occurs."""


@pytest.fixture(autouse=True)
def repeatable(monkeypatch):
    monkeypatch.setattr(secrets, "token_bytes", np.random.default_rng(0).bytes)


@pytest.fixture
def run(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame({"name": range(100), "answer": ["a"] * 100}).write_csv("answers.csv")
    return lambda line: command(*shlex.split(line))


def channel(plan, truth):
    """The exact chance of each set, by listing every replacement and every padding."""
    keep, law = Fraction(math.floor(plan.keep * 2**53), 2**53), Counter()
    for value in range(plan.cells):
        others = [cell for cell in range(plan.cells) if cell != value]
        paddings = list(itertools.combinations(others, plan.set_size - 1))
        for padding in paddings:
            chance = keep * (value == truth) + (1 - keep) / plan.cells
            law[tuple(sorted((value, *padding)))] += chance / len(paddings)
    return law


@pytest.mark.parametrize("cells", [2, 3, 6, 9])
@pytest.mark.parametrize("epsilon", [1e-6, 0.3, 1, 4, 30])
def test_epsilon_by_enumeration(cells, epsilon):
    plan = blind.plan_release(cells, epsilon, "subset")
    laws = [channel(plan, truth) for truth in range(cells)]
    ratio = max(one[x] / other[x] for one, other in itertools.permutations(laws, 2) for x in one)
    with mp.workdps(60):
        assert epsilon * 0.999 < mp.log(mp.mpf(ratio.numerator) / ratio.denominator) <= epsilon


@pytest.mark.parametrize(("cells", "epsilon", "truth"), [(6, 0.1, 0), (6, 0.1, 5), (9, 0.7, 4)])
def test_mix_draws_from_that_channel(cells, epsilon, truth):
    plan = blind.plan_release(cells, epsilon, "subset")
    law, people = channel(plan, truth), 60_000
    sets = blind.mix(np.full(people, truth), plan).cells.reshape(people, 3)
    seen = Counter(map(tuple, sets.tolist()))
    assert set(seen) == set(law)  # So every set is in rising order, with no repeats.
    due = [float(chance * people) for chance in law.values()]
    assert stats.chisquare([seen[each] for each in law], due).pvalue > 1e-4


def test_the_order_of_the_people_is_gone():
    plan = blind.plan_release(40, 2, "subset")
    cells = blind.mix(np.repeat([0, 39], 10_000), plan).cells
    quarters = [np.bincount(part) for part in np.array_split(cells, 4)]
    assert stats.chi2_contingency(quarters).pvalue > 1e-4


def test_all_randomness_is_the_operating_systems(monkeypatch):
    values, plan = np.arange(300) % 16, blind.plan_release(16, 1, "subset")
    releases = []
    for seed in (1, 1, 2):
        monkeypatch.setattr(secrets, "token_bytes", np.random.default_rng(seed).bytes)
        releases.append(blind.mix(values, plan).cells.tolist())
    assert releases[0] == releases[1] != releases[2]


@pytest.mark.parametrize("cells", [2, 5, 16, 257])
@pytest.mark.parametrize("epsilon", [0.01, 1, 2.5, 6])
def test_no_other_size_of_set_has_less_error(cells, epsilon):
    def error(size):
        own = size * math.exp(epsilon) / (size * math.exp(epsilon) + cells - size)
        return size * (1 - size / cells) / (own - (size - own) / (cells - 1)) ** 2

    least = min(map(error, range(1, cells)))
    assert blind.summed_error(blind.plan_release(cells, epsilon, "subset"), 1) == pytest.approx(
        least
    )


@pytest.mark.parametrize(("mode", "delta"), [("replace", 0), ("subset", 0), ("add", 1e-6)])
def test_shrinking_lowers_the_error_and_the_intervals_hold(mode, delta):
    random, plan = np.random.default_rng(0), blind.plan_release(40, 1, mode, delta)
    truth = random.dirichlet(np.ones(40))
    errors, covered = [], []
    for _ in range(60):
        release = blind.mix(random.choice(40, 500, p=truth), plan)
        found = blind.estimate_release(np.bincount(release.cells, minlength=40), plan).to_frame()
        assert found["estimate"].sum() == pytest.approx(1)
        errors.append([np.sum((found[x].to_numpy() - truth) ** 2) for x in ("estimate", "raw")])
        covered.append(
            all(found["low"].to_numpy() <= truth) and all(truth <= found["high"].to_numpy())
        )
    shrunk, raw = np.mean(errors, axis=0)
    assert raw == pytest.approx(blind.summed_error(plan, 500), rel=0.1)
    assert shrunk < 0.75 * raw
    assert np.mean(covered) > 0.9


@pytest.mark.parametrize("epsilon", [6, 30])
def test_a_clear_share_is_not_shrunk(epsilon):
    plan = blind.plan_release(256, epsilon, "replace")
    values = np.where(np.arange(100_000) % 5, 0, np.arange(100_000) % 256)
    counts = np.bincount(blind.mix(values, plan).cells, minlength=256)
    assert blind.estimate_release(counts, plan).estimates[0].estimate == pytest.approx(
        0.8, abs=0.01
    )


@pytest.mark.parametrize("counts", [[5, 1, 1, 1, 1, 0], [9, 1, 0, 0, 0, 0], [2, 2]])
def test_counts_that_no_sets_give_are_refused(counts):
    with pytest.raises(InputError, match="count"):
        blind.estimate_release(counts, blind.plan_release(6, 1, "subset"))


def test_a_release_of_sets_that_is_too_long_is_refused_at_once():
    with pytest.raises(InputError, match="fewer categories"):
        blind.mix(np.zeros(10_000, int), blind.plan_release(10**6, 1, "subset"))


def write_release():
    rows = [cell for members, times in SETS.items() for cell in members * times]
    pl.DataFrame({"set": np.arange(200) // 2 + 1, "answer": rows}).write_csv("release.csv")


def test_a_saved_release_of_sets_reads(run):
    write_release()
    found = run(f"estimate counts release.csv --manifest {MANIFEST} --json").json
    own = 2 * math.e / (2 * math.e + 4)
    other = (2 - own) / 5
    assert found["categories"]["b"]["raw"] == pytest.approx((0.4 - other) / (own - other))
    assert found["input"]["rows"] == 100


def test_only_sets_and_their_plan_are_written(run):
    line = "decoys mix answers.csv --column answer --categories a,b,c,d,e,f --epsilon 1"
    assert "set of 2" in " ".join(run(f"{line} --mode subset --out out.csv").out.split())
    written = pl.read_csv("out.csv")
    assert written.columns == ["set", "answer"]
    assert written["set"].to_list() == [row // 2 + 1 for row in range(200)]
    places = b"".join("abcdef".index(x).to_bytes(4, "little") for x in written["answer"])
    own = {"sha256": hashlib.sha256(places).hexdigest()}
    manifest = json.loads(Path("out.csv.manifest.json").read_text())
    assert manifest == json.loads(MANIFEST.read_text()) | own
    assert run("estimate counts out.csv --manifest out.csv.manifest.json").status == 0


@pytest.mark.parametrize(
    "change", [{"set_size": 3}, {"set_size": 6}, {"set_size": None}, {"mode": "replace"}]
)
def test_a_damaged_size_of_set_is_refused(run, change):
    write_release()
    Path("bad.json").write_text(json.dumps(json.loads(MANIFEST.read_text()) | change))
    assert "set_size" in run("estimate counts release.csv --manifest bad.json").err


@pytest.mark.parametrize(
    ("options", "mode"),
    [
        ("--cells 2 --epsilon 1", "replace"),
        ("--cells 16 --epsilon 4", "replace"),
        ("--cells 256 --epsilon 1", "subset"),
        ("--cells 256 --epsilon 1 --records 1e7", "replace"),
        ("--cells 256 --epsilon 1 --delta 1e-6", "add"),
        ("--cells 256 --epsilon 1 --delta 1e-6 --records 5", "subset"),
        ("--cells 1e5 --epsilon 0.01 --delta 1e-9 --records 100", "subset"),
    ],
)
def test_the_recommended_mode(run, options, mode):
    found = run(f"decoys plan {options} --json").json
    assert found["mode"] == found["recommended"] == mode
    assert f"--mode {mode} is recommended" in run(f"decoys plan {options}").out


def test_a_stated_mode_is_planned_and_compared(run):
    found = run("decoys plan --cells 256 --epsilon 1 --mode replace --json").json
    assert (found["mode"], found["recommended"]) == ("replace", "subset")
    assert found["modes"]["subset"]["set_size"] == 69
