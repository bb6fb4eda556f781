"""The sphere that a fresh fit would give on each window of the normal rows."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from poisonbound.engine.compiling import kernel
from poisonbound.engine.rounds import send
from poisonbound.engine.sphere import Sphere
from poisonbound.engine.starting import first_state
from poisonbound.engine.state import State
from poisonbound.engine.vectors import copy, squared_distance
from poisonbound.geometry.linear import LinearMap
from poisonbound.terms.arrays import Counts, Matrix, Vector
from poisonbound.terms.choices import Learns, Policy
from poisonbound.terms.guards import Guards


class Windows(NamedTuple):
    """Entry i is about ``rows[i : i + size]``. All are in the geometry's space."""

    rows: Matrix
    size: int
    centres: Matrix
    radii: Vector

    def least_distances(self, targets: Matrix) -> Vector:
        """Each target's distance, in radii, from the window that comes nearest to accepting it."""
        distances = np.empty(len(targets))
        _least_distances(self.centres, self.radii, targets, distances)
        return distances


def windows_of(sphere: Sphere, normal: Matrix) -> Windows:
    """Slide a freshly fitted `sphere`'s window over the normal rows, from the first to the last."""
    size, mapping = sphere.count, sphere.mapping
    sliding = replace(
        sphere.retraining, policy=Policy.OLDEST_OUT, learns=Learns.ALL, guards=Guards()
    )
    state = first_state(sliding, mapping, normal[:size], sphere.radius, seed=0)
    centres = np.empty((len(normal) - size + 1, normal.shape[1]))
    radii = np.empty(len(centres))
    _slide(state, mapping, normal[size:], centres, radii)
    rows = mapping.apply(normal)
    if not radii.all():
        # Rows can differ by less than their rounding at this distance from the anchor.
        merged = (radii == 0) & (_changes(normal, size) > _changes(rows, size))
        radii[merged] = np.spacing(np.abs(centres[merged]).max(axis=1))
    return Windows(rows, size, centres, radii)


def _changes(rows: Matrix, size: int) -> Counts:
    """How many rows of each window differ from the one before them."""
    so_far: Counts = np.append(0, np.cumsum((rows[1:] != rows[:-1]).any(axis=1)))
    return so_far[size - 1 :] - so_far[: len(rows) - size + 1]


@kernel
def _slide(state: State, mapping: LinearMap, later: Matrix, centres: Matrix, radii: Vector) -> None:
    for start in range(len(radii)):
        if start:
            send(state, mapping, later[start - 1], start > 0)
        copy(state.memory.centre, centres[start])
        radii[start] = state.memory.tally[0]["radius"]


@kernel
def _least_distances(centres: Matrix, radii: Vector, targets: Matrix, distances: Vector) -> None:
    for row in range(len(targets)):
        least = np.inf
        for start in range(len(radii)):
            squared = squared_distance(targets[row], centres[start])
            least = min(least, squared / radii[start] ** 2 if squared else 0.0)
        distances[row] = math.sqrt(least)
