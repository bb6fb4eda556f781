"""What floating point can give the attacker. See docs/proofs/rounding.md."""

from dataclasses import replace

import numpy as np

from poisonbound.core.arrays import Vector
from poisonbound.core.limits import MAX_HORIZON
from poisonbound.families.sphere.bounds.cases import AT_THE_ANCHOR, Cases
from poisonbound.families.sphere.choices import Policy, RadiusRule
from poisonbound.families.sphere.retraining import MAD_TO_SD
from poisonbound.geometry.clouds import lengths
from poisonbound.geometry.linear import EPSILON

FARTHEST = 1e100
"""A target counts as at most this many radii away, so that no square overflows."""
UNCHECKED_WINDOWS = 34
"""A stored window's running sums are recomputed before so many windows of records have passed."""
UNCHECKED_FALL = 1e4
"""They are also recomputed when the variance has fallen by this factor."""
LONGEST_ROUND = 1 + EPSILON * MAX_HORIZON
"""How far, in radii, the rounded mean of one enormous batch can lie from the centre."""
ASSUMPTION = (
    "The floor allows for this detector's rounding over up to 10^12 records; "
    "another implementation may round differently."
)


def relative_error(width: int) -> float:
    """Bound the relative error of one computed distance, with room for the floor's own."""
    return EPSILON * (2 * width + 16)


def conceded(cases: Cases) -> Cases:
    """Bring each target nearer, and widen each radius, by all that rounding could be worth."""
    policy, variance = cases.retraining.policy, cases.variance
    distance = np.minimum(cases.distance, FARTHEST * np.where(cases.radius > 0, cases.radius, 1))
    extent = lengths(cases.drift) + lengths(cases.lag) + distance
    testing = relative_error(cases.centre.shape[1]) * extent
    distance, radius = distance - testing, cases.radius + testing
    if policy is Policy.GROW:
        distance = distance - EPSILON * extent * _records_grown(cases)
    elif policy is Policy.AVERAGE_OUT:
        radius = radius + 2 * EPSILON * extent * cases.count
    else:
        drifting = EPSILON * UNCHECKED_WINDOWS * cases.count
        radius = radius + drifting * (extent + np.sqrt(variance))
        if cases.budgeted:
            radius = radius + np.minimum(lengths(cases.drift), AT_THE_ANCHOR * cases.first_radius)
        variance = variance * (1 + drifting * UNCHECKED_FALL)
    return replace(cases, distance=distance, radius=radius, variance=variance)


def slid(cases: Cases) -> Cases:
    """Concede what fresh fits lose when one window slides over them, all from one origin."""
    retraining, rule = cases.retraining, cases.retraining.radius_rule
    drifting = EPSILON * UNCHECKED_WINDOWS * cases.count
    error = drifting * (lengths(cases.centre) + cases.radius)
    widening = error * (1 if rule is RadiusRule.FIXED else 1 + 2 * MAD_TO_SD * retraining.sigmas)
    if rule is RadiusRule.SD:
        widening += drifting * UNCHECKED_FALL / 2 * cases.radius
    # The floor of a median band does not read its radius.
    distance = np.maximum(cases.distance - (widening if rule is RadiusRule.MAD else error), 0)
    radius = np.where(cases.radius > 0, cases.radius + widening, 0)
    variance = (radius / retraining.sigmas) ** 2 if rule is RadiusRule.SD else cases.variance
    return replace(cases, distance=distance, radius=radius, first_radius=radius, variance=variance)


def _records_grown(cases: Cases) -> Vector:
    """A count that the floor does not exceed, or the longest run that is allowed for."""
    gap, rounds = np.maximum(cases.gap, 0), cases.rounds
    rule, sigmas = cases.retraining.radius_rule, cases.retraining.sigmas
    may_narrow = sigmas**2 * cases.count < cases.count + 1
    if rule.needs_points:
        factor = (1 + gap) * (1 + np.log1p(gap))
    elif rule is RadiusRule.SD and (may_narrow or cases.batches):
        factor = np.full(len(gap), np.inf)
    elif rounds is None:
        factor = np.exp(gap)
    else:
        factor = np.exp(-rounds * np.log1p(-np.minimum(gap / rounds, 1)))
    return np.asarray(np.minimum((cases.count + 1) * factor, MAX_HORIZON))
