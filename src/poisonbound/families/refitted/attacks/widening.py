"""Attacks that stretch the scales towards the target, with records just inside the edge."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.families.refitted.attacks.sender import Sender, Strategy
from poisonbound.families.refitted.detector import Refitted


@dataclass(frozen=True)
class Widening:
    """Each column gets a standard score in proportion to the target's, raised to `power`.

    While the target is more than `one_sided_within` radii away, every other record goes opposite,
    which widens the scales and leaves the mean. `scatter` turns records aside, so that
    ``nearest-out`` does not evict the one before.
    """

    power: float = 1.0
    one_sided_within: float = math.inf
    scatter: float = 0.0

    def __call__(self, sender: Sender, pins: Vector | None = None) -> Iterator[Matrix]:
        """Endless rounds. Each record takes the value of `pins` wherever that is not NaN."""
        detector = sender.detector
        while True:
            start, room = detector.centre, detector.radius
            heading = sender.target - start
            if pins is not None:
                start = np.where(np.isnan(pins), start, pins)
                heading = heading * np.isnan(pins)
                room *= math.sqrt(max(1 - sender.score_of(start) ** 2, 0))
            pushes = self._pushes(sender, heading, pins)
            yield sender.placed(start, room * pushes)

    def _pushes(self, sender: Sender, heading: Vector, pins: Vector | None) -> Matrix:
        """One round's offsets, each with the score 1."""
        detector, whitener = sender.detector, sender.detector.whitener
        signs = sender.signs(alternate=sender.score > self.one_sided_within)
        if not heading.any():
            return np.outer(signs, heading)
        if self.power != 1:
            scores = np.abs(heading * whitener)
            heading = heading * (scores / scores.max()) ** (self.power - 1)
        pushes = signs[:, None] * (heading / max(detector.lengths(heading[None])[0], 1e-100))
        if self.scatter:
            aside = sender.rng.normal(size=pushes.shape) * self.scatter / math.sqrt(len(heading))
            aside = aside @ whitener @ detector.variance if whitener.ndim > 1 else aside / whitener
            pushes += aside if pins is None else aside * np.isnan(pins)
            pushes /= detector.lengths(pushes)[:, None]
        return np.asarray(pushes)


def widenings(detector: Refitted, batch: int, floor: int) -> Iterator[tuple[str, Widening]]:
    """Each by its name. The likeliest to win come first."""
    design, count, is_wide = detector.design, detector.count, len(detector.mean) > 1
    powers = (4.0, 2.0) if is_wide and not design.covariance else ()
    if design.policy == "nearest-out" and is_wide:
        yield from (("scattered edge", Widening(scatter=aside)) for aside in (1.0, 0.5))
        if batch == 1:  # Any other strategy keeps evicting its own last record.
            return
    if design.evicts and 3 * floor > 2 * count:
        yield "widening first", Widening(min(powers, default=1), one_sided_within=3)
    if 2 * batch > count:
        yield "widening both sides", Widening(one_sided_within=0)
    yield from (("widening the far columns", Widening(power)) for power in powers)
    yield "edge", Widening()
    if 2 * batch <= count and (batch > 1 or design.radius_rule != "fixed"):
        yield "widening both sides", Widening(one_sided_within=0)


def _loud(sender: Sender) -> Iterator[Matrix]:
    detector = sender.detector
    while True:
        heading = (sender.target - detector.centre) * max((detector.count + 1) / sender.batch, 1)
        yield sender.placed(detector.centre, np.tile(heading, (sender.batch, 1)), quiet=False)


LOUD = Strategy("loud", _loud)
"""Its records raise an alarm, and put the mean on the target."""
