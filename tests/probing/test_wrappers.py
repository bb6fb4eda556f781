import pickle

import numpy as np
import pytest
from pyod.models.ecod import ECOD
from pyod.models.knn import KNN
from river import anomaly, preprocessing
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KernelDensity, LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from poisonbound import audit
from poisonbound.families.external.probe import Probe
from poisonbound.families.external.stream_model import started
from poisonbound.features.encoding import Encoding
from tests.probing import detectors
from tests.probing.detectors import NORMAL, TARGET

FAR = np.array([[40.0, 2000.0]])


def wrapped(detector, form="scaled", **options):
    return (
        Probe.checked(detector, form=form, **options)
        .environment(Encoding.fit(NORMAL), NORMAL, 300, FAR)
        .detector
    )


def trees():
    return anomaly.HalfSpaceTrees(n_trees=5, height=5, window_size=100)


LIBRARY_DETECTORS = {
    "forest": lambda: IsolationForest(n_estimators=10, contamination=0.02),
    "outlier factor without novelty": LocalOutlierFactor,
    "density without a threshold": KernelDensity,
    "pyod": lambda: KNN(contamination=0.02),
    "pyod in a pipeline": lambda: make_pipeline(StandardScaler(), KNN(contamination=0.02)),
    "forest in a pipeline": lambda: make_pipeline(
        StandardScaler(), IsolationForest(n_estimators=9)
    ),
    "river scorer": trees,
    "river filter": lambda: anomaly.QuantileFilter(trees(), q=0.95),
    "river pipeline": lambda: preprocessing.MinMaxScaler() | anomaly.QuantileFilter(trees(), 0.95),
}


@pytest.mark.parametrize("build", LIBRARY_DETECTORS.values(), ids=LIBRARY_DETECTORS)
def test_every_library_scores_the_same_way_up_and_leaves_the_users_object_alone(build):
    detector = build()
    before = pickle.dumps(detector)
    copy = wrapped(detector)
    scores, accepted = copy.judge(np.vstack([NORMAL.mean(axis=0), FAR]))
    assert scores[0] < scores[1]
    assert accepted.tolist() == [True, False]
    copy.retrain(NORMAL[:5], np.ones(5, bool))
    assert pickle.dumps(detector) == before


@pytest.mark.parametrize("build", [lambda: IsolationForest(n_estimators=10), trees])
def test_the_seed_fills_in_for_a_missing_one(build):
    first, again, other = (wrapped(build(), seed=seed).judge(NORMAL).scores for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("model", "normal_label"), [(IsolationForest(n_estimators=10, random_state=3), 1), (KNN(), 0)]
)
def test_verdicts_are_those_of_the_models_own_predict(model, normal_label):
    verdicts = wrapped(model, form="polars").judge(NORMAL[:300])
    expected = model.fit(NORMAL[300:]).predict(NORMAL[:300]) == normal_label
    assert np.array_equal(verdicts.accepted, expected)
    assert not expected.all()


def test_false_alarms_replace_the_models_own_threshold():
    assert wrapped(detectors.Ball(), false_alarms=0.1).judge(NORMAL[300:]).accepted.sum() == 270


@pytest.mark.parametrize("model", [ECOD(), detectors.Ranking()])
def test_a_row_scores_the_same_alone_and_in_a_batch(model):
    copy = wrapped(model)
    batch = np.vstack([FAR, FAR + NORMAL[:20]])
    assert copy.judge(batch).scores[0] == copy.judge(FAR).scores[0]


def test_warm_up_scores_never_enter_the_quantile():
    assert started(detectors.Counting(), [{"x": 0.0}] * 100, 0.1)[1].threshold == 9


@pytest.mark.parametrize(
    ("detector", "reason"),
    [
        (object(), "object is no detector"),
        (StandardScaler(), "StandardScaler is no detector"),
        (IsolationForest, r"IsolationForest\(\), and not its class"),
        (LogisticRegression(), "LogisticRegression cannot be probed: it failed to fit"),
        (IsolationForest(n_estimators=-1), "failed to fit.*n_estimators"),
        (detectors.RandomScores(), "scores do not repeat"),
        (detectors.RandomFits(), "give it a seed"),
        (detectors.NaNScores(), "NaN"),
        (detectors.WrongLabels(), "predict and decision_function"),
        (detectors.Ball(0.1), r"rejects \d+% of the normal rows"),
        (detectors.Ball(100), "accepts every target"),
        (anomaly.HalfSpaceTrees(height=3, window_size=400), "larger `window`"),
    ],
)
def test_an_unsound_detector_is_refused_with_the_reason(detector, reason):
    with pytest.raises(ValueError, match=reason):
        audit(NORMAL, [TARGET], detector=detector, geometry="scaled")


def test_a_filter_keeps_its_threshold():
    with pytest.raises(ValueError, match="`false_alarms` contradicts"):
        wrapped(anomaly.QuantileFilter(trees(), q=0.9), false_alarms=0.1)
