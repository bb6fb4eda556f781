"""How fast rows arrive, and which timestamps are too far from the rest to be believed."""

import numpy as np

from poisonbound.terms.arrays import Flags, Vector


def interval(times: Vector) -> float | None:
    """The usual seconds from one row to the next. Rows with one timestamp share its spacing.

    >>> interval(np.array([0.0, 300, 600, 9000])), interval(np.array([0.0, 0, 300, 300]))
    (300.0, 150.0)
    """
    distinct, rows = np.unique(times, return_counts=True)
    if len(distinct) < 2:
        return None
    # Seconds since 1970 are exact only to about a microsecond.
    spacing = float(np.median(np.diff(distinct)))
    return (round(spacing, 6) or spacing) / float(np.median(rows))


def strays(times: Vector) -> Flags:
    """Which times are among the outer 1%, beyond a gap that dwarfs every gap further in.

    >>> strays(np.array([0.0, 300, 3e8, 600, 900])).nonzero()[0].tolist()
    [2]
    """
    distinct = np.unique(times[~np.isnan(times)])
    gaps, outer = np.diff(distinct), max(1, len(distinct) // 100)
    inner = gaps[outer:-outer]
    if not len(inner):
        return np.zeros(len(times), bool)
    wide = np.flatnonzero(gaps > max(10 * inner.max(), 100 * np.median(inner)))
    first = distinct[wide[wide < outer].max(initial=-1) + 1]
    last = distinct[wide[wide >= outer].min(initial=len(gaps))]
    return np.asarray((times < first) | (times > last))
