"""The nearest records that could really be sent."""

import numpy as np

from poisonbound.core.arrays import Matrix
from poisonbound.core.domain import Domain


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
