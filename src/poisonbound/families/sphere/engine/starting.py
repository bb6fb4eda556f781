"""A detector's first state."""

import math

import numpy as np

from poisonbound.core.arrays import Matrix, Vector, blocks_of
from poisonbound.core.compiling import compiled
from poisonbound.core.lazy_rows import Rows
from poisonbound.families.sphere.choices import Learns, Policy, RadiusRule
from poisonbound.families.sphere.engine.policies import add_squares, add_to_mean
from poisonbound.families.sphere.engine.radii import estimate_radius
from poisonbound.families.sphere.engine.state import TALLY, Memory, Rules, State
from poisonbound.families.sphere.engine.vector_math import embed
from poisonbound.families.sphere.guard_options import TRUSTED_ROWS
from poisonbound.families.sphere.retraining import Retraining
from poisonbound.geometry.linear import LinearMap


def first_state(
    retraining: Retraining, mapping: LinearMap, window: Rows, radius: float | None, seed: int
) -> State:
    """The state of a detector fitted on the rows of `window`, with the map's origin as anchor."""
    count, width = window.shape
    centre, mean, pull = np.zeros((3, width))
    points = np.empty((count if retraining.stores_points else 0, width))
    memory = Memory(centre, mean, pull, points, np.zeros(1, TALLY))
    squares = _fit_window(mapping, window, points, mean)
    centre[:] = mean
    memory.tally["count"] = count
    memory.tally["squares"] = memory.tally["peak_squares"] = squares
    trusted_rows = 0 if retraining.guards.reset_above is None else min(count, TRUSTED_ROWS)
    trusted = np.empty((trusted_rows, width))
    if trusted_rows:
        _fit_window(mapping, window[count - trusted_rows :], trusted, np.zeros(width))
    rules = rules_for(retraining, radius or 0.0, trusted_rows, seed)
    first_radius = _first_radius(assemble(rules, memory, trusted[:0]))
    memory.tally["radius"] = first_radius
    return assemble(rules._replace(first_radius=first_radius), memory, trusted)


def assemble(rules: Rules, memory: Memory, trusted: Matrix) -> State:
    """A state between two rounds, with scratch space of its own."""
    fallback = memory.copy() if len(trusted) else memory
    scratch = np.empty(len(memory.centre)), np.full(len(memory.points), np.nan)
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


def _fit_window(mapping: LinearMap, window: Rows, points: Matrix, mean: Vector) -> float:
    """Set `mean`, fill `points` unless it is empty, and return the sum of squares.

    Only a block of the window is mapped at a time, since it may be far too large to copy.
    """
    squares = 0.0
    for has_mean in (False, True):
        start = 0
        for block in blocks_of(window):
            mapped = points[start : start + len(block)] if len(points) else np.empty(block.shape)
            squares = _fit_block(mapping, block, mapped, start, has_mean, mean, squares)
            start += len(block)
    return squares


@compiled
def _fit_block(
    mapping: LinearMap,
    block: Matrix,
    mapped: Matrix,
    earlier: int,
    has_mean: bool,
    mean: Vector,
    squares: float,
) -> float:
    for row in range(len(block)):
        embed(mapping, block[row], mapped[row])
    if has_mean:
        return add_squares(mapped, mean, squares)
    add_to_mean(mapped, mean, earlier)
    return squares


@compiled
def _first_radius(state: State) -> float:
    return estimate_radius(state)
