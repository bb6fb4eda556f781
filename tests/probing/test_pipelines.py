"""Probing detectors as people really build them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pyod.models.knn import KNN
from river import anomaly, compose, linear_model, preprocessing
from scipy.spatial import KDTree
from sklearn.compose import make_column_transformer
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from poisonbound import InputError, audit
from poisonbound.core.results import ExportFrom
from poisonbound.families.external.probe import Probe
from poisonbound.features.encoding import Encoding

RNG = np.random.default_rng(0)
PLAIN = RNG.normal(size=(600, 2))
TABLE = pd.DataFrame(
    {"size": RNG.lognormal(6, 0.3, 600), "load": PLAIN[:, 0], "kind": ["tcp", "udp"] * 300}
)
TARGET = pd.DataFrame({"size": [3000.0], "load": [0.0], "kind": ["tcp"]})


def trained(detector, rows=PLAIN, **options):
    probe = Probe.checked(detector, **options)
    return probe.environment(Encoding.fit(rows), rows, 300, rows[:1]).detector


def test_an_attack_on_a_column_transformer_works_on_the_users_own_pipeline():
    pipeline = make_pipeline(
        make_column_transformer(
            (make_pipeline(FunctionTransformer(np.log1p), StandardScaler()), ["size"]),
            (OneHotEncoder(), ["kind"]),
            remainder="passthrough",
        ),
        KNN(contamination=0.01),
    )
    found = audit(TABLE, TARGET, detector=pipeline, quick=True)
    window = TABLE[-300:]
    attack = pl.concat(found.made_from.attack_frames(found, ExportFrom.WEAKEST))
    for batch in attack.partition_by("round"):
        assert pipeline.fit(window).predict(TARGET) == 1
        rows = batch[list(TABLE)].to_pandas()
        window = pd.concat([window, rows[pipeline.predict(rows) == 0]])[-300:]
    assert pipeline.fit(window).predict(TARGET) == 0


@pytest.mark.parametrize("rows", [TABLE, pl.from_pandas(TABLE), TABLE[["size", "load"]].to_numpy()])
def test_the_detector_gets_the_rows_as_they_were_given(rows):
    seen = []

    def size(training, new):
        seen.append(training)
        return np.asarray(new)[:, 0].astype(float)

    target = TARGET if rows.shape[1] == 3 else [[3000.0, 0.0]]
    audit(rows, target, detector=size, quick=True, probe_arrivals=25)
    first = next(each for each in seen if len(each) == 300)
    assert type(first) is type(rows)
    assert np.array_equal(np.asarray(first), np.asarray(rows)[-300:])
    assert list(getattr(first, "columns", [])) == list(getattr(rows, "columns", []))


def test_a_detector_that_cannot_take_categories_is_told_how_to_get_numbers():
    with pytest.raises(InputError, match=r"failed to fit.*`geometry='scaled'`"):
        audit(TABLE, TARGET, detector=KNN())
    assert audit(TABLE, TARGET, detector=KNN(), geometry="scaled", probe_arrivals=25).probed.scaled


def nearest(training, rows):
    return KDTree(training).query(rows)[0]


@pytest.mark.parametrize(
    "detector",
    [
        NearestNeighbors(n_neighbors=1),
        make_pipeline(StandardScaler(), make_pipeline(NearestNeighbors())),
        make_pipeline(StandardScaler(), make_pipeline("passthrough", KNN(contamination=0.01))),
        nearest,
    ],
)
def test_other_kinds_of_detector_alarm_on_far_rows_and_few_others(detector):
    judged = trained(detector).judge(np.vstack([PLAIN[:300], [[7.0, 0.0]]])).accepted
    assert judged[:-1].mean() > 0.96
    assert not judged[-1]
    assert audit(PLAIN, [[5.0, 0.0]], detector=detector, quick=True).headline.cost.replayed


def test_a_function_of_the_rows_alone_gets_a_threshold():
    judged = trained(lambda rows: rows[:, 0], false_alarms=0.1).judge(PLAIN[300:])
    assert np.array_equal(judged.accepted, PLAIN[300:, 0] <= np.sort(PLAIN[300:, 0])[269])


def test_the_outlier_factors_threshold_comes_from_its_own_training_scores():
    own = LocalOutlierFactor(n_neighbors=3, novelty=True).fit(PLAIN[300:])
    threshold = np.sort(own.negative_outlier_factor_)[30]
    judged = trained(LocalOutlierFactor(n_neighbors=3), false_alarms=0.1).judge(PLAIN[:300])
    assert np.array_equal(judged.accepted, own.score_samples(PLAIN[:300]) >= threshold)


@pytest.mark.parametrize(
    "detector",
    [
        anomaly.GaussianScorer(window_size=100),
        anomaly.StandardAbsoluteDeviation(),
        anomaly.ThresholdFilter(anomaly.GaussianScorer(window_size=100), 0.995),
        compose.Select() | anomaly.QuantileFilter(anomaly.GaussianScorer(), 0.99),
    ],
    ids=str,
)
def test_rivers_scorers_of_one_value_are_attacked(detector):
    found = audit(pl.DataFrame({"cpu": PLAIN[:, 0]}), [[4.0]], detector=detector, quick=True)
    assert found.headline.cost.replayed
    assert found.probed.y == "cpu"


def test_queries_do_not_teach_a_detector_that_learns_by_scoring():
    model = preprocessing.StandardScaler() | linear_model.LinearRegression()
    detector = anomaly.ThresholdFilter(
        anomaly.PredictiveAnomalyDetection(model, warmup_period=9), 1
    )
    copy, far = trained(detector), np.array([[0.0, 5.0]])
    assert not copy.judge(np.tile(far, (200, 1))).accepted.any()
    copy.retrain(np.tile(far, (200, 1)), np.zeros(200, bool))
    assert copy.judge(far).accepted[0]


def plain_loop(rows, target, copies, batch):
    """Each night, some copies of the farthest accepted point on the way to the target."""
    window, way = rows[-batch:], np.linspace(0, 1, 400)[:, None] * target
    for night in range(20):
        model = KNN(contamination=0.01).fit(window)
        if not model.predict([target])[0]:
            return night * copies
        poison = np.tile(way[model.predict(way) == 0][-1], (copies, 1))
        clean = np.take(
            rows[-batch - 1 :: -1], range(night * batch, (night + 1) * batch), 0, mode="wrap"
        )
        window = np.vstack([window, clean[model.predict(clean) == 0][copies:], poison])[-batch:]
    return np.inf


def test_a_large_nightly_batch_needs_only_a_few_records_a_night():
    rows, target = np.random.default_rng(1).normal(size=(4000, 2)), np.array([5.0, 0.0])
    best = min(plain_loop(rows, target, copies, 1500) for copies in (5, 10, 20))
    found = audit(rows, [target], detector=KNN(contamination=0.01), retrain_every=1500)
    assert found.probed.window == 1500
    assert found.headline.cost.attack <= 1.5 * best < 150


def test_a_step_that_works_in_place_does_not_change_the_window():
    copy = trained(make_pipeline(StandardScaler(copy=False), KNN()), rows=PLAIN + 10)
    assert np.array_equal(copy.window, PLAIN[300:] + 10)
