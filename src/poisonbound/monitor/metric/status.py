"""A metric detector: fitting one on traffic, and what holds for it as it stands."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from poisonbound.auditing.run import input_of
from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.errors import InputError
from poisonbound.core.findings import Finding, Target
from poisonbound.core.results import Input
from poisonbound.core.shown import Shown
from poisonbound.families.costs import cost_of
from poisonbound.families.metric.audited import MetricState
from poisonbound.families.metric.detector import MetricDetector
from poisonbound.families.metric.rungs import Interval
from poisonbound.families.metric.settings import BLOCKS, DAY
from poisonbound.families.targets import MOST_SHOWN
from poisonbound.features.gaps import row_list
from poisonbound.features.quoting import listed
from poisonbound.features.roles import Roles
from poisonbound.features.traffic import Traffic

LEAST_TRIAL = 100
_SHORT = (
    "These rows span less than a week. If the metric has a weekly cycle, expect notices in its "
    "first two weeks, and check that the limits leave room for it."
)


class Trial(NamedTuple):
    """How a detector that was fitted on the first half of the trusted rows did on the others."""

    records: int
    alarms: int
    notices: int


@dataclass(frozen=True, repr=False)
class MetricStatus(Shown):
    """A metric detector now. `rungs` are where its fences may stand, and the last are its limits.

    Attributes
    ----------
    step, memory
        The usual seconds between records, and the least number that its tests remember.
    targets, findings, notices
        How many targets were given. For the nearest, the floor and an attack in records, and the
        fence notices that must come first: None if the target is never accepted.
    """

    view = "metric_status:MetricStatusView"

    column: str
    trusted: Interval
    fences: Interval
    rungs: tuple[Interval, ...]
    step: float
    memory: int
    targets: int = 0
    findings: tuple[Finding, ...] = ()
    notices: tuple[int | None, ...] = ()

    @property
    def limits(self) -> Interval:
        """Every value outside these raises an alarm."""
        return self.rungs[-1]


@dataclass(frozen=True, eq=False, repr=False)
class MetricFit(Shown):
    """A newly fitted metric detector. `trial` is None if there were too few rows for one."""

    view = "metric_status:MetricFitView"

    detector: MetricDetector
    input: Input
    status: MetricStatus
    trial: Trial | None
    saved_as: Path | None = None


def fit_metric(traffic: Traffic, roles: Roles) -> MetricFit:
    """Fit on the normal rows."""
    encoding, times = traffic.encoding, traffic.times
    if times is None:
        raise InputError("a metric detector needs ‹time›, to say which column holds the times")
    if encoding.width != 1 or not encoding.all_numbers:
        raise InputError(
            f"a metric detector takes one number column, and these rows have "
            f"{listed(encoding.names)}; leave out the others with ‹ignore›, or give one to ‹by›"
        )
    values = traffic.normal[:][:, 0]
    detector = MetricDetector.running(MetricDetector().fit(values, times).state, encoding, roles)
    status, notes = status_of(detector, traffic.targets), [_SHORT] * bool(np.ptp(times) < 6 * DAY)
    if (wild := (values < status.trusted.low) | (values > status.trusted.high)).any():
        notes.append(
            f"Not trusted, as it lies far from all others: {row_list(traffic.normal_rows[wild])}."
        )
    return MetricFit(detector, input_of(traffic, tuple(notes)), status, _trial(values, times))


def status_of(detector: MetricDetector, targets: Matrix) -> MetricStatus:
    """What holds from now on, with a floor and an attack for the targets that score least."""
    state, audited, name = detector.state[0], MetricState(detector), detector.encoding.names[0]
    nearest = np.argsort(audited.judge(targets).scores, kind="stable")[:MOST_SHOWN].tolist()
    return MetricStatus(
        column=name,
        trusted=Interval(*state["trusted"].tolist()),
        fences=detector.fences,
        rungs=detector.rungs,
        step=float(state["step"]),
        memory=int(BLOCKS * state["block"].max()),
        targets=len(targets),
        findings=tuple(_finding(audited, name, row, targets[row]) for row in nearest),
        notices=tuple(detector.notices_needed(targets[row, 0]) for row in nearest),
    )


def _finding(audited: MetricState, name: str, row: int, target: Vector) -> Finding:
    record = {name: float(target[0])}
    return Finding(
        family="metric",
        policy="metric",
        target=Target(None, row + 1, record, target, tuple(record.items())),
        gap=None,
        points=cost_of(audited, target, None),
    )


def _trial(values: Vector, times: Vector) -> Trial | None:
    if (half := len(values) // 2) < LEAST_TRIAL:
        return None
    verdicts = MetricDetector().fit(values[:half], times[:half]).offer(values[half:], times[half:])
    return Trial(len(verdicts), int((~verdicts.accepted).sum()), int(verdicts.notice.sum()))
