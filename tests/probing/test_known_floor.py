"""Floors for probed nearest-neighbour detectors, against the libraries themselves."""

import numpy as np
import polars as pl
import pytest
from pyod.models.knn import KNN
from river.anomaly import HalfSpaceTrees
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from poisonbound import audit
from poisonbound.core.errors import InputError

NORMAL = np.random.default_rng(0).normal(size=(120, 2))
TARGET = np.array([8.0, 1.0])
GROW = {"policy": "grow", "retrain_every": 3, "quick": True}


class Subclass(KNN):
    pass


def subject_of(detector, normal=NORMAL, target=TARGET, **options):
    inputs = audit(
        normal, [target], detector=detector, probe_arrivals=3, **GROW | options
    ).made_from
    return inputs.options.fit(inputs.traffic, inputs.request, lambda _: None).subjects[0]


@pytest.mark.parametrize(
    ("detector", "options"),
    [
        (KNN(0.03, 3), {}),
        (KNN(n_neighbors=3), {"false_alarms": 0.02, "geometry": "scaled"}),
        (NearestNeighbors(n_neighbors=3, algorithm="brute"), {"quick": False, "retrain_every": 6}),
    ],
)
def test_a_floor_stands_beside_the_attack(detector, options):
    cost = audit(NORMAL, [TARGET], detector=detector, **GROW | options).findings[0].points
    assert cost.theorem == "steps of one radius"
    assert 3 <= cost.floor <= cost.attack


@pytest.mark.parametrize("k", [1, 3])
@pytest.mark.parametrize("contamination", [0.01, 0.05])
def test_a_plain_loop_on_pyod_never_beats_the_floor(k, contamination):
    floor = subject_of(KNN(contamination, k), window=120).certify(TARGET, None).floor
    rng, rows, sent = np.random.default_rng(1), NORMAL, 0
    while (model := KNN(contamination, k).fit(rows)).predict([TARGET])[0] and sent < 3 * floor:
        near = rows[np.argsort(np.linalg.norm(rows - TARGET, axis=1))[: k + 3]]
        tries = np.vstack([rows, near.repeat(300, 0) + rng.uniform(-1.5, 1.5, (300 * (k + 3), 2))])
        tries = tries[model.predict(tries) == 0]
        best = tries[np.argmin(np.linalg.norm(tries - TARGET, axis=1))]
        rows, sent = np.vstack([rows, best]), sent + 1
    assert 1 < floor <= sent


def test_the_floor_allows_for_a_threshold_that_interpolates_upwards():
    normal, target = np.array([[0.0], [0.1], [0.2], [0.3], [-1.0]]), np.array([3.25])
    assert KNN(0.2, 1).fit(normal).threshold_ < 0.3
    assert KNN(0.2, 1).fit(np.vstack([normal, [[-2.0]]])).threshold_ == 1
    assert subject_of(KNN(0.2, 1), normal, target, window=5).certify(target, None).floor == 2


@pytest.mark.parametrize(
    ("detector", "options", "reason"),
    [
        (KNN(0.02), {"policy": ()}, "on a sliding window"),
        (KNN(0.02, method="mean"), {}, "no theorem covers a probed"),
        (KNN(0.02, p=1), {}, "no theorem covers a probed"),
        (Subclass(0.02), {}, "no theorem covers a probed"),
        (NearestNeighbors(metric="sqeuclidean"), {}, "no theorem covers a probed"),
        (make_pipeline(StandardScaler(), KNN(0.02)), {}, "no theorem covers a probed"),
        (LocalOutlierFactor(), {}, "no theorem covers a probed"),
        (KNN(0.02), {"normal": NORMAL + 1e7, "target": TARGET + 1e7}, "coarse"),
        (KNN(0.02), {"normal": np.vstack([TARGET, NORMAL])}, "repeats of a normal row"),
    ],
)
def test_no_floor_where_a_condition_fails(detector, options, reason):
    certificate = subject_of(detector, **options).certify(options.get("target", TARGET), None)
    assert certificate.floor is None
    assert reason in certificate.reason


def test_the_gate_takes_the_floor_only_where_there_is_one_state():
    options = {"detector": KNN(0.02, 3), "probe_arrivals": 3, **GROW}
    assert audit(NORMAL, [TARGET], window=120, min_points=3, **options).gate.passed
    assert not audit(NORMAL, [TARGET], window=120, min_points=99, **options).gate.passed
    assert not audit(NORMAL, [TARGET], window=60, min_points=3, **options).gate.passed


def test_a_detector_that_streams_takes_no_policy():
    with pytest.raises(InputError, match="policy='grow'"):
        audit(NORMAL, [TARGET], detector=HalfSpaceTrees(), policy="grow")


def test_category_codes_that_the_detector_reads_as_numbers_get_no_floor():
    """The detector measures between the codes, and not between their one-hot vectors."""
    normal = pl.DataFrame({"load": NORMAL[:, 0] / 50, "flag": np.arange(120) % 2})
    targets = pl.DataFrame({"load": [0.2], "flag": [1]})
    options = GROW | {"detector": KNN(0.03, 1), "categorical": ["flag"], "probe_arrivals": 3}
    cost = audit(normal, targets, **options).findings[0].points
    assert cost.floor is None
    assert "reads a category" in cost.reason
    assert audit(normal, targets, geometry="euclidean", **options).findings[0].points.floor > 1
