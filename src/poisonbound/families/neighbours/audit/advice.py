"""The remedy: a drift budget that puts the detected targets out of reach from every window."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import ROUND_FLOOR

import numpy as np

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.numbers import rounded
from poisonbound.core.results import Advice
from poisonbound.families.neighbours.audit.subject import NeighboursSubject

ACTION = "accept a record only if a frozen copy of the first fit, with a wider radius, does too"
USED = 0.8
"""The share of the way to the nearest target that the budget allows."""
CLEARANCE = 1e-6
"""In radii. A target nearer to the edge than this cannot be kept out despite rounding."""
LARGEST_BUDGET = 1e99
EXACT_TARGETS = 200
"""At most so many are measured in each window; the others against all the normal rows at once."""


def advise(subjects: Sequence[NeighboursSubject]) -> Iterator[Advice]:
    """A budget for all the detected targets and, if that is tight, one for nine in ten."""
    first, design = subjects[0], subjects[0].design
    refits = design.refits_radius or design.refits_scales
    if refits and any(each.window < len(each.normal) for each in subjects):
        return  # Each earlier window would have a limit of its own, which is not worked out.
    if len(targets := first.traffic.targets):
        detected = ~np.any([each.accepted(running=False) for each in subjects], axis=0)
    else:
        targets = np.vstack([each.generic_vectors() for each in subjects])
        detected = np.ones(len(targets), bool)
    gaps = np.min([_gaps(each, targets[detected]) for each in subjects], axis=0)
    if not len(outside := np.sort(gaps[gaps > CLEARANCE])):
        return
    typical = outside[len(outside) // 10]
    for gap in (outside[0], typical)[: 1 + (typical > 2 * outside[0])]:
        if design.drift_budget is None or design.drift_budget >= gap - CLEARANCE:
            budget = rounded(min(USED * gap, LARGEST_BUDGET), 2, ROUND_FLOOR)
            yield _advice(subjects, budget, gaps > float(budget) + CLEARANCE / 10)


def _gaps(subject: NeighboursSubject, targets: Matrix) -> Vector:
    """At most each target's distance from the edge of any fresh fit, in radii."""
    if subject.window == len(subject.normal):
        return subject.current.judge(targets).scores - 1
    least, count = subject.nearest_of_all(targets)[:, -1], subject.design.neighbours
    nearest = np.inf
    for row in np.argsort(least)[: EXACT_TARGETS * (count > 1)]:
        if least[row] >= nearest:
            break
        least[row] = subject.fresh.nearest(subject.distances_to(targets[row]), count)[:, -1].min()
        nearest = min(nearest, least[row])
    return least / subject.radius - 1


def _advice(subjects: Sequence[NeighboursSubject], budget: str, stopped: Flags) -> Advice:
    first = subjects[0]
    options = ["--drift-budget", budget]
    options += ["--radius-rule", "fixed"] * ("radius_rule" in first.design.unstated)
    options += ["--scales", "frozen"] * ("scales" in first.design.unstated)
    measured = {
        x.name: replace(x, design=replace(x.design, drift_budget=float(budget))).false_alarms()
        for x in subjects
    }
    rates = [alarms.rate for alarms in measured.values() if alarms.rate is not None]
    effect = (
        f"Puts {_which(first, stopped)} out of reach: the detector then always alarms when fewer "
        f"than {first.design.neighbours} of its first records lie within {1 + float(budget):g} "
        "radii."
    ).replace("fewer than 1 of its first records lie", "none of its first records lies")
    locked_out = tuple(name for name, alarms in measured.items() if alarms.locked_out)
    return Advice(tuple(options), effect, max(rates, default=None), locked_out, ACTION)


def _which(subject: NeighboursSubject, stopped: Flags) -> str:
    given = len(subject.traffic.targets)
    if not stopped.all():
        return f"at least {stopped.sum():,} of the {len(stopped):,} detected targets"
    if given < 2:
        return "the target" if given else "the generic targets"
    return f"all {len(stopped):,} detected targets" if len(stopped) > 1 else "the detected target"
