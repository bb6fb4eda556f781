"""How far a stored window gets in so many rounds. See docs/proofs/window-deadline.md."""

from collections.abc import Callable

import numpy as np

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.families.sphere.bounds.cases import Cases
from poisonbound.families.sphere.choices import Policy

FOLLOWED_ROUNDS = 64


def out_of_time(cases: Cases) -> Flags:
    """Which targets no batches reach within the rounds, under a fixed radius."""
    rounds, late = cases.rounds, np.zeros(len(cases.radius), bool)
    # Replacing the whole window gains a radius a round, so only farther targets are in doubt.
    doubtful = cases.gap > (cases.rounds or np.inf)
    if rounds is not None and doubtful.any():
        cases = cases.among(doubtful)
        if cases.retraining.policy is Policy.OLDEST_OUT:
            shift = _known_window(np.vstack(list(cases.kept())) / cases.radius, rounds)
        elif cases.directed:
            shift = _known_window(_highest(cases.offsets()) / cases.radius, rounds)
        else:
            shift = max_shift(cases.variance / cases.radius**2, rounds)
        late[doubtful] = cases.gap > shift
    return late


def max_shift(spread: Vector, rounds: int) -> Vector:
    """The ceiling for any window whose variance is `spread` squared radii.

    >>> max_shift(np.array([0.0]), 1000)
    array([1000.])
    """
    return _after(lambda edge: (edge + np.sqrt(edge**2 + spread)) / 2, len(spread), rounds)


def _highest(offsets: Matrix) -> Matrix:
    """The summed offset that is left when the lowest 1, 2, ... have gone."""
    return np.asarray(offsets.sum(axis=0) - np.cumsum(np.sort(offsets, axis=0), axis=0))


def _known_window(kept: Matrix, rounds: int) -> Vector:
    count = len(kept)
    new = np.arange(1, count + 1)[:, None]
    return _after(lambda edge: (kept + new * edge).max(axis=0) / count, kept.shape[1], rounds)


def _after(one_round: Callable[[Vector], Vector], cases: int, rounds: int) -> Vector:
    """Follow the first rounds. No later round gains more than the last of them."""
    shift = np.zeros(cases)
    for done in range(1, min(rounds, FOLLOWED_ROUNDS) + 1):  # noqa: B007
        gain = one_round(1 + shift) - shift
        shift = shift + gain
        if gain.max() <= 1 + 1e-12:
            break
    return shift + (rounds - done) * gain
