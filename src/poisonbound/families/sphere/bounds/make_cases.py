"""Turn a snapshot, or many states, into cases."""

from collections.abc import Iterator

import numpy as np

from poisonbound.core.arrays import Counts, Matrix, Vector
from poisonbound.core.threat import ANY_ROUNDS, Rounds
from poisonbound.families.sphere.bounds.cases import Cases
from poisonbound.families.sphere.bounds.states import States
from poisonbound.families.sphere.choices import Policy, RadiusRule
from poisonbound.families.sphere.guard_options import TRUSTED_ROWS
from poisonbound.families.sphere.retraining import Retraining
from poisonbound.families.sphere.snapshot import Snapshot
from poisonbound.geometry.clouds import lengths

LARGEST_COORDINATE = 1e150
PAIRS_AT_ONCE = 2**21
CENTRES_AT_ONCE = 256


def aimed(towards: Matrix) -> tuple[Vector, Matrix]:
    """The length and direction of each row. One too long to square is shortened."""
    with np.errstate(all="ignore"):
        distance = lengths(towards)
        heading = towards / distance[:, None]
    odd = ~((distance < LARGEST_COORDINATE) & (distance > 1 / LARGEST_COORDINATE))
    towards = np.nan_to_num(towards[odd], nan=np.finfo(float).max)  # A geometry can overflow.
    largest = np.abs(towards).max(axis=1, initial=np.finfo(float).tiny)
    length = lengths(scaled := towards / largest[:, None])
    heading[odd] = scaled / np.where(length > 0, length, 1)[:, None]
    distance[odd] = np.minimum(largest, LARGEST_COORDINATE) * length
    return distance, heading


def snapshot_cases(snapshot: Snapshot, targets: Matrix, rounds: Rounds) -> Cases:
    """One detector facing each target."""
    distance, heading = aimed(targets - snapshot.centre)
    retraining = snapshot.retraining
    lag = (snapshot.mean if _follows_mean(retraining) else snapshot.centre) - snapshot.centre
    centre = np.broadcast_to(snapshot.centre, targets.shape)
    return Cases(
        retraining,
        snapshot.count,
        *_timing(rounds),
        distance=distance,
        radius=np.full(len(targets), float(snapshot.radius)),
        first_radius=np.full(len(targets), float(snapshot.first_radius)),
        variance=np.full(len(targets), max(float(snapshot.variance), 0.0)),
        centre=centre,
        heading=heading,
        drift=centre,
        lag=np.broadcast_to(lag, targets.shape),
        rows=snapshot.points,
        start=np.zeros(len(targets), np.int64),
        trusted=snapshot.trusted,
        tolerated=snapshot.tolerated,
    )


def state_cases(states: States, targets: Matrix, rounds: Rounds) -> Cases:
    """Each state facing the target in the same row."""
    retraining, running, centres = states.retraining, states.running, states.centres
    distance, heading = aimed(targets - centres)
    zeros = np.zeros((len(centres), 1))
    means = states.means if _follows_mean(retraining) else None
    return Cases(
        retraining,
        states.count,
        *_timing(rounds),
        distance=distance,
        radius=states.radii,
        first_radius=np.full(len(centres), running.first_radius) if running else states.radii,
        variance=states.variances,
        centre=centres,
        heading=heading,
        drift=centres if running else zeros,
        lag=zeros if means is None else means - centres,
        rows=None if states.rows is None else states.rows[:],
        start=states.starts,
        trusted=running.trusted if running else None,
        tolerated=running.tolerated
        if running
        else retraining.guards.tolerated(min(states.count, TRUSTED_ROWS)),
    )


def _timing(rounds: Rounds) -> tuple[bool, int | None]:
    """Whether there are batches, and the deadline if there is one."""
    return rounds is not None, None if rounds is None or rounds == ANY_ROUNDS else int(rounds)


def _follows_mean(retraining: Retraining) -> bool:
    """Whether the centre follows the mean of stored points, so that a budget can make it lag."""
    moving_average = retraining.policy is Policy.AVERAGE_OUT
    return not moving_average and retraining.radius_rule is not RadiusRule.MAD


def neighbours(centres: Matrix, targets: Matrix) -> Counts:
    """For one feature, the nearest target on each side of each centre; shape (centres, 2)."""
    order = np.argsort(targets[:, 0])
    above = np.searchsorted(targets[order, 0], centres[:, 0])
    return order.take(np.column_stack([above - 1, above]), mode="clip")


def nearest(centres: Matrix, targets: Matrix, count: int) -> Iterator[Counts]:
    """The `count` nearest targets of each centre, nearest first, some centres at a time."""
    from scipy.spatial.distance import cdist

    at_once = int(np.clip(PAIRS_AT_ONCE // len(targets), 1, CENTRES_AT_ONCE))
    for part in np.split(centres, range(at_once, len(centres), at_once)):
        # No centre is more than `spread` from the middle one, so its order is much the same.
        middle = part[None, len(part) // 2]
        away, spread = cdist(middle, targets)[0], cdist(middle, part).max()
        limit = (np.partition(away, count - 1)[count - 1] + 2 * spread) * (1 + 1e-9)
        near = np.flatnonzero(~(away > limit))
        distances = cdist(part, targets[near], "sqeuclidean")
        chosen = np.argpartition(distances, count - 1, axis=1)[:, :count]
        order = np.argsort(np.take_along_axis(distances, chosen, axis=1), axis=1)
        yield near[np.take_along_axis(chosen, order, axis=1)]
