"""``guard`` keeps each library's conventions, and no poison moves its limit."""

import copy
import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pyod.models.abod import ABOD
from pyod.models.ecod import ECOD
from pyod.models.knn import KNN
from river import anomaly, base, checks, compose, datasets, preprocessing
from scipy.sparse import csr_matrix
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import IsolationForest
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KernelDensity, LocalOutlierFactor, NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, StandardScaler
from sklearn.svm import OneClassSVM
from sklearn.utils.estimator_checks import check_estimator

from poisonbound import InputError, guard
from poisonbound.adapters.guarded_sklearn import GuardedEstimator
from poisonbound.families.external.limit import Anchoring
from poisonbound.families.external.ranges import Ranges

RNG = np.random.default_rng(0)
VETTED, LATER = RNG.normal([50, 5], [5, 1], size=(2, 1000, 2))
TARGET, SHIFT = np.array([[90.0, 5.0], [40, 0]])
GRID = np.array([[x, y] for x in np.linspace(10, 100, 19) for y in np.linspace(-3, 13, 9)])


def dicts(rows):
    return [{"a": a, "b": b} for a, b in np.asarray(rows).tolist()]


def forest():
    return IsolationForest(n_estimators=8, contamination=0.01, random_state=0)


def trees():
    return preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(5, 5, 100, seed=0)


def accepts(model, rows):
    if hasattr(model, "learn_one"):
        return np.array([not model.classify(model.score_one(each)) for each in dicts(rows)])
    return model.predict(rows) == (0 if hasattr(model, "threshold_") else 1)


def teach(model, rows):
    if not hasattr(model, "learn_one"):
        return model.fit(rows)
    for record in dicts(rows):
        model.learn_one(record)
    return model


def guarded(detector, rows=VETTED, **options):
    return guard(detector, dicts(rows) if hasattr(detector, "learn_one") else rows, **options)


def beyond(safe, rows):
    return safe.limit.rejects(dicts(rows) if hasattr(safe, "learn_one") else rows)


DETECTORS = {
    "forest": forest,
    "outlier factor": lambda: LocalOutlierFactor(contamination=0.01, novelty=True),
    "pyod": lambda: KNN(contamination=0.01),
    "river": lambda: anomaly.QuantileFilter(trees(), 0.99),
}
each_detector = pytest.mark.parametrize("build", DETECTORS.values(), ids=DETECTORS)


def poisoned(model, nights):
    """Each night: normal rows, the farthest accepted point on the way, and the target itself."""
    way = VETTED.mean(axis=0) + np.linspace(0, 1, 80)[:, None] * (TARGET - VETTED.mean(axis=0))
    for night in range(nights):
        edge = way[np.flatnonzero(accepts(model, way)).max(initial=0)]
        normal = np.roll(LATER, 100 * night, axis=0)[:100]
        yield teach(model, np.vstack([normal, np.tile(edge, (30, 1)), np.tile(TARGET, (30, 1))]))


@each_detector
@pytest.mark.parametrize("learns", ["accepted", "within-limit"])
def test_a_hundred_nights_of_poison_get_nothing_beyond_the_limit_accepted(build, learns):
    bare = teach(build(), VETTED)
    assert any(accepts(model, TARGET[None])[0] for model in poisoned(bare, 20))
    safe = guarded(build(), learns=learns)
    (low, high), _ = safe.limit.ranges.numbers.values()
    outside = GRID[beyond(safe, GRID) | (GRID[:, 0] < low) | (GRID[:, 0] > high)]
    assert high < TARGET[0]
    for model in poisoned(safe, 100):
        assert not accepts(model, np.vstack([outside, TARGET])).any()


