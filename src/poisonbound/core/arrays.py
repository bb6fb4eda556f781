"""Names for the array shapes that pass between layers."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Vector: TypeAlias = NDArray[np.float64]
Matrix: TypeAlias = NDArray[np.float64]
Counts: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]

_BLOCK_CELLS = 2**16


def blocks_of(rows: Matrix) -> list[Matrix]:
    """Views of the rows, so small that arithmetic on one stays in the processor's cache."""
    return np.array_split(rows, min(rows.size // _BLOCK_CELLS + 1, len(rows)))


Kernel: TypeAlias = Callable[[Matrix, Matrix], ArrayLike]
"""From two arrays of rows to their Gram matrix."""
