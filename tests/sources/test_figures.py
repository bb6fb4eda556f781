"""Every figure draws at a tiny size from public names, and shows what its caption says."""

import ast
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread

import figures
from figures import greedy, mean_mimic, mean_uniform, regression, traffic
from figures.__main__ import FIGURES
from figures.style import save

TINY = {
    "rounds": {"samples": 3},
    "greedy": {"runs": 1},
    "traffic": {"runs": 2, "arrivals": 40},
    "mean-uniform": {"samples": 2},
    "mean-mimic": {"samples": 2},
    "regression": {"samples": 2, "records": 10**5},
}


@pytest.mark.parametrize("name", FIGURES)
def test_it_draws(name, tmp_path):
    save(partial(FIGURES[name], **TINY.get(name, {})), tmp_path / "figure.png")
    assert 0.01 < np.mean(imread(tmp_path / "figure.png")[..., 0] < 0.9) < 0.6


def test_only_public_names_are_used():
    faces = {"blind", "mixed", "study"}
    for path in Path(figures.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("poisonbound"):
                assert node.module == "poisonbound"
                public = faces | set(import_module("poisonbound").__all__)
                assert {alias.name for alias in node.names} <= public
            elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in faces:
                assert node.attr in import_module(f"poisonbound.{node.value.id}").__all__


@pytest.mark.parametrize(("width", "slope"), [(2, 5.92), (16, 1.04), (100, 0.91)])
def test_greedy_slopes(width, slope):
    assert greedy.slope(greedy.mean_shifts(width, runs=2)) == pytest.approx(slope, rel=0.07)


def test_filtering_lets_the_centre_pass_the_limit():
    learned, filtered = (
        traffic.shifts(learns, 0.67, 1000, np.random.default_rng(0))[-1]
        for learns in ("all", "accepted")
    )
    assert learned == pytest.approx(0.67 / 0.33, abs=0.5)
    assert filtered > 2 * learned


@pytest.mark.parametrize(
    ("errors", "records", "share"),
    [
        (mean_uniform.errors, 10**4, 0.5),
        (mean_mimic.errors, 10**12, 1e-6),
        (regression.errors, 5000, 0.1),
    ],
)
def test_the_printed_floors_are_beaten(errors, records, share):
    found = errors(records, share)
    assert found.floor < found.achieved < found.printed / 2
