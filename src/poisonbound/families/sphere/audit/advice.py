"""Remedies. Each is a whole set of options to add to the same command, and is measured as one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import ROUND_FLOOR
from functools import cached_property

import numpy as np

from poisonbound.core.arrays import Vector
from poisonbound.core.numbers import rounded
from poisonbound.core.results import Advice, FalseAlarms
from poisonbound.families.sphere.audit.alarm_limits import AlarmLimits
from poisonbound.families.sphere.audit.false_alarms import false_alarms
from poisonbound.families.sphere.audit.generic_targets import GENERIC_GAPS, generic_vectors
from poisonbound.families.sphere.audit.subject import AuditedSphere
from poisonbound.families.sphere.choices import Learns
from poisonbound.families.sphere.engine.protocol import linear
from poisonbound.families.sphere.hardening import with_budget
from poisonbound.families.sphere.options import SphereOptions, kernel_refusal

LIMIT_DRIFT = "limit how far the detector may drift from its first fit"
CLIP = "learn an alarming record as if it lay on the limit"
MARGINS = (0.5, 0.2)
"""The share of the way to the target that a budget puts out of reach too, the preferred first."""
QUIET = 0.02
"""With no more false alarms than this, the preferred remedy is taken without trying others."""
WORTHWHILE = 0.01
"""Another remedy is taken only if it lowers the rate of false alarms by this much."""
NOISY = 0.1
"""A rate of false alarms at which a detector has shut out much of its traffic."""
LARGEST_BUDGET = 1e99
CLEARANCE = 1e-6
"""In radii. A target nearer to the edge than this cannot be kept out despite rounding."""


@dataclass(frozen=True, eq=False)
class Remedy:
    """The audited detectors with a drift budget, clipped learning, or both."""

    subjects: list[AuditedSphere]
    budget: str | None
    clips: bool

    @cached_property
    def measured(self) -> list[FalseAlarms]:
        """Each policy's false alarms with the whole remedy in place."""
        return [false_alarms(replace(x, design=self._applied(x.design))) for x in self.subjects]

    @property
    def rate(self) -> float:
        """The mean rate of false alarms over the policies."""
        return float(np.mean([alarms.rate or 0 for alarms in self.measured]))

    def advice(self, effect: str) -> Advice:
        """The remedy as options. A budget counts in radii, so it comes with what sets them."""
        options = ["--drift-budget", self.budget] if self.budget else []
        options += ["--learns", "clipped"] * self.clips
        design, numeric = self.subjects[0].design, self.subjects[0].traffic.encoding.numeric
        if self.budget and "radius_rule" in design.unstated:
            options += ["--radius-rule", "fixed"]
        if self.budget and "scales" in design.unstated and design.scales_matter(numeric):
            options += ["--scales", "frozen"]
        rates = [alarms.rate for alarms in self.measured if alarms.rate is not None]
        pairs = zip(self.subjects, self.measured, strict=True)
        locked_out = tuple(str(subject.policy) for subject, alarms in pairs if alarms.locked_out)
        action = " and ".join([LIMIT_DRIFT] * bool(self.budget) + [CLIP] * self.clips)
        return Advice(tuple(options), effect, max(rates, default=None), locked_out, action)

    def _applied(self, design: SphereOptions) -> SphereOptions:
        if self.clips:
            design = replace(design, retraining=replace(design.retraining, learns=Learns.CLIPPED))
        return with_budget(design, float(self.budget)) if self.budget else design


def advise(subjects: list[AuditedSphere], measured: list[FalseAlarms]) -> tuple[Advice, ...]:
    """A budget that stops every detected target with a margin, and what clipping alone can do.

    Clipping alone is offered only beside budgets that clip too, so that a user who adds every
    advised option gets a detector that was measured.
    """
    if not _can_clip(subjects):
        return tuple(_budgets(subjects, (False,)))
    if subjects[0].design.retraining.learns is Learns.ALL:
        return tuple(_budgets(subjects, (False, True))) or tuple(_silencing(subjects))
    cure = tuple(_lock_out_cure(subjects, measured))
    budgets = tuple(_budgets(subjects, (True,) if cure else (False, True)))
    is_enough = budgets and not budgets[0].locked_out and (budgets[0].false_alarms or 0) <= NOISY
    return budgets if is_enough else budgets + cure


