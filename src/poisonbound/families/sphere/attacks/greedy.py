"""The greedy attack on ``nearest-out`` as the chapter states it, for study: no target, no limits.

It solves Program 4.22 exactly at every step, along one fixed direction.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.numbers import whole
from poisonbound.families.sphere.attacks.greedy_steps import GreedySteps
from poisonbound.features.records import as_matrix


@dataclass(frozen=True, eq=False)
class GreedyStep:
    """The best single record, which replaces stored point number `index`.

    Attributes
    ----------
    gain
        How far the record lies beyond that point along the direction, in the data's units. The
        centre moves by this over the window.
    cell_gains, cell_records
        The same for every stored point's cell; NaN where the cell misses the sphere.
    """

    index: int
    record: Vector
    gain: float
    cell_gains: Vector
    cell_records: Matrix


@dataclass(frozen=True, eq=False)
class GreedyWalk:
    """A run of greedy steps, each replayed through the detector.

    Attributes
    ----------
    shifts
        The centre's shift along the direction after each record, in radii.
    abandoned
        How many stored points no accepted record can replace at the end.
    """

    records: Matrix
    shifts: Vector
    abandoned: int


def greedy_step(window: ArrayLike, radius: float, direction: ArrayLike) -> GreedyStep:
    """The record within `radius` of the window's mean that moves it farthest along `direction`.

    >>> step = greedy_step([[-1.0], [-0.6], [0.4], [1.2]], 1.5, [1.0])
    >>> step.index, step.cell_gains.round(6).tolist()
    (1, [0.2, 0.5, 0.4, 0.3])
    """
    points = as_matrix(window)
    walker = GreedySteps.start(points, radius, direction)
    records = np.array([walker.best_in(cell) for cell in range(len(points))])
    gains = (records - points) @ walker.heading
    index = int(np.nanargmax(gains))
    return GreedyStep(index, records[index], float(gains[index]), gains, records)


def greedy_walk(
    window: ArrayLike, radius: float, direction: ArrayLike, steps: int, *, guarded: bool = False
) -> GreedyWalk:
    """Take `steps` greedy steps.

    A `guarded` walk tries each step first. If it would abandon stored points, the walk replaces
    the one of them with the best gain instead.

    >>> window = np.random.default_rng(0).normal(size=(100, 32))
    >>> round(float(greedy_walk(window, 8.0, np.eye(32)[0], steps=100).shifts[-1]), 1)
    1.0
    """
    walker = GreedySteps.start(as_matrix(window), radius, direction)
    records, shifts = [], []
    for _ in range(whole(steps, "steps")):
        records.append(walker.run(1, walker.at_risk() if guarded else None)[0])
        shifts.append(walker.sphere.state.memory.centre @ walker.heading / radius)
    return GreedyWalk(np.array(records), np.array(shifts), int(walker.abandoned().sum()))
