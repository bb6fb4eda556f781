"""Sums, moments and extremes of a sliding window, in constant time a tick.

Nothing is ever subtracted, so a spike leaves no trace once it has left the window, and a flat
window has a deviation of exactly zero. A window is split at a *pivot*. Each source tick before the
pivot holds the summary from there to the pivot, and each of the reader's ticks holds that from the
pivot to the window's end. When the window leaves the pivot behind, the pivot moves to its end.
"""

import math
from typing import TypeAlias

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.compiling import ordered
from poisonbound.families.rules.engine.machine import (
    ENDS,
    GREATEST,
    LEAST,
    LINE,
    TOTAL,
    Instruction,
    Machine,
)

Summary: TypeAlias = tuple[float, float, float, float, float]
"""A count, and up to four numbers whose meaning depends on the instruction's `kind`."""

EMPTY: Summary = (0.0, 0.0, 0.0, 0.0, 0.0)
_PIVOT = 5


@ordered
def single(kind: int, value: float, cell: int, seconds: float) -> Summary:
    if kind == ENDS:
        return 1.0, float(cell), float(cell), 0.0, 0.0
    second = 0.0 if kind == TOTAL else seconds if kind == LINE else value
    return 1.0, value, second, value - value, 0.0  # An infinite value's deviation is NaN.


@ordered
def merged(kind: int, early: Summary, late: Summary, values: Vector) -> Summary:
    m, a, b, c, d = early
    n, e, f, g, h = late
    if m == 0 or n == 0:
        return late if m == 0 else early
    if kind == TOTAL:  # Knuth's two-sum.
        total = a + e
        part = total - a
        return m + n, total, b + f + ((a - (total - part)) + (e - part)), 0.0, 0.0
    if kind == ENDS:
        before = values[int(b)]
        return m + n, a, f, c + g + (before if values[int(e)] < before else 0.0), 0.0
    if kind >= LEAST:
        beats = e > a if kind == GREATEST else e < a
        return m + n, e if beats or math.isnan(a) else a, 0.0, 0.0, 0.0
    share, dy, dx = n / (m + n), e - a, f - b  # Chan's formula.
    weight = m * share * dx
    return m + n, a + share * dy, b + share * dx, c + g + weight * dx, d + h + weight * dy


@ordered
def mean(summary: Summary) -> float:
    """The mean of a `TOTAL`, corrected by the remainder so that equal values give that value."""
    count, total, lost, _, _ = summary
    quotient = total / count
    scaled = quotient * 134217729.0  # Dekker's split into two halves, whose products are exact.
    upper = scaled - (scaled - quotient)
    remainder = ((total - upper * count) - (quotient - upper) * count) + lost
    return quotient + remainder / count if math.isfinite(remainder) else quotient


@ordered
def tick_row(node: Instruction, tick: int) -> int:
    row: int = node["tick_row"] + (tick & node["tick_mask"])
    return row


@ordered
def source_row(node: Instruction, tick: int) -> int:
    row: int = node["source_row"] + (tick & node["source_mask"])
    return row


@ordered
def _load(memory: Matrix, row: int) -> Summary:
    return memory[row, 0], memory[row, 1], memory[row, 2], memory[row, 3], memory[row, 4]


@ordered
def _store(memory: Matrix, row: int, summary: Summary) -> None:
    for column in range(5):
        memory[row, column] = summary[column]


@ordered
def _at(machine: Machine, node: Instruction, tick: int) -> Summary:
    cell = node["source"] + tick
    if not machine.present[cell]:
        return EMPTY
    seconds = (machine.times[node["source_time"] + tick] - machine.times[node["time"]]) / 1000
    return single(node["kind"], machine.values[cell], cell, seconds)


@ordered
def window_summary(
    machine: Machine, node: Instruction, tick: int, begin: int, seen: int, end: int
) -> Summary:
    """Of the source's ticks from `begin` to `end`. The reader's last tick read up to `seen`."""
    memory, values, kind = machine.memory, machine.values, node["kind"]
    row, late, pivot = tick_row(node, tick), EMPTY, -1
    if tick > 0:
        before = tick_row(node, tick - 1)
        late, pivot = _load(memory, before), int(memory[before, _PIVOT])
    if tick < node["rebuilt"]:
        node["rebuilt"] = -1
    if begin > pivot:
        late, pivot, early = EMPTY, seen, EMPTY
        if node["rebuilt"] != tick:  # Trying another newest sample changes nothing before `seen`.
            for at in range(pivot - 1, begin - 1, -1):
                early = merged(kind, _at(machine, node, at), early, values)
                _store(memory, source_row(node, at), early)
        node["rebuilt"] = tick
    for at in range(seen, end):
        late = merged(kind, late, _at(machine, node, at), values)
    _store(memory, row, late)
    memory[row, _PIVOT] = pivot
    early = _load(memory, source_row(node, begin)) if begin < pivot else EMPTY
    return merged(kind, early, late, values)
