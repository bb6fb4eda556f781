"""The false alarms of a detector that was run over the normal rows in order."""

import numpy as np

from poisonbound.core.arrays import Counts, Flags
from poisonbound.core.results import FalseAlarms

LOCKOUT_RUN = 30
LOCKOUT_SHARE = 0.05


def training_rows(window: int, rows: int) -> int:
    """The first window. One that would leave under a tenth of the rows to test is cut to half.

    >>> training_rows(90, 100), training_rows(91, 100)
    (90, 50)
    """
    return (rows + 1) // 2 if window > 0.9 * rows else window


def summed_up(alarms: Flags, row_numbers: Counts) -> FalseAlarms:
    """The rate and the longest run of these alarms. `row_numbers` starts at the first tested."""
    if not len(alarms):
        return FalseAlarms(None, 0)
    begin, run = _longest_run(alarms)
    stretches = np.arange(100) * len(alarms) // 100
    sizes = np.maximum(np.diff(stretches, append=len(alarms)), 1)
    return FalseAlarms(
        rate=float(alarms.mean()),
        tested=len(alarms),
        longest_run=run,
        run_row=int(row_numbers[begin]) if run else None,
        locked_out=run >= max(LOCKOUT_RUN, LOCKOUT_SHARE * len(alarms)),
        course=tuple((np.add.reduceat(alarms, stretches, dtype=int) / sizes).tolist()),
    )


def _longest_run(alarms: Flags) -> tuple[int, int]:
    begins, ends = np.flatnonzero(np.diff(alarms, prepend=False, append=False)).reshape(-1, 2).T
    if not len(begins):
        return 0, 0
    longest = np.argmax(ends - begins)
    return int(begins[longest]), int(ends[longest] - begins[longest])
