"""Which feature vectors are records that could really be sent."""

from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Counts, Flags, Vector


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
