"""Record a detector's state after each record that it is offered."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Counts, Matrix, Vector
from poisonbound.core.compiling import compiled
from poisonbound.families.sphere.choices import Learns, Policy
from poisonbound.families.sphere.engine.linear_sphere import Sphere
from poisonbound.families.sphere.engine.rounds import send
from poisonbound.families.sphere.engine.starting import first_state
from poisonbound.families.sphere.engine.state import State
from poisonbound.families.sphere.engine.vector_math import copy, squared_distance
from poisonbound.families.sphere.guard_options import Guards
from poisonbound.geometry.linear import LinearMap

BLOCK = 64
"""`least_distances` rules out this many consecutive spheres at a time."""


class Track(NamedTuple):
    """Entry i is the state after i records. Vectors are in the geometry's space.

    Attributes
    ----------
    means
        The mean of what is held. Empty unless a drift budget can hold the centre back from it.
    squares, learned
        The count times the variance, and the records learned since fitting.
    distances, points
        The latest record's distance in radii, and that record as it was learned. Entry 0 has no
        record. `points` is empty unless the detector is a sliding window.
    """

    centres: Matrix
    means: Matrix
    radii: Vector
    squares: Vector
    learned: Counts
    distances: Vector
    points: Matrix


def track(sphere: Sphere, records: Matrix, batch: int = 1) -> Track:
    """Offer finite records, retraining after every `batch` and the last. This changes `sphere`."""
    states, width, retraining = len(records) + 1, records.shape[1], sphere.retraining
    log = Track(
        centres=np.empty((states, width)),
        means=np.empty((states * (retraining.guards.drift_budget is not None), width)),
        radii=np.empty(states),
        squares=np.empty(states),
        learned=np.empty(states, np.int64),
        distances=np.zeros(states),
        points=np.empty((states * (retraining.policy is Policy.OLDEST_OUT), width)),
    )
    sphere.reserve(len(records))
    _track(sphere.state, sphere.mapping, records, batch, log)
    return log


def slide(sphere: Sphere, rows: Matrix, size: int) -> Track:
    """Entry i is what a fresh fit on ``rows[i : i + size]`` gives, in the space of `sphere`."""
    sliding = replace(
        sphere.retraining, policy=Policy.OLDEST_OUT, learns=Learns.ALL, guards=Guards()
    )
    state = first_state(sliding, sphere.mapping, rows[:size], sphere.radius, seed=0)
    log = track(Sphere(sliding, sphere.mapping, state), rows[size:])
    if not log.radii.all():
        # Rows can differ by less than their rounding at this distance from the anchor.
        differ = _changes(rows, size) > _changes(sphere.mapping.apply(rows), size)
        merged = (log.radii == 0) & differ
        log.radii[merged] = np.spacing(np.abs(log.centres[merged]).max(axis=1))
    return log


def least_distances(centres: Matrix, radii: Vector, targets: Matrix) -> Vector:
    """Each target's distance, in radii, from the sphere that comes nearest to accepting it."""
    distances, blocks = np.empty(len(targets)), np.empty((-(-len(radii) // BLOCK), 3))
    _least_distances(centres, radii, targets, blocks, distances)
    return distances


def _changes(rows: Matrix, size: int) -> Counts:
    """How many rows of each window differ from the one before them."""
    so_far: Counts = np.append(0, np.cumsum((rows[1:] != rows[:-1]).any(axis=1)))
    return so_far[size - 1 :] - so_far[: len(rows) - size + 1]


@compiled
def _track(state: State, mapping: LinearMap, records: Matrix, batch: int, log: Track) -> None:
    memory = state.memory
    for at in range(len(log.radii)):
        if at:
            closes = at % batch == 0 or at == len(records)
            log.distances[at] = send(state, mapping, records[at - 1], closes)
        copy(memory.centre, log.centres[at])
        if len(log.means):
            copy(memory.mean, log.means[at])
        if len(log.points):
            copy(state.point, log.points[at])
        log.radii[at] = memory.tally[0]["radius"]
        log.squares[at] = memory.tally[0]["squares"]
        log.learned[at] = memory.tally[0]["learned"]


@compiled
def _least_distances(
    centres: Matrix, radii: Vector, targets: Matrix, blocks: Matrix, distances: Vector
) -> None:
    """`blocks` is scratch: each block's spread of centres, largest radius and a target's bound."""
    for block in range(len(blocks)):
        spread = widest = 0.0
        for at in range(block * BLOCK, min((block + 1) * BLOCK, len(radii))):
            spread = max(spread, squared_distance(centres[at], centres[block * BLOCK]))
            widest = max(widest, radii[at])
        blocks[block, 0], blocks[block, 1] = math.sqrt(spread), widest
    for row in range(len(targets)):
        least = np.inf
        for block in range(len(blocks)):
            away = math.sqrt(squared_distance(targets[row], centres[block * BLOCK]))
            blocks[block, 2] = (away * (1 - 1e-9) - blocks[block, 0]) / blocks[block, 1]
            least = min(least, away / radii[block * BLOCK] if away else 0.0)
        for block in range(len(blocks)):
            if blocks[block, 2] > least:
                continue
            for at in range(block * BLOCK, min((block + 1) * BLOCK, len(radii))):
                away = math.sqrt(squared_distance(targets[row], centres[at]))
                least = min(least, away / radii[at] if away else 0.0)
        distances[row] = least
