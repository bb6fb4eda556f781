"""Keep everything: the fast optimum against brute force, and the relaxations against both."""

import itertools
import random
from fractions import Fraction

import mpmath
import numpy as np
import pytest

from poisonbound.families.sphere.bounds.grow import (
    grow_deadline,
    grow_relaxed,
    grow_schedule,
    grow_singly,
)
from poisonbound.families.sphere.bounds.precision import harmonic, rational


def every_schedule(window, points, rounds):
    for cuts in itertools.combinations_with_replacement(range(points + 1), rounds - 1):
        totals = [window + cut for cut in (0, *cuts, points)]
        yield sum(Fraction(b - a, b) for a, b in itertools.pairwise(totals) if b > a)


def full_table(window, points, rounds):
    """The best shift for every number of records up to `points`, with nothing pruned."""
    totals = np.arange(window, window + points + 1, dtype=float)
    gains = np.where(totals[:, None] <= totals, 1 - totals[:, None] / totals, -np.inf)
    best = gains[0]
    for _ in range(rounds - 1):
        best = (best[:, None] + gains).max(axis=0)
    return best


@pytest.mark.parametrize("window", [0, 1, 2, 5, 70])
def test_optimum_equals_enumeration(window):
    for points, rounds in itertools.product(range(1, 14), range(1, 5)):
        best = max(every_schedule(window, points, rounds))
        assert grow_deadline.max_shift(window, points, rounds) == best
        assert grow_relaxed.max_shift(window, points, rounds) >= best


@pytest.mark.parametrize("seed", range(60))
def test_optimum_and_inverses_equal_the_full_table(seed):
    draw = random.Random(seed)
    window, rounds = draw.choice([1, 2, 3, 10, 63, 64, 300]), draw.randint(2, 30)
    points = draw.randint(rounds + 1, 500)
    table = full_table(window, points, rounds)
    assert float(grow_deadline.max_shift(window, points, rounds)) == pytest.approx(table[-1], 1e-13)
    gap = Fraction(draw.uniform(0.3, 1) * table[-1])
    best = grow_deadline.min_points(window, gap, rounds)
    assert best.floor == best.attained == sum(best.schedule) == np.argmax(table >= float(gap))
    assert len(best.schedule) <= rounds
    assert grow_schedule.shift(window, best.schedule) >= gap
    assert grow_relaxed.min_points(window, gap, rounds) <= best.floor
    fewest = grow_deadline.min_rounds(window, points, gap).floor
    assert full_table(window, points, fewest)[-1] >= gap
    assert fewest == 1 or full_table(window, points, fewest - 1)[-1] < gap
    assert grow_relaxed.min_rounds(window, points, gap) <= fewest


def test_whole_records_matter_for_a_small_window():
    assert grow_relaxed.min_points(1, Fraction(10), 200) == 28_528
    assert grow_deadline.min_points(1, Fraction(10), 200).floor == 38_347


def test_a_billion_records_beat_their_neighbouring_schedules():
    schedule = grow_schedule.best(1000, 10**9, 40)
    best = grow_schedule.shift(1000, schedule)
    for place, step in itertools.product(range(39), (-1, 1)):
        moved = list(schedule)
        moved[place : place + 2] = moved[place] + step, moved[place + 1] - step
        assert grow_schedule.shift(1000, moved) <= best
    assert 0 < grow_relaxed.max_shift(1000, 10**9, 40) - best < 1e-6


def test_an_unsolved_optimum_is_bracketed():
    solved = grow_deadline.min_points(3, Fraction(5), 40)
    rough = grow_deadline.min_points(3, Fraction(5), 40, most_rounds=1)
    assert rough.floor < solved.floor <= rough.attained == sum(rough.schedule)
    assert grow_schedule.shift(3, rough.schedule) >= 5


def test_an_empty_start():
    assert grow_deadline.min_points(0, Fraction(1), 1).floor == 1
    assert grow_deadline.min_points(0, Fraction(2), 2) is None
    assert grow_deadline.min_points(0, Fraction(11, 10), 1) is None
    assert grow_deadline.min_rounds(0, 1, Fraction(1)).floor == 1
    assert grow_deadline.min_rounds(0, 0, Fraction(1)) is None


@pytest.mark.parametrize("count", [0, 1, 80, 81, 128, 129, 10**4, 10**30])
@pytest.mark.parametrize("digits", [40, 64, 300])
def test_harmonic_numbers(count, digits):
    with mpmath.workdps(digits + 20):
        assert abs(harmonic(count, digits) - rational(mpmath.harmonic(count))) * 10**digits < 1


def test_a_tie_in_a_long_sum_counts_as_reached():
    gap = sum(Fraction(1, total) for total in range(201, 501))
    assert grow_singly.min_points(200, gap) == 300
    assert grow_singly.min_points(200, gap + Fraction(1, 10**25)) == 301


@pytest.mark.parametrize("window", [0, 1, 7, 1000])
def test_the_closed_form_is_a_floor(window):
    gaps = np.linspace(0.01, 12, 40)
    exact = [grow_singly.min_points(window, Fraction(gap)) for gap in gaps]
    assert window == 0 or (grow_singly.floors(window, gaps) <= exact).all()
    assert exact == sorted(exact)
