"""Floors for a long run of states, from floors for a few of them. See docs/proofs/history.md.

If the detector gets from one state to the next by learning one record, an attack from the later
state is at most one record shorter. So one floor also gives floors for the states that follow.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Counts, Flags, Vector

FIRST_LOOKS = 512
"""About this many evenly spaced states get a floor of their own before any is refined."""
REFINEMENT = 8
TOLERANCE = 0.005
"""A costly search stops once no state can lie this share below the least floor found."""


class Chained(NamedTuple):
    """A floor for each state, and which states had theirs worked out directly."""

    floors: Vector
    direct: Flags


def chained(
    floors_at: Callable[[Counts], Vector], linked: Flags, least: float, most: int | None = None
) -> Chained:
    """Work out floors where they could be below `least`, and carry them forward elsewhere.

    Parameters
    ----------
    floors_at
        The floors of the states at some places: infinite if unreachable, NaN with no theorem.
    linked
        Whether each state follows from the one before it by one learned record.
    most
        For costly floors: refine no more than about this many states. A carried floor may then
        be well below the state's own, or even below 1.

    >>> costs = np.abs(np.arange(5000.0) - 3333) + 40
    >>> found = chained(lambda places: costs[places], np.arange(5000) > 0, np.inf)
    >>> float(found.floors.min()), int(found.direct.sum()) < 600
    (40.0, True)
    """
    places = np.arange(len(linked))
    stride = -(-len(places) // min(FIRST_LOOKS, most or FIRST_LOOKS))
    own, direct = np.zeros(len(places)), np.zeros(len(places), bool)
    wanted = np.flatnonzero(~linked | (places % stride == 0))
    while True:
        own[wanted], direct[wanted] = floors_at(wanted), True
        source = np.maximum.accumulate(np.where(direct, places, 0))
        floors = own[source] - (places - source)
        least = float(np.fmin.reduce(own[direct], initial=least))
        doubtful = floors < np.ceil(least * (1 - TOLERANCE * (most is not None)))
        if stride == 1 or least < 1:
            return Chained(floors, direct)
        stride = -(-stride // REFINEMENT)
        wanted = _spaced(doubtful & ~direct, stride)
        if most is not None and len(wanted) > most:
            wanted = np.sort(wanted[np.argsort(floors[wanted], kind="stable")[:most]])
        if not len(wanted):
            return Chained(floors, direct)


def _spaced(chosen: Flags, stride: int) -> Counts:
    """The first place of each run of chosen places, and every `stride`-th one after it."""
    places = np.arange(len(chosen))
    run_start = np.maximum.accumulate(np.where(chosen, 0, places + 1))
    return np.flatnonzero(chosen & ((places - run_start) % stride == 0))
