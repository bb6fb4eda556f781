"""The benchmark's scorer, on cases worked out by hand."""

import math

import numpy as np
import pytest

from benchmarks.cloud_monitoring import windows_around
from benchmarks.nab import Series, score

CORPUS = {"one": Series(np.zeros(1000), np.zeros(1000), [(300, 399), (800, 899)])}


@pytest.mark.parametrize(
    ("rows", "total"),
    [
        ([], -2),
        ([149], -2),
        ([300, 301, 800], 2),
        ([350, 399], math.tanh(1.25) / math.tanh(2.5) - 1),
        ([150, 799], -2.22),
        ([498], -2 - 0.11 * math.tanh(2.5)),
    ],
)
def test_the_scorer(rows, total):
    assert score(CORPUS, {"one": rows}).points == pytest.approx(100 * (total + 2) / 4)


@pytest.mark.parametrize(
    ("labelled", "windows"),
    [
        ([], []),
        ([500], [(450, 550)]),
        ([10, 990], [(0, 35), (965, 999)]),
        ([500, 520], [(475, 545)]),
        (range(500, 700), [(450, 699)]),
    ],
)
def test_labels_become_windows(labelled, windows):
    assert windows_around(np.isin(np.arange(1000), labelled).astype(int)) == windows
