"""Attacks on column scales that use a column's jump to the scale 1 while it is constant."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.families.refitted.attacks.sender import Sender, Strategy
from poisonbound.families.refitted.attacks.widening import Widening
from poisonbound.families.refitted.detector import Refitted

WORTHWHILE = 0.8
"""More columns are made constant if that leaves at most this share of the squared distance."""
MOST_TRIED = 4
STEP = 0.9
"""In radii. A constant column is made to vary by a record this far out."""


@dataclass(frozen=True, eq=False)
class Flattening:
    """Hold some columns at one value each until they are constant, and widen the others.

    Attributes
    ----------
    pins, takes
        Each column's value, or NaN, and the records after which all of them are constant.
    varied
        For each round after that, the constant columns that its first `outliers` records make
        vary. Those records then score so high that a re-estimated radius jumps.
    """

    widening: Widening
    pins: Vector
    takes: float
    varied: tuple[Flags, ...] = ()
    outliers: int = 0

    def __call__(self, sender: Sender) -> Iterator[Matrix]:
        """It gives up if the columns still vary when they should not."""
        detector, pins = sender.detector, self.pins.copy()
        is_nearest = detector.design.policy == "nearest-out"
        rounds = self._copies(sender) if is_nearest else self.widening(sender, pins)
        yield from islice(rounds, math.ceil(self.takes / sender.batch))
        if not detector.constant[~np.isnan(pins)].all():
            return
        for columns in self.varied:
            yield self._varying(sender, columns)
            pins[columns] = np.nan
        # A column stays constant only if the target can be accepted with the scale 1 in it.
        order = np.argsort(squares := np.nan_to_num(sender.target - pins) ** 2)
        pins[order[np.cumsum(squares[order]) >= detector.radius**2]] = np.nan
        yield from self.widening(sender, pins)

    def _copies(self, sender: Sender) -> Iterator[Matrix]:
        """Under ``nearest-out``, a row is evicted by its own copy with the pinned values."""
        while True:
            rows = sender.detector.points
            copies = np.where(np.isnan(self.pins), rows, self.pins)
            yield copies[np.resize(np.argsort((copies == rows).all(axis=1)), sender.batch)]

    def _varying(self, sender: Sender, columns: Flags) -> Matrix:
        detector, (low, high, *_) = sender.detector, sender.domain
        start, gaps = detector.centre, sender.target - detector.centre
        signs = np.where(gaps == 0, np.where(high - start >= start - low, 1, -1), np.sign(gaps))
        push = columns * signs * STEP * detector.radius / math.sqrt(columns.sum())
        return sender.placed(start, np.outer(np.arange(sender.batch) < self.outliers, push))


def flattenings(sender: Sender, widening: Widening, most: float) -> Iterator[Strategy]:
    """The strategies of this kind that may win within `most` records."""
    detector, target = sender.detector, sender.target
    values, takes = _cheapest_values(detector, sender.batch, most)
    now, then = (detector.offsets(target) * detector.whitener) ** 2, (target - values) ** 2
    helps = (then < WORTHWHILE * now) | (detector.constant & (then > 0))
    left, found = math.inf if (helps & detector.constant).any() else now.sum(), []
    for level in np.unique(takes[helps & (takes <= most)]):
        squared = np.where(pinned := helps & (takes <= level), then, now).sum()
        if squared <= max(WORTHWHILE * left, detector.radius**2) and left > detector.radius**2:
            flattening = Flattening(widening, np.where(pinned, values, np.nan), level)
            found.append(Strategy("constant columns", flattening, level, level))
            left = squared
    yield from found[-MOST_TRIED:]
    if detector.design.radius_rule != "fixed":
        yield from _radius_jump(sender, widening, values, takes)


def _radius_jump(
    sender: Sender, widening: Widening, values: Vector, takes: Vector
) -> Iterator[Strategy]:
    """Enough records must stand out to move the radius, and a column serves for only one round."""
    detector, design, gaps = sender.detector, sender.detector.design, abs(sender.target - values)
    held = detector.count + sender.batch * (design.policy == "grow")
    needed = int(design.false_alarms * held + 1e-9) + 1 if design.radius_rule == "quantile" else 1
    rounds = math.ceil(needed / sender.batch)
    usable = np.flatnonzero((gaps < STEP * detector.radius) & np.isfinite(takes))
    if len(usable) < rounds:
        return
    usable = usable[np.lexsort((gaps[usable], takes[usable]))]
    level = takes[usable[rounds - 1]]
    spare = int(((takes[usable] <= level) & (gaps[usable] == 0)).sum()) // rounds
    each = max(min(spare, int((STEP * detector.radius) ** 2)), 1)
    places = np.arange(len(values))
    varied = tuple(np.isin(places, x) for x in usable[: rounds * each].reshape(rounds, each))
    pins = np.where(np.any(varied, axis=0) | detector.constant, values, np.nan)
    flattening = Flattening(widening, pins, level, varied, min(needed, sender.batch))
    yield Strategy("varying a constant column", flattening, level + needed, level + needed)


def _cheapest_values(detector: Refitted, batch: int, most: float) -> tuple[Vector, Vector]:
    """For each column a value, and the records with that value which make the column constant."""
    design, values = detector.design, detector.centre
    takes = np.full(len(values), np.inf)
    if design.evicts and len(rows := detector.stored) > 1:
        values = np.quantile(rows, 0.5, axis=0, method="lower")
        if design.policy == "oldest-out":
            is_accepted = abs(detector.offsets(rows[-1]) * detector.whitener) < detector.radius
            values = np.where(is_accepted & (rows[-1] == rows[-2]), rows[-1], values)
        if design.policy == "nearest-out":
            takes = 1.0 * (rows != values).sum(axis=0)
        else:
            takes = np.where(rows != values, _evicted_after(detector, most)[:, None], 0).max(axis=0)
    elif design.policy == "average-out" and batch >= detector.count:
        takes[:] = batch
    return values, np.where(design.numeric, np.where(detector.constant, 0, takes), np.inf)


def _evicted_after(detector: Refitted, most: float) -> Vector:
    """For each stored row, the records that evict it; infinite if they are more than `most`."""
    design, count = detector.design, detector.count
    if design.policy == "oldest-out":
        return np.arange(1.0, count + 1)
    first: dict[int, int] = {}
    for sent in range(int(most)):
        first.setdefault(design.random_place(detector.learned + sent, count), sent + 1)
        if len(first) == count:
            break
    after = np.full(count, np.inf)
    after[list(first)] = list(first.values())
    return after
