"""Counters, which only ever grow, so that a detector fitted on one alarms on every later sample."""

import numpy as np

from poisonbound.core.arrays import Vector
from poisonbound.core.errors import InputError
from poisonbound.features.roles import option

_LEAST_SAMPLES = 20


def refuse_counter(name: str, values: Vector) -> None:
    """Refuse a number column, given in time order, that behaves like a counter."""
    if is_counter(values[~np.isnan(values)]):
        raise InputError(
            f"column {name!r} keeps rising, like a counter, so every later sample would "
            "alarm; use its rate instead, as rate(metric[5m]) gives in Prometheus, or give "
            f"{option('number', name)} if it is a measurement"
        )


def is_counter(values: Vector) -> bool:
    """Whether values rise and never fall, apart from a rare restart.

    A counter restarts near zero. A sum of counters falls by less when one of them restarts, and
    needs more rises to be told from a measurement.

    >>> is_counter(np.arange(100.0) % 60), is_counter(np.arange(100.0) % 6)
    (True, False)
    """
    if len(values) < _LEAST_SAMPLES or values.min() < 0:
        return False
    before, after = values[:-1], values[1:]
    restarts, falls = (after < before / 2).sum(), (after < before).sum()
    return bool((after > before).sum() >= 3 + 20 * restarts + 100 * (falls - restarts))
