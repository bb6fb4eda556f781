"""The gate for a user's CI. It covers every target record, and lack of evidence fails it."""

from collections.abc import Iterator
from decimal import ROUND_FLOOR

import numpy as np

from poisonbound.auditing.alternatives import Variant, combined
from poisonbound.auditing.request import Request, Thresholds
from poisonbound.core.arrays import Matrix
from poisonbound.core.errors import InputError
from poisonbound.core.numbers import significant
from poisonbound.core.results import FalseAlarms, Gate
from poisonbound.families.sphere.audit.subject import NO_KERNEL_HISTORY, AuditedSphere
from poisonbound.families.sphere.audit.traffic_share import Shares
from poisonbound.families.sphere.audit.weakest import UNPROVED, Weakest
from poisonbound.features.traffic import Traffic

PARTIAL = "the monitoring server warned that its reply may lack samples; export the data again"
THIN_WINDOW = 0.5
"""A window with less than this share of its usual rows is pointed out."""


def judge(
    request: Request,
    subjects: list[AuditedSphere],
    variants: dict[str, list[Variant]],
    measured: list[FalseAlarms],
    shares: Shares,
) -> Gate | None:
    """Hold every audited policy to the thresholds, and each variant to those on floors."""
    thresholds, traffic = request.thresholds, subjects[0].traffic
    if not thresholds:
        return None
    failures = [PARTIAL] * traffic.partial
    if thresholds.on_floors:
        failures += _unprotected(subjects)
    for subject, alarms in zip(subjects, measured, strict=True):
        faults = list(_too_weak(subject, _detected([subject]), request, shares))
        if thresholds.max_false_alarms is not None:
            faults += _too_noisy(alarms, thresholds.max_false_alarms)
        failures += [f"{subject.policy}: {fault}" for fault in faults]
    if thresholds.on_floors:
        # One failure for each unstated option is enough to say that it must be stated.
        for values in variants.values():
            failures += _first_failure(values, request, shares)
        failures = failures or _first_failure(list(combined(variants)), request, shares)
    return Gate(tuple(failures))


def judge_probed(
    thresholds: Thresholds, traffic: Traffic, name: str, alarms: FalseAlarms
) -> Gate | None:
    """Hold a probed detector to the thresholds. It has no floor, however its attacks went."""
    if not thresholds:
        return None
    faults = ["no floor is proved for a probed detector"] * thresholds.on_floors
    if thresholds.max_false_alarms is not None:
        faults += _too_noisy(alarms, thresholds.max_false_alarms)
    return Gate((*[PARTIAL] * traffic.partial, *(f"{name}: {fault}" for fault in faults)))


def _detected(subjects: list[AuditedSphere]) -> Matrix:
    """The targets that none of these detectors ever accepts without poison."""
    distances = np.min([subject.least_distances for subject in subjects], axis=0)
    return np.asarray(subjects[0].traffic.targets[distances > 1])


def _unprotected(subjects: list[AuditedSphere]) -> Iterator[str]:
    traffic = subjects[0].traffic
    total = len(traffic.targets)
    fitted = int((np.min([each.anchor_distances for each in subjects], axis=0) <= 1).sum())
    if fitted:
        when = " in some window" if any(each.has_history for each in subjects) else ""
        yield (
            f"{fitted:,} of {total:,} targets are already accepted{when}. "
            "No guard helps against those: they need a tighter radius or better features"
        )
    if drifted := total - fitted - len(_detected(subjects)):
        yield (
            f"{drifted:,} of {total:,} targets are already accepted at some point, as the running "
            "detector follows the normal traffic. A ‹drift_budget› can stop that"
        )
    if subjects[0].lacks_windows:
        yield f"{NO_KERNEL_HISTORY}; without ‹time›, the gate judges the running detector"
    if traffic.skipped_targets:
        yield f"nothing is proved for the {traffic.skipped_targets:,} targets that were skipped"


def _first_failure(variants: list[Variant], request: Request, shares: Shares) -> list[str]:
    for variant in variants:
        if fault := next(_variant_faults(variant, request, shares), None):
            return [
                f"your detector may use {' '.join(variant.options)}, and then {fault}. "
                f"If it does not, state {' '.join(variant.settled_by)}"
            ]
    return []


def _variant_faults(variant: Variant, request: Request, shares: Shares) -> Iterator[str]:
    try:
        subjects = variant.for_gate()
    except InputError:
        yield "this file is too long to prove a floor from every state"
        return
    targets = _detected(variant.assumed)
    for subject in subjects:
        for fault in _too_weak(subject, targets, request, shares):
            yield f"{fault} ({subject.policy})"


def _too_weak(
    subject: AuditedSphere, targets: Matrix, request: Request, shares: Shares
) -> Iterator[str]:
    thresholds = request.thresholds
    if not len(targets) or not thresholds.on_floors:
        return
    weakest = subject.weakest(targets, request.threat.rounds)
    if thresholds.min_points and weakest.floor < thresholds.min_points:
        yield _too_cheap(subject, weakest, thresholds.min_points, request.threat.rounds)
    if thresholds.min_share:
        least = shares.least(subject, targets, weakest.floor)
        if least.value is None:
            yield f"no share is proved ({least.reason})"
        elif least.value < thresholds.min_share:
            shown = significant(least.value, 3, ROUND_FLOOR)
            yield f"the least proved share is {shown}, below ‹min_share={thresholds.min_share:g}›"


def _too_cheap(
    subject: AuditedSphere, weakest: Weakest, min_points: int, rounds: int | None
) -> str:
    if weakest.floor == UNPROVED:
        return "no theorem gives a floor for this detector; a tighter ‹drift_budget› can give one"
    row = subject.traffic.normal_rows[weakest.end]
    where = f" (after row {row})" if subject.has_history else ""
    deadline = "" if rounds is None else " for any number of rounds"
    fault = (
        f"the least floor{deadline} is {int(weakest.floor):,}{where}, "
        f"below ‹min_points={min_points:,}›"
    )
    held, usual = weakest.stretch.count, subject.sphere.count
    if held >= THIN_WINDOW * usual:
        return fault
    return (
        f"{fault}. The window then holds only {held:,} of its usual {usual:,} rows; if your "
        f"detector keeps its rows through a gap, give ‹window={usual}›"
    )


def _too_noisy(alarms: FalseAlarms, most: float) -> Iterator[str]:
    if alarms.rate is None:
        yield "there are too few normal rows to measure false alarms"
    elif alarms.rate > most:
        yield f"false alarms are {alarms.rate:.2%}, above ‹max_false_alarms={most:g}›"
