"""The packing ceiling for nearest-out, against the arrangements that come nearest to it."""

import numpy as np
import pytest
from scipy.optimize import minimize

from poisonbound.families.sphere.attacks.greedy import greedy_walk
from poisonbound.families.sphere.bounds.nearest_out import nearest_out_packing as packing


def best_block(weight, longest, reaches, random):
    """Place records within their `reaches` of the origin, each its step away from those before."""
    held = len(reaches)
    later, earlier = np.tril_indices(held, -1)

    def parts(values):
        return values[:held], values[held:].reshape(held, held + 1)

    def slack(values):
        steps, records = parts(values)
        apart = ((records[later] - records[earlier]) ** 2).sum(axis=1) - steps[later] ** 2
        return np.concatenate([apart, reaches**2 - (records**2).sum(axis=1), longest - steps])

    def loss(values):
        steps, records = parts(values)
        return -weight * steps.sum() - records[:, 0].sum()

    start = np.concatenate([np.ones(held), random.normal(size=held * (held + 1)) / 3])
    found = minimize(loss, start, constraints={"type": "ineq", "fun": slack}, method="SLSQP")
    assert slack(found.x).min() > -1e-5
    return -found.fun


@pytest.mark.parametrize(("longest", "window"), [(1.0, 1000), (1.4, 50), (2.5, 10)])
def test_no_optimised_block_beats_its_worth_and_some_come_close(longest, window):
    block, random, excess = 5, np.random.default_rng(0), []
    worths = packing.block_worths(np.array([longest]), block, window)[:, 0]
    for weight, worth in zip(packing.STEP_WEIGHTS, worths, strict=True):
        for places in ([0], [0, 4], [0, 1, 4], [0, 1, 2, 3, 4]):
            reaches = 1 + np.abs(np.array(places) - 2) * longest / window
            others = weight * longest * (block - len(places))
            excess.append(
                worth[len(places)] - others - best_block(weight, longest, reaches, random)
            )
    assert -1e-4 < min(excess) < 0.1


def test_the_closed_sum_matches_a_search_over_each_step():
    longest, block, window = 1.45, 12, 100
    squares = np.sort((1 + np.abs(np.arange(block) - 6) * longest / window) ** 2)[::-1]
    steps, worths = np.linspace(0, longest, 2001), packing.block_worths(np.array([1.45]), 12, 100)
    for row, weight in enumerate(packing.STEP_WEIGHTS):
        for held in range(block + 1):
            searched = min(
                squares[:held].sum() / (2 * a)
                + held * a / 2
                + sum((weight * steps - i * steps**2 / (2 * held * a)).max() for i in range(held))
                for a in packing.TANGENTS
            )
            others = weight * longest * (block - held)
            assert worths[row, 0, held] == pytest.approx(searched + others, abs=1e-5)


@pytest.mark.parametrize("scale", [0.05, 0.8, 1.5])
@pytest.mark.parametrize("block", [2, 5, 11])
def test_a_walk_stays_below_the_ceiling_from_its_own_exact_course(scale, block):
    """With the true shifts and variances for ceilings, the proof has the least room to spare."""
    window = scale * np.random.default_rng(1).normal(size=(40, 150)) / np.sqrt(150)
    window -= window.mean(axis=0)
    stretch, past, room = np.linalg.norm(window, 2), [], []
    for record in greedy_walk(window, 1.0, np.linalg.svd(window).Vh[0], steps=120).records:
        shift, square = np.linalg.norm(window.mean(axis=0)), (window**2).sum(axis=1).mean()
        past.append((shift, square, square - shift**2))
        window[((window - record) ** 2).sum(axis=1).argmin()] = record
        reached = np.linalg.norm(window.mean(axis=0))
        course = packing.Course(40, stretch, *np.transpose(past))
        room.append(packing.max_shift(course, block, reached + 1) - reached)
    assert -1e-12 < min(room) < 0.15
