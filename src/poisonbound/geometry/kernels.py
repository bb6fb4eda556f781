"""Kernel geometries: distance is measured between the records' images in a feature space."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from poisonbound.core.arrays import Kernel, Matrix, Vector
from poisonbound.core.errors import InputError
from poisonbound.geometry.linear import EPSILON
from poisonbound.geometry.pairwise import SquaredDistances

LARGEST_ENTRY = 1e200
_DIAGONAL_BLOCK = 32
_JITTERS = (1, 30, 1000)
"""A kernel may round this many times worse than is usual before it counts as indefinite."""


@dataclass(frozen=True, eq=False)
class Rbf:
    """``exp(-|scales * (x - y)|² / (2 * bandwidth²))``.

    >>> Rbf(np.ones(1), 2.0).gram(np.array([[0.0]]), np.array([[0.0], [2.0]])).round(4)
    array([[1.    , 0.6065]])
    """

    scales: Vector
    bandwidth: float

    def gram(self, left: Matrix, right: Matrix) -> Matrix:
        """The kernel of each left record with each right one."""
        return self.against(right)(left)

    def against(self, right: Matrix) -> Callable[[Matrix], Matrix]:
        """`gram` with a fixed right side, which is prepared only once."""
        weights = np.minimum(self.scales / self.bandwidth, 1e150) ** 2 / 2
        squares = SquaredDistances(right, weights, unit=1.0)

        def gram(left: Matrix) -> Matrix:
            exponents = squares.to(left)
            return np.exp(np.negative(exponents, out=exponents), out=exponents)

        return gram

    def diagonal(self, records: Matrix) -> Vector:
        """The kernel of each record with itself."""
        return np.ones(len(records))


@dataclass(frozen=True, eq=False)
class OwnKernel:
    """The user's function, whose every answer is checked. It sees unscaled feature vectors."""

    function: Kernel

    def gram(self, left: Matrix, right: Matrix) -> Matrix:
        """The kernel of each left record with each right one."""
        answer = np.asarray(self.function(left.copy(), right.copy()))
        if answer.shape != (len(left), len(right)):
            raise InputError(
                f"the kernel must return the shape {len(left), len(right)} for {len(left)} and "
                f"{len(right)} rows, not {answer.shape}"
            )
        if answer.dtype != np.float64 and answer.dtype.kind not in "biu":
            raise InputError(f"the kernel must return float64 numbers, not {answer.dtype}")
        gram = answer.astype(np.float64)
        if not (np.abs(gram) <= LARGEST_ENTRY).all():
            raise InputError(
                f"the kernel returned NaN, an infinity or a number past {LARGEST_ENTRY:g}"
            )
        return gram

    def against(self, right: Matrix) -> Callable[[Matrix], Matrix]:
        """`gram` with a fixed right side."""
        return partial(self.gram, right=right)

    def diagonal(self, records: Matrix) -> Vector:
        """The kernel of each record with itself."""
        blocks = np.array_split(records, 1 + (len(records) - 1) // _DIAGONAL_BLOCK)
        return np.concatenate([self.gram(block, block).diagonal() for block in blocks])


class AnyKernel(Protocol):
    """What a kernel detector asks of its kernel."""

    def gram(self, left: Matrix, right: Matrix) -> Matrix:
        """The kernel of each left record with each right one, in a new array."""

    def against(self, right: Matrix) -> Callable[[Matrix], Matrix]:
        """`gram` with a fixed right side."""

    def diagonal(self, records: Matrix) -> Vector:
        """The kernel of each record with itself."""


def usual_error(rows: int, largest: float) -> float:
    """Bound the rounding in a squared length built from `rows` records, none past `largest`."""
    return 8 * EPSILON * (rows + 16) * largest


def cholesky(gram: Matrix, largest: float) -> tuple[Matrix, float]:
    """Points, one a row, whose Gram matrix is `gram` with a jitter added to its diagonal.

    Returns the jitter too. It outweighs the rounding, so no sum of the points is too short.
    """
    for factor in _JITTERS:
        jitter = factor * usual_error(len(gram), largest)
        try:
            return np.asarray(np.linalg.cholesky(gram + jitter * np.eye(len(gram)))), jitter
        except np.linalg.LinAlgError:
            continue
    raise indefinite()


def indefinite() -> InputError:
    """The error for a function that is not a valid kernel."""
    return InputError(
        "the kernel is not positive semi-definite on these rows, so it measures no distance"
    )


def check_kernel(kernel: OwnKernel, rows: Matrix) -> None:
    """Refuse a function that is not a valid kernel on these rows."""
    gram = kernel.gram(rows, rows)
    largest = float(np.abs(gram).max())
    if not largest:
        raise InputError("the kernel is 0 on all the normal rows, so it measures no distance")
    doubt = _JITTERS[-1] * usual_error(len(rows), largest)
    if np.abs(gram - gram.T).max() > doubt:
        raise InputError("the kernel is not symmetric: kernel(X, X) must equal its transpose")
    if np.abs(kernel.gram(rows[-1:], rows[::2]) - gram[-1, ::2]).max() > doubt:
        raise InputError(
            "the kernel's value for a pair of rows changes from call to call; "
            "it must not depend on the other rows"
        )
    cholesky(gram, largest)