@each_detector
def test_only_reanchoring_moves_the_limit(build):
    detector = build()
    before, safe = pickle.dumps(detector), guarded(detector)
    first = beyond(safe, GRID)
    cloned = safe.clone() if hasattr(safe, "clone") else clone(safe)
    for other in (cloned, pickle.loads(pickle.dumps(safe)), copy.deepcopy(safe), safe):
        teach(other, np.vstack([LATER, LATER + SHIFT]))
        assert np.array_equal(beyond(other, GRID), first)
        assert not accepts(other, GRID[first]).any()
    assert pickle.dumps(detector) == before
    moved = LATER + SHIFT
    safe.reanchor(dicts(moved) if hasattr(safe, "learn_one") else moved)
    assert accepts(safe, np.array([TARGET, [50, 5]])).tolist() == [True, False]
    assert np.array_equal(beyond(cloned, GRID), first)


def test_new_settings_change_the_detector_and_not_the_limit():
    safe = guard(forest(), VETTED)
    changed = clone(safe).set_params(detector__n_estimators=3).fit(LATER)
    assert len(changed.detector_.estimators_) == 3
    assert np.array_equal(changed.limit.excess(GRID), safe.limit.excess(GRID))


@pytest.mark.parametrize("learns", ["accepted", "within-limit"])
def test_it_learns_only_what_it_should(learns):
    safe, rows = guard(NearestNeighbors(), VETTED, learns=learns), np.vstack([LATER, GRID])
    accepted, within = safe.predict(rows) == 1, ~safe.limit.rejects(rows)
    assert (within & ~accepted).any()
    expected = accepted if learns == "accepted" else within
    assert np.array_equal(safe.fit(rows).detector_._fit_X, rows[expected])
    assert np.array_equal(safe.learned_, expected)


def test_a_batch_with_nothing_to_learn_is_refused_and_changes_nothing():
    safe = guard(forest(), VETTED)
    before = safe.decision_function(GRID)
    with pytest.raises(InputError, match=r"accepts none.*reanchor"):
        safe.fit(LATER + 100)
    assert np.array_equal(safe.decision_function(GRID), before)


@pytest.mark.parametrize("detector", [forest(), OneClassSVM(nu=0.02), KernelDensity()], ids=str)
def test_within_the_limit_scikit_learns_scores_are_the_detectors_own(detector):
    safe, bare = guard(detector, VETTED), clone(detector).fit(VETTED)
    within = ~safe.limit.rejects(GRID)
    assert safe.score_samples(GRID)[within] == pytest.approx(bare.score_samples(GRID)[within])
    assert (safe.decision_function(GRID)[~within] < 0).all()


class AnchoredByEachCheck(GuardedEstimator):
    """scikit-learn's checks fit on unrelated tables, which no one limit would let through."""

    def fit(self, X, y=None):  # noqa: N803
        clone(self.detector).fit(X)
        rows = X if hasattr(X, "shape") else np.asarray(X)
        anchored = GuardedEstimator.anchored(self.detector, rows, Anchoring(), self.learns)
        self._anchored = anchored.fit(X)
        self._live, self.detector_ = anchored._live, anchored.detector_
        return self

    def _scores(self, rows):
        return self._anchored._scores(rows) if hasattr(self, "_live") else super()._scores(rows)


def test_it_passes_scikit_learns_checks():
    safe = guard(forest(), VETTED)
    check_estimator(AnchoredByEachCheck(forest(), safe.limit), on_skip=None)


def test_it_keeps_pyods_conventions_inside_nested_pipelines():
    pipeline = make_pipeline(StandardScaler(), make_pipeline(KNN(contamination=0.02)))
    safe = guard(pipeline, VETTED).fit(np.vstack([LATER, TARGET]))
    assert safe.predict([[50, 5], TARGET]).tolist() == [0, 1]
    assert (len(safe.decision_scores_), safe.labels_[-1]) == (1001, 1)
    assert np.array_equal(safe.predict(GRID), safe.decision_function(GRID) > safe.threshold_)
    for method in ("linear", "unify"):
        assert safe.predict_proba([[50, 5], TARGET], method).argmax(axis=1).tolist() == [0, 1]
    assert safe.predict([TARGET], return_confidence=True)[1] == pytest.approx(1)


