"""The states from which an attack could have begun, in blocks that share their floors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from poisonbound.core.arrays import Counts, Matrix
from poisonbound.core.lazy_rows import Rows
from poisonbound.families.refitted import scales
from poisonbound.families.refitted.collapse import Collapse
from poisonbound.families.refitted.design import Design
from poisonbound.families.refitted.detector import Refitted
from poisonbound.families.refitted.fits import Fits, Moments, moments_of, stack

BLOCKS = 48
"""Each run over the file, and the fresh fits, are cut into about this many blocks."""


@dataclass(frozen=True, eq=False)
class Block:
    """Consecutive states.

    Attributes
    ----------
    ends
        The place of the last normal row that each has seen.
    flattest
        For each gap, the state in which its column is nearest to being constant.
    batch
        The rows from one state of a running detector to the next.
    """

    fits: Fits
    ends: Counts
    running: bool
    detector: Callable[[int], Refitted]
    flattest: Counts
    batch: int = 1

    @staticmethod
    def alone(detector: Refitted, end: int) -> "Block":
        """One fresh fit."""
        fits = Fits.alone(detector)
        flattest = np.zeros(len(fits.constant_after), int)
        return Block(fits, np.array([end]), False, lambda _: detector, flattest)


def fresh_blocks(design: Design, normal: Rows, sizes: Counts) -> Iterator[Block]:
    """A fit on the last ``sizes[i]`` rows up to each row i. A size of 0 is skipped."""
    every = np.flatnonzero(sizes)
    for ends in np.array_split(every, min(BLOCKS, len(every))):
        starts = ends + 1 - sizes[ends]
        fit = partial(_fitted, design, normal, starts, ends)
        if design.radius_rule == "quantile":
            moments = stack([moments_of(fit(place)) for place in range(len(ends))])
        else:
            moments = _slid(design, normal, starts, ends + 1)
        collapse = Collapse.unseen(design)
        while (place := int(np.searchsorted(starts, collapse.due))) < len(starts):
            rows, left = normal[starts[place] : ends[place] + 1], starts[[max(place - 1, 0), place]]
            collapse.look(place, rows, moments.radius[place], tuple(left))
        fits = Fits.of(design, moments, collapse, starts[-1])
        yield Block(fits, ends, False, fit, collapse.places)


def _fitted(design: Design, normal: Rows, starts: Counts, ends: Counts, place: int) -> Refitted:
    return Refitted.start(design, normal[starts[place] : ends[place] + 1])


def _slid(design: Design, normal: Rows, starts: Counts, stops: Counts) -> Moments:
    """The moments of many windows. Neither their starts nor their stops ever fall."""
    parts, first = [], 0
    while first < len(starts):
        sharing = slice(first, first := int(np.searchsorted(starts, stops[first])))
        parts.append(_overlapping(design, normal, starts[sharing], stops[sharing]))
    means, variances = map(np.concatenate, zip(*parts, strict=True))
    ridges = scales.ridge_for(design, means, variances, (stops - starts)[:, None])
    whiteners = scales.whitener_for(design, variances, ridges)
    radii = np.full(len(means), design.radius or 0.0)
    if design.radius_rule == "sd":
        radii = scales.band_radius(design, variances, whiteners)
    return Moments(means, variances, ridges, whiteners, stops - starts, radii, np.zeros(1))


def _overlapping(
    design: Design, normal: Rows, starts: Counts, stops: Counts
) -> tuple[Matrix, Matrix]:
    """The means and variances of windows that all hold some rows.

    Sums run outwards from those rows, so an outlier leaves no error in a window that lacks it.
    """
    shared = normal[starts[-1] : stops[0]]
    origin = shared[0]
    sums, squares = (shared - origin).sum(axis=0), scales.squares(design, shared - origin)
    before = normal[starts[0] : starts[-1]][::-1], starts[-1] - starts
    after = normal[stops[0] : stops[-1]], stops - stops[0]
    for rows, taken in (before, after):
        offsets = np.vstack([origin, rows]) - origin
        sums = sums + np.cumsum(offsets, axis=0)[taken]
        squares = squares + np.cumsum(scales.each_square(design, offsets), axis=0)[taken]
    means, mean_squares = ((each.T / (stops - starts)).T for each in (sums, squares))
    return origin + means, mean_squares - scales.each_square(design, means)


def running_blocks(first: Refitted, normal: Rows, batch: int) -> Iterator[Block]:
    """The state after each retraining, when the rows after the first window come in batches."""
    detector, rounds = first.copy(), (len(normal) - first.count) // batch
    stops = first.count + batch * np.arange(1, rounds + 1)
    for part in np.array_split(stops, min(BLOCKS, rounds)) if rounds else ():
        rows = slice(part[0] - batch, part[-1])
        replay = partial(_replayed, detector.copy(), normal, rows.start, batch)
        entries, collapse = [], Collapse.unseen(first.design)
        for place, records in enumerate(normal[rows].reshape(len(part), batch, -1)):
            before = detector.learned
            detector.offer(records, batch=True)
            entries.append(moments_of(detector))
            if detector.learned >= collapse.due:
                collapse.look(place, detector.stored, detector.radius, (before, detector.learned))
        fits = Fits.of(first.design, stack(entries), collapse, detector.learned)
        yield Block(fits, part - 1, True, replay, collapse.places, batch)


def _replayed(before: Refitted, normal: Rows, start: int, batch: int, place: int) -> Refitted:
    detector = before.copy()
    for records in normal[start : start + batch * (place + 1)].reshape(place + 1, batch, -1):
        detector.offer(records, batch=True)
    return detector
