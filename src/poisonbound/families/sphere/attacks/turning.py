"""The attack under the cosine geometry, where only unit vectors are real records."""

import math

import numpy as np

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.directions import turned
from poisonbound.families.sphere.attacks.attack_plan import Sender
from poisonbound.families.sphere.attacks.goal import Goal
from poisonbound.families.sphere.attacks.schedules import Schedule
from poisonbound.families.sphere.choices import Learns
from poisonbound.families.sphere.engine.linear_sphere import Sphere


class Turning:
    """Send the unit vector that pulls the centre farthest towards the target, and is learned."""

    name = "turning towards the target"

    def sender(self, sphere: Sphere, goal: Goal, schedule: Schedule, margin: float) -> Sender:
        """Begin the attack."""
        open_round: list[Vector] = []

        def send(sent: int, closes: Flags) -> Matrix:
            records = np.empty((len(closes), len(goal.target)))
            for row, closing in enumerate(closes):
                records[row] = open_round[0] if open_round else _best(sphere, goal.target, margin)
                open_round.append(records[row])
                if closing:
                    sphere.offer(np.array(open_round), batch=True)
                    open_round.clear()
                    if goal.distance(sphere) <= 1 - margin:
                        return records[: row + 1]
            return records

        return send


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
