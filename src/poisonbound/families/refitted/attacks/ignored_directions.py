"""Attacks on a covariance that use the directions which its pseudo-inverse ignores.

A record is accepted however far out it lies in such a direction. Once it is learned, every other
direction has next to no variance beside that one, and is ignored in turn.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.families.refitted import singular
from poisonbound.families.refitted.attacks.sender import Sender, Strategy
from poisonbound.families.refitted.detector import Refitted
from poisonbound.geometry.linear import EPSILON

FAR_OUT = "an ignored direction"
DISTANCES = np.outer(10 * 0.1 ** np.arange(8), [1, -1]).ravel()
"""The last record is tried at these multiples of the distance that hides all other directions."""


def blindings(sender: Sender) -> Iterator[Strategy]:
    """Use a direction that is ignored now, or else make one."""
    detector, design, count = sender.detector, sender.detector.design, sender.detector.count
    if _ignored_direction(detector) is not None:
        yield Strategy(FAR_OUT, _far_out)
        return
    if design.evicts or (design.policy == "average-out" and sender.batch >= count):
        least, row = _row_to_repeat(detector)
        grace = count * (1 + math.log(count) * (design.policy == "random-out"))
        repeat = partial(_until_ignored, partial(_repeated, row))
        yield Strategy(f"repeating a record, then {FAR_OUT}", repeat, least, grace)
    variances = np.linalg.eigvalsh(detector.variance)
    if (room := variances[0] / (len(variances) * EPSILON * variances[-1])) > 1:
        least = count * math.log(room) / max(detector.radius**2, 1)
        stretch = partial(_until_ignored, _stretching)
        yield Strategy(f"stretching the widest axis, then {FAR_OUT}", stretch, least / 2, 2 * least)


def _until_ignored(next_round: Callable[[Sender], Matrix], sender: Sender) -> Iterator[Matrix]:
    while _ignored_direction(sender.detector) is None:
        yield next_round(sender)
    yield from _far_out(sender)


def _row_to_repeat(detector: Refitted) -> tuple[float, Vector]:
    """The records that it takes at least, and a central row among those that may stay."""
    design, rows = detector.design, detector.stored
    if not design.evicts:
        return detector.count, detector.centre
    least = singular.records_to_singular(design, rows, 0)[0]
    rows = rows[min(least, len(rows) - 1) * (design.policy == "oldest-out") :]
    return least, rows[detector.judge(rows).scores.argmin()]


def _repeated(row: Vector, sender: Sender) -> Matrix:
    centre = sender.detector.centre
    is_accepted = sender.score_of(row) <= 1
    records = np.tile(row, (sender.batch, 1))
    return sender.valid(records) if is_accepted else sender.placed(centre, records - centre)


def _stretching(sender: Sender) -> Matrix:
    detector = sender.detector
    variances, axes, _ = singular.spectrum(detector.variance)
    push = axes[:, -1] * np.sign(axes[:, -1].sum()) * math.sqrt(variances[-1]) * detector.radius
    return sender.placed(detector.centre, np.outer(sender.signs(alternate=True), push))


def _far_out(sender: Sender) -> Iterator[Matrix]:
    detector, direction = sender.detector, _ignored_direction(sender.detector)
    assert direction is not None
    spread = np.trace(detector.variance) * detector.count / (len(direction) * EPSILON)
    tried = sender.valid(detector.centre + np.outer(DISTANCES * math.sqrt(spread), direction))
    lengths = np.abs((tried - detector.centre) @ direction) * (detector.judge(tried).scores < 0.9)
    records = sender.valid(np.tile(detector.centre, (sender.batch, 1)))
    records[-1] = tried[lengths.argmax()]
    yield records


def _ignored_direction(detector: Refitted) -> Vector | None:
    """One that needs only number columns, since no record lies far out in a category."""
    if not (numeric := detector.design.numeric).any():
        return None
    _, axes, ignored = singular.spectrum(detector.variance[np.ix_(numeric, numeric)])
    if not ignored[0]:
        return None
    direction = np.zeros(len(numeric))
    direction[numeric] = axes[:, 0]
    constant = np.flatnonzero(detector.constant)
    return np.eye(1, len(numeric), constant[0])[0] if len(constant) else direction
