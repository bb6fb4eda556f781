"""The targets of an audit that was given none."""

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.directions import turned
from poisonbound.families.sphere.audit.subject import AuditedSphere
from poisonbound.families.sphere.engine.protocol import linear
from poisonbound.geometry.clouds import thinned, widest_axes
from poisonbound.geometry.linear import mean_of, scaled

GENERIC_GAPS = (0.5, 1.0, 2.0)
AXIS_ROWS = 20_000


def generic_vectors(subject: AuditedSphere) -> Matrix:
    """Records along the data's widest axis.

    A kernel may have no record at a given gap, so its farthest accepted row stands for the radius.
    """
    normal = subject.traffic.normal
    rows = thinned(normal, AXIS_ROWS)
    if subject.design.has_kernel:
        mapping = scaled(normal, subject.traffic.encoding.numeric)._replace(origin=mean_of(rows))
        accepted = mapping.apply(rows[subject.sphere.distances(rows) <= 1])
        radius = float(np.linalg.norm(accepted, axis=1).max(initial=0)) or 1.0
    else:
        mapping, radius = linear(subject.sphere, "a gap").mapping, subject.sphere.radius
    points = mapping.apply(rows)
    points -= points.mean(axis=0)
    axis = widest_axes(points, 1)[0]
    axis *= np.sign(axis[np.argmax(np.abs(axis))])
    if subject.design.is_cosine:
        return _unit_vectors(mapping.origin, axis, radius * (1 + np.array(GENERIC_GAPS)))
    return np.array([mapping.undo(axis * (1 + gap) * radius) for gap in GENERIC_GAPS])


def _unit_vectors(centre: Vector, axis: Vector, distances: Vector) -> Matrix:
    """Unit vectors at these distances from the centre, or as far from it as any can be."""
    length = float(np.linalg.norm(centre))
    cosines = np.unique(np.clip((1 + length**2 - distances**2) / (2 * length or 1), -1, 1))
    start = centre / length if length else axis
    return np.array([turned(start, axis, angle) for angle in np.arccos(cosines[::-1])])
