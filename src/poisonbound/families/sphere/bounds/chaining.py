"""Floors for a long run of states, from floors for a few of them. See docs/proofs/history.md.

If the detector gets from one state to the next by learning k records, an attack from the later
state is at most k records shorter. So one floor also gives floors for the states that follow.
"""

from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Counts, Flags, Vector
from poisonbound.families.sphere.bounds.count_search import first_count

FIRST_LOOKS = 512
"""About this many evenly spaced states get a floor of their own before any is refined."""
REFINEMENTS = 4
TOLERANCE = 0.005
"""A costly search stops once no state can lie this share below the least floor found."""


class Chained(NamedTuple):
    """A floor for each state, and which states had theirs worked out directly."""

    floors: Vector
    direct: Flags


def chained(
    floors_at: Callable[[Counts], Vector], steps: Vector, least: float, most: int | None = None
) -> Chained:
    """Work out floors where they could be below `least`, and carry them forward elsewhere.

    Parameters
    ----------
    floors_at
        The floors of the states at some places: infinite if unreachable, NaN with no theorem.
    steps
        How much lower each state's floor can be than that of the one before it. It is infinite
        where nothing carries over.
    most
        For costly floors: refine no more than this many states at a time, and only a few times.
        A carried floor may then be well below the state's own, or even below 1.

    >>> costs = np.abs(np.arange(5000.0) - 3333) + 40
    >>> found = chained(lambda places: costs[places], np.ones(5000), np.inf)
    >>> float(found.floors.min()), int(found.direct.sum()) < 600
    (40.0, True)
    """
    places, linked = np.arange(len(steps)), np.isfinite(steps)
    spent = np.cumsum(np.where(linked, steps, 0))
    stride = -(-len(places) // min(FIRST_LOOKS, most or FIRST_LOOKS))
    own, direct = np.zeros(len(places)), np.zeros(len(places), bool)
    wanted = np.flatnonzero(~linked | (places % stride == 0))
    for refinements in count():
        own[wanted], direct[wanted] = floors_at(wanted), True
        source = np.maximum.accumulate(np.where(direct, places, 0))
        carried, since = own[source], spent - spent[source]
        least = float(np.fmin.reduce(own[direct], initial=least))
        if not 1 <= least < np.inf or (most and refinements == REFINEMENTS):
            break
        room = carried - np.ceil(least * (1 - TOLERANCE * (most is not None)))
        is_last = refinements >= REFINEMENTS
        wanted = np.flatnonzero(since > room) if is_last else _spread(since, room, most)
        if not len(wanted):
            break
    return Chained(carried - since, direct)


def _spread(since: Vector, room: Vector, most: int | None) -> Counts:
    """The places at which a carried floor has lost its `room`, and would lose it again.

    If there are more than `most`, every floor is given as little more room as it takes.
    """

    def due(more: int) -> Counts:
        return np.flatnonzero(np.diff(np.floor(since / (room + more + 1))) > 0) + 1

    return due(0 if most is None else first_count(lambda x: len(due(x)) <= most, 0, least=0))
