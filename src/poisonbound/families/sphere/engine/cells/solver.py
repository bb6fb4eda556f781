"""The farthest point along the direction in one cell and the ball, by a dual active set method.

The cell's cached weights are the dual variables. Every move lowers the ceiling that they give, so
the solver may leave as soon as the cell cannot win.
"""

import math
from typing import NamedTuple

from poisonbound.core.arrays import Counts, Vector
from poisonbound.core.compiling import routine, step
from poisonbound.families.sphere.engine.cells.active_borders import (
    ActiveBorders,
    express_in_normals,
    extend,
    remove,
)
from poisonbound.families.sphere.engine.cells.crossing import (
    Suspects,
    has_crossed,
    next_crossed,
    owner_of_scanned,
)
from poisonbound.families.sphere.engine.cells.diagram import Diagram, add_border, worth_of
from poisonbound.families.sphere.engine.cells.gain_cache import Cache, total_up
from poisonbound.families.sphere.engine.cells.products import subtract
from poisonbound.families.sphere.engine.vector_math import copy, dot

FLAT = 1e-7
"""Where less of the direction than this runs along the borders, the ball does not bind."""
LEAST_PRESSURE = 1e-10
AT_ONCE = 4
"""So many crossed borders are taken in between two moves."""


class Binding(NamedTuple):
    """One cell's row of the cache."""

    borders: Counts
    weights: Vector


@routine
def _offer_border(
    diagram: Diagram, basis: ActiveBorders, size: int, cell: int, border: int, centre: Vector
) -> bool:
    normal = basis.axes[size]
    for axis in range(len(normal)):
        normal[axis] = 0.0
    limit = add_border(diagram, cell, border, 1.0, normal)
    return extend(basis, size, limit - dot(normal, centre), diagram.direction)


@routine
def _move(basis: ActiveBorders, size: int, binding: Binding, most: float) -> tuple[float, bool]:
    """Add up to `most` times ``basis.weights`` to the weights; a border that reaches 0 leaves."""
    borders, weights = binding
    leaving = -1
    for place in range(size):
        change = basis.weights[place]
        if weights[place] + most * change < 0:
            most, leaving = -weights[place] / change, place
    for place in range(size):
        weights[place] = max(weights[place] + most * basis.weights[place], 0.0)
    if leaving >= 0:
        remove(basis, size, leaving)
        for place in range(leaving, size - 1):
            borders[place], weights[place] = borders[place + 1], weights[place + 1]
    return most, leaving >= 0


@step
def _optimum(basis: ActiveBorders, size: int, length: float, radius: float) -> tuple[float, float]:
    """The most ``direction·(a − centre)`` on all binding borders, and the ball's multiplier."""
    foot = pull = value = 0.0
    for row in range(size):
        foot += basis.foot[row] ** 2
        pull += basis.pull[row] ** 2
        value += basis.foot[row] * basis.pull[row]
    if foot >= radius**2:
        # The borders meet outside the ball. This multiplier puts the ceiling below all of it.
        distance = math.sqrt(foot)
        return -math.inf, (distance + 4 * radius) / (distance * (distance - radius) + 1e-12)
    along, room = math.sqrt(max(length - pull, 0.0)), math.sqrt(radius**2 - foot)
    return value + along * room, max(along / room, LEAST_PRESSURE)


@step
def _settle(
    basis: ActiveBorders, size: int, binding: Binding, length: float, radius: float
) -> tuple[int, float]:
    """Move to the best weights on the binding borders, dropping those that turn out slack."""
    while True:
        value, pressure = _optimum(basis, size, length, radius)
        for row in range(size):
            basis.weights[row] = basis.pull[row] - pressure * basis.foot[row]
        express_in_normals(basis, size)
        for row in range(size):
            basis.weights[row] -= binding.weights[row]
        if not _move(basis, size, binding, 1.0)[1]:
            return size, value
        size -= 1


@step
def _place(
    basis: ActiveBorders, size: int, direction: Vector, centre: Vector, radius: float, point: Vector
) -> None:
    """From the foot of the binding borders, run along them to the edge of the ball."""
    copy(direction, point)
    subtract(basis.axes, size, basis.pull, point)
    room = radius**2
    for row in range(size):
        basis.weights[row] = -basis.foot[row]
        room -= basis.foot[row] ** 2
    along = math.sqrt(dot(point, point))
    stretch = math.sqrt(max(room, 0.0)) / along if along > FLAT else 0.0
    for axis in range(len(point)):
        point[axis] = centre[axis] + stretch * point[axis]
    subtract(basis.axes, size, basis.weights, point)


