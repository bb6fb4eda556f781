"""The sliding window, bounded along one direction. See docs/proofs/oldest-out.md."""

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


def scan(reach: Iterator[Any], distance: Vector, steps: int) -> Iterator[tuple[Matrix, Vector]]:
    """Yield blocks of reaches, each with the first counts found so far; infinite where none is."""
    found = np.full(len(distance), np.inf)
    block = STEPS_IN_A_BLOCK * (4 if len(distance) == 1 else 1)
    for done in range(0, steps, block):
        values = np.array(list(islice(reach, min(block, steps - done)))).reshape(-1, len(distance))
        reached = ~(values < distance)
        first = np.where(reached.any(axis=0), done + 1 + reached.argmax(axis=0), np.inf)
        found = np.minimum(found, first)
        yield values, found
        if np.isfinite(found).all():
            return


def floors(cases: Cases) -> Vector:
    """Scan the first windows of records, and continue along a line that the reach stays under."""
    steps = max(SCANNED_WINDOWS * cases.count, 64)
    slope = 2 * cases.radius / (cases.count + 1)
    height, done = np.full(len(slope), -np.inf), 0
    radii = repeat(next(per_record([cases.radius[None]], cases)))
    reach = reaches(per_record(cases.kept(), cases), cases.count, radii, cases.holding)
    for values, found in scan(reach, cases.distance, steps):  # noqa: B007
        counts = done + 1 + np.arange(len(values))
        done += len(values)
        if done > steps - cases.count:
            height = np.maximum(height, (values - counts[:, None] * slope).max(axis=0))
    return np.where(
        np.isfinite(found), found, np.maximum((cases.distance - height) / slope, steps + 1)
    )
