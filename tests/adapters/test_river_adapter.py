"""The River adapter keeps that library's contract, and the hardened limit."""

import copy
import math
import pickle

import numpy as np
import polars as pl
import pytest
from river import anomaly, checks, compose, datasets, preprocessing

from poisonbound import hardened
from poisonbound.adapters.river import HypersphereDetector

ROWS = np.random.default_rng(0).normal(size=(600, 2))
RECORDS = [{"a": a, "b": b} for a, b in ROWS.tolist()]


def taught(model, records):
    for record in records:
        model.learn_one(record)
    return model


def test_it_passes_rivers_checks_with_packaged_data_in_place_of_a_download(monkeypatch):
    monkeypatch.setattr(datasets, "CreditCard", datasets.Shuttle)
    checks.check_estimator(HypersphereDetector(warm_up=100))


def test_it_is_the_hardened_detector():
    adapter, detector = taught(HypersphereDetector(warm_up=200), RECORDS), hardened(ROWS[:200])
    detector.offer(ROWS[200:])
    assert [adapter.score_one(x) for x in RECORDS] == pytest.approx(detector.distance(ROWS))


def test_a_value_is_read_in_the_fitted_unit_and_no_other():
    values = (20 + ROWS[:60, 0]).round(1).tolist()
    with_unit = taught(HypersphereDetector(warm_up=50), [{"room": f"{x} °C"} for x in values])
    plain = taught(HypersphereDetector(warm_up=50), [{"room": x} for x in values])
    for degrees in (20, 35):
        expected = plain.score_one({"room": degrees})
        assert with_unit.score_one({"room": f"{degrees} °C"}) == pytest.approx(expected)
        assert with_unit.score_one({"room": degrees}) == pytest.approx(expected)
    with pytest.raises(ValueError, match="unit is '°C'"):
        with_unit.learn_one({"room": "68 °F"})


def test_scores_are_0_until_it_is_warm():
    detector = HypersphereDetector(warm_up=50)
    assert detector.score_one({"a": 1e9, "b": 0}) == 0
    assert taught(detector, RECORDS[:49]).score_one({"a": 1e9, "b": 0}) == 0
    assert taught(detector, RECORDS[49:50]).score_one({"a": 1e9, "b": 0}) > 1e6


def test_warm_up_scores_never_enter_the_quantile():
    detector = HypersphereDetector(warm_up=20, geometry="euclidean", false_alarms=0.1)
    assert [detector.score_one({"x": 5}) for _ in range(90)] == [0] * 90
    taught(detector, [{"x": sign * size} for size in range(1, 11) for sign in (1, -1)])
    # The ninth of the distances 1 to 10, measured from the centroid of the other 19 records.
    assert detector.detector.radius == pytest.approx(9 * 20 / 19)


@pytest.mark.parametrize("learned", [10, 100])
@pytest.mark.parametrize(
    ("record", "named"),
    [
        ({"a": math.nan, "b": 0}, "'a'"),
        ({"a": 0, "b": math.inf}, "'b'"),
        ({"a": 10**400, "b": 0}, "'a'"),
        ({"a": None, "b": 0}, "'a'"),
        ({"a": "high", "b": 0}, "'a'"),
        ({"a": 0, "b": 0, "y": 0}, "'y'"),
        ({"a": 0, "y": 0}, "'y'"),
        ({"a": 0}, "'b'"),
    ],
)
def test_a_bad_record_is_named_and_changes_nothing(learned, record, named):
    detector = taught(HypersphereDetector(warm_up=50), RECORDS[:learned])
    clean = copy.deepcopy(detector)
    with pytest.raises(ValueError, match=named):
        detector.learn_one(record)
    scores = [taught(each, RECORDS).score_one(RECORDS[0]) for each in (detector, clean)]
    assert scores[0] == scores[1] > 0


def test_a_bad_first_record_does_not_fix_the_features():
    detector = HypersphereDetector(warm_up=50)
    with pytest.raises(ValueError, match="'c'"):
        detector.learn_one({"c": math.nan})
    assert taught(detector, RECORDS).score_one(RECORDS[0]) > 0


def test_a_copy_learns_on_its_own():
    detector = taught(HypersphereDetector(warm_up=50), RECORDS[:100])
    before = detector.score_one(RECORDS[0])
    copied = taught(pickle.loads(pickle.dumps(detector)), RECORDS)
    assert detector.score_one(RECORDS[0]) == before != copied.score_one(RECORDS[0])
    assert taught(detector, RECORDS).score_one(RECORDS[0]) == copied.score_one(RECORDS[0])


def test_it_follows_its_detector_through_a_refit():
    adapter = taught(HypersphereDetector(warm_up=50), RECORDS[:50])
    adapter.detector.fit(pl.DataFrame(RECORDS) + 100)
    assert adapter.score_one({"a": 100, "b": 100}) < 1


def test_text_is_a_category_and_any_key_is_a_feature():
    records = [{0: a, "id": b, "port": "ab"[a > 0]} for a, b in ROWS.tolist()]
    detector = taught(HypersphereDetector(warm_up=500), records)
    usual = detector.score_one({0: 0, "id": 0, "port": "a"})
    assert usual < detector.score_one({0: 0, "id": 0, "port": "z"})
    assert detector.score_one({0: 0, "id": 9, "port": "a"}) > 1


@pytest.mark.parametrize(
    "wrap",
    [
        lambda detector: anomaly.ThresholdFilter(compose.Select("a") | detector, threshold=1),
        lambda detector: anomaly.QuantileFilter(detector, q=0.99, protect_anomaly_detector=False),
        lambda detector: anomaly.QuantileFilter(preprocessing.MinMaxScaler() | detector, q=0.99),
    ],
)
def test_it_works_in_pipelines_and_filters(wrap):
    model = taught(wrap(HypersphereDetector(warm_up=100)), RECORDS * 3)
    assert model.classify(model.score_one({"a": 30, "b": 0}))
    assert not model.classify(model.score_one({"a": 0, "b": 0}))


@pytest.mark.parametrize("options", [{"warm_up": 1}, {"window": 2000}, {"false_alarms": 2}])
def test_a_bad_option_is_refused_at_once(options):
    with pytest.raises(ValueError, match=r"warm_up|window|false_alarms"):
        HypersphereDetector(**options)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [np.float16, np.float32, np.longdouble])
def test_every_float_type_is_treated_like_float64(kind):
    values = np.random.default_rng(0).normal(40_000, 500, (60, 2)).astype(kind)
    narrow, wide = HypersphereDetector(warm_up=30), HypersphereDetector(warm_up=30)
    for a, b in values:
        record, same = {"a": a, "b": b}, {"a": float(a), "b": float(b)}
        assert narrow.score_one(record) == wide.score_one(same)
        narrow.learn_one(record)
        wide.learn_one(same)
    for bad in ("inf", "-inf", "nan"):
        for method in (narrow.score_one, narrow.learn_one):
            with pytest.raises(ValueError, match="finite"):
                method({"a": kind(bad), "b": kind(1)})
    assert narrow.score_one(record) == wide.score_one(same) > 0
