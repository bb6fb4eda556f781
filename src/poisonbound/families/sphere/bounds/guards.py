"""What the guards put out of reach, and what they do to other proofs. See docs/proofs/guards.md."""

from dataclasses import replace

import numpy as np

from poisonbound.core.arrays import Flags
from poisonbound.families.sphere.bounds.cases import Cases
from poisonbound.families.sphere.bounds.rounding import relative_error
from poisonbound.families.sphere.choices import Learns, RadiusRule
from poisonbound.families.sphere.guard_options import TRUSTED_ROWS
from poisonbound.geometry.clouds import lengths


def beyond_budget(cases: Cases) -> Flags:
    """Which targets lie more than 1 + budget first radii from the anchor."""
    budget = cases.retraining.guards.drift_budget
    if budget is None:
        return np.zeros(len(cases.radius), bool)
    if cases.heading is None:
        away = cases.distance - lengths(cases.drift)
    else:
        away = lengths(cases.drift + cases.heading * cases.distance[:, None])
    doubt = 2 * relative_error(cases.centre.shape[1])
    return away > (1 + budget) * cases.first_radius * (1 + doubt)


def beyond_reset(cases: Cases) -> Flags:
    """Which targets no sphere of the fixed radius holds together with enough trusted rows."""
    retraining = cases.retraining
    if (
        retraining.guards.reset_above is None
        or retraining.radius_rule is not RadiusRule.FIXED
        or cases.heading is None
    ):
        return np.zeros(len(cases.radius), bool)
    if cases.trusted is None:
        offsets = cases.offsets(max(cases.count - TRUSTED_ROWS, 0))
    else:
        centres = np.einsum("cw,cw->c", cases.centre, cases.heading)
        offsets = cases.trusted @ cases.heading.T - centres
    doubt = 4 * relative_error(cases.centre.shape[1]) * (cases.distance + lengths(cases.drift))
    behind = offsets < cases.distance - 2 * cases.radius - doubt
    return np.asarray(behind.sum(axis=0) > cases.tolerated)


def frozen(cases: Cases) -> Flags:
    """Which detectors have no radius and can learn only their own centre."""
    retraining = cases.retraining
    if retraining.learns is Learns.ALL:
        return np.zeros(len(cases.radius), bool)
    still = (cases.radius == 0) & (cases.first_radius == 0) & ~cases.drift.any(axis=1)
    if retraining.radius_rule is RadiusRule.FIXED and not retraining.policy.evicts:
        return np.asarray(still)
    return np.asarray(still & (cases.variance == 0))


def within_budget(cases: Cases) -> Cases:
    """Stop each target where the mean could leave the budget's ball.

    Up to there the centre is the mean, as the proofs for stored points assume.
    """
    budget = cases.retraining.guards.drift_budget
    if budget is None:
        return cases
    room = budget * cases.first_radius - lengths(cases.drift + cases.lag)
    return replace(cases, distance=np.minimum(cases.distance, cases.radius + np.maximum(room, 0)))
