"""Floors for many cases at once: guards first, then the theorem, then the rate limit."""

from collections.abc import Sequence

import numpy as np

from poisonbound.core.arrays import Counts, Vector
from poisonbound.families.sphere.bounds import guards, rounding
from poisonbound.families.sphere.bounds.cases import Cases
from poisonbound.families.sphere.bounds.theorems import Theorem, theorem_for

CELLS_AT_ONCE = 4_000_000
CASES_AT_ONCE = 8192
OWN_ROUNDING = 1 - 1e-12
"""Covers the error of evaluating a closed form in floating point."""


def case_floors(cases: Cases) -> Vector:
    """Each case's floor: at least 1, infinite if unreachable, NaN where no theorem applies."""
    floors = np.empty(len(cases.distance))
    if not len(floors):
        return floors
    with np.errstate(all="ignore"):
        for part in _parts(cases):
            floors[part] = _floors(cases.among(part))
    return floors


def _parts(cases: Cases) -> Sequence[Counts | slice]:
    """Where stored points are scanned, cases of similar gap go together and finish together."""
    total = len(cases.distance)
    if cases.rows is None:
        return [slice(start, start + CASES_AT_ONCE) for start in range(0, total, CASES_AT_ONCE)]
    cells = cases.count * (1 if cases.one_window else cases.centre.shape[1])
    return np.array_split(np.argsort(cases.gap), min(total, 1 + total * cells // CELLS_AT_ONCE))


def _floors(cases: Cases) -> Vector:
    theorem = theorem_for(cases.retraining, cases.batches)
    within = ~(guards.frozen(cases) | guards.beyond_budget(cases) | guards.beyond_reset(cases))
    floors = np.where(within, np.nan, np.inf)
    if isinstance(theorem, Theorem) and within.any():
        proved = theorem.floors(rounding.conceded(cases.among(within)))
        # A formula that breaks down has proved only the one record that every target needs.
        floors[within] = np.fmax(np.ceil(proved * OWN_ROUNDING), 1)
    return np.where(floors > most_learned(cases), np.inf, floors)


def most_learned(cases: Cases) -> float:
    """How many records the rate limit lets in before the deadline."""
    limit = cases.retraining.guards.rate_limit
    return np.inf if limit is None or cases.rounds is None else limit * cases.rounds
