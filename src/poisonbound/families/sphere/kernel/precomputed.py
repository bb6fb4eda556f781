"""Kernel values for a run of records, computed in one call and then looked up by row number."""

from collections.abc import Callable
from functools import partial

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.geometry.kernels import AnyKernel


class Precomputed:
    """A kernel whose records are row numbers, each in an array of one column.

    `inputs` and `records` hold the numbers of the stored inputs and of the new records. Equal
    records share a number. Values are computed ahead for the records and for the inputs at the
    places `evicted`, and on demand for any other input.
    """

    def __init__(
        self, kernel: AnyKernel, inputs: Matrix, records: Matrix, evicted: list[int]
    ) -> None:
        self._rows = np.vstack([inputs, records])
        first = {inputs[-1].tobytes(): len(inputs) - 1}
        numbers = [first.setdefault(x.tobytes(), n) for n, x in enumerate(records, len(inputs))]
        self.inputs = np.arange(len(inputs), dtype=float)[:, None]
        self.records = np.array(numbers, float)[:, None]
        ahead = sorted({*numbers, *evicted})
        self._kernel, self._gram = kernel, kernel.against(self._rows)
        self._values = dict(zip(ahead, self._gram(self._rows[ahead]), strict=True))

    def rows_of(self, numbers: Matrix) -> Matrix:
        """The records that these numbers stand for."""
        return self._rows[numbers[:, 0].astype(np.intp)]

    def gram(self, left: Matrix, right: Matrix) -> Matrix:
        """The kernel of each left record with each right one."""
        known = self._values.get(int(left[0, 0])) if len(left) == 1 else None
        values = self._gram(self.rows_of(left)) if known is None else known[None]
        return values.take(right[:, 0].astype(np.intp), axis=1)

    def against(self, right: Matrix) -> Callable[[Matrix], Matrix]:
        """`gram` with a fixed right side."""
        return partial(self.gram, right=right)

    def diagonal(self, records: Matrix) -> Vector:
        """The kernel of each record with itself."""
        return self._kernel.diagonal(self.rows_of(records))
