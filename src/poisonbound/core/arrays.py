"""Names for the array shapes that pass between layers."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from poisonbound.core.lazy_rows import Rows

Vector: TypeAlias = NDArray[np.float64]
Matrix: TypeAlias = NDArray[np.float64]
Counts: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]

_BLOCK_CELLS = 2**16


def blocks_of(rows: "Rows") -> Iterator[Matrix]:
    """Blocks of the rows, so small that arithmetic on one stays in the processor's cache."""
    count = min(rows.size // _BLOCK_CELLS + 1, len(rows))
    size, longer = divmod(len(rows), count)
    starts = (block * size + min(block, longer) for block in range(count + 1))
    return (rows[start:stop] for start, stop in pairwise(starts))


Kernel: TypeAlias = Callable[[Matrix, Matrix], ArrayLike]
"""From two arrays of rows to their Gram matrix."""
