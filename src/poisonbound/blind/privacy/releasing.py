"""Protect one categorical column with decoys drawn from the operating system's randomness."""

import math
import secrets
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from poisonbound.blind.privacy.privacy_levels import best_set_size, decoys_to_add, keep_chance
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
    if (named := Mode.named(mode, "‹mode›")) is not Mode.ADD:
        if delta:
            raise InputError(f"‹mode={named}› gives pure ε, with δ = 0; leave ‹delta› out")
        size = best_set_size(cells, epsilon) if named is Mode.SUBSET else 1
        return Plan(named, cells, epsilon, 0.0, keep_chance(cells, epsilon, size), 0, size)
    if delta is None:
        raise InputError("adding decoys gives no pure ε; give ‹delta›, such as 1e-6")
    return Plan(Mode.ADD, cells, epsilon, delta, 1.0, decoys_to_add(cells, epsilon, delta))


@dataclass(frozen=True, eq=False)
class Release:
    """The cells that may be published, in random order, and the plan that they follow.

    Each run of ``plan.set_size`` cells is one person's set, in rising order.
    """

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
    if plan.rows(len(values)) > MAX_RELEASE:
        remedy = "; use fewer categories, or ‹mode=replace›" * (plan.set_size > 1)
        raise InputError(f"the release is past the limit of {MAX_RELEASE:,} rows{remedy}")
    kept = values[_words(len(values)) >> 11 < math.floor(plan.keep * 2**53)].astype(np.int64)
    decoys = _uniform_cells(plan.cells, len(values) - len(kept) + plan.decoys)
    # Sorting first forgets the order and the origin, even where two shuffling keys are equal.
    cells = np.sort(np.concatenate([kept, decoys]))
    return Release(_padded(cells[np.argsort(_words(len(cells)))], plan), plan)


def _padded(cells: Counts, plan: Plan) -> Counts:
    """Put each cell in a set with others, all equally likely. Sorting hides which came first."""
    decoys = _uniform_cells(plan.cells, len(cells) * (plan.set_size - 1))
    sets = np.column_stack([cells, decoys.reshape(len(cells), plan.set_size - 1)])
    unfinished = np.arange(len(sets))
    while unfinished.size:
        ordered = np.sort(sets[unfinished], axis=1)
        repeats = ordered[:, 1:] == ordered[:, :-1]
        ordered[:, 1:][repeats] = _uniform_cells(plan.cells, int(repeats.sum()))
        sets[unfinished] = ordered
        unfinished = unfinished[repeats.any(axis=1)]
    return sets.ravel()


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
    """The largest root mean squared error of one debiased share, before any shrinking.

    >>> round(release_error(plan_release(2, math.log(3), "replace"), records=10_000), 6)
    0.01
    """
    records = whole(records, "‹records›", most=MAX_RECORDS)
    other, gain = plan.listing_chances(plan.keep)
    noisiest = min(max(0.5, other), other + gain)
    added = plan.decoys * (plan.cells - 1) / plan.cells**2
    return math.sqrt(records * noisiest * (1 - noisiest) + added) / (gain * records)


def summed_error(plan: Plan, records: int) -> float:
    """The largest squared error of the debiased shares, summed over the categories.

    >>> round(summed_error(plan_release(2, math.log(3), "replace"), records=10_000), 6)
    0.0002
    """
    records = whole(records, "‹records›", most=MAX_RECORDS)
    signal = plan.listing_chances(plan.keep)[1] * records
    return plan.rows(records) * (1 - plan.set_size / plan.cells) / signal**2
