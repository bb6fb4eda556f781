"""A metric detector's state as plain values and named arrays."""

import numpy as np

from poisonbound.families.metric.engine.state import STATE, Records
from poisonbound.families.metric.settings import LIMIT_RUNG
from poisonbound.files.model_arrays import Parts

_NAMES = STATE.names or ()
_ARRAYS = {name: STATE[name].shape for name in _NAMES if STATE[name].shape}
_NUMBERS = [name for name in _NAMES if name not in _ARRAYS]


def pack_metric(state: Records) -> Parts:
    """Everything that the detector's future depends on, as a copy."""
    fields = state[0]
    numbers = {name: float(fields[name]) for name in _NUMBERS}
    return Parts(numbers, {name: fields[name].copy() for name in _ARRAYS})


def unpack_metric(parts: Parts) -> Records:
    """The inverse of `pack_metric`. Compiled code checks no index, so what gives one is checked."""
    state = np.zeros(1, STATE)
    for name in _NUMBERS:
        state[name] = parts.header[name]
    for name, shape in _ARRAYS.items():
        state[name] = parts.array(name, *shape)
    fields, levels = state[0], state["levels"][0]
    sizes = np.array([fields[name] for name in ("scale", "step", "block", "count", "cell_width")])
    low, high = fields["recent"][0]
    if not (
        np.isfinite(state.view(np.float64)).all()
        and (sizes > 0).all()
        and 1 <= fields["block"] <= 2**53 >= fields["count"]
        and 0 <= levels.min() <= levels.max() <= LIMIT_RUNG
        and low <= high
        and (fields["blocks"][:, 0, 0] <= fields["blocks"][:, 0, 1]).any()
    ):
        raise ValueError("its counts and ranges do not fit together")
    return state