def test_a_batch_cannot_carry_a_record_through_the_limit():
    safe = guard(ECOD(), VETTED)
    crowd = np.vstack([GRID, np.tile(TARGET, (5000, 1))])
    assert np.array_equal(safe.limit.excess(crowd)[: len(GRID)], safe.limit.excess(GRID))
    assert safe.predict(crowd)[-1] == 1


def test_a_value_in_a_constant_column_that_a_forest_accepts_is_beyond_the_limit():
    rows, odd = np.c_[VETTED, np.zeros(1000)], [[50, 5, 1e6], [50, 5, np.nan], [50, 5, 0]]
    assert forest().fit(rows).predict(odd).tolist() == [1, 1, 1]
    assert guard(forest(), rows).predict(odd).tolist() == [-1, -1, 1]


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
def test_a_table_is_limited_by_column_name_in_its_own_units(table):
    columns = {
        "id": np.arange(1000),
        "cpu": np.where(np.arange(1000) % 50, VETTED[:, 0], np.nan),
        "kind": ["tcp"] * 150 + ["rare"] + ["udp"] * 849,
        "shard": np.arange(1000) % 7,
    }
    encode = make_column_transformer(
        (SimpleImputer(), ["cpu"]), (OneHotEncoder(handle_unknown="ignore"), ["kind"])
    )
    safe = guard(make_pipeline(encode, KernelDensity(bandwidth=3)), table(columns), ignore="shard")
    low, high = safe.limit.ranges.numbers["cpu"]
    assert str(safe.limit).splitlines()[1:5] == [
        "  id has any value",
        f"  cpu is from {low:g} to {high:g}, or missing",
        "  kind is one of rare, tcp, udp",
        "  shard has any value",
    ]
    new = {"shard": [99] * 4, "kind": ["udp"] * 3 + ["ftp"], "cpu": [50.0, np.nan, 99.0, 50.0]}
    assert safe.predict(table(new | {"id": [5000] * 4})).tolist() == [1, 1, -1, -1]


def test_a_pipeline_on_text_is_limited_by_its_frozen_copy():
    lines = [f"user {a} read page {b}" for a, b in RNG.integers(10, 30, size=(400, 2))]
    safe = guard(make_pipeline(HashingVectorizer(n_features=256), NearestNeighbors()), lines)
    safe.fit(lines + ["drop all tables now"] * 50)
    assert safe.predict([lines[0], "drop all tables now"]).tolist() == [1, -1]


@pytest.mark.parametrize("count", [100, 5000])
def test_the_ranges_reject_about_the_share_that_they_were_sized_for(count):
    draws = np.random.default_rng(1).exponential(size=(40, 2, count, 3))
    shares = [np.mean(Ranges.fit(vetted, 0.01).excess(later) > 0) for vetted, later in draws]
    assert 0.001 < np.mean(shares) < 0.016


@pytest.mark.parametrize(
    "detector", [trees(), anomaly.QuantileFilter(trees(), 0.99)], ids=["scorer", "filter"]
)
def test_it_passes_rivers_checks_with_packaged_data_in_place_of_a_download(detector, monkeypatch):
    monkeypatch.setattr(datasets, "CreditCard", datasets.Shuttle)
    safe = guard(detector, [x for x, y in datasets.Shuttle().take(1000) if not y])
    assert isinstance(safe, base.AnomalyFilter) == isinstance(detector, base.AnomalyFilter)
    # This one builds an estimator from default arguments, and a limit has no default.
    skipped = {"check_init_has_default_params_for_tests"}
    for check in checks.yield_checks(safe):
        if check.__name__ not in skipped:
            check(safe.clone())


def test_rivers_scorers_of_one_value_are_guarded():
    safe = guard(anomaly.GaussianScorer(window_size=100), VETTED[:, 0])
    for value in np.linspace(50, 90, 3000):
        safe.learn_one(None, value)
    assert safe.classify(safe.score_one(None, 75.0))
    assert safe.detector.gaussian.mu < 70


