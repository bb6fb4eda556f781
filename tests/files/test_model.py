"""The model file resumes exactly, and what is no model of ours is refused and left alone."""

import errno
import json
import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from poisonbound import Hypersphere, Threat, certify, hardened, load, save, simulate

FIXTURES = Path(__file__).parent / "models"
DESIGNS = [
    {"policy": policy, **options}
    for policy in ("grow", "average-out", "random-out", "oldest-out", "nearest-out")
    for options in (
        {"geometry": "mahalanobis", "learns": "clipped", "drift_budget": 0.05, "seed": 2**62},
        {"sigmas": 2, "reset_above": 0.1, "rate_limit": 3},
        {"radius_rule": "quantile", "learns": "all"},
    )
    if not (policy == "average-out" and "radius_rule" in options)
] + [
    {"leak": 0.01},
    {"geometry": [[2.0, 1.0], [1.0, 3.0]]},
    {"geometry": "rbf", "learns": "clipped", "drift_budget": 0.02},
    {"geometry": "rbf", "policy": "random-out", "sigmas": 1.2, "drift_budget": 0.02},
]


def traffic(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, 2)) + np.linspace(0, 1, rows)[:, None]


@pytest.fixture
def model(tmp_path):
    save(hardened(traffic()), tmp_path / "model.npz")
    return tmp_path / "model.npz"


def rewrite(path, edit):
    with np.load(path) as saved:
        arrays = dict(saved)
    header = json.loads(arrays.pop("header").tobytes())
    edit(header, arrays)
    np.savez(path, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


@pytest.mark.parametrize("options", DESIGNS, ids=str)
def test_resuming_is_bit_identical_to_never_stopping(options, tmp_path):
    steady, resumed = (Hypersphere(window=20, **options).fit(traffic()) for _ in range(2))
    stream, distances = traffic(1500, seed=1), []
    for rows in np.split(stream, [1, 37, 700]):
        save(resumed, tmp_path / "resumed")
        resumed = load(tmp_path / "resumed")
        distances.extend(resumed.fitted.sphere.offer(rows))
    assert np.array_equal(distances, steady.fitted.sphere.offer(stream))
    save(resumed, tmp_path / "resumed")
    save(steady, tmp_path / "steady")
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "steady").read_bytes()


def test_the_median_band_resumes(tmp_path):
    rows = traffic()[:, :1]
    steady = Hypersphere(policy="grow", radius_rule="mad").fit(rows[:50])
    steady.offer(rows[50:90])
    save(steady, tmp_path / "model")
    resumed = load(tmp_path / "model")
    assert np.array_equal(resumed.offer(rows[90:]), steady.offer(rows[90:]))
    assert (resumed.radius, resumed.centroid) == (steady.radius, steady.centroid)


def test_the_encoding_is_kept_and_a_refit_takes_the_columns_as_before(tmp_path):
    table = pl.DataFrame(
        {"id": [3.0, 1, 4, 1], "port": [80, 80, 22, 80], "path": list("abca"), "x": [1, 2, 3, 5]}
    )
    detector = Hypersphere(number="id", categorical="port", text="path", ignore="x").fit(table)
    save(detector, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert np.array_equal(loaded.distance(table[:, ::-1]), detector.distance(table))
    assert loaded.fit(table).fitted.encoding == detector.fitted.encoding


def test_a_saved_model_is_certified_from_its_anchor(tmp_path):
    detector = Hypersphere(geometry="euclidean", radius=1, drift_budget=0.5, learns="clipped")
    detector.fit(np.zeros((100, 1))).offer(np.full((200, 1), -9.0))
    save(detector, tmp_path / "model")
    loaded = load(tmp_path / "model")
    # The centroid is at -0.5: the first target is 0.9 radii outside, and the second only 0.01.
    assert certify(loaded, Threat(target=[1.4])).floor == 90
    assert certify(loaded, Threat(target=[-1.51])).unreachable


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.npz")), ids=lambda path: path.name)
def test_every_released_format_still_opens_and_continues(path):
    expected = json.loads(path.with_suffix(".json").read_text())
    fitted = load(path).fitted
    distances = fitted.sphere.offer(fitted.encoding.encode(pl.DataFrame(expected["records"])))
    assert distances == pytest.approx(expected["distances"], rel=1e-9)


def test_a_newer_format_is_refused(model):
    rewrite(model, lambda header, _: header.update(version=4))
    with pytest.raises(ValueError, match=r"model\.npz.*newer format 4"):
        load(model)


@pytest.mark.parametrize(
    "edit",
    [
        lambda _, arrays: arrays.update(centre=np.zeros(1)),
        lambda _, arrays: arrays.update(weights=np.full(2, np.nan)),
        lambda _, arrays: arrays.update(mean=np.array([None, None])),
        lambda _, arrays: arrays.pop("anchor"),
        lambda header, _: header["sphere"].update(count=0),
        lambda header, _: header["design"]["retraining"].update(policy="oldest-out"),
    ],
)
def test_parts_that_do_not_fit_together_are_refused(model, edit):
    rewrite(model, edit)
    with pytest.raises(ValueError, match=r"model\.npz: the model is damaged"):
        load(model)


def test_no_flipped_bit_or_cut_gives_another_detector(model):
    whole, rng = model.read_bytes(), np.random.default_rng(0)
    damaged, refused = model.with_name("damaged.npz"), 0
    for place in rng.integers(len(whole), size=200):
        flipped = bytearray(whole)
        flipped[place] ^= 1 << rng.integers(8)
        for data in (flipped, whole[:place]):
            damaged.write_bytes(data)
            try:
                save(load(damaged), damaged)
            except ValueError as error:
                refused += "damaged.npz" in str(error)
            else:  # The bit lay in a field of the archive that means nothing to us.
                assert damaged.read_bytes() == whole
    assert refused > 300


@pytest.mark.parametrize("kind", ["text", "empty", "arrays", "other header"])
def test_a_foreign_file_is_refused_and_left_untouched(kind, tmp_path, command):
    path = tmp_path / "other.npz"
    path.write_text("x1,x2\n1,2\n" if kind == "text" else "")
    if kind not in ("text", "empty"):
        np.savez(path, **{"x" if kind == "arrays" else "header": np.frombuffer(b"{}", np.uint8)})
    before = path.read_bytes()
    outcome = command("watch", path, __file__)
    assert (outcome.status, path.read_bytes()) == (2, before)
    assert "other.npz: it is not a poisonbound model" in outcome.err
    assert list(tmp_path.iterdir()) == [path]


def test_a_full_disk_leaves_the_last_model(model, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before, detector = model.read_bytes(), load(model)
    detector.offer(traffic())
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ValueError, match="No space left"):
        save(detector, model)
    assert model.read_bytes() == before
    assert not list(model.parent.glob("*.part"))


def test_an_unfitted_detector_is_refused(tmp_path):
    with pytest.raises(ValueError, match="not fitted"):
        save(Hypersphere(), tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_an_own_kernel_is_refused_and_the_last_model_stays(model):
    before = model.read_bytes()
    with pytest.raises(ValueError, match="your own kernel function cannot be saved"):
        save(Hypersphere(geometry=lambda left, right: left @ right.T).fit(traffic()), model)
    assert model.read_bytes() == before


@pytest.mark.parametrize("ask", [certify, simulate])
def test_a_share_needs_the_normal_rows_that_a_model_does_not_keep(model, ask):
    with pytest.raises(ValueError, match="normal rows"):
        ask(load(model), Threat(target=[4.0, 1.0], share=0.2, horizon=1000))
