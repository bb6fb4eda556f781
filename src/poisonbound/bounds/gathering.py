"""Turn a snapshot, or every window of a series, into cases."""

from collections.abc import Iterator

import numpy as np

from poisonbound.bounds.cases import Cases
from poisonbound.geometry.clouds import lengths
from poisonbound.geometry.linear import EPSILON
from poisonbound.terms.arrays import Counts, Matrix, Vector
from poisonbound.terms.choices import Policy, RadiusRule
from poisonbound.terms.guards import TRUSTED_ROWS
from poisonbound.terms.retraining import Retraining
from poisonbound.terms.snapshot import Snapshot

LARGEST_COORDINATE = 1e150
PAIRS_AT_ONCE = 2**21


def aimed(towards: Matrix) -> tuple[Vector, Matrix]:
    """The length and direction of each row. One too long to square is shortened."""
    towards = np.nan_to_num(towards, nan=np.finfo(float).max)  # A geometry can overflow.
    largest = np.abs(towards).max(axis=1, initial=np.finfo(float).tiny)
    scaled = towards / largest[:, None]
    length = lengths(scaled)
    heading = scaled / np.where(length > 0, length, 1)[:, None]
    plain = (largest < LARGEST_COORDINATE) & (largest > 1 / LARGEST_COORDINATE)
    distance = np.minimum(largest, LARGEST_COORDINATE) * length
    distance[plain] = lengths(towards[plain])
    return distance, heading


def snapshot_cases(snapshot: Snapshot, targets: Matrix, rounds: int | None) -> Cases:
    """One detector facing each target."""
    distance, heading = aimed(targets - snapshot.centre)
    lag = snapshot.mean - snapshot.centre
    retraining = snapshot.retraining
    if retraining.policy is Policy.AVERAGE_OUT or retraining.radius_rule is RadiusRule.MAD:
        lag = np.zeros_like(lag)  # Neither centre follows the mean of any stored points.
    centre = np.broadcast_to(snapshot.centre, targets.shape)
    return Cases(
        retraining,
        snapshot.count,
        rounds,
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


def window_cases(
    retraining: Retraining,
    rows: Matrix,
    window: int,
    centres: Matrix,
    radii: Vector,
    start: Counts,
    targets: Matrix,
    rounds: int | None,
) -> Cases:
    """A detector fitted afresh at each start, facing the target in the same row."""
    distance, heading = aimed(targets - centres[start])
    if retraining.radius_rule is RadiusRule.SD:
        variance = (radii / retraining.sigmas) ** 2
    else:
        variance = _variances(rows, window, centres)
    at_anchor = np.zeros_like(heading)
    return Cases(
        retraining,
        window,
        rounds,
        distance=distance,
        radius=radii[start],
        first_radius=radii[start],
        variance=variance[start],
        centre=centres[start],
        heading=heading,
        drift=at_anchor,
        lag=at_anchor,
        rows=rows,
        start=start,
        tolerated=retraining.guards.tolerated(min(window, TRUSTED_ROWS)),
    )


def _variances(rows: Matrix, window: int, centres: Matrix) -> Vector:
    """Each window's variance from running sums, rounded up by all that they can lose."""
    middle = np.median(rows, axis=0)
    running = np.append(0, np.cumsum(lengths(rows - middle) ** 2))
    squares = (running[window:] - running[:-window])[: len(centres)] / window
    doubt = EPSILON * (running[window:][: len(centres)] + (window + rows.shape[1]) * squares)
    away = lengths(centres - middle)
    doubt += 4 * EPSILON * window * away * lengths(centres)
    return np.asarray(np.maximum(squares - away**2, 0) + doubt)


def neighbours(centres: Matrix, targets: Matrix) -> Counts:
    """For one feature, the nearest target on each side of each centre; shape (centres, 2)."""
    order = np.argsort(targets[:, 0])
    above = np.searchsorted(targets[order, 0], centres[:, 0])
    return order.take(np.column_stack([above - 1, above]), mode="clip")


def nearest(centres: Matrix, targets: Matrix, count: int) -> Iterator[Counts]:
    """The `count` nearest targets of each centre, nearest first, some centres at a time."""
    from scipy.spatial.distance import cdist

    for part in np.array_split(centres, 1 + len(centres) * len(targets) // PAIRS_AT_ONCE):
        distances = cdist(part, targets, "sqeuclidean")
        chosen = np.argpartition(distances, count - 1, axis=1)[:, :count]
        order = np.argsort(np.take_along_axis(distances, chosen, axis=1), axis=1)
        yield np.take_along_axis(chosen, order, axis=1)
