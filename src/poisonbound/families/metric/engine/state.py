"""The detector's whole state as one record of fixed size, and its answer to one value."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from poisonbound.families.metric.rungs import Interval, rungs_around, scale_of
from poisonbound.families.metric.settings import (
    BAND_DAYS,
    BLOCK,
    BLOCKS,
    CELLS,
    DAY,
    HALF_HOURS,
    PHASES,
    QUIET,
    RUNGS,
    SMOOTHING,
    USUAL_STEP,
)

NEVER = -1e300
"""Earlier than any count or time. An empty range runs from minus this down to this."""
LOW, HIGH = 0, 1
VALUE, RESIDUAL, EXCESS = 0, 1, 2
USUAL, ALARMED = 0, 1
"""The two memories, which differ in the length of their blocks."""
GRID = 2 * CELLS + 8
SLOTS = (BAND_DAYS + 1) * HALF_HOURS

STATE = np.dtype(
    [
        ("trusted", "f8", (2,)),
        ("scale", "f8"),
        ("step", "f8"),
        ("block", "f8", (2,)),  # The records in a block of each memory.
        ("count", "f8"),  # The records learned: all but those beyond the limits.
        ("last_time", "f8"),
        ("since_alarm", "f8"),  # Records since the last alarm, and the last beyond the limits.
        ("since_beyond", "f8"),
        ("rungs", "f8", (2, RUNGS)),
        ("levels", "f8", (2,)),  # The rung of each fence.
        ("needed", "f8", (2,)),  # The count when it last moved, or the rung below was passed.
        ("blocks", "f8", (2, BLOCKS + 1, 3, 2)),  # The range of each VALUE, RESIDUAL and EXCESS.
        ("recent", "f8", (3, 2)),  # The same over all the blocks.
        ("cell_width", "f8"),
        ("cells", "f8", (GRID, 2)),  # A cell's number, and the count at which it is forgotten.
        ("phases", "f8", (PHASES, 2)),  # The visits to a time of day, and its mean.
        ("latest", "f8", (SMOOTHING,)),
        ("half_hours", "f8", (SLOTS, 3)),  # The range of the smoothed values, and its number.
        ("band", "f8", (3,)),  # The same for the band around the last record's half hour.
    ]
)
ANSWER = np.dtype(
    [
        ("score", "f8"),
        ("seen", "f8"),
        ("low", "f8"),
        ("high", "f8"),
        ("cause", "i4"),
        ("notice", "?"),
    ],
    align=True,
)
"""The test that gave the score saw `seen`, and compared it with `low` and `high`."""

State: TypeAlias = Any
Answer: TypeAlias = Any
Records: TypeAlias = NDArray[np.void]


def empty_state(trusted: Interval, step: float) -> Records:
    """An array of one state that has seen no record."""
    state = np.zeros(1, STATE)
    state["trusted"], state["rungs"], state["step"] = trusted, rungs_around(trusted), step
    state["scale"] = state["cell_width"] = scale_of(trusted)
    state["block"] = math.ceil(BLOCK * max(USUAL_STEP / step, 1)), math.ceil(DAY / step)
    state["since_alarm"], state["since_beyond"], state["cells"] = QUIET, QUIET, NEVER
    state["blocks"] = state["recent"] = (-NEVER, NEVER)
    state["half_hours"] = state["band"] = (-NEVER, NEVER, NEVER)
    return state
