"""The metric detector's constants, which are the same for every series.

A model file's meaning depends on them, so changing one needs a new version of that file.
"""

from enum import IntEnum

FIRST_RUNG = 0.75
"""The first fences stand this many trusted ranges from the middle of the trusted rows."""
LIMIT_RUNG = 4
"""Each rung is twice as far out as the one before, and this one is the permanent limit."""
RUNGS = LIMIT_RUNG + 1
ABOVE_ZERO = 0.02
"""A series stays well above zero if its least trusted value exceeds this share of its range."""

USUAL_STEP = 300.0
"""Records that come more often than this, in seconds, are remembered for as long as these are."""
BLOCK = 500
BLOCKS = 8
"""The recent records are those of the open block, and of this many full blocks before it.

Records that alarmed have blocks of a day, so that one incident does not hide the next for long.
That is just enough to remember a weekly event until it comes again.
"""
QUIET = 100
QUIET_SECONDS = QUIET * USUAL_STEP
"""An episode ends after so many records with no alarm, or as many as span so many seconds."""

NEW_VALUE = 0.025
"""A value is new if it is this share of the recent range away from every recent value."""
CELLS = 128
"""Recent values are kept as the cells of a grid. Their range spans one to two times this many."""
PHASES = 288
PHASE_WEIGHT = 0.1
"""The weight of one day in the mean for a time of day."""
RESIDUAL_MARGIN = 0.05
SMOOTHING = 12
BAND_DAYS = 14
BAND_MARGIN = 0.1
LEAST_SPREAD = 0.05
"""The share of the recent range that is added to a spread before a margin is taken of it."""
ROUNDING = 1e-12
"""Differences below this share of the values are taken as rounding."""
CROSSED = 2.0
"""The least score of a record beyond a fence. Any score above 1 is an alarm."""

DAY, HALF_HOUR, HALF_HOURS = 86400.0, 1800.0, 48


class Cause(IntEnum):
    """What gave a record its score."""

    NEW_VALUE = 0
    RESIDUAL = 1
    BAND = 2
    FENCE = 3
    LIMIT = 4
