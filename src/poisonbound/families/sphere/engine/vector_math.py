"""Arithmetic on vectors, written as loops so that nothing is allocated."""

from poisonbound.core.arrays import Vector
from poisonbound.core.compiling import routine, step
from poisonbound.geometry.linear import LinearMap


@step
def squared_distance(first: Vector, second: Vector) -> float:
    """The squared Euclidean distance."""
    total = 0.0
    for i in range(len(first)):
        total += (first[i] - second[i]) ** 2
    return total


@routine
def dot(first: Vector, second: Vector) -> float:
    """The inner product."""
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@routine
def copy(source: Vector, destination: Vector) -> None:
    """Overwrite `destination`."""
    for i in range(len(source)):
        destination[i] = source[i]


@step
def embed(mapping: LinearMap, record: Vector, point: Vector) -> None:
    """Map a record from the data's units into `point`."""
    if len(mapping.mixing):
        _embed_mixed(mapping, record, point)
        return
    for i in range(len(record)):
        point[i] = (record[i] - mapping.origin[i]) * mapping.weights[i]


@routine
def _embed_mixed(mapping: LinearMap, record: Vector, point: Vector) -> None:
    for i in range(len(record)):
        total = 0.0
        for j in range(len(record)):
            total += mapping.mixing[i, j] * ((record[j] - mapping.origin[j]) * mapping.weights[j])
        point[i] = total


@routine
def unembed(mapping: LinearMap, point: Vector, record: Vector) -> None:
    """Map a point back to the data's units, into `record`."""
    for i in range(len(point)):
        unmixed = dot(mapping.unmixing[i], point) if len(mapping.mixing) else point[i]
        record[i] = mapping.origin[i] + unmixed / mapping.weights[i]
