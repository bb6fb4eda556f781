"""A hardened detector: fitting one on traffic, and what holds for it as it stands."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from poisonbound.auditing.run import input_of
from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.findings import Finding, Target
from poisonbound.core.results import FalseAlarms, Input
from poisonbound.core.shown import Shown
from poisonbound.families.costs import cost_of
from poisonbound.families.sphere.audit.alarm_limits import AlarmLimits
from poisonbound.families.sphere.audit.false_alarms import false_alarms
from poisonbound.families.sphere.audit.state import SphereState
from poisonbound.families.sphere.audit.subject import AuditedSphere
from poisonbound.families.sphere.bounds.points import target_floors
from poisonbound.families.sphere.detector import FittedSphere, Hypersphere
from poisonbound.families.sphere.engine.protocol import linear
from poisonbound.families.sphere.family import Policies
from poisonbound.families.sphere.hardening import budgeted, drift_of, room_of
from poisonbound.families.sphere.retraining import Retraining
from poisonbound.families.sphere.space import fit_space
from poisonbound.families.targets import MOST_SHOWN, by_score
from poisonbound.features.directions import by_direction
from poisonbound.features.roles import Roles
from poisonbound.features.traffic import Traffic
from poisonbound.monitor.sphere.drift_notice import drift_notice_of

ONE_METRIC = (
    "This is one timed metric. With ‹time› and ‹kind=metric› you get a detector made for that: "
    "it learns the daily cycle, follows a change of level, and detects far more."
)


@dataclass(frozen=True)
class Reach:
    """How many targets are accepted now, and how many are proved out of reach."""

    of: int
    accepted: int
    unreachable: int


@dataclass(frozen=True, repr=False)
class Status(Shown):
    """A detector now. `drift` is in first radii, like its budget.

    Attributes
    ----------
    room
        A budget this large puts nothing out of reach. It is finite only under ``rbf``.
    limits
        One for each number column, measured from the anchor. A kernel has none, and nor has a
        detector without a budget.
    findings
        The floor and an attack for each of the targets that are nearest to being accepted.
    """

    view = "model_status:StatusView"

    retraining: Retraining
    geometry: str
    window: int
    radius: float
    drift: float
    room: float
    limits: tuple[AlarmLimits, ...]
    targets: Reach | None
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Shown):
    """A newly fitted detector, with what it was fitted on and how it does there."""

    view = "model_status:FitView"

    detector: Hypersphere
    input: Input
    status: Status
    false_alarms: FalseAlarms
    budget_was_sized: bool
    saved_as: Path | None = None


def fit_sphere(given: Policies, traffic: Traffic, roles: Roles) -> Fit:
    """Fit on the normal rows, and size a drift budget if there is none."""
    traffic = by_direction(traffic) if given.designs[0].is_cosine else traffic
    design = given.designs_at(traffic.times)[0]
    space = fit_space(design, traffic.normal, traffic.encoding.numeric)
    subject = AuditedSphere(
        budgeted(design, traffic.encoding, space, traffic.normal), space, traffic
    )
    detector = Hypersphere.running(subject.design, subject.fitted, roles)
    return Fit(
        detector=detector,
        input=input_of(traffic, (ONE_METRIC,) * _is_one_metric(traffic)),
        status=status_of(detector, traffic.targets),
        false_alarms=false_alarms(subject),
        budget_was_sized=design.retraining.guards.drift_budget is None,
    )


def _is_one_metric(traffic: Traffic) -> bool:
    encoding = traffic.encoding
    is_timed = traffic.times is not None or traffic.unused_clock is not None
    return is_timed and encoding.width == 1 and encoding.all_numbers


def status_of(detector: Hypersphere, targets: Matrix) -> Status:
    """What holds from now on, whatever the detector is sent."""
    sphere = detector.fitted.sphere
    return Status(
        retraining=sphere.retraining,
        geometry=detector.design.geometry_name,
        window=sphere.count,
        radius=sphere.radius,
        drift=drift_of(sphere),
        room=room_of(detector.fitted),
        limits=limits_of(detector),
        targets=_reach(detector, targets) if len(targets) else None,
    )


def attacked_status(detector: Hypersphere, records: pl.DataFrame, rounds: int | None) -> Status:
    """The status, with a floor and an attack for the targets nearest to being accepted."""
    targets = detector.fitted.encoding.encode(records)
    fitted = detector.fitted.knowing(targets, records.to_dict(as_series=False))
    sphere, state = fitted.sphere, SphereState(fitted)
    distances = sphere.distances(targets)
    findings = tuple(
        Finding(
            policy=sphere.retraining.policy,
            target=_target(fitted, row, records.row(row, named=True), targets[row]),
            gap=state.gap(targets[row]),
            points=cost_of(state, targets[row], rounds),
        )
        for row in np.argsort(distances, kind="stable")[:MOST_SHOWN].tolist()
    )
    return replace(status_of(detector, targets), findings=findings)


def _target(fitted: FittedSphere, row: int, record: dict[str, Any], vector: Vector) -> Target:
    """A model keeps no normal rows, but its drift notice has their means and scales."""
    usual = drift_notice_of(fitted)
    scores = np.abs(vector - usual.anchor) * usual.weights
    return Target(None, row + 1, record, vector, by_score(fitted.encoding, scores, record))


def limits_of(detector: Hypersphere) -> tuple[AlarmLimits, ...]:
    """The values beyond which each number column always alarms."""
    sphere, encoding = detector.fitted.sphere, detector.fitted.encoding
    if (
        (budget := sphere.retraining.guards.drift_budget) is None
        or detector.design.has_kernel
        or encoding.cosine
    ):
        return ()
    sphere = linear(sphere, "a limit on a column")
    mapping, first_radius = sphere.mapping, sphere.snapshot().first_radius
    lows, highs = mapping.box(mapping.origin, (1 + budget) * first_radius)
    names = encoding.coordinate_names
    return tuple(
        AlarmLimits.around(names[place], float(lows[place]), float(highs[place]))
        for place in np.flatnonzero(encoding.numeric)
    )


def _reach(detector: Hypersphere, targets: Matrix) -> Reach:
    sphere = detector.fitted.sphere
    accepted = sphere.distances(targets) <= 1
    floors = target_floors(*sphere.facing(targets), None)
    return Reach(len(targets), int(accepted.sum()), int((np.isinf(floors) & ~accepted).sum()))
