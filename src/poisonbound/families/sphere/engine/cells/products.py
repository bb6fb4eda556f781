"""Products of a matrix and a vector, four rows at a time: short rows are mostly loop overhead."""

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.compiling import routine


@routine
def multiply(rows: Matrix, count: int, vector: Vector, products: Vector) -> None:
    """Write the inner product of `vector` with each of the first `count` rows."""
    last = count - 1
    for start in range(0, count, 4):
        one, two, three = min(start + 1, last), min(start + 2, last), min(start + 3, last)
        first, second, third, fourth = rows[start], rows[one], rows[two], rows[three]
        a = b = c = d = 0.0
        for axis in range(len(vector)):
            a += first[axis] * vector[axis]
            b += second[axis] * vector[axis]
            c += third[axis] * vector[axis]
            d += fourth[axis] * vector[axis]
        products[start], products[one], products[two], products[three] = a, b, c, d


@routine
def subtract(rows: Matrix, count: int, weights: Vector, total: Vector) -> None:
    """Take from `total` the first `count` rows, each times its weight."""
    last = count - 1
    for start in range(0, count, 4):
        one, two, three = min(start + 1, last), min(start + 2, last), min(start + 3, last)
        first, second, third, fourth = rows[start], rows[one], rows[two], rows[three]
        a, b = weights[start], weights[one] * (one > start)
        c, d = weights[two] * (two > one), weights[three] * (three > two)
        for axis in range(len(total)):
            total[axis] -= a * first[axis] + b * second[axis] + c * third[axis] + d * fourth[axis]
