"""A table with many categories stays packed, and gives the answers of the full matrix."""

import pickle

import numpy as np
import polars as pl
import pytest

from poisonbound import audit, hardened
from poisonbound.core import lazy_rows
from poisonbound.families.sphere.audit import sphere_subject
from poisonbound.features import vectors
from poisonbound.features.traffic import split_traffic
from poisonbound.monitor.sphere.drift_notice import drift_notice_of


def table_of(rows, categories):
    random = np.random.default_rng(0)
    codes = [f"c{code}" for code in random.integers(categories, size=rows)]
    numbers = {"ms": random.normal(50, 5, rows), "kb": random.normal(size=rows)}
    return pl.DataFrame({"code": codes, **numbers, "port": random.choice(["a", "b"], rows)})


TABLE = table_of(1500, 140)
TARGET = pl.DataFrame({"code": ["c1"], "ms": [75.0], "kb": [0.0], "port": ["a"]})


@pytest.fixture
def both(monkeypatch):
    """Call a function with the rows as one matrix, and again with them packed."""

    def answers(work):
        dense = work()
        monkeypatch.setattr(vectors, "DENSE_CELLS", 1000)
        monkeypatch.setattr(lazy_rows, "_PIECE_CELLS", 10_000)
        return dense, work()

    return answers


@pytest.mark.parametrize("columns", [TABLE.columns, ["code"]])
def test_packed_rows_index_like_the_matrix(both, columns):
    dense, lazy = both(lambda: split_traffic(TABLE[columns]).normal)
    assert isinstance(lazy, lazy_rows.LazyRows)
    assert (lazy.shape, lazy.size) == (dense.shape, dense.size)
    keys = [
        7,
        -1,
        np.s_[:0],
        np.s_[::-3],
        [5, 2, 5],
        dense[:, 0] > 0,
        np.s_[-9:, 1],
        np.s_[:, [0, 140]],
    ]
    for key in keys:
        assert np.array_equal(lazy[key], dense[key])
    assert np.array_equal(pickle.loads(pickle.dumps(lazy)), dense)


@pytest.mark.parametrize("geometry", ["scaled", "mahalanobis", "rbf"])
def test_a_detector_is_the_same(both, geometry):
    def run():
        detector = hardened(TABLE[:300], geometry=geometry, window=50)
        notice, budget = drift_notice_of(detector.fitted), detector.design.retraining.guards
        figures = [detector.radius, budget.drift_budget, *notice.baseline]
        return [*figures, *detector.offer(TABLE[300:500]), *detector.distance(TABLE[500:700])]

    dense, lazy = both(run)
    assert lazy == pytest.approx(dense, rel=1e-12)


@pytest.mark.parametrize("policy", ["grow", "average-out", "oldest-out"])
def test_an_audit_is_the_same(both, policy):
    def run():
        found = audit(TABLE, TARGET, policy=policy, window=None if policy == "grow" else 100)
        (finding,), alarms = found.findings, found.false_alarms[policy]
        costs = finding.points.floor, finding.points.attack, finding.cost.floor
        return [*costs, finding.gap, finding.share.floor, finding.share.attack, alarms.rate]

    dense, lazy = both(run)
    assert lazy == [x if x is None else pytest.approx(x, rel=1e-12) for x in dense]


def test_an_alternative_too_large_to_expand_is_not_shown_and_fails_the_gate(both, monkeypatch):
    monkeypatch.setattr(sphere_subject, "EXPANDED_CELLS", 1000)
    stated = {"learns": "accepted", "scales": "frozen", "retrain_every": 1, "false_alarms": 0.01}
    dense, packed = both(
        lambda: audit(TABLE, TARGET, policy="grow", min_points=2, quick=True, **stated)
    )
    assert [each.options for each in dense.alternatives] == [("--radius-rule", "quantile")]
    assert dense.gate.passed
    assert not packed.alternatives
    assert "If it does not, state --radius-rule fixed" in packed.gate.failures[0]


def test_a_gate_covers_every_state_of_an_alternative_that_is_shown_from_the_last(monkeypatch):
    values = np.random.default_rng(0).normal(size=(900, 1))
    values[300:400] *= 2.5
    stated = {"policy": "average-out", "window": 100, "learns": "accepted", "retrain_every": 1}
    weakest = audit(values, [[14.0]], quick=True, **stated).alternatives[0].points.floor
    monkeypatch.setattr(sphere_subject, "SHOWN_CELLS", 10)
    found = audit(values, [[14.0]], min_points=weakest + 1, quick=True, **stated)
    assert not found.alternatives[0].every_state
    assert found.alternatives[0].points.floor > weakest
    assert f"the least floor is {weakest} " in found.gate.failures[0]
