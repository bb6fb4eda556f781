"""The gate for a user's CI. It covers every target record, and lack of evidence fails it."""

from collections.abc import Iterator
from decimal import ROUND_FLOOR

import numpy as np

from poisonbound.auditing.brief import Brief, Thresholds
from poisonbound.auditing.results import FalseAlarms, Gate
from poisonbound.auditing.share import Shares
from poisonbound.auditing.subject import NO_KERNEL_HISTORY, Subject
from poisonbound.terms.numbers import significant


def judge(
    brief: Brief, subjects: list[Subject], measured: list[FalseAlarms], shares: Shares
) -> Gate | None:
    """Hold every audited policy to the thresholds, if there are any."""
    thresholds = brief.thresholds
    if not thresholds:
        return None
    failures: list[str] = []
    if thresholds.min_points or thresholds.min_share:
        failures += _unprotected(subjects)
    for subject, alarms in zip(subjects, measured, strict=True):
        faults: list[str] = []
        if thresholds.min_points:
            faults += _too_cheap(subject, thresholds.min_points, brief.threat.rounds)
        if thresholds.min_share:
            faults += _too_open(subject, thresholds.min_share, shares)
        if thresholds.max_false_alarms is not None:
            faults += _too_noisy(alarms, thresholds.max_false_alarms)
        failures += [f"{subject.policy}: {fault}" for fault in faults]
    return Gate(tuple(failures))


def judge_probed(thresholds: Thresholds, name: str, alarms: FalseAlarms) -> Gate | None:
    """Hold a probed detector to the thresholds. It has no floor, however its attacks went."""
    if not thresholds:
        return None
    faults = []
    if thresholds.min_points or thresholds.min_share:
        faults.append("no floor is proved for a probed detector")
    if thresholds.max_false_alarms is not None:
        faults += _too_noisy(alarms, thresholds.max_false_alarms)
    return Gate(tuple(f"{name}: {fault}" for fault in faults))


def _unprotected(subjects: list[Subject]) -> Iterator[str]:
    traffic = subjects[0].traffic
    distances = np.min([subject.least_distances for subject in subjects], axis=0)
    if accepted := int((distances <= 1).sum()):
        when = "" if subjects[0].windows is None else " in some window"
        yield (
            f"{accepted:,} of {len(distances):,} targets are already accepted{when}. "
            "No guard helps against those: they need a tighter radius or better features"
        )
    if subjects[0].lacks_history:
        yield f"{NO_KERNEL_HISTORY}; without --time, the last window is judged alone"
    if traffic.skipped_targets:
        yield f"nothing is proved for the {traffic.skipped_targets:,} targets that were skipped"


def _too_cheap(subject: Subject, min_points: int, rounds: int | None) -> Iterator[str]:
    detected = subject.traffic.targets[subject.least_distances > 1]
    if not len(detected):
        return
    least = float(subject.floors(detected, rounds).min())
    if np.isnan(least):
        yield "no theorem gives a floor for this detector; a tighter --drift-budget can give one"
    elif least < min_points:
        where = "" if subject.windows is None else " from the weakest window"
        yield f"the least floor{where} is {int(least):,}, below --min-points {min_points:,}"


def _too_open(subject: Subject, min_share: float, shares: Shares) -> Iterator[str]:
    detected = subject.traffic.targets[subject.least_distances > 1]
    if not len(detected):
        return
    least = shares.least(subject, detected)
    if least.value is None:
        yield f"no share is proved ({least.reason})"
    elif least.value < min_share:
        shown = significant(least.value, 3, ROUND_FLOOR)
        yield f"the least proved share is {shown}, below --min-share {min_share:g}"


def _too_noisy(alarms: FalseAlarms, most: float) -> Iterator[str]:
    if alarms.rate is None:
        yield "there are too few normal rows to measure false alarms"
    elif alarms.rate > most:
        yield f"false alarms are {alarms.rate:.2%}, above --max-false-alarms {most:g}"
