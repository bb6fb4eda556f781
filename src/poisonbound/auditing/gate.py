"""The gate for a user's CI. It covers every target record, and lack of evidence fails it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import ROUND_FLOOR

import numpy as np

from poisonbound.auditing.alternatives import Variant, combined
from poisonbound.auditing.attack_gate import Fault, attack_fault, nearest_attack
from poisonbound.core.arrays import Flags, Matrix
from poisonbound.core.errors import InputError
from poisonbound.core.findings import Cost, Finding, Target
from poisonbound.core.numbers import significant
from poisonbound.core.results import FalseAlarms, Gate, Tally, WeakSpot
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
    failures = [Fault(PARTIAL)] * traffic.partial
    if thresholds.on_poison:
        failures += map(Fault, _unprotected(subjects, thresholds))
    for subject, alarms in zip(subjects, measured, strict=True):
        own = [each for each in findings if each.policy == subject.name]
        faults = list(_too_weak(subject, _detected([subject]), request, family, own))
        if thresholds.max_false_alarms is not None:
            faults += map(Fault, _too_noisy(alarms, thresholds.max_false_alarms))
        failures += [Fault(f"{subject.name}: {text}", spot) for text, spot in faults]
    if thresholds.on_poison:
        # One failure for each unstated option is enough to say that it must be stated.
        for values in variants.values():
            failures += _first_failure(values, request, family)
        failures = failures or _first_failure(list(combined(variants)), request, family)
    accepted = _accepted(subjects)
    left_out = Tally(int(accepted.sum()), len(accepted)) if thresholds.detected_only else None
    texts, spots = tuple(x.text for x in failures), tuple(x.spot for x in failures if x.spot)
    return Gate(texts, left_out, bool(thresholds.min_attack), spots)


def attack_on(spot: WeakSpot, family: Family, rounds: int | None) -> tuple[Target, Cost]:
    """An attack on the target, and from the state, for which the gate found its least floor."""
    subject = next(each for each in family.subjects if each.name == spot.policy)
    targets = _detected(family.subjects if spot.changes else [subject])
    if spot.changes:
        subject = Variant([subject], spot.changes).subjects[0].thorough()
    return nearest_attack(subject, subject.weakest_state(targets, rounds), targets)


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


def _first_failure(variants: list[Variant], request: Request, family: Family) -> list[Fault]:
    for variant in variants:
        if fault := next(_variant_faults(variant, request, family), None):
            text = (
                f"your detector may use {_named(variant.changes)}, and then {fault.text}. "
                f"If it does not, state {_named(variant.settling)}"
            )
            return [Fault(text, fault.spot and replace(fault.spot, changes=variant.changes))]
    return []


def _named(options: Mapping[str, str]) -> str:
    return " ".join(f"‹{name}={value}›" for name, value in options.items())


def _variant_faults(variant: Variant, request: Request, family: Family) -> Iterator[Fault]:
    try:
        subjects = [each.thorough() for each in variant.subjects]
    except InputError:
        yield Fault("this file is too long to prove a floor from every state")
        return
    targets = _detected(variant.assumed)
    for subject in subjects:
        for text, spot in _too_weak(subject, targets, request, family):
            yield Fault(f"{text} ({subject.name})", spot)


def _too_weak(
    subject: Subject,
    targets: Matrix,
    request: Request,
    family: Family,
    findings: Sequence[Finding] = (),
) -> Iterator[Fault]:
    thresholds = request.thresholds
    if not len(targets) or not thresholds.on_poison:
        return
    weakest = subject.weakest_state(targets, request.threat.rounds)
    if fault := attack_fault(subject, weakest, targets, findings, request):
        yield fault
    if thresholds.min_points and weakest.floor < thresholds.min_points:
        text = _too_cheap(subject, weakest, thresholds.min_points, request.threat.rounds)
        shown = [(x.cost.floor, x.cost.start) for x in findings]
        is_shown = weakest.floor == UNPROVED or (weakest.floor, weakest.start) in shown
        yield Fault(text, None if is_shown else WeakSpot(subject.name, {}))
    if thresholds.min_share:
        least = family.safe_share(subject, targets, weakest.floor)
        if least.value is None:
            yield Fault(f"no share is proved ({least.reason})")
        elif least.value < thresholds.min_share:
            share, demanded = significant(least.value, 3, ROUND_FLOOR), thresholds.min_share
            yield Fault(f"the least proved share is {share}, below ‹min_share={demanded:g}›")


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
