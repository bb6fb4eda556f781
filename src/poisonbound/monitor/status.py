"""A hardened detector: fitting one on traffic, and what holds for it as it stands."""

from collections.abc import Sequence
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
from poisonbound.families.request import Progress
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
from poisonbound.features.encoding import Encoding
from poisonbound.features.frames import as_frame
from poisonbound.features.records import is_table
from poisonbound.files.file_errors import naming
from poisonbound.files.model_columns import ModelColumns
from poisonbound.files.reading import Reading
from poisonbound.files.source import Source, paths_in, read_target_table
from poisonbound.files.streams import require_one_series
from poisonbound.monitor.drift_notice import drift_notice_of
from poisonbound.monitor.model_file import write_model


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


def fit_and_save(
    source: Source, given: Policies, out: Path | None, progress: Progress | None
) -> Fit:
    """Fit on the normal rows, and size a drift budget if there is none. The caller holds `out`."""
    require_one_series(source.table, source.roles.by)
    traffic = by_direction(source.traffic()) if given.designs[0].is_cosine else source.traffic()
    if progress:
        progress("Fitting the detector")
    design = given.designs_at(traffic.times)[0]
    space = fit_space(design, traffic.normal, traffic.encoding.numeric)
    subject = AuditedSphere(
        budgeted(design, traffic.encoding, space, traffic.normal), space, traffic
    )
    detector = Hypersphere.running(subject.design, subject.fitted, source.roles)
    fitted = Fit(
        detector=detector,
        input=input_of(traffic),
        status=status_of(detector, traffic.targets),
        false_alarms=false_alarms(subject),
        budget_was_sized=design.retraining.guards.drift_budget is None,
        saved_as=out,
    )
    if out is not None:
        write_model(detector, out)
    return fitted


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
        limits=_limits(detector),
        targets=_reach(detector, targets) if len(targets) else None,
    )


def target_records(
    encoding: Encoding, targets: Any, ignore: Sequence[str], reading: Reading
) -> pl.DataFrame:
    """The model's columns of the targets, whether they are rows or files."""

    def records(table: pl.DataFrame) -> pl.DataFrame:
        return encoding.records(ModelColumns(encoding, ignore).of(table))

    if targets is None:
        return pl.DataFrame(schema=dict.fromkeys(encoding.names, pl.String))
    if not (paths := paths_in(targets)):
        return records(as_frame(targets)) if is_table(targets) else encoding.records(targets)
    tables, text, numbers = [], (*encoding.roles.as_written, *ignore), encoding.roles.as_numbers
    for path in paths:
        table = read_target_table(path, reading, text=text, numbers=numbers)
        with naming(path):
            tables.append(records(table) if is_table(table) else encoding.records(table))
    return pl.concat(tables)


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


def _limits(detector: Hypersphere) -> tuple[AlarmLimits, ...]:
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
