"""The floors of a refitted detector, and which theorem gives each."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from poisonbound.core.arrays import Counts, Flags, Matrix, Vector
from poisonbound.families import band_floors
from poisonbound.families.refitted.bounds.allocation import ruled_out, ruled_out_in_phases
from poisonbound.families.refitted.bounds.cases import (
    CONCEDED,
    Cases,
    loosened,
    reach_of,
    widest_radius,
)
from poisonbound.families.refitted.bounds.sliding import Sliding, quantile_radii
from poisonbound.families.refitted.design import Design
from poisonbound.families.refitted.detector import Refitted
from poisonbound.families.refitted.fits import Fits

COVERED = (
    {"grow", "average-out", "random-out", "oldest-out", "nearest-out"},
    {"fixed", "sd", "quantile"},
    {"accepted", "clipped", "all"},
)
"""The policies, radius rules and ways of learning that the proofs name. Others get no floor."""
ONE_RECORD, SHARED_GROWTH = "one record", "shared growth"
KNOWN_EVICTIONS, PROJECTED_BAND = "known evictions", "projected band"
SINGULAR = "singular covariance"
MOST_RECORDS = 1e12
MOST_TESTS = 200
QUICK_CELLS, FINE_CELLS = 192, 1536
QUICK_PRECISION = 2e-3
TABLE_CELLS = 2**22
PHASED_COLUMNS = 32
Test: TypeAlias = Callable[[Counts, Matrix, Matrix], Flags]
"""Which of some cases are proved to need more than any count of records between two bounds."""


def missing_theorem(design: Design) -> str | None:
    """Why this detector has no floor; None if it has one."""
    for choice, named in zip(
        (design.policy, design.radius_rule, design.learns), COVERED, strict=True
    ):
        if choice not in named:
            return f"no theorem covers {choice} with refitted scales"
    if design.unknown_guard:
        return f"no theorem covers a {design.unknown_guard} guard with refitted scales"
    if design.radius_rule == "sd" and math.isinf(design.most_spread):
        return "no theorem covers an sd radius over text columns with refitted scales"
    return None


def quick_floors(design: Design, cases: Cases, batches: bool, most: float = MOST_RECORDS) -> Vector:
    """A floor of at most `most` for each case, if its target is rejected. NaN with no theorem."""
    ones = np.ones(len(cases.gaps))
    if missing_theorem(design) or design.learns == "all":
        return ones * (np.nan if missing_theorem(design) else 1)
    test = _shared_growth(design, cases, batches, QUICK_CELLS)
    return _raised(test, ones, min(most, MOST_RECORDS), QUICK_PRECISION)


def best_floor(detector: Refitted, target: Vector, batches: bool) -> tuple[int, str]:
    """The highest floor for a rejected target, and its theorem. One must cover the detector."""
    design, fits = detector.design, Fits.alone(detector)
    if design.learns == "all":
        return 1, ONE_RECORD
    cases = Cases.of(fits, fits.gaps(target[None])[0])
    floor = _raised(_shared_growth(design, cases, batches, FINE_CELLS), np.ones(1))[0]
    if _may_be_singular(design, cases, floor, batches):
        return int(floor), SINGULAR
    found = {SHARED_GROWTH: floor}
    if design.policy == "oldest-out" and not batches and floor * cases.gaps.size < TABLE_CELLS / 4:
        found[KNOWN_EVICTIONS] = _sliding(detector, target, cases, floor, fits.understated)
    if design.covariance and design.radius_rule != "quantile" and not design.evicts:
        band = _band(detector, target, cases, batches)
        if not _may_be_singular(design, cases, max(band - 1, 1), batches):
            found[PROJECTED_BAND] = band
    theorem = max(found, key=found.__getitem__)
    return int(found[theorem]), theorem


def _may_be_singular(design: Design, cases: Cases, records: float, batches: bool) -> bool:
    with np.errstate(all="ignore"):
        return design.covariance and not loosened(design, cases, np.full(1, records), batches).all()


def _shared_growth(design: Design, cases: Cases, batches: bool, cells: int) -> Test:
    def test(chosen: Counts, least: Matrix, records: Matrix) -> Flags:
        return ruled_out(reach_of(design, cases.among(chosen), least, records, batches), cells)

    return test


def _raised(
    test: Test, floors: Vector, most: float = MOST_RECORDS, precision: float = 0.0
) -> Vector:
    """Rule out the counts just above each floor: more after a success, fewer after a failure."""
    floors = floors.copy()
    steps = np.full(len(floors), most if most < MOST_RECORDS else 64.0)
    factors = np.full(len(floors), 4.0)
    with np.errstate(all="ignore"):  # What overflows compares as false, and so proves nothing.
        for _ in range(MOST_TESTS):
            steps = np.floor(np.minimum(steps, most - floors))
            if not len(chosen := np.flatnonzero(steps >= np.maximum(precision * floors, 1))):
                break
            low, step = floors[chosen, None], steps[chosen, None]
            proved = test(chosen, low, low + step - 1)
            floors[chosen[proved]] += steps[chosen[proved]]
            factors[chosen[~proved]] = 1
            steps[chosen] *= np.where(proved, factors[chosen], 0.5)
    return floors


def _along(detector: Refitted, target: Vector) -> Vector:
    """The direction in which a record's score is the target's whole Mahalanobis distance."""
    scores = detector.whitener @ (target - detector.centre)
    return np.asarray(scores @ detector.whitener / math.hypot(*scores))


def _sliding(
    detector: Refitted, target: Vector, cases: Cases, floor: float, understated: float
) -> float:
    design, held, steps = detector.design, detector.offsets(detector.stored), 3 * int(floor) + 64
    if design.radius_rule == "quantile":
        steps += detector.count
    with np.errstate(all="ignore"):
        radii = widest_radius(design, cases, np.arange(1.0 * steps))[0] * np.ones(steps)
    if design.radius_rule == "quantile":
        radius = float(cases.radius[0, 0])
        slow = quantile_radii(detector.lengths(held) * understated, radius, steps)
        radii = np.where(cases.all_vary(np.arange(1.0 * steps))[0], np.fmin(radii, slow), radii)
    rows = np.vstack([held, target - detector.centre])
    if design.covariance:
        rows = rows @ _along(detector, target)[:, None]
    else:
        rows = rows / np.sqrt(detector.variance + detector.ridge)
    window = Sliding.of(rows[:-1], rows[-1], radii)

    def test(_: Counts, least: Matrix, records: Matrix) -> Flags:
        known = window.reach(least, records)
        known = known._replace(gap=known.gap * (loosened(design, cases, records, False) == 1))
        outside = ruled_out(known, FINE_CELLS)
        if outside[0] or not 1 < known.gap.size <= PHASED_COLUMNS:
            return outside
        phases = window.phases(int(least[0, 0]), int(records[0, 0]))
        return ruled_out_in_phases(known, phases, FINE_CELLS)

    return float(_raised(test, np.array([floor]), steps)[0])


def _band(detector: Refitted, target: Vector, cases: Cases, batches: bool) -> float:
    """Along one direction the detector is a band. A ridge acts as a few more deviations."""
    design, count = detector.design, detector.count
    if count < 2:
        return 1
    radius, left = float(widest_radius(design, cases, np.ones(1))[0, 0]), 1 - 1 / count
    ridge = float(cases.ridge_shares[0, 0])
    sigmas = math.sqrt(max(radius**2 + ridge / left, 1 / left))
    floors = band_floors.growing if design.policy == "grow" else band_floors.average_out
    floor = floors(count, sigmas, np.maximum(cases.gaps[0] / radius - 1, 0), batches)[0]
    return float(np.ceil(min(floor, MOST_RECORDS) * (1 - CONCEDED**2)))
