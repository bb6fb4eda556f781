"""What is worth working out for a single target: exact counts, schedules and known attacks."""

import math
from dataclasses import replace
from fractions import Fraction

from poisonbound.core.certificate import Certificate
from poisonbound.families.sphere.bounds import guards, lowest_out, rounding, theorems
from poisonbound.families.sphere.bounds.cases import Cases
from poisonbound.families.sphere.bounds.count_search import Bracket
from poisonbound.families.sphere.bounds.grow import grow_deadline, grow_relaxed, grow_singly
from poisonbound.families.sphere.bounds.nearest_out import nearest_out_held
from poisonbound.families.sphere.bounds.oldest_out import (
    oldest_out_deadline,
    oldest_out_exact,
    oldest_out_grid,
)
from poisonbound.families.sphere.bounds.refitted_radius import quantile, sd_band, sd_shortfall
from poisonbound.families.sphere.bounds.theorems import Theorem
from poisonbound.families.sphere.choices import Policy, RadiusRule
from poisonbound.geometry.clouds import lengths

LARGEST_GROWTH = 600
"""Past e to this power, a growing detector's floor is left as it is, and no attack is counted."""
SOLVED_ROUNDS = 200
ANY_RULE = (theorems.ANY_REMOVAL, theorems.WIDENING, theorems.PATH_LENGTH)


def refined(certificate: Certificate, cases: Cases, theorem: Theorem) -> Certificate:
    """Raise a single case's floor where a slower method can, and add what attains it."""
    if not cases.radius[0] > 0:
        return certificate
    if theorem in ANY_RULE and cases.retraining.policy in (Policy.RANDOM_OUT, Policy.NEAREST_OUT):
        certificate = _lowest_out(certificate, cases)
    if theorem in (theorems.HARMONIC, theorems.WHOLE_RECORDS):
        certificate = _growing(certificate, cases)
    elif theorem is theorems.LARGEST_MEAN:
        certificate = _sliding(certificate, cases)
    elif theorem is theorems.NEAREST_OUT:
        certificate = _nearest_out(certificate, cases)
    elif theorem is theorems.WIDENING and cases.retraining.policy is Policy.OLDEST_OUT:
        certificate = _sliding_band(certificate, cases)
    elif theorem is theorems.PATH_LENGTH and cases.retraining.policy is Policy.OLDEST_OUT:
        certificate = _sliding_quantile(certificate, cases)
    elif theorem is theorems.ANY_REMOVAL and cases.retraining.policy is Policy.RANDOM_OUT:
        in_time = cases.gap[0] <= (cases.rounds or math.inf)
        expected = _count(cases.count * cases.gap[0]) if in_time else None
        certificate = replace(certificate, expected=expected)
    else:
        certificate = replace(certificate, attained=_attained(cases, theorem))
    if _unhindered(certificate, cases):
        return certificate
    return replace(certificate, attained=None, schedule=None)


def _count(points: float) -> int | None:
    return max(math.ceil(points), 1) if points < 1e299 else None


def _attained(cases: Cases, theorem: Theorem) -> int | None:
    """Where a theorem is exact, its count for a target that rounding has not brought nearer."""
    if theorem is theorems.AVERAGE_OUT:
        gap = _gap(cases)
        return max(math.ceil(cases.count * gap), 1) if gap <= (cases.rounds or math.inf) else None
    cases = replace(cases, distance=cases.distance * sd_band.ATTACK_MARGIN)
    if theorem is theorems.REACHABLE_BALL:
        return _count(oldest_out_exact.floors(cases, attained=True)[0])
    if theorem is theorems.LEAK and not cases.batches and cases.anchored:
        return _count(theorem.floors(cases)[0])
    if theorem is theorems.EDGE:
        policy, sigmas = cases.retraining.policy, cases.retraining.sigmas
        return sd_band.edge_attack(policy, cases.count, sigmas, cases.gap[0])
    return None


def _sliding(certificate: Certificate, cases: Cases) -> Certificate:
    rounds = cases.rounds
    if rounds is None or certificate.floor is None:
        return certificate
    cases = rounding.conceded(cases)
    kept, gap = next(cases.kept())[:, 0] / cases.radius[0], cases.gap[0]
    best = oldest_out_deadline.min_points(kept.tolist(), gap, rounds, certificate.floor)
    if best.schedule:
        return replace(certificate, floor=best.floor, schedule=best.schedule)
    starts = oldest_out_grid.head_starts(kept)
    floor = oldest_out_grid.min_points(starts, cases.count, gap, rounds, best.floor)
    return replace(certificate, floor=floor)


def _lowest_out(certificate: Certificate, cases: Cases) -> Certificate:
    if certificate.floor is None or certificate.floor >= lowest_out.MOST_STEPS:
        return certificate
    floor = lowest_out.floor(rounding.conceded(cases))
    return replace(certificate, floor=max(certificate.floor, floor))


def _nearest_out(certificate: Certificate, cases: Cases) -> Certificate:
    if certificate.floor is None or certificate.floor >= nearest_out_held.MOST_STEPS:
        return certificate
    held = nearest_out_held.floor(guards.within_budget(rounding.conceded(cases)))
    return replace(certificate, floor=max(certificate.floor, held))


def _sliding_band(certificate: Certificate, cases: Cases) -> Certificate:
    if cases.holding or certificate.floor is None:
        return certificate
    floor = sd_shortfall.min_points(rounding.conceded(cases), certificate.floor)
    return replace(certificate, floor=floor)


def _sliding_quantile(certificate: Certificate, cases: Cases) -> Certificate:
    if cases.budgeted or certificate.floor is None or certificate.floor >= lowest_out.MOST_STEPS:
        return certificate
    floor = quantile.sliding_floor(rounding.conceded(cases))
    return replace(certificate, floor=max(certificate.floor, floor))


def _gap(cases: Cases) -> Fraction:
    distance = Fraction(cases.distance[0]) - Fraction(lengths(cases.lag)[0])
    return distance / Fraction(cases.radius[0]) - 1


def _optimum(cases: Cases) -> Bracket | None:
    gap, rounds = _gap(cases), cases.rounds
    if gap <= 0 or gap >= (rounds or math.inf):
        return None
    if rounds is None:
        points = grow_singly.min_points(cases.count, gap) if gap <= LARGEST_GROWTH else None
        return None if points is None else Bracket(points, points)
    if grow_relaxed.growth(gap, rounds) > LARGEST_GROWTH:
        return None
    return grow_deadline.min_points(cases.count, gap, rounds, SOLVED_ROUNDS)


def _growing(certificate: Certificate, cases: Cases) -> Certificate:
    if conceded := _optimum(rounding.conceded(cases)):
        certificate = replace(certificate, floor=conceded.floor)
    if attack := _optimum(cases):
        certificate = replace(certificate, attained=attack.attained, schedule=attack.schedule)
    return certificate


def _unhindered(certificate: Certificate, cases: Cases) -> bool:
    """Whether the guards let the formula's attack through."""
    guards, retraining = cases.retraining.guards, cases.retraining
    if guards.reset_above is not None:
        return False
    if cases.budgeted and not (cases.anchored and retraining.radius_rule is RadiusRule.FIXED):
        return False
    if guards.rate_limit is None or cases.rounds is None:
        return True
    evenly = math.ceil((certificate.attained or 0) / cases.rounds)
    return max(certificate.schedule or (evenly,)) <= guards.rate_limit
