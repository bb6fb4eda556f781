"""``audit --guarded``: what it calls unreachable, the deployed guard never accepts."""

import numpy as np
import pandas as pd
import pytest
from river import anomaly, preprocessing
from sklearn.compose import make_column_transformer
from sklearn.ensemble import IsolationForest
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KernelDensity, NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from poisonbound import InputError, Tally, audit, guard
from poisonbound.families.external.flat_columns import Flat
from poisonbound.families.external.query_strategies import STRATEGIES, Aim
from poisonbound.families.external.retraining_loop import Run

NORMAL = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 2)), columns=["x", "y"])
FAR = [[7.0, 0.0]]
GRID = pd.DataFrame(np.random.default_rng(1).uniform(-5, 5, (300, 2)), columns=["x", "y"])
SHORT = {"quick": True, "probe_arrivals": 100}
DETECTORS = {
    "unseeded forest": IsolationForest(n_estimators=8, contamination=0.02),
    "neighbours": make_pipeline(StandardScaler(), NearestNeighbors()),
    "river": preprocessing.MinMaxScaler()
    | anomaly.QuantileFilter(anomaly.HalfSpaceTrees(5, 5, 100), 0.95),
}


def subject_of(found):
    inputs = found.made_from
    return inputs.options.fit(inputs.traffic, inputs.request, lambda _: None).subjects[0]


@pytest.mark.parametrize("detector", DETECTORS.values(), ids=DETECTORS)
def test_the_audit_proves_what_the_guard_enforces_and_no_strategy_beats_it(detector):
    found = audit(NORMAL, GRID, detector=detector, guarded=True, **SHORT)
    rows = GRID.to_dict("records") if hasattr(detector, "learn_one") else GRID
    beyond, subject = guard(detector, NORMAL).limit.rejects(rows), subject_of(found)
    assert np.array_equal(np.isinf(subject.floors(GRID.to_numpy())), beyond)
    assert found.probed.guard.out_of_reach.count == beyond.sum() > 0
    outside = GRID.to_numpy()[beyond]
    nearest = outside[np.linalg.norm(outside, axis=1).argmin()]
    flat = Flat(np.full(2, np.nan), 1e9 * np.eye(2))
    aim = Aim(nearest, subject.traffic.encoding.domain(nearest), np.ones(2), flat)
    for strategy in STRATEGIES:
        run = Run(subject.environment, aim, strategy, 1)
        while not (run.succeeded or run.stopped):
            run.advance()
        assert not run.detector.judge(outside).accepted.any()


def test_a_gate_on_floors_passes_only_with_the_guard():
    gate = {"detector": NearestNeighbors(), "min_points": 10**6, "min_share": 0.5}
    assert not audit(NORMAL, FAR, probe_arrivals=25, **gate).gate.passed
    found = audit(NORMAL, FAR, guarded=True, **gate)
    assert found.gate.passed
    assert found.to_dict()["probed"]["guard"]["out_of_reach"] == {"count": 1, "of": 1}
    assert found.findings[0].points.unreachable
    assert "No amount of poison" in str(found)


def test_one_detected_target_within_the_limit_fails_the_gate_and_leads_the_report():
    safe = guard(IsolationForest(n_estimators=20, contamination=0.2, random_state=0), NORMAL)
    within = GRID[~safe.limit.rejects(GRID) & (GRID.abs().max(axis=1) > 2)].to_numpy()[:1]
    found = audit(NORMAL, [*FAR * 150, *within], detector=safe, min_points=1, **SHORT)
    assert "1 of the detected targets lie within the guard's limit" in found.gate.failures[0]
    assert (found.headline.target.row, found.headline.cost.floor) == (151, None)
    assert found.probed.guard.out_of_reach == Tally(150, 151)


def test_a_given_guard_is_audited_with_its_own_limit():
    wide = guard(NearestNeighbors(), NORMAL * 4)
    assert not audit(NORMAL, FAR, detector=wide, min_points=1, **SHORT).gate.passed


def test_a_category_that_only_the_guard_has_seen_is_not_called_unreachable():
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["kind"]), remainder="passthrough"
    )
    pipeline = make_pipeline(encode, KernelDensity())
    safe = guard(pipeline, NORMAL.assign(kind=["a", "b", "c", "d"] * 250))
    targets = pd.DataFrame({"x": 0.0, "y": 0.0, "kind": ["d", "e"]})
    normal = NORMAL.assign(kind=["a", "b"] * 500)
    unreachable = [
        audit(normal, targets[place:][:1], detector=safe, **SHORT).findings[0].points.unreachable
        for place in (0, 1)
    ]
    assert unreachable == [False, True]


def test_a_guard_behind_a_refitted_scaler_proves_nothing():
    pipeline = make_pipeline(StandardScaler(), guard(NearestNeighbors(), NORMAL.to_numpy()))
    assert not audit(NORMAL, FAR, detector=pipeline, min_points=1, **SHORT).gate.passed


def test_drift_shows_as_the_guards_cost():
    drifting = NORMAL + np.linspace(0, 12, 1000)[:, None]
    options = {"detector": NearestNeighbors(), "guarded": True, "window": 100, **SHORT}
    steady, moving = (audit(rows, [[40, 0]], **options) for rows in (NORMAL, drifting))
    assert steady.probed.guard.false_alarms < 0.02 < 0.3 < moving.probed.guard.false_alarms
    assert moving.false_alarms["NearestNeighbors"].rate > 0.3


def test_a_guard_is_not_audited_on_rows_that_it_would_never_see():
    with pytest.raises(InputError, match="`geometry` cannot go with it"):
        audit(NORMAL, FAR, detector=NearestNeighbors(), guarded=True, geometry="scaled")


def test_made_up_targets_and_the_page_work_with_a_guard(tmp_path):
    found = audit(NORMAL, detector=NearestNeighbors(), guarded=True, **SHORT)
    assert any(each.cost.unreachable for each in found.findings if not each.compared)
    found.to_html(tmp_path / "page.html")
    assert "accepts a record only if x is from" in (tmp_path / "page.html").read_text()
    assert "The deployed guard is" in str(found.details())


def test_each_group_of_a_fleet_gets_its_own_limit():
    table = pd.concat([NORMAL.assign(host="quiet"), (NORMAL * 5).assign(host="busy")])
    targets = pd.DataFrame([[40.0, 0.0], [12.0, 0.0]], columns=["x", "y"])
    fleet = audit(table, targets, by="host", detector=NearestNeighbors(), guarded=True, **SHORT)
    beyond = {name: each.probed.guard.out_of_reach.count for name, each in fleet.groups.items()}
    assert beyond == {"quiet": 2, "busy": 1}


def test_skipped_rows_which_would_widen_the_deployed_limit_fail_the_gate():
    rows = NORMAL.copy()
    rows.loc[:29, ["x", "y"]] = np.column_stack([np.linspace(6, 8, 30), np.full(30, np.nan)])
    pipeline = make_pipeline(SimpleImputer(), NearestNeighbors())
    assert guard(pipeline, rows).predict(pd.DataFrame(FAR, columns=["x", "y"])) == 1
    found = audit(rows, FAR, detector=pipeline, guarded=True, min_points=1, **SHORT)
    assert "30 rows were skipped" in found.gate.failures[0]
    assert any("30 rows were skipped" in each for each in found.findings[0].points.assumptions)
