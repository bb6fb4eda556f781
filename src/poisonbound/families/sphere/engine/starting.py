"""A detector's first state."""

import math

import numpy as np

from poisonbound.core.arrays import Matrix
from poisonbound.core.compiling import compiled
from poisonbound.families.sphere.choices import Learns, Policy, RadiusRule
from poisonbound.families.sphere.engine.policies import recompute
from poisonbound.families.sphere.engine.radii import estimate_radius
from poisonbound.families.sphere.engine.state import TALLY, Memory, Rules, State
from poisonbound.families.sphere.engine.vector_math import copy, embed
from poisonbound.families.sphere.guard_options import TRUSTED_ROWS
from poisonbound.families.sphere.retraining import Retraining
from poisonbound.geometry.linear import LinearMap


def first_state(
    retraining: Retraining, mapping: LinearMap, window: Matrix, radius: float | None, seed: int
) -> State:
    """The state of a detector fitted on the rows of `window`, with the map's origin as anchor."""
    count, width = window.shape
    centre, mean, pull, point = np.zeros((4, width))
    memory = Memory(centre, mean, pull, np.empty((count, width)), np.zeros(1, TALLY))
    trusted_rows = 0 if retraining.guards.reset_above is None else min(count, TRUSTED_ROWS)
    rules = rules_for(retraining, radius or 0.0, trusted_rows, seed)
    state = State(rules, memory, memory, np.empty((0, width)), point, np.empty(count))
    _fill(state, mapping, window)
    trusted = memory.points[count - trusted_rows :].copy()
    if not retraining.stores_points:
        memory = memory._replace(points=np.empty((0, width)))
    return assemble(rules._replace(first_radius=float(memory.tally[0]["radius"])), memory, trusted)


def assemble(rules: Rules, memory: Memory, trusted: Matrix) -> State:
    """A state between two rounds, with scratch space of its own."""
    fallback = memory.copy() if len(trusted) else memory
    scratch = np.empty(len(memory.centre)), np.empty(len(memory.points))
    return State(rules, memory, fallback, trusted, *scratch)


def rules_for(retraining: Retraining, first_radius: float, trusted_rows: int, seed: int) -> Rules:
    """Write a `Retraining` in the plain numbers that kernels read."""
    guards = retraining.guards
    return Rules(
        policy=list(Policy).index(retraining.policy),
        radius_rule=list(RadiusRule).index(retraining.radius_rule),
        learns=list(Learns).index(retraining.learns),
        sigmas=float(retraining.sigmas),
        false_alarms=float(retraining.false_alarms),
        first_radius=float(first_radius),
        drift_budget=math.inf if guards.drift_budget is None else float(guards.drift_budget),
        leak=float(guards.leak or 0),
        rate_limit=guards.rate_limit or 2**62,
        tolerated=guards.tolerated(trusted_rows),
        seed=seed,
    )


@compiled
def _fill(state: State, mapping: LinearMap, window: Matrix) -> None:
    memory, tally = state.memory, state.memory.tally[0]
    for slot in range(len(window)):
        embed(mapping, window[slot], memory.points[slot])
    tally["count"] = len(window)
    tally["squares"] = tally["peak_squares"] = recompute(memory.points, memory.mean)
    copy(memory.mean, memory.centre)
    tally["radius"] = estimate_radius(state)
