"""Which targets get a finding, and which need no poison at all."""

from collections import defaultdict

import numpy as np

from poisonbound.core.arrays import Counts, Flags, Matrix, Vector
from poisonbound.core.findings import Target
from poisonbound.core.results import AlreadyAccepted, Tally
from poisonbound.families.sphere.audit.subject import AuditedSphere
from poisonbound.families.sphere.engine.protocol import linear
from poisonbound.features.traffic import Traffic
from poisonbound.geometry.clouds import thinned, widest_axes
from poisonbound.geometry.linear import mean_of, scaled

MOST_SHOWN = 100
GENERIC_GAPS = (0.5, 1.0, 2.0)
AXIS_ROWS = 20_000


def shown_targets(subject: AuditedSphere) -> list[Target]:
    """Each given target, or each label's median detected record, or else generic records."""
    traffic = subject.traffic
    if not len(traffic.targets):
        return generic_targets(subject)
    return chosen_targets(traffic, subject.distances, subject.distances > 1)


def chosen_targets(traffic: Traffic, scores: Vector, detected: Flags) -> list[Target]:
    """The same choice among real targets, by any detector's scores."""
    if not traffic.targets_given:
        groups = list(_rows_by_label(traffic).values())
    elif len(traffic.targets) > MOST_SHOWN:
        groups = [np.arange(len(traffic.targets))]
    else:
        groups = list(np.arange(len(traffic.targets))[:, None])
    return [target_at(traffic, _median_detected(scores, detected, group)) for group in groups]


def target_at(traffic: Traffic, index: int) -> Target:
    """One of the traffic's target records."""
    record = traffic.target_records.row(index, named=True)
    row = int(traffic.target_rows[index])
    return Target(traffic.target_labels[index], row, record, traffic.targets[index])


def already_accepted(subjects: list[AuditedSphere]) -> AlreadyAccepted:
    """Count the targets that any of the detectors accepts in any of its states."""
    accepted = np.min([subject.least_distances for subject in subjects], axis=0) <= 1
    return tally_accepted(subjects[0].traffic, accepted)


def tally_accepted(traffic: Traffic, accepted: Flags) -> AlreadyAccepted:
    """Count the accepted targets, in all and by label."""
    by_label = {
        label: Tally(int(accepted[rows].sum()), len(rows))
        for label, rows in _rows_by_label(traffic).items()
        if label is not None
    }
    return AlreadyAccepted(int(accepted.sum()), len(accepted), by_label)


def _rows_by_label(traffic: Traffic) -> dict[str | None, Counts]:
    rows = defaultdict(list)
    for index, label in enumerate(traffic.target_labels):
        rows[label].append(index)
    return {label: np.array(rows[label]) for label in sorted(rows, key=str)}


def _median_detected(scores: Vector, detected: Flags, rows: Counts) -> int:
    pool = rows[detected[rows]] if detected[rows].any() else rows
    return int(pool[np.argsort(scores[pool], kind="stable")[(len(pool) - 1) // 2]])


def generic_targets(subject: AuditedSphere) -> list[Target]:
    """The targets of an audit that was given none."""
    return [Target(None, None, None, vector) for vector in generic_vectors(subject)]


def generic_vectors(subject: AuditedSphere) -> Matrix:
    """Records along the data's widest axis.

    A kernel may have no record at a given gap, so its farthest accepted row stands for the radius.
    """
    normal = subject.traffic.normal
    rows = thinned(normal, AXIS_ROWS)
    if subject.design.has_kernel:
        mapping = scaled(normal, subject.traffic.encoding.numeric)._replace(origin=mean_of(rows))
        accepted = mapping.apply(rows[subject.sphere.distances(rows) <= 1])
        radius = float(np.linalg.norm(accepted, axis=1).max(initial=0)) or 1.0
    else:
        mapping, radius = linear(subject.sphere, "a gap").mapping, subject.sphere.radius
    points = mapping.apply(rows)
    axis = widest_axes(points - points.mean(axis=0), 1)[0]
    axis *= np.sign(axis[np.argmax(np.abs(axis))])
    return np.array([mapping.undo(axis * (1 + gap) * radius) for gap in GENERIC_GAPS])
