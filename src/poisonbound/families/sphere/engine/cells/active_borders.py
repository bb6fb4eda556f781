"""The borders that bind a cell's best point, kept as an updated QR factorisation.

A Gram matrix would be cheaper, but it squares the conditioning of stored points that lie close.
"""

import math
from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.compiling import routine, step
from poisonbound.families.sphere.engine.cells.products import multiply, subtract
from poisonbound.families.sphere.engine.vector_math import dot

DEPENDENT = 1e-10
"""A normal with less than this share of its length outside the others' span lies in it."""


class ActiveBorders(NamedTuple):
    """Orthonormal rows that span the binding borders' normals. The origin is the ball's centre.

    Attributes
    ----------
    triangle
        Row i holds the i-th normal's coordinates in `axes`.
    foot, pull
        The coordinates in `axes` of the nearest point on all the borders, and of the direction.
    weights
        Room for one number a border.
    """

    axes: Matrix
    triangle: Matrix
    foot: Vector
    pull: Vector
    weights: Vector


def empty_basis(capacity: int, width: int) -> ActiveBorders:
    """Room for `capacity` borders and one candidate."""
    rows = capacity + 1
    return ActiveBorders(np.zeros((rows, width)), np.zeros((rows, rows)), *np.zeros((3, rows)))


@routine
def extend(basis: ActiveBorders, size: int, limit: float, direction: Vector) -> bool:
    """Take in the normal waiting in ``axes[size]``, unless it depends on the others.

    Either way, ``triangle[size]`` receives its coordinates.
    """
    normal, coordinates = basis.axes[size], basis.triangle[size]
    for row in range(size):
        coordinates[row] = 0.0
    length = left = dot(normal, normal)
    for _ in range(2):  # A second pass restores orthogonality after heavy cancellation.
        multiply(basis.axes, size, normal, basis.weights)
        subtract(basis.axes, size, basis.weights, normal)
        for row in range(size):
            coordinates[row] += basis.weights[row]
        left = dot(normal, normal)
        if left > 0.01 * length:
            break
    if left <= DEPENDENT**2 * length or size == len(basis.foot) - 1:
        return False
    coordinates[size] = math.sqrt(left)
    inverse = 1 / coordinates[size]
    for axis in range(len(normal)):
        normal[axis] *= inverse
    for row in range(size):
        limit -= coordinates[row] * basis.foot[row]
    basis.foot[size] = limit * inverse
    basis.pull[size] = dot(normal, direction)
    return True


@step
def _turn(cosine: float, sine: float, first: float, second: float) -> tuple[float, float]:
    return cosine * first + sine * second, cosine * second - sine * first


@routine
def remove(basis: ActiveBorders, size: int, leaving: int) -> None:
    """Take one border out, and restore the triangle by plane rotations."""
    axes, triangle, foot, pull, _ = basis
    for row in range(leaving, size - 1):
        below = row + 1
        length = math.sqrt(triangle[below, row] ** 2 + triangle[below, below] ** 2)
        cosine, sine = triangle[below, row] / length, triangle[below, below] / length
        for later in range(below, size):
            entries = triangle[later]
            entries[row], entries[below] = _turn(cosine, sine, entries[row], entries[below])
        for column in range(below):
            triangle[row, column] = triangle[below, column]
        upper, lower = axes[row], axes[below]
        for axis in range(len(upper)):
            upper[axis], lower[axis] = _turn(cosine, sine, upper[axis], lower[axis])
        foot[row], foot[below] = _turn(cosine, sine, foot[row], foot[below])
        pull[row], pull[below] = _turn(cosine, sine, pull[row], pull[below])


@routine
def express_in_normals(basis: ActiveBorders, size: int) -> None:
    """Turn `weights` from coordinates in the axes into weights on the normals."""
    weights = basis.weights
    for row in range(size - 1, -1, -1):
        weight = weights[row] / basis.triangle[row, row]
        weights[row] = weight
        for column in range(row):
            weights[column] -= weight * basis.triangle[row, column]
