"""The gate for a user's CI. It covers every target record, and lack of evidence fails it."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import ROUND_FLOOR

import numpy as np

from poisonbound.auditing.alternatives import Variant, combined
from poisonbound.auditing.attack_gate import attack_fault
from poisonbound.core.arrays import Flags, Matrix
from poisonbound.core.errors import InputError
from poisonbound.core.findings import Finding
from poisonbound.core.numbers import significant
from poisonbound.core.results import FalseAlarms, Gate, Tally
from poisonbound.families.protocol import UNPROVED, Family, Subject, WeakestState
from poisonbound.families.request import Request, Thresholds

PARTIAL = "the monitoring server warned that its reply may lack samples; export the data again"
THIN_WINDOW = 0.5
"""A window with less than this share of its usual rows is pointed out."""


def judge(
    request: Request,
    family: Family,
    variants: dict[str, list[Variant]],
    measured: list[FalseAlarms],
    findings: Sequence[Finding],
) -> Gate | None:
    """Hold every audited detector to the thresholds, and each variant to those on poison."""
    subjects = family.subjects
    thresholds, traffic = request.thresholds, subjects[0].traffic
    if not thresholds:
        return None
    failures = [PARTIAL] * traffic.partial
    if thresholds.on_poison:
        failures += _unprotected(subjects, thresholds)
    for subject, alarms in zip(subjects, measured, strict=True):
        own = [each for each in findings if each.policy == subject.name]
        faults = list(_too_weak(subject, _detected([subject]), request, family, own))
        if thresholds.max_false_alarms is not None:
            faults += _too_noisy(alarms, thresholds.max_false_alarms)
        failures += [f"{subject.name}: {fault}" for fault in faults]
    if thresholds.on_poison:
        # One failure for each unstated option is enough to say that it must be stated.
        for values in variants.values():
            failures += _first_failure(values, request, family)
        failures = failures or _first_failure(list(combined(variants)), request, family)
    accepted = _accepted(subjects)
    left_out = Tally(int(accepted.sum()), len(accepted)) if thresholds.detected_only else None
    return Gate(tuple(failures), left_out, by_search=bool(thresholds.min_attack))


def _accepted(subjects: Sequence[Subject]) -> Flags:
    return np.asarray(np.any([subject.accepted(running=True) for subject in subjects], axis=0))


def _detected(subjects: Sequence[Subject]) -> Matrix:
    """The targets that none of these detectors ever accepts without poison."""
    return np.asarray(subjects[0].traffic.targets[~_accepted(subjects)])


def _unprotected(subjects: Sequence[Subject], thresholds: Thresholds) -> Iterator[str]:
    if not thresholds.detected_only:
        yield from _already_accepted(subjects)
    elif _accepted(subjects).all():
        yield "every target is accepted with no poison, so ‹detected_only› leaves none to judge"
    if thresholds.on_floors:
        yield from dict.fromkeys(spot for each in subjects for spot in each.blind_spots())
    if skipped := subjects[0].traffic.skipped_targets:
        yield f"nothing is proved for the {skipped:,} targets that were skipped"


def _already_accepted(subjects: Sequence[Subject]) -> Iterator[str]:
    total = len(subjects[0].traffic.targets)
    fitted = int(np.any([each.accepted(running=False) for each in subjects], axis=0).sum())
    if fitted:
        when = " in some window" if any(each.has_history for each in subjects) else ""
        yield (
            f"{fitted:,} of {total:,} targets are already accepted{when}. "
            "No guard helps against those: they need a tighter radius or better features. "
            "To judge only the others, give ‹detected_only›"
        )
    if drifted := total - fitted - len(_detected(subjects)):
        yield (
            f"{drifted:,} of {total:,} targets are already accepted at some point, as the running "
            "detector follows the normal traffic. A ‹drift_budget› can stop that"
        )


def _first_failure(variants: list[Variant], request: Request, family: Family) -> list[str]:
    for variant in variants:
        if fault := next(_variant_faults(variant, request, family), None):
            return [
                f"your detector may use {_named(variant.changes)}, and then {fault}. "
                f"If it does not, state {_named(variant.settling)}"
            ]
    return []


def _named(options: Mapping[str, str]) -> str:
    return " ".join(f"‹{name}={value}›" for name, value in options.items())


def _variant_faults(variant: Variant, request: Request, family: Family) -> Iterator[str]:
    try:
        subjects = [each.thorough() for each in variant.subjects]
    except InputError:
        yield "this file is too long to prove a floor from every state"
        return
    targets = _detected(variant.assumed)
    for subject in subjects:
        for fault in _too_weak(subject, targets, request, family):
            yield f"{fault} ({subject.name})"


def _too_weak(
    subject: Subject,
    targets: Matrix,
    request: Request,
    family: Family,
    findings: Sequence[Finding] = (),
) -> Iterator[str]:
    thresholds = request.thresholds
    if not len(targets) or not thresholds.on_poison:
        return
    weakest = subject.weakest_state(targets, request.threat.rounds)
    if fault := attack_fault(subject, weakest, targets, findings, request):
        yield fault
    if thresholds.min_points and weakest.floor < thresholds.min_points:
        yield _too_cheap(subject, weakest, thresholds.min_points, request.threat.rounds)
    if thresholds.min_share:
        least = family.safe_share(subject, targets, weakest.floor)
        if least.value is None:
            yield f"no share is proved ({least.reason})"
        elif least.value < thresholds.min_share:
            shown = significant(least.value, 3, ROUND_FLOOR)
            yield f"the least proved share is {shown}, below ‹min_share={thresholds.min_share:g}›"


def _too_cheap(subject: Subject, weakest: WeakestState, min_points: int, rounds: int | None) -> str:
    if weakest.floor == UNPROVED:
        return subject.no_floor
    row = subject.traffic.normal_rows[weakest.end]
    where = f" (after row {row})" if subject.has_history else ""
    deadline = "" if rounds is None else " for any number of rounds"
    fault = (
        f"the least floor{deadline} is {int(weakest.floor):,}{where}, "
        f"below ‹min_points={min_points:,}›"
    )
    held, usual = weakest.window, subject.window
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
