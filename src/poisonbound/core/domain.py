"""Which feature vectors are records that could really be sent."""

from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Counts, Flags, Matrix, Vector


class Domain(NamedTuple):
    """Limits on each coordinate of a feature vector, in the data's own units.

    Attributes
    ----------
    low, high
        Shape (width,); infinite where there is no limit. A category whose `high` is 0 is not sent.
    integer
        Shape (width,).
    groups
        Shape (categorical columns, 2): where each one-hot block starts and stops.
    """

    low: Vector
    high: Vector
    integer: Flags
    groups: Counts

    @staticmethod
    def everything(width: int) -> "Domain":
        """The domain in which any vector can be sent."""
        unbounded = np.full(width, np.inf)
        return Domain(-unbounded, unbounded, np.zeros(width, bool), np.empty((0, 2), np.int64))

    @property
    def restricted(self) -> bool:
        """Whether some vector cannot be sent."""
        limited = np.isfinite(self.low) | np.isfinite(self.high) | self.integer
        return bool(limited.any() or len(self.groups))


def nearest_valid(domain: Domain, records: Matrix) -> Matrix:
    """Bring each number within its limits, and keep the strongest of each column's categories.

    >>> domain = Domain.everything(2)._replace(high=np.array([2.5, 9]), integer=np.ones(2, bool))
    >>> nearest_valid(domain, np.array([[7.0, 3.4]]))
    array([[2., 3.]])
    """
    low, high, integer, groups = domain
    whole = np.clip(np.rint(records), np.ceil(low), np.floor(high))
    valid = np.where(integer, whole, np.clip(records, low, high))
    for start, stop in groups:
        votes = np.where(high[start:stop] > 0, records[:, start:stop], -np.inf)
        valid[:, start:stop] = np.arange(stop - start) == votes.argmax(axis=1)[:, None]
    return valid
