"""Protect one categorical column with decoys drawn from the operating system's randomness."""

import math
import secrets
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from poisonbound.blind.privacy.privacy_levels import decoys_to_add, keep_chance
from poisonbound.blind.privacy.release_plan import Mode, Plan
from poisonbound.core.arrays import Counts
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_RECORDS, MAX_RELEASE
from poisonbound.core.numbers import whole


def plan_release(cells: int, epsilon: float, mode: str, delta: float | None = None) -> Plan:
    """Size uniform decoys for a level of privacy.

    >>> plan_release(10, epsilon=2, mode="add", delta=1e-6).decoys
    176
    """
    if Mode.named(mode, "‹mode›") is Mode.REPLACE:
        if delta:
            raise InputError("‹mode=replace› gives pure ε, with δ = 0; leave ‹delta› out")
        return Plan(Mode.REPLACE, cells, epsilon, 0.0, keep_chance(cells, epsilon), 0)
    if delta is None:
        raise InputError("adding decoys gives no pure ε; give ‹delta›, such as 1e-6")
    return Plan(Mode.ADD, cells, epsilon, delta, 1.0, decoys_to_add(cells, epsilon, delta))


@dataclass(frozen=True, eq=False)
class Release:
    """The cells that may be published, in random order, and the plan that they follow."""

    cells: Counts
    plan: Plan


def mix(values: Counts, plan: Plan) -> Release:
    """Mix decoys into cell numbers, counted from 0, and shuffle.

    There is no seed: whoever knows the decoys can subtract them.

    >>> len(mix(np.array([0, 1, 1]), plan_release(2, 1, "add", delta=1e-6)).cells)
    83
    """
    values = np.asarray(values)
    if values.ndim != 1 or values.dtype.kind not in "iub":
        raise InputError("mix takes one column of cell numbers; bin continuous values first")
    if (stray := values[(values < 0) | (values >= plan.cells)]).size:
        raise InputError(f"{stray[0]} is not one of the cells 0 to {plan.cells - 1}")
    if len(values) + plan.decoys > MAX_RELEASE:
        raise InputError(f"the release is past the limit of {MAX_RELEASE:,} rows")
    kept = values[_words(len(values)) >> 11 < math.floor(plan.keep * 2**53)].astype(np.int64)
    decoys = _uniform_cells(plan.cells, len(values) - len(kept) + plan.decoys)
    # Sorting first forgets the order and the origin, even where two shuffling keys are equal.
    cells = np.sort(np.concatenate([kept, decoys]))
    return Release(cells[np.argsort(_words(len(cells)))], plan)


def _words(count: int) -> NDArray[np.uint64]:
    return np.frombuffer(secrets.token_bytes(8 * count), dtype=np.uint64)


def _uniform_cells(cells: int, count: int) -> Counts:
    """Exactly uniform draws: those past the last cell are drawn again, not wrapped around."""
    drawn = np.empty(0, dtype=np.int64)
    while len(drawn) < count:
        fresh = (_words(count - len(drawn)) >> 64 - (cells - 1).bit_length()).astype(np.int64)
        drawn = np.concatenate([drawn, fresh[fresh < cells]])
    return drawn


def release_error(plan: Plan, records: int) -> float:
    """The largest root mean squared error of a share estimated from such a release.

    >>> round(release_error(plan_release(2, math.log(3), "replace"), records=10_000), 6)
    0.01
    """
    records = whole(records, "‹records›", most=MAX_RECORDS)
    noisiest = min(0.5, plan.keep + (1 - plan.keep) / plan.cells)
    added = plan.decoys * (plan.cells - 1) / plan.cells**2
    return math.sqrt(records * noisiest * (1 - noisiest) + added) / (plan.keep * records)
