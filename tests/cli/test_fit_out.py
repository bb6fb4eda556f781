"""What fit --out may replace."""

import io
from pathlib import Path

import numpy as np
import pytest

from poisonbound import load
from poisonbound.files.model_check import is_model

MODELS = Path(__file__).parents[1] / "files" / "models"


def arrays():
    np.savez(file := io.BytesIO(), header=np.arange(3))
    return file.getvalue()


@pytest.fixture
def fit(command, tmp_path):
    (tmp_path / "cpu.csv").write_text("cpu\n" + "1\n3\n2\n" * 10)
    return lambda out: command("fit", tmp_path / "cpu.csv", "--out", out)


@pytest.mark.parametrize("content", [b"cpu\n1\n", arrays()], ids=["table", "arrays"])
def test_another_file_is_left_alone(fit, tmp_path, content):
    (out := tmp_path / "precious").write_bytes(content)
    refused = fit(out)
    assert (refused.status, out.read_bytes()) == (2, content)
    assert "not a poisonbound model" in refused.err
    out.unlink()
    assert fit(out).status == 0


@pytest.mark.parametrize("kept", [None, 600, 0], ids=["whole", "cut short", "empty"])
def test_a_model_is_replaced(fit, tmp_path, kept):
    fit(out := tmp_path / "model")
    out.write_bytes(out.read_bytes()[:kept])
    assert fit(out).status == 0
    assert load(out).centroid == pytest.approx([2])


def test_released_models_are_recognised():
    assert {is_model(path) for path in MODELS.rglob("*.npz")} == {True}
