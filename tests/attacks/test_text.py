"""Attacks on hashed text consist of real strings."""

import numpy as np
import polars as pl
import pytest

from poisonbound import Hypersphere, Threat, audit, certify, hardened, load, save, simulate
from poisonbound.families.sphere.choices import Policy
from poisonbound.features.roles import Roles

RANDOM = np.random.default_rng(0)
NORMAL = pl.DataFrame(
    {
        "message": [
            f"user {name} opened page {page}"
            for name, page in zip(
                RANDOM.choice(["ann", "bob", "cleo", "dmitri"], 80),
                RANDOM.integers(99, size=80),
                strict=True,
            )
        ],
        "bytes": RANDOM.poisson(200, 80),
        "method": RANDOM.choice(["GET", "POST"], 80),
    }
)
TARGET = {"message": '=cmd|"/c calc", naïve; DROP TABLE', "bytes": 260, "method": "PUT"}


@pytest.mark.parametrize("columns", [["message"], NORMAL.columns])
@pytest.mark.parametrize("policy", Policy)
def test_simulated_strings_replay(policy, columns):
    detector = Hypersphere(policy=policy, window=40, text=["message"]).fit(NORMAL[columns])
    threat = Threat(pl.DataFrame([TARGET])[columns])
    floor, trace = certify(detector, threat).floor, simulate(detector, threat)
    assert trace.succeeded
    assert 0 < floor <= trace.length <= {"nearest-out": 20, "random-out": 5}.get(policy, 2) * floor
    assert (detector.fitted.encoding.encode(trace.table) == trace.records).all()
    assert detector.offer(trace.table).all()
    assert detector.offer(threat.target).all()


@pytest.mark.parametrize("geometry", ["scaled", "rbf"])
def test_exported_strings_replay(command, tmp_path, geometry):
    NORMAL.write_csv(traffic := tmp_path / "traffic.csv")
    target = pl.DataFrame([TARGET | {"message": "user eve opened /etc/passwd"}])
    target.write_csv(targets := tmp_path / "targets.csv")
    options = ["--text", "message", "--integer", "bytes", "--window", 20, "--geometry", geometry]
    options += ["--targets", targets, "--export-attack", out := tmp_path / "attack.csv"]
    options += ["--export-from", "last-window"]
    found = command("audit", traffic, *options, "--policy", "oldest-out", "--json").json
    attack = pl.read_csv(out)
    assert attack.height == found["findings"][0]["points"]["attack"]
    assert attack["bytes"].dtype == pl.Int64
    detector = Hypersphere(policy="oldest-out", window=20, geometry=geometry, text=["message"])
    assert detector.fit(NORMAL).offer(attack[NORMAL.columns]).all()
    assert detector.offer(target).all()


def test_an_attack_that_is_not_found_is_said_so_beside_the_floor():
    normal, target = pl.DataFrame({"message": ["a"] * 20}), pl.DataFrame({"message": ["zz"]})
    found = audit(normal, target, text=["message"], radius=0.01, policy="average-out")
    points = found.findings[0].points
    assert points.floor > 2000
    assert (points.attack, points.replayed) == (None, False)
    assert points.not_replayed
    assert "hashed trigrams" in points.assumptions[-1]


def test_no_attack_is_made_of_vectors():
    found = audit(NORMAL[["message"]], text=["message"], policy="average-out", horizon=1000)
    for finding in found.findings:
        assert (finding.points.attack, finding.share.attack) == (None, None)
        assert "no string" in finding.points.not_replayed


def test_a_loaded_detector_is_attacked_with_the_target_alone(tmp_path):
    detector = Hypersphere(text=["message"], learns="clipped").fit(NORMAL[["message"]])
    save(detector, tmp_path / "model.npz")
    trace = simulate(load(tmp_path / "model.npz"), Threat(["kernel panic"]))
    detector.offer(trace.table)
    assert detector.distance([["kernel panic"]])[0] <= 1 < trace.path.distances[0]


def test_the_public_log_messages_are_audited(command, public_data, tmp_path):
    file, out = public_data / "bgl_messages.csv", tmp_path / "attack.csv"
    options = ["--label", "label", "--text", "message", "--radius", 0.8, "--policy", "oldest-out"]
    options += ["--export-from", "last-window"]
    found = command("audit", file, *options, "--export-attack", out, "--quick", "--json").json
    messages, attacks = pl.read_csv(file), pl.read_csv(out)
    normal = messages.filter(label="normal")[["message"]]
    for index, finding in enumerate(found["findings"]):
        detector = Hypersphere(policy="oldest-out", radius=0.8, text=["message"]).fit(normal)
        target = messages[finding["target"]["row"] - 1][["message"]]
        assert not detector.offer(target).any()
        assert detector.offer(attacks.filter(finding=index)[["message"]]).all()
        assert detector.offer(target).all()


def test_a_hardened_detector_is_attacked_as_hard_as_any_other():
    normal = NORMAL[["message"]]
    threat = Threat({"message": "user eve opened /etc/passwd"})
    guarded = hardened(normal, window=40, drift_budget=5, roles=Roles(text=["message"]))
    plain = Hypersphere(window=40, learns="clipped", drift_budget=5, text=["message"]).fit(normal)
    assert simulate(guarded, threat).table.equals(simulate(plain, threat).table)
