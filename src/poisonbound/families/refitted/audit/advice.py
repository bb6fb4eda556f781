"""The drift budget that stops the attacks, measured as the user would run it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import ROUND_FLOOR

import numpy as np

from poisonbound.core.arrays import Vector
from poisonbound.core.numbers import rounded
from poisonbound.core.results import Advice
from poisonbound.families.refitted.audit.subject import GENERIC_GAPS, RefittedSubject

KEEP_FIRST_FIT = "alarm on whatever lies far outside a frozen copy of the first fit"
CLIP = ", and learn an alarming record as if it lay on the limit"
MARGIN = 0.5
"""The share of the way to the target that a budget puts out of reach too."""
QUIET, WORTHWHILE = 0.02, 0.01
"""Clipping is tried above the first rate of false alarms, and advised if it saves the second."""
CLEARANCE = 1e-5
LARGEST_BUDGET = 1e99


def advise(subjects: Sequence[RefittedSubject]) -> Iterator[Advice]:
    """A budget that stops every detected target, and a looser one if a few lie very near."""
    targets, present = subjects[0].traffic.targets, subjects[0].design.drift_budget
    gaps = np.min([each.anchor_distances(targets) for each in subjects], axis=0) - 1
    detected = np.sort(gaps[gaps > CLEARANCE]) if len(targets) else _generic_gaps(subjects)
    if not len(detected) or (present is not None and present < 0.8 * detected[0]):
        return
    yield _quietest(subjects, detected[0], gaps)
    if (typical := detected[len(detected) // 10]) > 2 * detected[0]:
        yield _quietest(subjects, typical, gaps)


def _generic_gaps(subjects: Sequence[RefittedSubject]) -> Vector:
    """Made-up targets lie outside the last window, and may lie nearer to an earlier one."""
    gaps = np.concatenate(
        [x.anchor_distances(np.array([each.vector for each in x.targets()])) - 1 for x in subjects]
    )
    return np.sort(np.append(gaps[gaps > CLEARANCE], GENERIC_GAPS[0]))[:1]


def _quietest(subjects: Sequence[RefittedSubject], gap: float, gaps: Vector) -> Advice:
    budget = rounded(min(gap * (1 - MARGIN), LARGEST_BUDGET), 2, ROUND_FLOOR)
    plain = _measured(subjects, budget, gaps, clips=False)
    if (plain.false_alarms or 0) <= QUIET or subjects[0].design.learns == "clipped":
        return plain
    clipped = _measured(subjects, budget, gaps, clips=True)
    is_better = (clipped.false_alarms or 0) < (plain.false_alarms or 0) - WORTHWHILE
    return clipped if is_better else plain


def _measured(
    subjects: Sequence[RefittedSubject], budget: str, gaps: Vector, *, clips: bool
) -> Advice:
    learns = "clipped" if clips else subjects[0].design.learns
    measured = {
        each.name: replace(
            each, design=replace(each.design, drift_budget=float(budget), learns=learns)
        ).false_alarms()
        for each in subjects
    }
    options = ["--drift-budget", budget, *["--learns", "clipped"] * clips]
    options += ["--radius-rule", "fixed"] * ("radius_rule" in subjects[0].unstated())
    return Advice(
        tuple(options),
        _effect(float(budget), gaps),
        max((x.rate for x in measured.values() if x.rate is not None), default=None),
        tuple(name for name, alarms in measured.items() if alarms.locked_out),
        KEEP_FIRST_FIT + CLIP * clips,
    )


def _effect(budget: float, gaps: Vector) -> str:
    stopped, detected = int((gaps > budget + CLEARANCE / 4).sum()), int((gaps > 0).sum())
    what = "the target" if len(gaps) == 1 else f"all {detected:,} detected targets"
    if stopped < detected:
        what = f"{stopped:,} of the {detected:,} detected targets"
    accepted = f" No guard helps against the {len(gaps) - detected:,} already accepted."
    return (
        f"Puts {what if len(gaps) else 'the generic targets'} out of reach: the detector then "
        f"always alarms beyond {1 + budget:g} radii of its first fit, in that fit's own scales."
        f"{accepted * (detected < len(gaps))}"
    )