def _budgets(subjects: list[AuditedSphere], clipping: tuple[bool, ...]) -> Iterator[Advice]:
    gaps = np.min([subject.anchor_distances for subject in subjects], axis=0) - 1
    detected = np.sort(gaps[gaps > 4 * CLEARANCE]) if len(gaps) else _least_generic_gap(subjects)
    present = subjects[0].design.retraining.guards.drift_budget
    if not len(detected) or (present is not None and present <= (1 - MARGINS[-1]) * detected[0]):
        return
    best = _quietest(subjects, detected[0], clipping)
    yield best.advice(_effect(best, gaps) + _unhelped(subjects, gaps))
    # The nearest target often lies a hair outside, and the budget that stops it all but freezes
    # the detector.
    if (typical := detected[len(detected) // 10]) > 2 * detected[0]:
        looser = _quietest(subjects, typical, (best.clips,))
        yield looser.advice(_effect(looser, gaps))


def _quietest(subjects: list[AuditedSphere], gap: float, clipping: tuple[bool, ...]) -> Remedy:
    budgets = [rounded(min(gap * (1 - x), LARGEST_BUDGET), 2, ROUND_FLOOR) for x in MARGINS]
    best, *others = (Remedy(subjects, budget, clips) for budget in budgets for clips in clipping)
    for other in others:
        if best.rate > QUIET and other.rate < best.rate - WORTHWHILE:
            best = other
    return best


def _least_generic_gap(subjects: list[AuditedSphere]) -> Vector:
    if not (subjects[0].design.has_kernel or subjects[0].design.is_cosine):
        return np.array(GENERIC_GAPS[:1])
    gaps = np.concatenate([each.sphere.distances(generic_vectors(each)) for each in subjects]) - 1
    return np.sort(gaps[gaps > 4 * CLEARANCE])[:1]


def _effect(remedy: Remedy, gaps: Vector) -> str:
    budget = float(remedy.budget or 0)
    stopped, detected = int((gaps > budget + CLEARANCE / 2).sum()), int((gaps > 0).sum())
    if not len(gaps):
        what = "the generic targets"
    elif stopped < detected:
        what = f"{stopped:,} of the {detected:,} detected targets"
    else:
        what = "the target" if len(gaps) == 1 else f"all {detected:,} detected targets"
    return f"Puts {what} out of reach: the detector then {_limit(remedy.subjects, budget, gaps)}."


def _unhelped(subjects: list[AuditedSphere], gaps: Vector) -> str:
    if not (accepted := int((gaps <= 0).sum())):
        return ""
    when = " in some window" if any(each.has_history for each in subjects) else ""
    return f" No guard helps against the {accepted:,} already accepted{when}."


def _limit(subjects: list[AuditedSphere], budget: float, gaps: Vector) -> str:
    """The guarantee from any window, in the number column in which the targets stand out most."""
    traffic = subjects[0].traffic
    if (
        subjects[0].design.has_kernel
        or traffic.encoding.cosine
        or not traffic.encoding.numeric.any()
    ):
        return f"always alarms beyond {1 + budget:g} radii"
    mapping = linear(subjects[0].sphere, "a limit on a column").mapping
    offsets = np.abs(traffic.targets[gaps > budget] - mapping.origin) / mapping.extents()
    standing_out = np.median(offsets, axis=0) if len(offsets) else np.ones(len(mapping.origin))
    column = int(np.argmax(np.where(traffic.encoding.numeric, standing_out, -1)))
    low, high = np.inf, -np.inf
    for fits in (each for subject in subjects for each in subject.spheres(fresh=True)):
        middles = fits.mapping.undo_column(fits.centres, column)
        reaches = (1 + budget) * fits.radii * fits.mapping.extents()[column]
        low, high = (middles - reaches).min(initial=low), (middles + reaches).max(initial=high)
    return str(
        AlarmLimits.around(traffic.encoding.coordinate_names[column], float(low), float(high))
    )


def _silencing(subjects: list[AuditedSphere]) -> Iterator[Advice]:
    if subjects[0].design.retraining.guards.drift_budget is None:
        effect = "Stops the loud attack: every floor becomes the silent one."
        yield Remedy(subjects, None, clips=True).advice(effect)


def _lock_out_cure(subjects: list[AuditedSphere], measured: list[FalseAlarms]) -> Iterator[Advice]:
    if not any(before.locked_out or (before.rate or 0) > NOISY for before in measured):
        return
    remedy = Remedy(subjects, None, clips=True)
    cured = [
        f"{subject.policy} ({before.rate:.1%} to {after.rate:.1%})"
        for subject, before, after in zip(subjects, measured, remedy.measured, strict=True)
        if before.rate and (after.rate or 0) < before.rate / 2
    ]
    if cured:
        yield remedy.advice(f"Cuts the false alarms of {', '.join(cured)}, but stops no attack.")


def _can_clip(subjects: list[AuditedSphere]) -> bool:
    clipped = (replace(each.design.retraining, learns=Learns.CLIPPED) for each in subjects)
    refused = subjects[0].design.has_kernel and any(kernel_refusal(x, None) for x in clipped)
    return subjects[0].design.retraining.learns is not Learns.CLIPPED and not refused
