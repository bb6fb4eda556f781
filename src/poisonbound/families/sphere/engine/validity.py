"""Records that could really be sent."""

import math

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.compiling import routine
from poisonbound.core.domain import Domain
from poisonbound.families.sphere.engine.vector_math import copy, embed, squared_distance, unembed
from poisonbound.geometry.linear import LinearMap

TRIES = 12
NEAR_EDGE = 0.998


@routine
def snap(domain: Domain, record: Vector) -> None:
    """Move a record, in the data's units, to the nearest valid one."""
    for group in range(len(domain.groups)):
        chosen, largest = 0, -np.inf
        for i in range(domain.groups[group, 0], domain.groups[group, 1]):
            if domain.high[i] > 0 and record[i] > largest:
                chosen, largest = i, record[i]
            record[i] = 0.0
        record[chosen] = 1.0
    for i in range(len(record)):
        value, low, high = record[i], domain.low[i], domain.high[i]
        if domain.integer[i]:
            value, low, high = np.rint(value), np.ceil(low), np.floor(high)
        record[i] = min(max(value, low), high)


@routine
def step_from(
    mapping: LinearMap, start: Vector, heading: Vector, length: float, point: Vector, record: Vector
) -> None:
    """Write the record at ``start + length * heading``, using `point` as scratch."""
    for i in range(len(start)):
        point[i] = start[i] + length * heading[i]
    unembed(mapping, point, record)


@routine
def farthest_valid(
    mapping: LinearMap,
    domain: Domain,
    centre: Vector,
    heading: Vector,
    radius: float,
    scratch: Matrix,
    record: Vector,
) -> bool:
    """Find a valid record within `radius` of `centre` and far along the unit vector `heading`.

    The valid record nearest to ``centre + length * heading`` goes farthest for its distance, and
    that distance grows with `length`, so this searches over lengths. `scratch` has two rows.
    Returns whether there is one.
    """
    point, candidate = scratch[0], scratch[1]
    inside, outside, length, found = 0.0, np.inf, radius, False
    for _ in range(TRIES):
        step_from(mapping, centre, heading, length, point, candidate)
        snap(domain, candidate)
        embed(mapping, candidate, point)
        reach = math.sqrt(squared_distance(point, centre)) / radius
        if reach <= 1:
            copy(candidate, record)
            inside, found = length, True
            if reach >= NEAR_EDGE:
                break
        else:
            outside = length
        length *= min(NEAR_EDGE / reach**2 if reach > 1 else 1 / reach**1.5, 4.0)
        if not inside < length < outside:
            length = (inside + outside) / 2
    return found
