"""The attack under the cosine geometry, where only unit vectors are real records."""

import math

import numpy as np

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.directions import turned
from poisonbound.families.sphere.attacks.attack_plan import Sender
from poisonbound.families.sphere.attacks.goal import Goal
from poisonbound.families.sphere.attacks.schedules import Schedule
from poisonbound.families.sphere.choices import Learns, RadiusRule
from poisonbound.families.sphere.engine.linear_sphere import Sphere
from poisonbound.families.sphere.guard_options import Guards

REPEATED = 0.005
"""The share of a window that may go by before the record is chosen again."""


class Turning:
    """Send the unit vector that pulls the centre farthest towards the target, and is learned."""

    name = "turning towards the target"

    def sender(self, sphere: Sphere, goal: Goal, schedule: Schedule, margin: float) -> Sender:
        """Begin the attack."""
        open_round: list[Vector] = []

        def send(sent: int, closes: Flags) -> Matrix:
            records, row = np.empty((len(closes), len(goal.target))), 0
            while row < len(closes) and (distance := goal.distance(sphere)) > 1 - margin:
                record = open_round[0] if open_round else _best(sphere, goal.target, margin)
                size = 1 if open_round or schedule.largest_round > 1 else _repeats(sphere, distance)
                records[row : row + size] = record
                open_round.extend(records[row : row + size])
                row = min(row + size, len(closes))
                if closes[row - 1]:
                    sphere.offer(np.array(open_round), batch=size == 1)
                    open_round.clear()
            return records[:row]

        return send


def _repeats(sphere: Sphere, distance: float) -> int:
    """Far from the target, a record is sent several times if it is sure to be learned each time."""
    rules = sphere.retraining
    stays_inside = not rules.policy.evicts and rules.radius_rule is RadiusRule.FIXED
    if not (rules.learns is Learns.ALL or (stays_inside and rules.guards == Guards())):
        return 1
    return max(int(sphere.count * min(REPEATED, (distance - 1) * sphere.radius / 8)), 1)


def _best(sphere: Sphere, target: Vector, margin: float) -> Vector:
    """The accepted unit vectors form a cap about the centre's direction."""
    centre = sphere.centroid
    length, pull = float(np.linalg.norm(centre)), target - centre
    pull /= np.linalg.norm(pull)
    if sphere.retraining.learns is Learns.ALL or not length:
        return pull
    least_cosine = (1 + length**2 - (sphere.radius * (1 - margin)) ** 2) / (2 * length)
    if pull @ centre / length >= least_cosine:
        return pull
    return turned(centre / length, pull, math.acos(min(least_cosine, 1)))
