"""How fast rows arrive, where they pause, and which timestamps are too far off to be trusted."""

import numpy as np

from poisonbound.core.arrays import Flags, Vector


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
    """Which rows stand alone before or after all the others, farther off than those span.

    Two rows that arrive near each other are traffic, however long the outage before them.

    >>> strays(np.array([0.0, 300, 3e8, 600, 900])).nonzero()[0].tolist()
    [2]
    """
    known = np.sort(times[~np.isnan(times)])
    distinct = np.unique(known)
    if len(distinct) < 4:
        return np.zeros(len(times), bool)
    outer = max(1, len(distinct) // 10)
    span, gaps = distinct[-1 - outer] - distinct[outer], np.diff(distinct)
    if gaps.max() <= span:
        return np.zeros(len(times), bool)
    far = max(span, 100 * np.median(gaps))
    near = np.flatnonzero(np.diff(known) <= far)
    return np.asarray((times < known[near[0]]) | (times > known[near[-1] + 1]))


def late_pause(times: Vector) -> int | None:
    """The place after a pause in the last tenth of ordered times that dwarfs every earlier one.

    >>> late_pause(np.array([0.0, 60, 120, 180, 9000, 9060]))
    4
    """
    distinct, places = np.unique(times, return_index=True)
    gaps, late = np.diff(distinct), max(2, len(distinct) // 10)
    if len(gaps) <= late:
        return None
    longest = len(gaps) - late + int(gaps[-late:].argmax())
    is_long = gaps[longest] > 10 * gaps[:-late].max() and gaps[longest] > 100 * np.median(gaps)
    return int(places[longest + 1]) if is_long else None