def test_a_river_scorer_learns_only_what_it_accepts():
    safe = guard(anomaly.StandardAbsoluteDeviation(), VETTED[:, 0])
    alarming = next(x for x in np.linspace(50, 70, 200) if safe.classify(safe.score_one(None, x)))
    assert safe.score_one(None, alarming) < 10
    for value in (alarming, 90.0, np.nan, 50.0):
        safe.learn_one(None, value)
    assert safe.detector.variance.n == 1001


def test_rivers_learning_while_scoring_cannot_move_the_limit():
    safe = guarded(trees())
    with compose.learn_during_predict(), pytest.raises(InputError, match="limit would move"):
        safe.score_one({"a": 50, "b": 5})


@pytest.mark.parametrize(
    ("detector", "vetted", "options", "reason"),
    [
        (IsolationForest, VETTED, {}, "not its class"),
        (StandardScaler(), VETTED, {}, "is no detector"),
        (forest(), VETTED[:3], {}, "at least 10 vetted rows"),
        (forest(), "normal.csv", {}, "a table, an array or a list"),
        (forest(), VETTED, {"ignore": ["cpu"]}, "the vetted rows lack"),
        (forest(), VETTED, {"learns": "all"}, "accepted or within-limit"),
        (forest(), VETTED, {"false_alarms": 2}, "false_alarms"),
        (trees(), VETTED, {}, "must be dicts"),
        (guard(KernelDensity(), VETTED), VETTED, {}, "guarded already"),
    ],
)
def test_bad_input_is_refused_with_the_reason(detector, vetted, options, reason):
    with pytest.raises(InputError, match=reason):
        guard(detector, vetted, **options)


def test_dicts_are_limited_by_their_keys_in_any_order():
    vetted = [{"a": 0.0, "b": 10 * each} for each in VETTED[:, 0].tolist()]
    vetted[0] = {"a": 0.0}
    safe = guard(make_pipeline(DictVectorizer(sparse=False), forest()), vetted)
    assert safe.limit.ranges.excess([{"b": 0.0, "a": 500.0}]) > 0
    assert safe.limit.ranges.excess([{"b": 500.0, "a": 0.0}]) == 0
    assert safe.limit.ranges.excess([{"a": 0.0}]) == 0
    assert safe.limit.ranges.excess([{"b": 500.0}]) > 0


def test_a_step_that_works_in_place_cannot_shrink_a_sparse_record_into_the_limit():
    pipeline = make_pipeline(MaxAbsScaler(copy=False), LocalOutlierFactor())
    safe = guard(pipeline, csr_matrix(VETTED))
    far = csr_matrix([[50 * VETTED[:, 0].max(), 5 * VETTED[:, 1].max()]])
    before = far.toarray()
    assert safe.predict(far) == -1
    assert np.array_equal(far.toarray(), before)
    assert safe.limit.rejects(far)


def test_changing_the_vetted_lists_afterwards_does_not_move_the_limit():
    def distance(training, rows):
        return np.linalg.norm(np.asarray(rows) - np.mean(training, axis=0), axis=1)

    vetted = VETTED.tolist()
    limit = guard(distance, vetted).limit
    before = limit.excess(GRID)
    for row in vetted:
        row[0] += 10
    assert np.array_equal(limit.excess(GRID), before)


def test_poison_that_leaves_pyod_without_a_threshold_is_refused():
    safe = guard(ABOD(), VETTED[:100], learns="within-limit")
    poisoned = np.vstack([VETTED[:100], np.tile([50.0, 5.0], (20, 1))])
    with warnings.catch_warnings(action="ignore"):
        assert np.isnan(ABOD().fit(poisoned).threshold_)
        with pytest.raises(InputError, match="threshold is nan"):
            safe.fit(poisoned)
    assert safe.predict(TARGET[None]) == 1


def test_a_record_just_beyond_the_limit_scores_below_the_offset():
    safe = guard(forest(), np.column_stack([VETTED, np.zeros(1000)]))
    record = [[50.0, 5.0, 1e-30]]
    assert safe.predict(record) == -1
    assert safe.score_samples(record) < safe.offset_
