"""The centre and radius of a fresh fit on each of many windows that differ in size."""

import numpy as np

from poisonbound.core.arrays import Counts, Matrix, Vector
from poisonbound.families.sphere.audit.stretches import by_value, longest
from poisonbound.families.sphere.bounds.rounding import UNCHECKED_WINDOWS
from poisonbound.families.sphere.bounds.states import States
from poisonbound.families.sphere.choices import RadiusRule
from poisonbound.families.sphere.engine.linear_sphere import Sphere
from poisonbound.families.sphere.retraining import MAD_TO_SD, Retraining
from poisonbound.geometry.clouds import lengths
from poisonbound.geometry.linear import EPSILON


def uneven_states(like: Sphere, rows: Matrix, starts: Counts, sizes: Counts) -> States:
    """A fit on each ``rows[start : start + size]``, in the space of `like`."""
    retraining, points = like.retraining, like.mapping.apply(rows)
    centres, variances = moments(points, starts, starts + sizes)
    spreads = np.sqrt(variances)
    doubt = EPSILON * UNCHECKED_WINDOWS * sizes * (lengths(centres) + spreads)
    radii = retraining.sigmas * spreads
    if retraining.radius_rule is RadiusRule.FIXED:
        radii = np.full(len(sizes), like.radius)
    for same in by_value(sizes) if retraining.radius_rule.needs_points else ():
        size = int(sizes[same[0]])
        for part in np.array_split(same, -(-len(same) // (longest(rows, size) // size))):
            windows = points[starts[part, None] + np.arange(size)]
            centres[part], radii[part] = _ranked(retraining, windows, centres[part])
    if not radii.all():
        # Rows can differ by less than their rounding at this distance from the anchor.
        merged = (radii == 0) & (_changes(rows, starts, sizes) > _changes(points, starts, sizes))
        radii[merged] = np.spacing(np.abs(centres[merged]).max(axis=1))
    variances = np.where(spreads > 0, (spreads + doubt) ** 2, 0)
    return States(retraining, int(sizes.max()), centres, radii, variances, points, starts)


def moments(points: Matrix, starts: Counts, stops: Counts) -> tuple[Matrix, Vector]:
    """The mean and variance of each ``points[start:stop]``.

    Each is merged from aligned blocks of 1, 2, 4, ... points. Nothing is ever subtracted from a
    running sum, so a point outside a window costs it no precision.

    >>> means, variances = moments(np.array([[1e30], [1.0], [3.0]]), np.array([1]), np.array([3]))
    >>> means.tolist(), variances.tolist()
    ([[2.0]], [1.0])
    """
    means, (counts, squares) = np.zeros((len(starts), points.shape[1])), np.zeros((2, len(starts)))
    blocks, block_squares, size = points, np.zeros(len(points)), 1
    while (starts < stops).any():
        for edge, block in ((starts, starts), (stops, stops - 1)):
            odd = np.flatnonzero((edge & 1).astype(bool) & (starts < stops))
            taken, held = block[odd], counts[odd]
            jump, share = blocks[taken] - means[odd], size / (held + size)
            squares[odd] += block_squares[taken] + _squared(jump) * held * share
            means[odd] += jump * share[:, None]
            counts[odd] += size
        starts, stops, pairs = (starts + 1) >> 1, stops >> 1, len(blocks) // 2 * 2
        jump = blocks[1:pairs:2] - blocks[:pairs:2]
        block_squares = (
            block_squares[:pairs:2] + block_squares[1:pairs:2] + _squared(jump) * size / 2
        )
        blocks, size = blocks[:pairs:2] + jump / 2, 2 * size
    return means, squares / counts


def _squared(rows: Matrix) -> Vector:
    return np.asarray(np.einsum("...w,...w->...", rows, rows))


def _ranked(retraining: Retraining, windows: Matrix, means: Matrix) -> tuple[Matrix, Vector]:
    """The centres and radii under a rule that ranks the points; shape (windows, points, width)."""
    if retraining.radius_rule is RadiusRule.MAD:
        medians = np.median(windows, axis=1)
        deviations = np.median(np.abs(windows[:, :, 0] - medians), axis=1)
        return medians, retraining.sigmas * MAD_TO_SD * deviations
    size = windows.shape[1]
    rank = max(size - 1 - int(retraining.false_alarms * size * (1 + 1e-15)), 0)
    return means, np.sqrt(np.partition(_squared(windows - means[:, None]), rank)[:, rank])


def _changes(rows: Matrix, starts: Counts, sizes: Counts) -> Counts:
    """How many rows of each window differ from the one before them."""
    so_far: Counts = np.append(0, np.cumsum((rows[1:] != rows[:-1]).any(axis=1)))
    return so_far[starts + sizes - 1] - so_far[starts]
