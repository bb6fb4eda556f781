"""The scikit-learn adapter keeps that library's contract, and the hardened limit."""

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from poisonbound import hardened
from poisonbound.adapters.sklearn import HypersphereDetector

NORMAL = np.random.default_rng(0).normal(size=(2000, 3))


def test_it_passes_scikit_learns_checks():
    check_estimator(HypersphereDetector(), on_skip=None)
    check_dataframe_column_names_consistency("HypersphereDetector", HypersphereDetector())


def test_it_works_in_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), HypersphereDetector()).fit(NORMAL)
    assert pipeline.predict([[0, 0, 0], [9, 0, 0]]).tolist() == [1, -1]
    assert (pipeline.predict(NORMAL) == -1).mean() == pytest.approx(0.01, abs=0.005)


def test_it_is_the_hardened_detector():
    adapter, detector = HypersphereDetector().partial_fit(NORMAL), hardened(NORMAL)
    adapter.partial_fit(NORMAL + 3)
    detector.offer(NORMAL + 3)
    assert np.array_equal(adapter.score_samples(NORMAL), -detector.distance(NORMAL))


def test_partial_fit_follows_only_as_far_as_the_budget():
    detector = HypersphereDetector(drift_budget=0.5).fit(NORMAL)
    away = -detector.score_samples([[20, 0, 0]])[0]
    detector.partial_fit(np.tile([20, 0, 0], (50_000, 1)))
    assert -detector.score_samples([[20, 0, 0]])[0] == pytest.approx(away - 0.5)


def test_every_column_is_a_feature_and_a_refusal_changes_nothing():
    frame = pd.DataFrame(NORMAL, columns=["id", "label", "x"])
    detector = HypersphereDetector().fit(frame)
    before = detector.score_samples(frame)
    assert detector.predict(frame[:1] + np.array([9, 0, 0])) == -1
    with pytest.raises(ValueError, match="radius of 0"):
        detector.fit(np.ones((5, 2)))
    with pytest.raises(ValueError, match="NaN"):
        detector.partial_fit(frame.mask(frame > 3))
    assert np.array_equal(detector.score_samples(frame), before)
