"""The sphere under the cosine geometry, against a detector written here from the manual."""

import numpy as np
import polars as pl
import pytest

from poisonbound import Hypersphere, Threat, audit, certify, fit, simulate, watch
from poisonbound.adapters.river import HypersphereDetector
from poisonbound.core.errors import InputError

RNG = np.random.default_rng(0)
NORMAL = (np.array([4.0, 1, 0, 0]) + 0.5 * RNG.normal(size=(200, 4))) * RNG.uniform(1, 90, (200, 1))
TARGET = np.array([10.0, -5, 20, 0])
COSINE = {"geometry": "cosine", "window": 30}


def unit(rows):
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


class Plain:
    def __init__(self, policy, radius):
        self.policy, self.radius, self.held = policy, radius, list(unit(NORMAL[-30:]))
        self.centre = np.mean(self.held, axis=0)

    def accepts(self, rows):
        return np.linalg.norm(unit(rows) - self.centre, axis=-1) <= self.radius

    def learn(self, row):
        self.held.append(unit(row))
        if self.policy == "average-out":
            self.centre = self.centre + (unit(row) - self.centre) / 30
        else:
            self.centre = np.mean(self.held[-30 * (self.policy == "oldest-out") :], axis=0)


@pytest.mark.parametrize("policy", ["grow", "average-out", "oldest-out"])
def test_exported_records_win_at_any_length_and_no_other_attacker_beats_the_floor(policy, tmp_path):
    found = audit(NORMAL, [TARGET], policy=policy, radius=0.4, quick=True, **COSINE)
    cost, rng = found.findings[0].points, np.random.default_rng(1)
    found.export_attack(tmp_path / "attack.csv", export_from="last-window")
    records = pl.read_csv(tmp_path / "attack.csv").select(r"^x\d+$").to_numpy()
    assert cost.floor <= cost.attack == len(records) <= 1.25 * cost.floor
    plain = Plain(policy, 0.4)
    for record in records * rng.uniform(0.01, 100, (len(records), 1)):
        assert plain.accepts(record)
        plain.learn(record)
    assert plain.accepts(TARGET)
    plain, sent = Plain(policy, 0.4), 0
    while not plain.accepts(TARGET):
        tries = unit(plain.centre + 0.4 * unit(unit(TARGET) + rng.normal(size=(500, 4))))
        tries = tries[plain.accepts(tries)]
        plain.learn(tries[np.argmax(tries @ (unit(TARGET) - plain.centre))])
        sent += 1
    assert cost.floor <= sent < 2 * cost.floor


@pytest.mark.parametrize(
    "options",
    [{"policy": "nearest-out"}, {"learns": "all"}, {"learns": "clipped"}, {"sigmas": 2.5}],
)
@pytest.mark.parametrize("rounds", [None, 40])
def test_every_attack_sends_unit_vectors(options, rounds):
    detector = Hypersphere(**COSINE, **options).fit(NORMAL)
    threat = Threat([10, 0, 6, 0], rounds=rounds)
    trace, certificate = simulate(detector, threat), certify(detector, threat)
    assert np.allclose(np.linalg.norm(trace.records, axis=1), 1)
    assert certificate.attained is None
    assert trace.succeeded or options == {"policy": "nearest-out"}
    assert not trace.succeeded or trace.length >= certificate.floor


def test_the_stated_similarity_is_the_edge():
    assumed = audit(NORMAL, [TARGET], policy="average-out", quick=True, **COSINE).detector
    detector, rows = Hypersphere(**COSINE).fit(NORMAL), NORMAL + 30 * RNG.normal(size=NORMAL.shape)
    accepted = detector.distance(rows) <= 1
    assert 20 < accepted.sum() < 180
    assert (accepted == (unit(rows) @ unit(detector.centroid) >= assumed.similarity)).all()


def test_advice_works_and_names_no_column():
    options = {"policy": "oldest-out", **COSINE}
    advice = audit(NORMAL, [TARGET], **options).advice[0]
    assert "radii" in advice.effect
    pairs = zip(advice.options[::2], advice.options[1::2], strict=True)
    options |= {flag[2:].replace("-", "_"): value for flag, value in pairs}
    assert audit(NORMAL, [TARGET], **options, min_points=10**9).gate.passed


def test_made_up_targets_are_attacked_and_drawn(tmp_path):
    found = audit(NORMAL, policy="average-out", **COSINE)
    assert sorted(round(each.gap, 6) for each in found.findings) == [0.5, 1, 2]
    assert all(each.points.replayed for each in found.findings)
    found.to_html(tmp_path / "audit.html")


def test_a_saved_detector_scales_what_it_watches(tmp_path):
    fit(NORMAL, geometry="cosine", out=tmp_path / "model.npz")
    rows = np.array([[4e-9, 1e-9, 0, 0], [0, 0, 0, 0], TARGET, [4e9, 1e9, 0, 0]])
    pl.from_numpy(rows, ["x1", "x2", "x3", "x4"], orient="row").write_csv(tmp_path / "new.csv")
    with watch(tmp_path / "model.npz") as watcher:
        (answers,) = watcher.read(tmp_path / "new.csv")
        assert watcher.offer(rows[2:]).accepted.tolist() == [False, True]
    assert answers.accepted.tolist() == [True, False, False, True]
    assert list(answers.errors) == [1]


def test_the_river_adapter_scales_too():
    model = HypersphereDetector(geometry="cosine", warm_up=100)
    for row in NORMAL:
        model.learn_one(dict(enumerate(row)))
    assert model.score_one(dict(enumerate([400.0, 100.0, 0.0, 0.0]))) < 1


@pytest.mark.parametrize(
    ("normal", "targets", "options", "message"),
    [
        (NORMAL * (np.arange(200) != 6)[:, None], [TARGET], {}, "^row 7 is all zeros"),
        (NORMAL, [TARGET, 0 * TARGET], {}, "in the targets, row 2 is all zeros"),
        (NORMAL[:, :1], None, {}, "at least two number columns"),
        (NORMAL, None, {"integer": "x1"}, "integer.* cannot go with .geometry='cosine'"),
        (pl.DataFrame({"a": NORMAL[:, 0], "b": ["u", "v"] * 100}), None, {}, "leave out 'b'"),
    ],
)
def test_refusals(normal, targets, options, message):
    with pytest.raises(InputError, match=message):
        audit(normal, targets, **COSINE, **options)


def test_a_zero_vector_is_refused_and_nothing_learned():
    detector = Hypersphere(**COSINE).fit(NORMAL)
    before = detector.centroid
    with pytest.raises(InputError, match="row 2 is all zeros"):
        detector.offer([NORMAL[0], np.zeros(4)])
    assert (detector.centroid == before).all()
