"""False alarms, measured by running a detector over the normal rows in order."""

from functools import partial

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.lazy_rows import part_of, stacked
from poisonbound.core.results import FalseAlarms
from poisonbound.families.alarms import summed_up, training_rows
from poisonbound.families.sphere.audit.subject import AuditedSphere
from poisonbound.families.sphere.engine.protocol import AnySphere
from poisonbound.families.sphere.hardening import PASS_WORK


def false_alarms(subject: AuditedSphere) -> FalseAlarms:
    """Start on the first window and offer the rest, with no attacker."""
    normal, batch = subject.traffic.normal, subject.design.batch
    start = training_rows(subject.design.window_for(len(normal)), len(normal))
    sphere = subject.started_on(part_of(normal, slice(start)))
    tested = part_of(normal, slice(start, start + sphere.affordable(PASS_WORK)))
    distances = stacked(partial(_offered, sphere, batch), tested, batch)
    return summed_up(distances > 1, subject.traffic.normal_rows[start:])


def _offered(sphere: AnySphere, batch: int, records: Matrix) -> Vector:
    if batch == 1:
        return sphere.offer(records)
    rounds = np.split(records, range(batch, len(records), batch))
    return np.concatenate([sphere.offer(each, batch=True) for each in rounds])
