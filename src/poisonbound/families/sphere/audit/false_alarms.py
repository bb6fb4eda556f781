"""False alarms, measured by running a detector over the normal rows in order."""

import numpy as np

from poisonbound.core.arrays import Flags
from poisonbound.core.lazy_rows import part_of, stacked
from poisonbound.core.results import FalseAlarms
from poisonbound.families.sphere.audit.subject import AuditedSphere
from poisonbound.families.sphere.hardening import PASS_WORK

LOCKOUT_RUN = 30
LOCKOUT_SHARE = 0.05


def false_alarms(subject: AuditedSphere) -> FalseAlarms:
    """Start on the first window and offer the rest, with no attacker.

    A window that would leave under a tenth of the rows to test is cut to half of them.
    """
    normal = subject.traffic.normal
    start = subject.design.window_for(len(normal))
    if start > 0.9 * len(normal):
        start = (len(normal) + 1) // 2
    sphere = subject.started_on(part_of(normal, slice(start)))
    tested = part_of(normal, slice(start, start + sphere.affordable(PASS_WORK)))
    alarms = stacked(sphere.offer, tested) > 1
    if not len(alarms):
        return FalseAlarms(None, 0)
    begin, run = _longest_run(alarms)
    stretches = np.arange(100) * len(alarms) // 100
    sizes = np.maximum(np.diff(stretches, append=len(alarms)), 1)
    return FalseAlarms(
        rate=float(alarms.mean()),
        tested=len(alarms),
        longest_run=run,
        run_row=int(subject.traffic.normal_rows[start + begin]) if run else None,
        locked_out=run >= max(LOCKOUT_RUN, LOCKOUT_SHARE * len(alarms)),
        course=tuple((np.add.reduceat(alarms, stretches, dtype=int) / sizes).tolist()),
    )


def _longest_run(alarms: Flags) -> tuple[int, int]:
    begins, ends = np.flatnonzero(np.diff(alarms, prepend=False, append=False)).reshape(-1, 2).T
    if not len(begins):
        return 0, 0
    longest = np.argmax(ends - begins)
    return int(begins[longest]), int(ends[longest] - begins[longest])
