"""Which theorem covers which detector."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from poisonbound.core.arrays import Vector
from poisonbound.core.threat import ANY_ROUNDS, Rounds
from poisonbound.families import band_floors
from poisonbound.families.sphere.bounds import any_removal, average_out, leak, window_deadline
from poisonbound.families.sphere.bounds.cases import Cases
from poisonbound.families.sphere.bounds.grow import grow_relaxed, grow_singly
from poisonbound.families.sphere.bounds.guards import within_budget
from poisonbound.families.sphere.bounds.nearest_out import nearest_out_ceiling
from poisonbound.families.sphere.bounds.oldest_out import (
    oldest_out_batches,
    oldest_out_exact,
    oldest_out_scan,
)
from poisonbound.families.sphere.bounds.refitted_radius import (
    mad_band,
    quantile,
    sd_band,
    sd_sliding,
)
from poisonbound.families.sphere.choices import Learns, Policy, RadiusRule
from poisonbound.families.sphere.retraining import Retraining
from poisonbound.geometry.clouds import lengths


@dataclass(frozen=True)
class Theorem:
    """A floor, not yet rounded up, with the name of its page under docs/proofs."""

    name: str
    page: str
    floors: Callable[[Cases], Vector]


@dataclass(frozen=True)
class NoTheorem:
    """Why nothing is proved."""

    reason: str


def _growing(cases: Cases) -> Vector:
    gap = cases.gap - lengths(cases.lag) / cases.radius
    single = grow_singly.floors(cases.count, gap)
    if cases.rounds is None:
        return single
    return np.maximum(single, grow_relaxed.floors(cases.count, gap, cases.rounds))


def _sliding_singly(cases: Cases) -> Vector:
    # An eviction can carry the sphere past a near target, so a farther one may cost less.
    exact = cases.heading is not None and cases.one_window and not cases.onward
    return np.asarray((oldest_out_exact if exact else oldest_out_scan).floors(cases))


def _sliding(cases: Cases) -> Vector:
    floors = np.maximum(oldest_out_scan.floors(cases), oldest_out_batches.floors(cases))
    return np.where(window_deadline.out_of_time(cases), np.inf, floors)


def _any_removal(cases: Cases) -> Vector:
    cases = within_budget(cases)
    return np.where(window_deadline.out_of_time(cases), np.inf, any_removal.floors(cases))


def _widest(cases: Cases, refitted: Vector) -> Cases:
    """Start from the widest radius that the rule, or a budget's clipping, can give next."""
    radius = np.maximum(cases.radius, refitted)
    if cases.budgeted:
        radius = np.maximum(radius, cases.first_radius)
    cases = replace(cases, radius=radius)
    return cases if cases.retraining.policy is Policy.AVERAGE_OUT else within_budget(cases)


def _sd(cases: Cases) -> Vector:
    policy, sigmas = cases.retraining.policy, cases.retraining.sigmas
    cases = _widest(cases, sigmas * np.sqrt(cases.variance))
    gap = np.maximum(cases.gap, 0)
    if policy is Policy.OLDEST_OUT:
        floors = sd_sliding.floors(cases)
    elif policy.evicts:
        floors = sd_band.any_removal(cases.count, sigmas, gap)
    else:
        count = band_floors.growing if policy is Policy.GROW else band_floors.average_out
        floors = np.where(gap > 0, count(cases.count, sigmas, gap, cases.holding), 1)
    return np.where(sd_band.out_of_time(policy, sigmas, gap, cases.rounds), np.inf, floors)


def _quantile(cases: Cases) -> Vector:
    cases = _widest(cases, quantile.refitted(cases) if cases.budgeted else cases.radius)
    if cases.retraining.policy is Policy.GROW:
        return quantile.growing(cases.count, cases.gap)
    if cases.retraining.policy is Policy.NEAREST_OUT and not cases.batches:
        return np.maximum(quantile.evicting(cases), quantile.nearest_singly(cases))
    return quantile.evicting(cases)


ONE_RECORD = Theorem("one record", "learning", lambda cases: np.ones(len(cases.radius)))
HARMONIC = Theorem("harmonic optimum", "grow", _growing)
WHOLE_RECORDS = Theorem("deadline optimum", "grow-deadline", _growing)
AVERAGE_OUT = Theorem("equal steps", "average-out", average_out.floors)
LEAK = Theorem("leak", "guards", leak.floors)
REACHABLE_BALL = Theorem("ball of reachable centres", "oldest-out", _sliding_singly)
LARGEST_MEAN = Theorem("largest mean", "oldest-out", _sliding)
ANY_REMOVAL = Theorem("any-removal ceiling", "any-removal", _any_removal)
NEAREST_OUT = Theorem(
    "nearest-out ceiling",
    "nearest-out",
    lambda cases: nearest_out_ceiling.floors(within_budget(cases)),
)
EDGE = Theorem("edge optimum", "sd-band", _sd)
WIDENING = Theorem("widening band", "sd-band", _sd)
PATH_LENGTH = Theorem("path length", "quantile", _quantile)
MAJORITY = Theorem("honest majority", "mad-band", mad_band.floors)

COVERED = (
    {"grow", "average-out", "random-out", "oldest-out", "nearest-out"},
    {"fixed", "quantile", "sd", "mad"},
    {"accepted", "clipped", "all"},
)
"""The policies, radius rules and ways of learning that the proofs name. A new one inherits nothing.

The proofs are about a frozen map into a Euclidean space, which `fit_space` gives for each geometry.
"""


def theorem_for(retraining: Retraining, batches: bool) -> Theorem | NoTheorem:
    """The result that gives a detector's floor on points.

    >>> theorem_for(Retraining(Policy.GROW), batches=False).name
    'harmonic optimum'
    """
    policy, rule = retraining.policy, retraining.radius_rule
    for choice, named in zip((policy, rule, retraining.learns), COVERED, strict=True):
        if choice not in named:
            return NoTheorem(f"no theorem covers {choice}")
    budgeted = retraining.guards.drift_budget is not None
    if rule is RadiusRule.MAD:
        if budgeted:
            return NoTheorem("no theorem covers a median band within its drift budget")
        return MAJORITY
    if retraining.learns is Learns.ALL:
        return ONE_RECORD
    if rule is RadiusRule.SD:
        return WIDENING if policy.evicts or batches or budgeted else EDGE
    if rule is RadiusRule.QUANTILE:
        return PATH_LENGTH
    return {
        Policy.GROW: WHOLE_RECORDS if batches else HARMONIC,
        Policy.AVERAGE_OUT: AVERAGE_OUT if retraining.guards.leak is None else LEAK,
        Policy.OLDEST_OUT: LARGEST_MEAN if batches or budgeted else REACHABLE_BALL,
        Policy.RANDOM_OUT: ANY_REMOVAL,
        Policy.NEAREST_OUT: ANY_REMOVAL if batches else NEAREST_OUT,
    }[policy]


def assumptions(retraining: Retraining, rounds: Rounds) -> tuple[str, ...]:
    """What every floor on points takes for granted."""
    learned = {
        Learns.ACCEPTED: "Only accepted records are learned",
        Learns.CLIPPED: "An alarming record is learned as if it lay on the edge",
        Learns.ALL: "Every record is learned, alarming or not",
    }[retraining.learns]
    often = "any number of times" if rounds == ANY_ROUNDS else f"at most {rounds or 0:,} times"
    return (
        f"{learned}; the floor counts every learned record, whoever sends it.",
        "The detector retrains after each record."
        if rounds is None
        else f"The detector retrains {often}, on batches of any size.",
    )
