"""What follows a round's learning: the radius rule, the drift budget and the reset guard."""

import math

import numpy as np

from poisonbound.core.alarm_rate import radius_for
from poisonbound.families.sphere.choices import Policy, RadiusRule
from poisonbound.families.sphere.guard_options import TRUSTED_ROWS
from poisonbound.families.sphere.kernel.memory import KernelMemory, scaled
from poisonbound.families.sphere.retraining import Retraining


def retrained(retraining: Retraining, before: KernelMemory, memory: KernelMemory) -> KernelMemory:
    """Deploy the sphere of what `memory` has learned, or keep the one from `before`."""
    guards = retraining.guards
    memory = memory._replace(reach=1.0, radius=estimated_radius(retraining, memory))
    if guards.drift_budget is not None:
        memory = _within_budget(retraining.policy, guards.drift_budget, memory)
    if guards.reset_above is None:
        return memory
    rows = trusted_rows(memory)
    distances = np.sqrt(memory.squares_from_centre(memory.norms[rows], memory.products[rows]))
    rejected = np.count_nonzero(distances > memory.radius)
    return before if rejected > guards.tolerated(len(distances)) else memory


def estimated_radius(retraining: Retraining, memory: KernelMemory) -> float:
    """The radius that the rule gives now."""
    if retraining.radius_rule is RadiusRule.FIXED:
        return memory.first_radius
    if retraining.radius_rule is RadiusRule.SD:
        return retraining.sigmas * math.sqrt(memory.variance)
    squares = (memory.norms - 2 * memory.products)[-memory.count :] + memory.mean_norm
    return math.sqrt(max(radius_for(squares, retraining.false_alarms), 0))


def trusted_rows(memory: KernelMemory) -> slice:
    """The inputs on which the reset guard tests a retraining."""
    return slice(max(memory.anchors - TRUSTED_ROWS, 0), memory.anchors)


def _within_budget(policy: Policy, drift_budget: float, memory: KernelMemory) -> KernelMemory:
    first = memory.first_radius
    # Rounded up, so that the true shift is within the budget too.
    budget, shift = drift_budget * first, math.sqrt(memory.mean_norm + memory.error)
    left, reach = max(budget - shift, 0.0), budget / shift if shift > budget else 1.0
    memory = memory._replace(radius=min(max(memory.radius, first - left), first + left))
    return scaled(memory, reach) if policy is Policy.AVERAGE_OUT else memory._replace(reach=reach)
