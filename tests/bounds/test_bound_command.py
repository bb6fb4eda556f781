"""``poisonbound bound``."""

import subprocess
import sys

import pytest

from poisonbound.families.sphere.choices import Policy


@pytest.fixture
def bound(command):
    return lambda options: command("bound", "--policy", *options.split())


@pytest.mark.parametrize(
    ("options", "floor", "attack"),
    [
        ("grow --window 100 --gap 2", 643, 643),
        ("grow --window 243 --gap 2 --rounds 5", 2882, 2882),
        ("grow --window 0 --gap 3/2 --rounds 2", 2, 2),
        ("grow --window 1e12 --gap 0.001", 1000500167, 1000500167),
        ("grow --window 1000 --gap 40", 235502969273255027165, 235502969273255027165),
        ("average-out --window 100 --gap 0.07", 7, 7),
        ("average-out --window 100 --gap 2 --rounds 2", 200, 200),
        ("average-out --window 100 --gap -0.5", 0, 0),
        ("oldest-out --window 100 --gap 2", 117, 117),
        ("oldest-out --window 100 --gap 5/4 --rounds 2", 100, 100),
        ("random-out --window 100 --gap 2", 80, None),
        ("random-out --window 100 --gap 2 --spread 0", 100, None),
        ("nearest-out --window 100 --gap 2 --spread 1/2", 137, None),
        ("nearest-out --window 100 --gap 2 --rounds 5", 80, None),
        ("average-out --window 500 --sigmas 3 --distance 6", 75, 75),
        ("oldest-out --window 500 --sigmas 3 --distance 10", 114, None),
        ("oldest-out --window 500 --sigmas 3 --distance 3", 0, 0),
    ],
)
def test_points(bound, options, floor, attack):
    points = bound(f"{options} --json").json["points"]
    assert (points["floor"], points["attack"]) == (floor, attack)
    assert not points["unreachable"]
    assert not points["replayed"]
    assert f" {floor:,} records" in bound(options).out.splitlines()[0]


@pytest.mark.parametrize("policy", Policy)
@pytest.mark.parametrize("question", ["--gap 4", "--sigmas 2 --distance 100"])
def test_too_few_rounds(bound, policy, question):
    points = bound(f"{policy} --window 10 {question} --rounds 2 --json").json["points"]
    assert (points["floor"], points["attack"], points["unreachable"]) == (None, None, True)


@pytest.mark.parametrize(
    ("options", "shift", "rounds"),
    [
        ("grow --window 1 --points 13 --rounds 3", 61 / 35, "not asked"),
        ("grow --window 1e15 --points 1", 1 / (10**15 + 1), "not asked"),
        ("grow --window 0 --points 0", 0, "not asked"),
        ("grow --window 1 --points 9 --gap 3/2", 1.9289682539682539, 3),
        ("grow --window 10 --points 10 --gap 0.68", 0.6687714031754279, None),
        ("average-out --window 100 --points 250 --gap 2.1", 2.5, 3),
        ("average-out --window 100 --points 250 --rounds 2", 2, "not asked"),
        ("oldest-out --window 5 --points 5 --gap 1.2", 1.48832, 2),
    ],
)
def test_shift_and_rounds(bound, options, shift, rounds):
    answer = bound(f"{options} --json").json
    assert answer["shift"] == pytest.approx(shift, rel=1e-14, abs=0)
    assert answer.get("rounds", "not asked") == rounds


@pytest.mark.parametrize("policy", Policy)
def test_the_shift_of_the_floor_just_covers_the_gap(bound, policy):
    asked = f"{policy} --window 50 --json"
    floor = bound(f"{asked} --gap 1.7").json["points"]["floor"]
    short, enough = (bound(f"{asked} --points {sent}").json["shift"] for sent in (floor - 1, floor))
    assert short < 1.7 <= enough


def test_a_count_past_pythons_limit_on_digits_prints(bound):
    assert "(4,346 digits)" in bound("grow --window 1000 --gap 10000").out
    assert len(bound("grow --window 1000 --gap 10000 --json").out) > 2 * 4346
    assert sys.get_int_max_str_digits() > 0


@pytest.mark.parametrize("policy", Policy)
@pytest.mark.parametrize(
    "options",
    [
        "--window 100 --gap 3 --rounds 1e15",
        "--window 1e8 --gap 3 --rounds 1e6",
        "--window 1e18 --gap 1e-100 --points 1e100",
        "--window 1 --points 1e100 --rounds 1e50",
        "--window 1e12 --sigmas 3 --distance 1e100",
    ],
)
def test_absurd_sizes_are_answered(bound, policy, options):
    assert bound(f"{policy} {options} --json").json["assumptions"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("forget --window 10 --gap 1", "unknown --policy"),
        ("grow --window 1.6 --gap 1", "whole number"),
        ("average-out --window 0 --gap 1", "at least 1"),
        ("grow --window 1e19 --gap 1", "past the limit"),
        ("grow --window 10", "--gap"),
        ("grow --window 10 --gap nan", "finite"),
        ("grow --window 10 --gap -2", "at least -1"),
        ("grow --window 10 --gap 1e999999999", "past the limit"),
        ("grow --window 10 --gap 1e50", "digits"),
        ("grow --window 10 --gap 1 --rounds 0", "--rounds"),
        ("grow --window 10 --gap 1 --spread 1", "--spread"),
        ("grow --window 10 --sigmas 3", "--distance"),
        ("grow --window 10 --sigmas 0 --distance 4", "--sigmas"),
        ("grow --window 10 --sigmas 3 --distance 4 --gap 1", "fixed radius"),
    ],
)
def test_bad_input(bound, options, cause):
    outcome = bound(options)
    assert (outcome.status, outcome.out) == (2, "")
    assert cause in outcome.err


def test_neither_numba_nor_scikit_learn_is_imported():
    script = (
        "import sys, poisonbound.families.sphere.bounds.points;"
        "from poisonbound.cli.main import run;"
        "assert run('bound --policy oldest-out --window 9 --gap 2'.split()) == 0;"
        "assert not {'numba', 'sklearn'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
