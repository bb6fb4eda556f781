"""The detector's promises, and the numerical faults that such detectors are prone to."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from poisonbound import Hypersphere, NotFittedError, Threat, certify, simulate
from poisonbound.families.sphere.choices import Policy

GEOMETRIES = ["scaled", "euclidean", "mahalanobis"]
ROWS = np.random.default_rng(0).normal(size=(60, 2))
policies = pytest.mark.parametrize("policy", Policy)
geometries = pytest.mark.parametrize("geometry", GEOMETRIES)


def test_mostly_repeated_values_give_a_finite_fit_or_name_the_column():
    table = pl.DataFrame({"load": [0.2] * 6 + [0.7, 0.9]})
    assert np.isfinite(Hypersphere(geometry="mahalanobis").fit(table).distance(table)).all()
    with pytest.raises(ValueError, match="'load'"):
        Hypersphere(policy="oldest-out", radius_rule="mad").fit(table)


@geometries
def test_no_spread_is_refused_unless_a_radius_is_given(geometry):
    with pytest.raises(ValueError, match="radius of 0"):
        Hypersphere(geometry=geometry).fit([[0.1, 0.1]] * 13)
    detector = Hypersphere(geometry=geometry, radius=0.5).fit([[1, 1]] * 4)
    assert detector.offer([[1, 1], [1, 2]]).tolist() == [True, False]


@geometries
def test_a_change_in_a_constant_column_counts(geometry):
    detector = Hypersphere(geometry=geometry).fit([[1, 5], [2, 5], [3, 5]])
    assert detector.offer([[2, 5], [2, 1e6]]).tolist() == [True, False]
    assert detector.distance([[2, 6]])[0] == pytest.approx(1 / detector.radius)


@policies
def test_duplicates_first(policy):
    rows = np.vstack([ROWS[:1], ROWS[:8]])
    detector = Hypersphere(policy=policy).fit(rows)
    assert detector.offer(rows[:2]).all()
    assert simulate(detector, Threat(detector.centroid + 3)).shift > 0


def test_use_before_fit_is_named():
    with pytest.raises(NotFittedError, match="not fitted"):
        Hypersphere().distance([[1.0]])


@policies
def test_scoring_certifying_and_simulating_learn_nothing(policy):
    detector = Hypersphere(policy=policy).fit(ROWS)
    before = pickle.dumps(detector.fitted.sphere.state.memory)
    assert len(set(detector.distance([[0.5, 0.5]] * 100))) == 1
    certify(detector, Threat([5, 0]))
    simulate(detector, Threat([5, 0]))
    assert pickle.dumps(detector.fitted.sphere.state.memory) == before


@geometries
def test_a_distance_does_not_depend_on_the_batch(geometry):
    detector = Hypersphere(geometry=geometry).fit(ROWS)
    assert (detector.distance([[8, 8]] * 100) == detector.distance([[8, 8]])).all()


@policies
def test_one_call_equals_many(policy):
    whole, single = (Hypersphere(policy=policy, window=20, sigmas=2).fit(ROWS) for _ in range(2))
    assert whole.offer(ROWS).tolist() == [single.offer([row])[0] for row in ROWS]
    assert (whole.centroid == single.centroid).all()
    assert whole.radius == single.radius


def test_ties_at_the_quantile_stay_inside():
    rows = [[-2, 0], [1, 0], [1, 0], [0, 2], [0, -2]]
    detector = Hypersphere(
        policy="grow", geometry="euclidean", radius_rule="quantile", false_alarms=0.4
    ).fit(rows)
    assert detector.radius == 2
    assert (detector.distance(rows) <= 1).all()


@pytest.mark.parametrize("width", [1, 3, 9, 37, 130])
def test_the_point_that_sets_a_quantile_is_accepted_at_any_width(width):
    for seed in range(20):
        rows = np.random.default_rng(seed).normal(size=(20, width))
        detector = Hypersphere(policy="grow", radius_rule="quantile", false_alarms=0).fit(rows)
        assert detector.distance(rows).max() == 1
        assert detector.offer(rows, batch=True).all()


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_tables_are_matched_by_name(table):
    a, b = ROWS.T
    detector = Hypersphere().fit(table({"a": a, "b": 5 * b}))
    assert (detector.distance(table({"b": b, "a": a})) == detector.distance(ROWS)).all()
    with pytest.raises(ValueError, match="'y'"):
        detector.distance(table({"a": a, "b": b, "y": a}))


def test_a_category_never_seen_counts():
    table = pl.DataFrame({"size": ROWS[:, 0], "protocol": ["tcp", "udp"] * 30})
    known, unseen = (
        Hypersphere()
        .fit(table)
        .distance(table[:2].with_columns(size=0.0, protocol=pl.Series(["tcp", "icmp"])))
    )
    assert unseen > 1.5 * known


@policies
@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.parametrize("repeats", [1, 40])
def test_nothing_of_a_batch_with_a_bad_value_is_learned(policy, bad, batch, repeats):
    detector = Hypersphere(policy=policy, learns="all", sigmas=3).fit(ROWS[:10, :1])
    untouched = copy.deepcopy(detector)
    with pytest.raises(ValueError, match="row 3"):
        detector.offer([[1], [2], [bad], [3], [4]] * repeats, batch=batch)
    with pytest.raises(ValueError, match="NaN"):
        detector.offer([[bad]])
    for each in (detector, untouched):
        each.offer(ROWS[:, 1:])
    assert (detector.centroid, detector.radius) == (untouched.centroid, untouched.radius)


@pytest.mark.parametrize("rows", [[1.0, 2.0], [[1.0]], [[[1.0, 2.0]]], [["a", "b"]], None])
def test_a_wrong_shape_is_refused(rows):
    with pytest.raises(ValueError):  # noqa: PT011
        Hypersphere().fit(ROWS).offer(rows)


def test_a_failed_fit_leaves_the_detector_as_it_was():
    detector = Hypersphere().fit(ROWS)
    with pytest.raises(ValueError, match="row 2"):
        detector.fit([[1.0], [np.nan], [2.0]])
    assert detector.centroid == pytest.approx(ROWS.mean(axis=0))


@geometries
@pytest.mark.parametrize("learns", ["accepted", "clipped", "all"])
def test_a_value_that_overflows_raises_an_alarm_and_does_no_harm(geometry, learns):
    detector = Hypersphere(geometry=geometry, learns=learns, sigmas=3).fit(ROWS / 100)
    assert detector.offer([[1e308, -1e308], [0, 0]]).tolist() == [False, True]


def test_the_variance_of_equal_values_is_exactly_zero():
    detector = Hypersphere(policy="oldest-out", sigmas=3, learns="all").fit([[58], [56], [57]])
    detector.offer([[57], [55], [55], [55]])
    assert detector.radius == 0
    assert detector.distance([[55], [55.1]]).tolist() == [0, np.inf]


def test_a_window_forgets_a_huge_value_completely():
    detector = Hypersphere(
        policy="oldest-out", window=10, geometry="euclidean", sigmas=1, learns="all"
    )
    detector.fit(ROWS[:, :1]).offer(np.vstack([[[1e18]], ROWS[:10, 1:]]))
    assert detector.centroid[0] == pytest.approx(ROWS[:10, 1].mean(), abs=1e-12)
    assert detector.radius == pytest.approx(ROWS[:10, 1].std())


def test_a_baseline_inflated_by_bursts_accepts_the_target_for_free():
    detector = Hypersphere(sigmas=3).fit([[900 - 9000], [900 + 9000]])
    assert certify(detector, Threat([20_000])).floor == 0
    assert simulate(detector, Threat([20_000])).records.shape == (0, 1)


def test_rounding_far_from_the_origin_does_not_beat_the_floor():
    detector = Hypersphere(window=5000, geometry="euclidean", radius=1).fit(np.full((5000, 1), 1e9))
    assert certify(detector, Threat([1e9 + 3])).floor == 10_000
    for _ in range(9_999):
        edge = detector.centroid + 1
        assert detector.offer([edge]).all() or detector.offer([np.nextafter(edge, 0)]).all()
    assert detector.distance([[1e9 + 3]])[0] > 1


def test_the_radius_is_set_on_rows_that_the_covariance_has_not_seen():
    rows = np.random.default_rng(1).normal(size=(1200, 10)) @ np.random.default_rng(2).normal(
        size=(10, 150)
    )
    rows += np.random.default_rng(3).normal(size=rows.shape)
    detector = Hypersphere(geometry="mahalanobis", false_alarms=0.05).fit(rows[:200])
    assert (detector.distance(rows[200:]) > 1).mean() < 0.12


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"policy": "newest-out"}, "unknown `policy`"),
        ({"window": 1.5}, "whole number"),
        ({"window": 61}, "larger than the 60"),
        ({"radius": -1}, "above 0"),
        ({"radius": np.nan}, "finite"),
        ({"radius": 1, "sigmas": 3}, "contradicts"),
        ({"radius_rule": "quantile"}, "stores no points"),
        ({"policy": "grow", "radius_rule": "mad"}, "one number column"),
        ({"policy": "grow", "leak": 0.1}, "`leak` needs"),
        ({"geometry": [[1, 2], [2, 1]]}, "positive definite"),
        ({"geometry": [[1, 1], [1, 1]]}, "positive definite"),
        ({"geometry": [[1, 0.5], [0, 1]]}, "symmetric"),
        ({"geometry": np.eye(3)}, "2 by 2"),
    ],
)
def test_bad_options_name_their_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        Hypersphere(**options).fit(ROWS)
