"""How many rows a window given as a duration really holds."""

import numpy as np

from poisonbound.core.arrays import Counts, Vector
from poisonbound.core.errors import InputError
from poisonbound.features.durations import format_duration

JITTER = 1e-6
"""In steps. A row this near to being exactly one window old has left the window."""


def rows_held(times: Vector | None, span: float) -> Counts:
    """The rows within the last `span` seconds at each row; 0 until the file is that old.

    >>> rows_held(np.array([0.0, 60, 120, 180, 900, 960]), span=180).tolist()
    [0, 0, 3, 3, 1, 2]
    """
    if times is None or times[0] == times[-1]:
        raise InputError("a ‹window› given as a duration needs ‹time›, with times that differ")
    steps = np.diff(times)
    step = float(np.median(steps[steps > 0]))
    if span < step / 2:
        raise InputError(f"‹window› is shorter than the {step:g} s between records")
    slack = max(JITTER * step, 2 * float(np.spacing(np.abs(times).max())))
    first = np.searchsorted(times, times - span + slack, "left")
    last = np.append(steps > 0, True)  # Rows with one timestamp arrive together.
    held: Counts = np.maximum(np.arange(1, len(times) + 1) - first, 1)
    held[~last | (times - times[0] < span - 1.5 * step)] = 0
    if not held.any():
        covered = format_duration(times[-1] - times[0] + step)
        raise InputError(f"‹window› is longer than the {covered} that the normal rows cover")
    return held


def usual_rows(held: Counts) -> int:
    """One size for the window, on the low side: three windows in four hold at least so many."""
    return int(np.quantile(held[held > 0], 0.25, method="lower"))
