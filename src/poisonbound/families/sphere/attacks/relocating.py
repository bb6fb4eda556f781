"""An attack on ``nearest-out`` for few features, where the greedy one only spreads the points.

Each record halves the way from one stored point to those that have gone before it, so a point
crosses the sphere in about log₂ N records. See docs/proofs/nearest-out.md.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from poisonbound.core.arrays import Flags, Matrix
from poisonbound.families.sphere.attacks.attack_plan import Sender
from poisonbound.families.sphere.attacks.goal import Goal
from poisonbound.families.sphere.attacks.schedules import Schedule
from poisonbound.families.sphere.choices import RadiusRule
from poisonbound.families.sphere.engine.linear_sphere import Sphere
from poisonbound.families.sphere.engine.relocating_loop import Ferry, carry

MOST_FEATURES = 2
LARGEST_WINDOW = 5000
"""Past this, the step budget pays for too few records to carry the window anywhere."""


@dataclass(frozen=True)
class Ferrying:
    """Carry points towards the edge, nearest first, and begin again after `trip` records.

    A point is left where a record would gain less than `least_gain` radii.
    """

    trip: int
    least_gain: float
    name: str = "ferrying"

    def sender(self, sphere: Sphere, goal: Goal, schedule: Schedule, margin: float) -> Sender:
        """Begin the attack."""
        target, arrived = sphere.mapping.apply(goal.target), np.zeros(sphere.count, bool)
        scratch = np.empty((2, len(target)))
        ferry = Ferry(target, 1 - margin, self.least_gain, self.trip, arrived, *scratch)

        def send(sent: int, closes: Flags) -> Matrix:
            records = np.empty((len(closes), len(target)))
            count = carry(sphere.state, sphere.mapping, ferry, sent, closes, goal.target, records)
            return records[:count]

        return send


def ferrying(sphere: Sphere, goal: Goal) -> Iterator[Ferrying]:
    """The settings that suit this detector, where any point may be sent.

    A whole trip moves the centre best. A shorter one leaves points behind, which widens a radius.
    """
    window, rule = sphere.count, sphere.retraining.radius_rule
    if len(goal.target) > MOST_FEATURES or window > LARGEST_WINDOW or goal.domain.restricted:
        return
    whole, short = Ferrying(goal.longest(sphere), 0.25 / window), Ferrying(window, 1 / window)
    most = Ferrying(math.ceil(0.7 * window * math.log2(1 + window)), 0.5 / window)
    yield from {
        RadiusRule.FIXED: [whole],
        RadiusRule.SD: [short],
        RadiusRule.QUANTILE: [most, whole],
        RadiusRule.MAD: [whole, Ferrying(3 * window, 1 / window), most],
    }[rule]
