"""One record at a time, for callers to whom a call costs more than the arithmetic."""

from functools import partial

import numba
import numpy as np

from poisonbound.families.sphere.engine.linear_sphere import Sphere
from poisonbound.families.sphere.engine.rounds import measure, stream


class Single:
    """A sphere's kernels, bound to its state and to one row that the caller fills.

    numba would otherwise work out the state's type at every call, which takes most of the time.
    The sphere must keep its arrays, as it does under ``average-out``.

    Attributes
    ----------
    measure, offer
        Each puts the distance of `record` into `distance`, and `offer` learns it too. They
        return -1, or 0 if the record is not finite.
    """

    def __init__(self, sphere: Sphere) -> None:
        records, self.distance = np.empty((1, len(sphere.mapping.origin))), np.empty(1)
        self.record = records[0]
        common = sphere.state, sphere.mapping, records
        self.measure = _bound(measure, (*common, self.distance))
        self.offer = _bound(stream, (*common, False, self.distance))


def _bound(
    kernel: "numba.core.dispatcher.Dispatcher", arguments: tuple[object, ...]
) -> partial[int]:
    return partial(kernel.compile(tuple(map(numba.typeof, arguments))), *arguments)
