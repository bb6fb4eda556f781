"""A metric detector's state as plain values and named arrays."""

import math

import numpy as np

from poisonbound.families.metric.engine.state import NEVER, STATE, Records
from poisonbound.families.metric.settings import BLOCKS, DAY, LIMIT_RUNG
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
    if "block" in parts.header:
        parts = _from_version_2(parts)
    for name in _NUMBERS:
        state[name] = parts.header[name]
    for name, shape in _ARRAYS.items():
        state[name] = parts.array(name, *shape)
    fields, levels = state[0], state["levels"][0]
    sizes = np.array([fields[name] for name in ("scale", "step", "count", "cell_width")])
    low, high = fields["recent"][0]
    if not (
        np.isfinite(state.view(np.float64)).all()
        and (sizes > 0).all()
        and 1 <= fields["block"].min() <= fields["block"].max() <= 2**53 >= fields["count"]
        and 0 <= levels.min() <= levels.max() <= LIMIT_RUNG
        and low <= high
        and (fields["blocks"][..., 0, 0] <= fields["blocks"][..., 0, 1]).any()
    ):
        raise ValueError("its counts and ranges do not fit together")
    return state


def _from_version_2(parts: Parts) -> Parts:
    """That version has no memory for alarms, and gives a cell the number of its last block."""
    size, cells = parts.header["block"], parts.array("cells", None, 2)
    usual = parts.array("blocks", None, 3, 2)
    is_used = cells[:, 1] > NEVER
    cells[is_used, 1] = (cells[is_used, 1] + BLOCKS + 1) * size
    block = np.array([size, math.ceil(DAY / parts.header["step"])], np.float64)
    blocks = np.stack([usual, np.full_like(usual, (-NEVER, NEVER))])
    return Parts(parts.header, parts.arrays | {"block": block, "blocks": blocks, "cells": cells})
