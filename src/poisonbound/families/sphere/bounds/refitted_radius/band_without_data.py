"""Floors for a mean ± k·sd band from its numbers alone. See docs/proofs/sd-band.md."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from poisonbound.core.arrays import Vector
from poisonbound.core.certificate import Certificate
from poisonbound.families import band_floors
from poisonbound.families.sphere.bounds import theorems
from poisonbound.families.sphere.bounds.case_floors import OWN_ROUNDING
from poisonbound.families.sphere.bounds.refitted_radius import sd_band, sd_sliding
from poisonbound.families.sphere.bounds.without_data import EXACT_ARITHMETIC
from poisonbound.families.sphere.choices import Policy, RadiusRule
from poisonbound.families.sphere.retraining import Retraining


def band_points(
    policy: Policy, window: int, sigmas: Fraction, distance: Fraction, rounds: int | None = None
) -> Certificate:
    """The fewest records that get a target accepted, `distance` deviations from the mean.

    >>> band_points(Policy.OLDEST_OUT, 500, Fraction(3), Fraction(6)).floor
    61
    """
    retraining, batches = Retraining(policy, RadiusRule.SD, float(sigmas)), rounds is not None
    theorem = theorems.theorem_for(retraining, batches)
    assert isinstance(theorem, theorems.Theorem)
    taken = ("The window is the worst one of that deviation.",) if policy.evicts else ()
    assumptions = (*theorems.assumptions(retraining, rounds), *taken, EXACT_ARITHMETIC)
    known = Certificate(None, theorem=theorem.name, assumptions=assumptions)
    gap = float(distance / sigmas - 1)
    if distance <= sigmas:
        return replace(known, floor=0, attained=0)
    with np.errstate(all="ignore"):
        floor = _floor(retraining, window, np.array([gap * OWN_ROUNDING]), rounds)[0]
        if math.isinf(floor):
            return replace(known, unreachable=True, reason="the band never reaches that far")
        if theorem is theorems.EDGE:
            beyond = gap * sd_band.ATTACK_MARGIN
            attained = sd_band.edge_attack(policy, window, float(sigmas), beyond)
            known = replace(known, attained=attained)
    return replace(known, floor=max(math.ceil(floor * OWN_ROUNDING), 1))


def _floor(retraining: Retraining, window: int, gap: Vector, rounds: int | None) -> Vector:
    policy, sigmas, batches = retraining.policy, retraining.sigmas, rounds is not None
    if sd_band.out_of_time(policy, sigmas, gap, rounds)[0]:
        return np.array([np.inf])
    if policy is Policy.AVERAGE_OUT:
        return band_floors.average_out(window, sigmas, gap, batches)
    if policy is Policy.GROW:
        return band_floors.growing(window, sigmas, gap, batches)
    floor = sd_band.any_removal(window, sigmas, gap)
    if policy is not Policy.OLDEST_OUT or floor[0] > sd_sliding.LONGEST_SCAN:
        return floor
    scanned = sd_sliding.worst_window(window, sigmas, (1 + gap) * OWN_ROUNDING, batches)
    return np.maximum(floor, scanned)
