"""One contract for every family of detector. A new one joins by being listed in `KINDS`.

One that `fit` makes, and `audit` does not, is listed in `FITTED`.
"""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.covariance import EllipticEnvelope

from poisonbound import Hypersphere, MetricDetector, Threat, audit, certify, simulate
from poisonbound.core.errors import FloorBeatenError
from poisonbound.core.trace import Leg
from poisonbound.families.costs import NOT_CONFIRMED, cost_of
from poisonbound.families.detectors import Verdicts
from poisonbound.families.metric.audited import MetricState
from poisonbound.families.replay import wins
from poisonbound.families.sphere.audit import state
from poisonbound.families.sphere.bounds.theorems import NoTheorem, theorem_for
from poisonbound.families.sphere.retraining import Retraining

NORMAL = np.random.default_rng(0).normal(size=(120, 2))
TARGET = np.array([5.0, 0.5])
KINDS = {
    "moving average": {"policy": "average-out"},
    "sliding band": {"policy": "oldest-out", "sigmas": 2.5, "geometry": "mahalanobis"},
    "random quantile": {"policy": "random-out", "radius_rule": "quantile", "seed": 3},
    "in batches": {"policy": "oldest-out", "retrain_every": 7},
    **{
        f"refitted {name}": {"scales": "refitted", "geometry": geometry, "policy": policy} | more
        for name, geometry, policy, more in [
            ("average", "scaled", "average-out", {}),
            ("covariance", "mahalanobis", "oldest-out", {"learns": "clipped"}),
            ("quantile", "mahalanobis", "grow", {"radius_rule": "quantile"}),
            ("band", "scaled", "random-out", {"sigmas": 2.5, "retrain_every": 3}),
            ("and guarded", "scaled", "nearest-out", {"learns": "all", "drift_budget": 1.2}),
        ]
    },
    "kernel": {"policy": "average-out", "geometry": "rbf", "bandwidth": 8},
    "neighbours": {"neighbours": 3, "policy": "oldest-out"},
    "neighbours, refitted": {"neighbours": 2, "radius_rule": "quantile", "scales": "refitted"},
    "scikit-learn": {"detector": EllipticEnvelope(contamination=0.02), "retrain_every": 10},
}
FITTED = {
    "metric": lambda: MetricState(MetricDetector().fit(NORMAL[:, 0], 3600 * np.arange(120))),
}


@pytest.fixture(scope="module", params=[*KINDS, *FITTED])
def attacked(request):
    """A family's name, its detector, and its finding for the target."""
    if request.param in FITTED:
        detector = FITTED[request.param]()
        return request.param, detector, certify(detector.detector, targets=[TARGET[:1]]).findings[0]
    found = audit(NORMAL, [TARGET], window=40, quick=True, **KINDS[request.param])
    inputs = found.made_from
    family = inputs.options.fit(inputs.traffic, inputs.request, lambda _: None)
    return family.name, family.subjects[0].current, found.findings[0]


def test_the_detector_equals_its_reference(attacked):
    _, detector, finding = attacked
    rng, width = np.random.default_rng(1), len(finding.target.vector)
    fast, plain = detector.copy(), detector.reference(200) or detector.copy()
    for size in (1, 7, 1, 30, 3):
        records, batch = rng.normal(0.8, 1.5, (size, width)), size > 3
        said = [each.offer(records, batch=batch).accepted for each in (fast, plain)]
        assert said[0].tolist() == said[1].tolist()
    probes = rng.normal(0.5, 2, (200, width))
    assert (fast.judge(probes).accepted == plain.judge(probes).accepted).all()
    assert (fast.judge(probes).scores != detector.judge(probes).scores).any()


def test_the_attack_wins_its_replay_and_respects_the_floor(attacked):
    name, detector, finding = attacked
    target = TARGET[: len(finding.target.vector)]
    assert finding.family == name
    assert finding.points.attack >= (finding.points.floor or 1)
    assert finding.points.replayed_by == ("reference" if detector.reference(1) else "fast")
    assert not detector.judge(target[None]).accepted[0]
    assert wins(finding.points.plan.legs(), detector.copy(), target)


def test_advice_puts_the_target_out_of_reach():
    options = {"window": 40, "policy": "oldest-out"}
    arguments = audit(NORMAL, [TARGET], **options).advice[0].options
    advised = {
        x[2:].replace("-", "_"): y for x, y in zip(arguments[::2], arguments[1::2], strict=True)
    }
    assert audit(NORMAL, [TARGET], **options, **advised).findings[0].cost.unreachable


@pytest.mark.parametrize("rounds", [None, 5])
def test_a_floor_that_is_too_high_is_an_internal_error(monkeypatch, rounds):
    honest = state.points_floor

    def inflated(*arguments, **options):
        certificate = honest(*arguments, **options)
        return replace(certificate, floor=certificate.floor + 2, schedule=None)

    monkeypatch.setattr(state, "points_floor", inflated)
    with pytest.raises(FloorBeatenError):
        audit(NORMAL, [TARGET], window=40, policy="average-out", rounds=rounds, quick=True)


def test_simulate_refuses_a_beaten_floor_too(monkeypatch):
    honest = state.points_floor
    monkeypatch.setattr(state, "points_floor", lambda *x, **y: replace(honest(*x, **y), floor=9000))
    with pytest.raises(FloorBeatenError):
        simulate(Hypersphere().fit(NORMAL), Threat(TARGET))


def test_an_attack_that_the_reference_rejects_is_not_reported(monkeypatch):
    detector = state.SphereState(Hypersphere().fit(NORMAL).fitted)
    monkeypatch.setattr(state.PlainSphere, "_learned", lambda self, points: self.now)
    cost = cost_of(detector, TARGET, None)
    assert (cost.attack, cost.replayed, cost.not_replayed) == (None, False, NOT_CONFIRMED)


def test_a_long_attack_is_replayed_by_the_fast_detector():
    normal = np.random.default_rng(0).normal(size=(5000, 2))
    cost = audit(normal, [[9, 0]], policy="average-out", window=5000, quick=True).findings[0].points
    assert cost.replayed_by == "fast"


def test_a_round_that_spans_two_legs_is_one_retraining():
    seen = []

    class Noting:
        def offer(self, records, *, batch=False):
            seen.extend([records[:, 0].tolist()] if batch else records.tolist())
            return self.judge(records)

        def judge(self, records):
            return Verdicts(records[:, 0], np.ones(len(records), bool))

    rounds, records = np.array([1, 2, 3, 3, 3, 4, 4, 5]), np.arange(8.0)[:, None]
    legs = [Leg(records[part], rounds[part]) for part in np.split(np.arange(8), [3, 4, 6])]
    assert wins(legs, Noting(), np.zeros(1))
    assert seen == [[0], [1], [2, 3, 4], [5, 6], [7]]


@pytest.mark.parametrize("option", ["policy", "radius_rule", "learns"])
def test_a_choice_that_no_proof_names_inherits_no_theorem(option):
    retraining = Retraining()
    object.__setattr__(retraining, option, "new")
    assert theorem_for(retraining, batches=False) == NoTheorem("no theorem covers new")
