"""The barrier alone, against the worst walk that its pull allows."""

import numpy as np
import pytest

from poisonbound.families.sphere.bounds.share.barrier import Walk, barriers
from poisonbound.families.sphere.bounds.share.pull import Pull

EDGES = np.linspace(0.02, 3, 150)


def pull_from(foot, mean, square, hole=(0, 0)):
    """Below the foot and in the hole, normal rows push outward as hard as hostile ones."""
    pulls = (EDGES[:-1] >= foot) & ~((hole[0] <= EDGES[:-1]) & (EDGES[:-1] < hole[1]))
    return Pull(EDGES, np.where(pulls, mean, 1.0), np.where(pulls, square, 1.0))


def worst_breach(pull, walk, share, top):
    """Each step is 1 or as low as the moments allow, and spends its whole length sideways too."""
    shifts, window = np.linspace(0, top, int(10 * top * walk.window)), walk.window
    interval = np.maximum(np.searchsorted(pull.edges, shifts, "right") - 1, 0)
    mean, square = pull.mean[interval], pull.square[interval]
    low = (mean - square) / np.maximum(1 - mean, 1e-9)
    falls = (1 - share) * (1 - mean) / (1 - low)
    fallen = np.sqrt(shifts**2 + 2 * shifts * low / window + 1 / window**2)
    chances = np.zeros(len(shifts))
    for _ in range(walk.horizon):
        up, down = (np.interp(to, shifts, chances, right=1) for to in (shifts + 1 / window, fallen))
        chances = falls * down + (1 - falls) * up
    return np.interp(walk.start, shifts, chances)


@pytest.mark.parametrize(
    ("pull", "walk", "top"),
    [
        (pull_from(0.3, -0.5, 0.5), Walk(20, 0, 300, 0.05), 1),
        (pull_from(0.3, -0.3, 0.6), Walk(60, 0.45, 300, 0.05), 0.6),
        (pull_from(0.3, -0.3, 0.9), Walk(60, 0, 8000, 0.05), 0.75),
        (pull_from(0.3, -0.5, 0.5, hole=(0.6, 0.9)), Walk(60, 0, 2000, 0.05), 1),
        (pull_from(0.02, -0.15, 0.05), Walk(30, 0, 2000, 0.05), 0.8),
    ],
)
def test_the_worst_walk_crosses_less_often_than_the_risk(pull, walk, top):
    share = barriers(pull, walk).share_within(top)
    assert worst_breach(pull, walk, share, top) <= walk.risk
    assert worst_breach(pull, walk, share + 0.3, top) > walk.risk


def test_no_barrier_ends_where_nothing_pulls():
    found = barriers(pull_from(0.3, -0.5, 0.5, hole=(0.59, 4)), Walk(60, 0, 2000, 0.05))
    assert 0.58 < found.tops.max() <= EDGES[EDGES >= 0.59][0]


@pytest.mark.parametrize("leak", [0, 0.5])
@pytest.mark.parametrize(("start", "horizon"), [(0, 10**6), (0.6, 100)])
def test_the_share_is_the_best_that_the_theorem_allows(start, horizon, leak):
    """The proof has slack that hides a dropped term from any walk, so restate it and compare."""
    window, top, risk, mean, square = 50, 1.1, 0.01, -0.4, 0.5
    tilt, foot = np.geomspace(0.01, 30, 5000)[:, None], EDGES[(EDGES >= 0.3) & (top > EDGES)]
    gain = horizon * (np.exp(tilt) - (leak == 0))
    with np.errstate(over="ignore"):
        chance = np.exp(tilt * window * (start - top)) + gain * np.exp(tilt * window * (foot - top))
    normal = np.exp(tilt / (2 * foot * window * (1 - leak)))
    normal *= 1 + tilt * mean + (np.exp(tilt) - 1 - tilt) * square
    best = ((1 - normal) / (np.exp(tilt) - normal))[(chance <= risk) & (normal < 1)].max()
    walk = Walk(window, start, horizon, risk, leak)
    assert 0.9 * best < barriers(pull_from(0.3, mean, square), walk).share_within(top) <= best
