"""The sliding window, bounded along one direction. See docs/proofs/oldest-out.md."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, repeat
from typing import Any

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.families.sphere.bounds.cases import STEPS_IN_A_BLOCK, Cases

SCANNED_WINDOWS = 6
"""After this many windows of records the shift is all but a straight line."""


def maximum_for(value: Any) -> Callable[[Any, Any], Any]:
    """The larger of two floats, or of two arrays entry by entry."""
    return max if isinstance(value, float) else np.maximum


def per_record(blocks: Iterable[Matrix], cases: Cases) -> Iterator[Any]:
    """The rows of some blocks; plain floats for a single case, which is far quicker."""
    single = len(cases.radius) == 1
    return chain.from_iterable(block[:, 0].tolist() if single else block for block in blocks)


def reaches(kept: Iterable[Any], count: int, radii: Iterator[Any], holding: bool) -> Iterator[Any]:
    """How far the sphere can reach after 1, 2, ... records. Values are floats or arrays alike.

    Parameters
    ----------
    kept
        The summed offset of the first points that are left after each eviction.
    radii
        The largest radius after 0, 1, 2, ... records.
    holding
        Whether a record may be tested against any earlier centre, as in a batch.

    >>> list(islice(reaches([0.0, 0.0], 2, repeat(1.0), False), 3))
    [1.5, 2.25, 2.875]
    """
    reach = next(radii)
    larger = maximum_for(reach)
    added: deque[Any] = deque()
    total = shift = 0.0
    for left, radius in zip(chain(kept, repeat(0.0)), radii, strict=False):
        added.append(reach)
        total = total + reach - (added.popleft() if len(added) > count else 0.0)
        shift = larger(shift, (left + total) / count) if holding else (left + total) / count
        reach = shift + radius
        yield reach


def unheld_reaches(cases: Cases) -> Iterator[Matrix]:
    """The same as `reaches` for a fixed radius and no holding, a block of records at a time.

    The sum of the new records then follows a linear recursion, which is solved for a whole block.
    """
    count, radius, growth = cases.count, cases.radius, math.log1p(1 / cases.count)
    added: deque[Matrix] = deque()
    reach, total, left = radius, np.zeros_like(radius), np.zeros_like(radius)
    first_window = ((kept, np.zeros(1)) for kept in cases.kept())
    later = ((np.zeros_like(gone), gone) for gone in map(deque.popleft, repeat(added)))
    for kept, gone in chain(first_window, later):
        powers = np.exp(growth * np.arange(1, len(kept) + 1))[:, None]
        gains = (np.vstack([left, kept[:-1]]) / count + radius - gone) / powers
        totals = powers * (total + np.cumsum(gains, axis=0))
        block = (kept + totals) / count + radius
        added.append(np.vstack([reach, block[:-1]]))
        reach, total, left = block[-1], totals[-1], kept[-1]
        yield block


def in_blocks(reach: Iterator[Any], cases: int) -> Iterator[Matrix]:
    """Gather one reach after another into blocks of shape (records, cases)."""
    while True:
        size = STEPS_IN_A_BLOCK * (4 if cases == 1 else 1)
        yield np.array(list(islice(reach, size))).reshape(-1, cases)


def scan(blocks: Iterator[Matrix], distance: Vector, steps: int) -> Iterator[tuple[Matrix, Vector]]:
    """Yield blocks of reaches, each with the first counts found so far; infinite where none is."""
    found, done = np.full(len(distance), np.inf), 0
    while done < steps and not np.isfinite(found).all():
        values = next(blocks)[: steps - done]
        reached = ~(values < distance)
        if (any_reached := reached.any(axis=0)).any():
            first = np.where(any_reached, done + 1 + reached.argmax(axis=0), np.inf)
            found = np.minimum(found, first)
        done += len(values)
        yield values, found


def floors(cases: Cases) -> Vector:
    """Scan the first windows of records, and continue along a line that the reach stays under."""
    steps = max(SCANNED_WINDOWS * cases.count, 64)
    slope = 2 * cases.radius / (cases.count + 1)
    height, done = np.full(len(slope), -np.inf), 0
    blocks = unheld_reaches(cases)
    if cases.holding:
        radii = repeat(next(per_record([cases.radius[None]], cases)))
        reach = reaches(per_record(cases.kept(), cases), cases.count, radii, holding=True)
        blocks = in_blocks(reach, len(slope))
    for values, found in scan(blocks, cases.distance, steps):  # noqa: B007
        counts = done + 1 + np.arange(len(values))
        done += len(values)
        if done > steps - cases.count:
            height = np.maximum(height, (values - counts[:, None] * slope).max(axis=0))
    return np.where(
        np.isfinite(found), found, np.maximum((cases.distance - height) / slope, steps + 1)
    )
