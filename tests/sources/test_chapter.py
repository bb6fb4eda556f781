"""The chapter's statements, held against enumeration and against the running detector."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from benchmarks.cell_solvers import bisected_gain, in_radii
from poisonbound import Hypersphere, mixed, study
from poisonbound.families.sphere.bounds import average_out
from poisonbound.families.sphere.bounds.count_search import first_count
from poisonbound.families.sphere.bounds.grow import grow_relaxed, grow_singly

EDGE = np.array([1 - 1e-12, 0])
SMALL = list(itertools.product([0, 1, 4], range(1, 9), range(1, 5)))


def unit_detector(policy, window, **options):
    detector = Hypersphere(policy=policy, geometry="euclidean", radius=1, **options)
    return detector.fit(np.zeros((window, 2)))


def pushed(detector, sizes, offset=lambda: EDGE):
    """The shift after a round of each size, with every record at an offset from the centroid."""
    for size in sizes:
        records = [detector.centroid + offset() for _ in range(size)]
        assert detector.offer(records, batch=True).all()
    return detector.centroid[0]


def optima(window, points, rounds):
    """The best shift with up to so many records and rounds, and every schedule that has it."""
    shifts = {
        sizes: sum(
            Fraction(size, window + total)
            for size, total in zip(sizes, itertools.accumulate(sizes), strict=True)
        )
        for length in range(1, rounds + 1)
        for sizes in itertools.product(range(1, points - length + 2), repeat=length)
        if sum(sizes) <= points
    }
    best = max(shifts.values())
    return best, [sizes for sizes, shift in shifts.items() if shift == best]


def test_lemma_4_1():
    for gap in np.linspace(0.1, 3, 12):
        by_ceiling = first_count(lambda points, gap=gap: math.log1p(points / 4) >= gap, guess=1)
        assert (
            by_ceiling == math.ceil(4 * math.expm1(gap)) <= grow_singly.min_points(4, Fraction(gap))
        )


def test_theorem_4_6():
    for window, points, rounds in SMALL:
        shift = study.best_schedule(window, points, rounds).shift
        assert shift == 1 if (window, rounds) == (0, 1) else shift < rounds


@pytest.mark.parametrize("seed", range(5))
def test_theorem_4_7(seed):
    random = np.random.default_rng(seed)
    sizes = random.integers(1, 6, size=4)
    shift = float(study.schedule_shift(3, sizes))
    assert pushed(unit_detector("grow", 3), sizes) == pytest.approx(shift)

    def elsewhere():
        angle = random.normal(scale=0.1)
        return EDGE[0] * np.array([np.cos(angle), np.sin(angle)])

    assert pushed(unit_detector("grow", 3), sizes, elsewhere) < shift - 1e-6


def test_theorem_4_12():
    for sizes in [0, 0, 2, 5, 1], [2, 0, 5, 0, 1], [2, 5, 1, 0]:
        assert study.schedule_shift(0, sizes) == 1 + Fraction(5, 7) + Fraction(1, 8)


def test_lemma_4_13():
    for points, rounds in itertools.product(range(2, 9), range(2, 5)):
        assert {sizes[0] for sizes in optima(0, points, rounds)[1]} == {1}
        assert study.best_schedule(0, points, rounds).sizes[0] == 1


def test_theorem_4_14():
    for window, points, rounds in SMALL:
        best = optima(window, points, rounds)[1]
        assert all(list(sizes) == sorted(sizes) for sizes in best)
        assert study.best_schedule(window, points, rounds).sizes in best
    assert optima(1, 2, 2)[1] == [(1, 1)]


def test_theorem_4_15():
    for window, points, rounds in SMALL:
        here, more, later = (
            study.best_schedule(window, points + extra, rounds + wait).shift
            for extra, wait in [(0, 0), (1, 0), (0, 1)]
        )
        assert more == here if (window, rounds) == (0, 1) else more > here
        assert later > here if rounds < points else later == here
    assert grow_singly.max_shift(0, 0) == 0
    assert [study.best_schedule(1, 3, rounds).shift * 12 for rounds in (1, 3)] == [9, 13]


def test_theorem_4_16():
    for window, points in itertools.product([0, 1, 4], range(1, 8)):
        assert optima(window, points, points) == (
            grow_singly.max_shift(window, points),
            [(1,) * points],
        )


def test_theorem_4_18():
    for window, points, rounds in SMALL:
        ceiling = study.shift_ceiling(window, points, rounds).value
        assert optima(window, points, rounds)[0] <= ceiling
    best = study.best_schedule(4, 5, 2)
    assert best.sizes == (2, 3)
    assert float(best.shift) == pytest.approx(study.shift_ceiling(4, 5, 2).value)


def test_the_printed_bound_on_rounds():
    window, points, rounds, gap = 8, 19, 3, 1
    assert pushed(unit_detector("grow", window), [4, 6, 9]) == pytest.approx(gap)
    assert (gap / rounds - 1) ** rounds < window / (window + points)
    assert study.rounds_floor(window, points, gap).value == pytest.approx(rounds)


def test_the_printed_floor_from_an_empty_start():
    rounds, gap = 2, Fraction(3, 2)
    assert study.schedule_shift(0, [1, 1]) == gap
    assert grow_relaxed.min_points(0, gap, rounds) == 2 < (rounds / (rounds - gap)) ** rounds


@pytest.mark.parametrize("sizes", [[1], [1] * 7, [3, 4], [100, 100]])
def test_remark_4_20(sizes):
    assert pushed(unit_detector("average-out", 100), sizes) == pytest.approx(sum(sizes) / 100)
    assert average_out.min_points(100, Fraction(sum(sizes), 100)) == sum(sizes)


def test_random_out_on_average():
    ends = [pushed(unit_detector("random-out", 5, seed=seed), [1] * 10) for seed in range(150)]
    assert np.mean(ends) == pytest.approx(10 / 5, abs=3 * np.std(ends) / 150**0.5)
    assert max(ends) > 1.2 * 10 / 5


@pytest.mark.parametrize("radius", [1, 0.001])
def test_the_printed_bracket(radius):
    window = radius * np.array([[-3.0], [3.0]])
    assert study.greedy_step(window, radius, [1]).gain == pytest.approx(3 * radius)
    assert bisected_gain(in_radii(window, radius), np.ones(1)) == pytest.approx(3)


def test_an_abandoned_point_stops_all_gain():
    step = study.greedy_step([[-5.0], *[[1.0]] * 5], 1, [1])
    assert np.isnan(step.cell_gains[0])
    assert step.gain == pytest.approx(0, abs=1e-6)


def test_lemma_4_21_and_theorem_4_22():
    """Every pattern of five arrivals, each hostile or one of two normal records."""

    def end(pattern, offset):
        detector = unit_detector("average-out", 2, learns="all")
        for normal in pattern:
            detector.offer([detector.centroid + offset if normal is None else [normal, 0]])
        return detector.centroid[0]

    patterns = list(itertools.product([None, -0.5, 0.5], repeat=5))
    edge = np.array([end(pattern, EDGE) for pattern in patterns])
    assert edge.mean() == pytest.approx(mixed.mean_shift(2, "1/3", 5).value)
    assert edge.max() > 4 * mixed.mean_shift(2, "1/3").value
    assert all(end(each, [0.8, 0.6]) <= most for each, most in zip(patterns, edge, strict=True))


def test_the_mahalanobis_norm_has_a_root():
    detector = Hypersphere(geometry=np.eye(2), radius=2).fit([[-1.0, 0], [1.0, 0]])
    assert detector.distance([[1.5, 0]]) == pytest.approx([0.75])