@step
def _admit(
    diagram: Diagram,
    basis: ActiveBorders,
    size: int,
    binding: Binding,
    cell: int,
    border: int,
    centre: Vector,
) -> tuple[int, bool]:
    """Make a crossed border binding. Returns the new size, and False if the cell is empty.

    A border that depends on the others takes weight from them until one leaves. If none does, its
    huge weight stays in the cache as the proof that the cell is empty.
    """
    weight, left = 0.0, True
    while left and not _offer_border(diagram, basis, size, cell, border, centre):
        for row in range(size):
            basis.weights[row] = -basis.triangle[size, row]
        express_in_normals(basis, size)
        moved, left = _move(basis, size, binding, 1 / LEAST_PRESSURE)
        weight, size = weight + moved, size - left
    binding.borders[size], binding.weights[size] = border, weight
    return size + 1, left


@step
def _admit_more(
    diagram: Diagram,
    basis: ActiveBorders,
    size: int,
    binding: Binding,
    cell: int,
    suspects: Suspects,
    centre: Vector,
) -> int:
    """Make the next deepest crossed borders binding too, where they are independent."""
    for _ in range(AT_ONCE - 1):
        border = next_crossed(suspects)
        if border < 0:
            break
        if _offer_border(diagram, basis, size, cell, border, centre):
            binding.borders[size], binding.weights[size] = border, 0.0
            size += 1
    return size


@step
def _resume(
    diagram: Diagram, basis: ActiveBorders, held: int, binding: Binding, cell: int, centre: Vector
) -> int:
    """Factorise the cached borders that still carry weight."""
    size = 0
    for place in range(held):
        border, weight = binding.borders[place], binding.weights[place]
        if weight > 0 and _offer_border(diagram, basis, size, cell, border, centre):
            binding.borders[size], binding.weights[size] = border, weight
            size += 1
    return size


@step
def _stand_in(diagram: Diagram, suspects: Suspects, cell: int, point: Vector, slack: float) -> int:
    """The cell that `point` has strayed into, if it is worth nearly all that `cell` could be."""
    owner, reach = owner_of_scanned(diagram, suspects), dot(diagram.direction, point)
    enough = (1 - slack) * worth_of(diagram, cell, reach)
    return owner if owner >= 0 and worth_of(diagram, owner, reach) >= enough else -1


@routine
def solve_cell(
    diagram: Diagram,
    cache: Cache,
    basis: ActiveBorders,
    suspects: Suspects,
    cell: int,
    centre: Vector,
    radius: float,
    to_beat: float,
    slack: float,
    point: Vector,
) -> int:
    """Write the cell's best point, if it has one with ``direction·a`` above `to_beat`.

    Returns the point's cell, or -1. Given some `slack`, a point of another cell will do if it is
    worth at most that share less.
    """
    binding = Binding(cache.borders[cell], cache.weights[cell])
    length = dot(diagram.direction, diagram.direction)
    to_beat = max(to_beat - dot(diagram.direction, centre), -2 * radius)
    size, found = _resume(diagram, basis, cache.sizes[cell], binding, cell, centre), -1
    for _ in range(100 + 20 * len(binding.borders)):  # Rounding could make the method cycle.
        size, value = _settle(basis, size, binding, length, radius)
        if value <= to_beat:
            break
        _place(basis, size, diagram.direction, centre, radius, point)
        turn = suspects.turn[0]
        if not has_crossed(diagram, suspects, cell, point):
            found = cell
        elif slack and suspects.turn[0] != turn:
            found = _stand_in(diagram, suspects, cell, point, slack)
        if found >= 0:
            break
        size, has_room = _admit(diagram, basis, size, binding, cell, next_crossed(suspects), centre)
        if not has_room:
            break
        size = _admit_more(diagram, basis, size, binding, cell, suspects, centre)
    cache.sizes[cell] = size
    total_up(diagram, cache, cell)
    return found
