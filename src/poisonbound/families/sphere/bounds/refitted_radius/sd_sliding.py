"""A mean ± k·sd band over a sliding window. See docs/proofs/sd-band.md."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from poisonbound.core.arrays import Vector
from poisonbound.families.sphere.bounds.cases import Cases
from poisonbound.families.sphere.bounds.oldest_out.oldest_out_scan import (
    in_blocks,
    maximum_for,
    per_record,
    reaches,
    scan,
)
from poisonbound.geometry.linear import EPSILON

LONGEST_SCAN = 10**6


def radii(
    radius: Any, count: int, sigmas: float, evicted: Iterable[Any], holding: bool
) -> Iterator[Any]:
    """The largest radius after 0, 1, 2, ... records. Values are floats or arrays alike.

    Each record adds at most a squared radius to the sum of squares. An evicted point takes away
    its own squared distance. Where that is known, `evicted` gives it from the first centre if
    `holding`, and otherwise from the centre that the evictions alone would leave.

    >>> widths = radii(3.0, 8, 3.0, [0.0], False)
    >>> round(next(widths), 3), round(next(widths), 3)
    (3.0, 4.373)
    """
    larger, rate = maximum_for(radius), sigmas**2 / count
    squared, strayed = radius * radius, 0.0
    yield radius
    for distance in evicted:
        least = larger(distance - strayed, 0.0)
        squared = larger(squared + rate * (radius * radius - least * least), 0.0)
        strayed = strayed + (strayed + radius + (distance if holding else 0.0)) / count
        radius = larger(radius, squared**0.5) if holding else squared**0.5
        yield radius
    widening = math.sqrt(1 + rate) * (1 + EPSILON)
    while True:
        radius = radius * widening
        yield radius


def floors(cases: Cases) -> Vector:
    """The floor for a known window."""
    if cases.budgeted:
        cases = replace(cases, heading=None)
    radius = next(per_record([cases.radius[None]], cases))
    evicted = cases.evicted() if cases.holding else cases.evicted_idly()
    sigmas, count = cases.retraining.sigmas, cases.count
    widths = radii(radius, count, sigmas, per_record(evicted, cases), cases.holding)
    reach = reaches(per_record(cases.kept(), cases), count, widths, cases.holding)
    return _first(reach, cases.distance)


def worst_window(window: int, sigmas: float, distance: Vector, batches: bool) -> Vector:
    """The floor for any window; `distance` is in first radii."""
    kept = (math.sqrt(gone * (window - gone)) / sigmas for gone in range(1, window + 1))
    return _first(reaches(kept, window, radii(1.0, window, sigmas, (), batches), batches), distance)


def _first(reach: Iterator[Any], distance: Vector) -> Vector:
    steps = LONGEST_SCAN // (1 if len(distance) == 1 else 10)
    _, found = deque(scan(in_blocks(reach, len(distance)), distance, steps), maxlen=1)[0]
    return np.minimum(found, steps + 1)
