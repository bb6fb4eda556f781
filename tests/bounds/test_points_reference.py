"""Independently computed values."""

import itertools
import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from poisonbound.families.sphere.bounds import average_out
from poisonbound.families.sphere.bounds.grow import (
    grow_deadline,
    grow_relaxed,
    grow_schedule,
    grow_singly,
)
from poisonbound.families.sphere.bounds.oldest_out import oldest_out_flat, oldest_out_scan
from poisonbound.families.sphere.bounds.points import points_floor
from poisonbound.families.sphere.choices import Policy, RadiusRule
from poisonbound.families.sphere.retraining import Retraining
from tests.bounds.plain_detector import PlainDetector

CASES = json.loads(Path(__file__).with_name("points_reference.json").read_text())


def cases(*quantities):
    chosen = [case for case in CASES if case["quantity"] in quantities]
    assert chosen
    return pytest.mark.parametrize(
        ("given", "expected"), [(case["inputs"], case["expected"]) for case in chosen]
    )


def assert_value(value, expected):
    if "fraction" in expected["value"]:
        assert value == Fraction(expected["value"]["fraction"])
    assert abs(value / Fraction(expected["value"]["decimal"]) - 1) < 1e-23


@cases("append_shift")
def test_shift_of_a_schedule(given, expected):
    assert_value(grow_schedule.shift(given["N"], given["schedule"]), expected)


@cases("append_max_shift")
def test_whole_record_optimum(given, expected):
    assert_value(grow_deadline.max_shift(given["N"], given["M"], given["T"]), expected)
    schedule = list(grow_schedule.best(given["N"], given["M"], given["T"]))
    assert schedule in expected.get("optimal_schedules", [schedule])


@cases("append_min_points")
def test_fewest_records_under_a_deadline(given, expected):
    best = grow_deadline.min_points(given["N"], Fraction(given["D"]), given["T"])
    assert (best and best.floor) == (best and best.attained) == expected["value"]


@cases("append_min_rounds")
def test_fewest_rounds(given, expected):
    best = grow_deadline.min_rounds(given["N"], given["M"], Fraction(given["D"]))
    assert (best and best.floor) == (best and best.attained) == expected["value"]


@cases("append_min_points_unlimited")
def test_fewest_records(given, expected):
    assert grow_singly.min_points(given["N"], Fraction(given["D"])) == expected["value"]


@cases("append_max_shift_unlimited")
def test_harmonic_shift(given, expected):
    assert_value(grow_singly.max_shift(given["N"], given["M"]), expected)


@cases("append_relaxed_shift")
def test_relaxed_shift(given, expected):
    assert_value(grow_relaxed.max_shift(given["N"], given["M"], given["T"]), expected)


@cases("append_relaxed_min_rounds")
def test_lambert_bound(given, expected):
    assert_value(grow_relaxed.min_rounds(given["N"], given["M"], Fraction(given["D"])), expected)


@cases("average_out_min_points")
def test_average_out(given, expected):
    assert average_out.min_points(Fraction(given["N"]), Fraction(given["D"])) == expected["value"]


@cases("oldest_out_shift")
def test_sliding_shift(given, expected):
    window, points = given["window"], sum(given["schedule"])
    shift, singly = Fraction(expected["value"]["fraction"]), max(given["schedule"]) == 1
    kept = [float(sum(window[gone:])) for gone in range(1, len(window) + 1)]
    reaches = oldest_out_scan.reaches(kept, len(window), itertools.repeat(1.0), holding=not singly)
    reach = [next(reaches) for _ in range(points)][-1]
    assert reach == pytest.approx(1 + shift) if singly else reach >= 1 + shift
    if singly and not any(window):
        assert 0 <= oldest_out_flat.single_shift(len(window), points) - shift < 1e-30


@cases("oldest_out_min_points_flat")
def test_flat_window(given, expected):
    assert (
        oldest_out_flat.min_points(given["N"], Fraction(given["D"]), None).floor
        == (expected["value"])
    )


@cases("oldest_out_min_points")
def test_exact_sliding_cost(given, expected):
    detector = PlainDetector(Retraining(Policy.OLDEST_OUT), given["window"], given["R"])
    certificate = points_floor(detector.snapshot(), np.array(given["target"]), None)
    assert certificate.floor == certificate.attained == expected["value"]


@cases("refit_radius_reach")
def test_refitted_radius_meets_its_floor(given, expected):
    retraining = Retraining(Policy.GROW, RadiusRule.QUANTILE)
    snapshot = PlainDetector(retraining, np.array(given["points"])[:, None]).snapshot()
    reach = float(Fraction(expected["value"]["fraction"]))
    floors = [points_floor(snapshot, np.array([far]), None).floor for far in (reach, reach + 1e-6)]
    assert floors == [given["M"], given["M"] + 1]
