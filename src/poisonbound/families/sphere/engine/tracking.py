"""Record a detector's state after each record that it is offered."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Counts, Flags, Matrix, Vector
from poisonbound.core.compiling import compiled, step
from poisonbound.families.sphere.choices import Learns, Policy
from poisonbound.families.sphere.engine.linear_sphere import Sphere
from poisonbound.families.sphere.engine.rounds import send
from poisonbound.families.sphere.engine.starting import first_state
from poisonbound.families.sphere.engine.state import State
from poisonbound.families.sphere.engine.vector_math import copy, squared_distance
from poisonbound.families.sphere.guard_options import Guards
from poisonbound.geometry.linear import LinearMap

BLOCK = 64
"""`nearest_spheres` rules out this many consecutive spheres at a time."""
SURELY = 1 - 1e-9
"""A computed distance times this is below the true one."""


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


class Nearest(NamedTuple):
    """Many spheres against many targets.

    Attributes
    ----------
    distances
        Each target's distance, in radii, from the sphere that comes nearest to accepting it. For a
        target that is accepted, it is that from any sphere that accepts it.
    accepting
        Which spheres accept some target.
    """

    distances: Vector
    accepting: Flags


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


def nearest_spheres(centres: Matrix, radii: Vector, targets: Matrix, within: float) -> Nearest:
    """A distance beyond `within`, which is at least 1, is not worked out and comes as just more."""
    distances = np.full(len(targets), math.nextafter(within, math.inf))
    blocks, accepting = np.empty((-(-len(radii) // BLOCK), 3)), np.zeros(len(radii), bool)
    _nearest_spheres(centres, radii, targets, blocks, distances, accepting)
    return Nearest(distances, accepting)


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
def _nearest_spheres(
    centres: Matrix,
    radii: Vector,
    targets: Matrix,
    blocks: Matrix,
    distances: Vector,
    accepting: Flags,
) -> None:
    """`blocks` is scratch: each block's spread of centres, largest radius and a target's bound."""
    whole_spread = whole_widest = 0.0
    for block in range(len(blocks)):
        spread = widest = 0.0
        for at in range(block * BLOCK, min((block + 1) * BLOCK, len(radii))):
            spread = max(spread, _distance(centres[at], centres[block * BLOCK]))
            widest = max(widest, radii[at])
        blocks[block, 0], blocks[block, 1] = spread, widest
        whole_spread = max(whole_spread, spread + _distance(centres[0], centres[block * BLOCK]))
        whole_widest = max(whole_widest, widest)
    for row in range(len(targets)):
        target, least = targets[row], distances[row]
        if (_distance(target, centres[0]) * SURELY - whole_spread) / whole_widest > least:
            continue
        for block in range(len(blocks)):
            away = _distance(target, centres[block * BLOCK])
            blocks[block, 2] = (away * SURELY - blocks[block, 0]) / blocks[block, 1]
            least = min(least, away / radii[block * BLOCK] if away else 0.0)
        for block in range(len(blocks)):
            if blocks[block, 2] > max(least, 1.0):
                continue
            for at in range(block * BLOCK, min((block + 1) * BLOCK, len(radii))):
                if least > 1 or not accepting[at]:
                    away = _distance(target, centres[at])
                    away = away / radii[at] if away else 0.0
                    least = min(least, away)
                    accepting[at] |= away <= 1
        distances[row] = least


@step
def _distance(first: Vector, second: Vector) -> float:
    return math.sqrt(squared_distance(first, second))
