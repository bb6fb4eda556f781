"""Remedies: options that a user can add to the same command."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import ROUND_FLOOR

import numpy as np

from poisonbound.auditing.alarm_limits import AlarmLimits
from poisonbound.auditing.false_alarms import false_alarms
from poisonbound.auditing.results import Advice, FalseAlarms
from poisonbound.auditing.subject import Subject
from poisonbound.auditing.targets import GENERIC_GAPS, generic_vectors
from poisonbound.engine.protocol import linear
from poisonbound.hardening import with_budget
from poisonbound.terms.arrays import Vector
from poisonbound.terms.choices import Learns
from poisonbound.terms.design import kernel_refusal
from poisonbound.terms.numbers import rounded
from poisonbound.terms.retraining import Retraining

CLIP = ("--learns", "clipped")
NOISY = 0.1
"""A rate of false alarms at which a detector has shut out much of its traffic."""
LARGEST_BUDGET = 1e99
CLEARANCE = 1e-6
"""In radii. It keeps a target clear of the budget by more than any rounding."""


def advise(subjects: list[Subject], measured: list[FalseAlarms]) -> tuple[Advice, ...]:
    """The loosest budget that stops every detected target, and whatever else helps."""
    return (*_budgets(subjects), *_clipping(subjects, measured))


def _budgets(subjects: list[Subject]) -> Iterator[Advice]:
    gaps = np.min([subject.least_distances for subject in subjects], axis=0) - 1
    detected = np.sort(gaps[gaps > 2 * CLEARANCE]) if len(gaps) else _least_generic_gap(subjects)
    if not len(detected):
        return
    loosest = _budget(subjects, gaps, detected[0])
    yield replace(loosest, effect=loosest.effect + _unhelped(subjects, gaps))
    # The nearest target often lies a hair outside, and the budget that stops it all but freezes
    # the detector.
    if (typical := detected[len(detected) // 10]) > 2 * detected[0]:
        yield _budget(subjects, gaps, typical)


def _least_generic_gap(subjects: list[Subject]) -> Vector:
    if not subjects[0].design.has_kernel:
        return np.array(GENERIC_GAPS[:1])
    gaps = np.concatenate([each.sphere.distances(generic_vectors(each)) for each in subjects]) - 1
    return np.sort(gaps[gaps > 2 * CLEARANCE])[:1]


def _budget(subjects: list[Subject], gaps: Vector, gap: float) -> Advice:
    text = rounded(min(gap * (1 - CLEARANCE) - CLEARANCE, LARGEST_BUDGET), 3, ROUND_FLOOR)
    budget = float(text)
    guarded = [replace(each, design=with_budget(each.design, budget)) for each in subjects]
    effect = f"{_stopped(subjects, gaps, budget)}; {_limit(subjects, budget, gaps)}."
    return Advice(("--drift-budget", text), effect, _worst(guarded))


def _stopped(subjects: list[Subject], gaps: Vector, budget: float) -> str:
    stopped, detected = int((gaps > budget + CLEARANCE / 2).sum()), int((gaps > 0).sum())
    if not len(gaps):
        what = "the generic targets"
    elif stopped < detected:
        what = f"{stopped:,} of the {detected:,} detected targets"
    else:
        what = "the detected target" if detected == 1 else f"all {detected:,} detected targets"
    timed = subjects[0].windows is not None and len(gaps)
    return f"Puts {what} out of reach{', from every window' if timed else ''}"


def _unhelped(subjects: list[Subject], gaps: Vector) -> str:
    if not (accepted := int((gaps <= 0).sum())):
        return ""
    when = "" if subjects[0].windows is None else " in some window"
    return f" No guard helps against the {accepted:,} already accepted{when}."


def _limit(subjects: list[Subject], budget: float, gaps: Vector) -> str:
    """The guarantee in the units of the number column in which the targets stand out most."""
    traffic = subjects[0].traffic
    if subjects[0].design.has_kernel or not traffic.encoding.numeric.any():
        return f"it always alarms beyond {1 + budget:g} radii"
    mappings = [linear(subject.sphere, "a limit on a column").mapping for subject in subjects]
    anchors = np.array([mapping.origin for mapping in mappings])
    radii = np.array([subject.sphere.radius for subject in subjects])
    lows, highs = mappings[0].box(anchors, (1 + budget) * radii)
    offsets = np.abs(traffic.targets[gaps > budget] - anchors[0]) / mappings[0].extents()
    standing_out = np.median(offsets, axis=0) if len(offsets) else np.ones(len(anchors[0]))
    column = int(np.argmax(np.where(traffic.encoding.numeric, standing_out, -1)))
    low, high = lows[:, column].min(), highs[:, column].max()
    limits = AlarmLimits.around(traffic.encoding.coordinate_names[column], float(low), float(high))
    return f"fitted now, it {limits}"


def _clipping(subjects: list[Subject], measured: list[FalseAlarms]) -> Iterator[Advice]:
    learns = subjects[0].design.retraining.learns
    if learns is Learns.CLIPPED or not all(map(_can_clip, subjects)):
        return
    clipped = [
        replace(each, design=replace(each.design, retraining=_clipped(each))) for each in subjects
    ]
    if learns is Learns.ALL:
        effect = "Stops the loud attack: every floor becomes the silent one."
        yield Advice(CLIP, effect, _worst(clipped))
    else:
        yield from _lock_out_cure(clipped, measured)


def _lock_out_cure(clipped: list[Subject], measured: list[FalseAlarms]) -> Iterator[Advice]:
    cured, uncured = {}, []
    for subject, before in zip(clipped, measured, strict=True):
        if before.rate and (before.locked_out or before.rate > NOISY):
            after = false_alarms(subject).rate or 0.0
            if after < before.rate / 2:
                cured[f"{subject.policy} ({before.rate:.1%} to {after:.1%})"] = after
            else:
                uncured.append(f"{subject.policy} ({after:.1%})")
    if cured:
        effect = f"Keeps every floor, and cures the lock-out of {', '.join(cured)}."
        effect += f" It does not cure {', '.join(uncured)}." if uncured else ""
        yield Advice(CLIP, effect, max(cured.values()))


def _can_clip(subject: Subject) -> bool:
    return not (subject.design.has_kernel and kernel_refusal(_clipped(subject), None))


def _clipped(subject: Subject) -> Retraining:
    return replace(subject.design.retraining, learns=Learns.CLIPPED)


def _worst(subjects: list[Subject]) -> float | None:
    rates = [false_alarms(subject).rate for subject in subjects]
    return max((rate for rate in rates if rate is not None), default=None)
