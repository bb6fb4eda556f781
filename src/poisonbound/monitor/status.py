"""A hardened detector: fitting one on traffic, and what holds for it as it stands."""

from dataclasses import dataclass

import numpy as np

from poisonbound.auditing.run import input_of
from poisonbound.core.arrays import Matrix
from poisonbound.core.findings import Finding, Target
from poisonbound.core.results import FalseAlarms, Input
from poisonbound.families.costs import cost_of
from poisonbound.families.sphere.audit.alarm_limits import AlarmLimits
from poisonbound.families.sphere.audit.false_alarms import false_alarms
from poisonbound.families.sphere.audit.state import SphereState
from poisonbound.families.sphere.audit.subject import AuditedSphere
from poisonbound.families.sphere.bounds.points import target_floors
from poisonbound.families.sphere.detector import FittedSphere, Hypersphere
from poisonbound.families.sphere.engine.protocol import linear
from poisonbound.families.sphere.hardening import budgeted, drift_of, room_of
from poisonbound.families.sphere.options import SphereOptions
from poisonbound.families.sphere.retraining import Retraining
from poisonbound.families.sphere.space import fit_space
from poisonbound.families.targets import MOST_SHOWN
from poisonbound.features.roles import Roles
from poisonbound.features.traffic import Traffic


@dataclass(frozen=True)
class Reach:
    """How many targets are accepted now, and how many are proved out of reach."""

    of: int
    accepted: int
    unreachable: int


@dataclass(frozen=True)
class Status:
    """A detector now. `drift` is in first radii, like its budget.

    Attributes
    ----------
    room
        A budget this large puts nothing out of reach. It is finite only under ``rbf``.
    limits
        One for each number column, measured from the anchor. A kernel has none, and nor has a
        detector without a budget.
    """

    retraining: Retraining
    geometry: str
    window: int
    radius: float
    drift: float
    room: float
    limits: tuple[AlarmLimits, ...]
    targets: Reach | None


@dataclass(frozen=True, eq=False)
class Fit:
    """A newly fitted detector, with what it was fitted on and how it does there."""

    detector: Hypersphere
    input: Input
    status: Status
    false_alarms: FalseAlarms
    budget_was_sized: bool


def fit_on(traffic: Traffic, design: SphereOptions, roles: Roles) -> Fit:
    """Fit `design` on the normal rows. If it has no drift budget, size one from them."""
    space = fit_space(design, traffic.normal, traffic.encoding.numeric)
    subject = AuditedSphere(
        budgeted(design, traffic.encoding, space, traffic.normal), space, traffic
    )
    detector = Hypersphere.running(subject.design, subject.fitted, roles)
    return Fit(
        detector=detector,
        input=input_of(traffic),
        status=status_of(detector, traffic.targets),
        false_alarms=false_alarms(subject),
        budget_was_sized=design.retraining.guards.drift_budget is None,
    )


def status_of(detector: Hypersphere, targets: Matrix) -> Status:
    """What holds from now on, whatever the detector is sent."""
    sphere = detector.fitted.sphere
    return Status(
        retraining=sphere.retraining,
        geometry=detector.design.geometry_name,
        window=sphere.count,
        radius=sphere.radius,
        drift=drift_of(sphere),
        room=room_of(sphere),
        limits=_limits(detector),
        targets=_reach(detector, targets) if len(targets) else None,
    )


def nearest_findings(
    fitted: FittedSphere, targets: Matrix, rounds: int | None
) -> tuple[Finding, ...]:
    """A floor and an attack from the present state, for the targets nearest to being accepted."""
    sphere, state = fitted.sphere, SphereState(fitted)
    distances = sphere.distances(targets)
    return tuple(
        Finding(
            policy=sphere.retraining.policy,
            target=Target(None, row + 1, None, targets[row]),
            gap=state.gap(targets[row]),
            points=cost_of(state, targets[row], rounds),
        )
        for row in np.argsort(distances, kind="stable")[:MOST_SHOWN].tolist()
    )


def _limits(detector: Hypersphere) -> tuple[AlarmLimits, ...]:
    sphere, encoding = detector.fitted.sphere, detector.fitted.encoding
    if (budget := sphere.retraining.guards.drift_budget) is None or detector.design.has_kernel:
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
