"""Quantiles, from values that are kept sorted as a window slides. NaN sorts first."""

import math

import numpy as np

from poisonbound.core.arrays import Vector
from poisonbound.core.compiling import ordered
from poisonbound.families.rules.engine.machine import Instruction, Machine
from poisonbound.families.rules.engine.summaries import source_row


@ordered
def change(pool: Vector, node: Instruction, value: float, count: int) -> None:
    """Add a value if `count` is 1, and remove it if `count` is −1."""
    if math.isnan(value):
        node["nans"] += count
        return
    place = low = node["pool"]
    end = high = low + node["size"]
    while place < high:
        middle = (place + high) >> 1
        place, high = (middle + 1, high) if pool[middle] <= value else (place, middle)
    node["size"] += count
    # With unsigned indices, each of these loops compiles to one memmove.
    if count > 0:
        for at in range(end - 1, place - 1, -1):
            pool[np.uint64(at + 1)] = pool[np.uint64(at)]
        pool[place] = value
    else:
        for at in range(place, end):
            pool[np.uint64(at - 1)] = pool[np.uint64(at)]


@ordered
def slide(machine: Machine, node: Instruction, begin: int, seen: int, end: int) -> None:
    """Hold the source's ticks from `begin` to `end`. Those from `seen` on may have changed."""
    held_from, held_to = node["held_from"], node["held_to"]
    kept_from, kept_to = max(held_from, begin), min(held_to, seen)
    if kept_from >= kept_to:
        node["size"] = node["nans"] = 0
        held_from = held_to = kept_from = kept_to = begin
    copies = machine.memory
    for count in range(-1, 2, 2):
        at, stop = (held_from, held_to) if count < 0 else (begin, end)
        while True:
            at = kept_to if at == kept_from else at
            if at >= stop:
                break
            row, cell = source_row(node, at), node["source"] + at
            if count > 0:
                copies[row, 0], copies[row, 1] = machine.present[cell], machine.values[cell]
            if copies[row, 0]:
                change(machine.pool, node, copies[row, 1], count)
            at += 1
    node["held_from"], node["held_to"] = begin, end


@ordered
def _deviation(pool: Vector, first: int, size: int, rank: int, centre: float) -> float:
    """The distance from `centre` within which `rank` + 1 values lie. They are neighbours."""
    low, high = first, first + size - rank - 1
    while low < high:
        middle = (low + high) >> 1
        farther = centre - pool[middle] > pool[middle + rank + 1] - centre
        low, high = (middle + 1, high) if farther else (low, middle)
    return float(max(abs(pool[low] - centre), abs(pool[low + rank] - centre)))


@ordered
def quantile(pool: Vector, node: Instruction, share: float, of_deviations: bool) -> float:
    """The quantile of the values held, or that of their distances from it."""
    if not 0 <= share <= 1:
        return share * math.inf
    first, size, nans = node["pool"], node["size"], node["nans"]
    rank = share * (size + nans - 1)
    lower, weight = int(rank) - nans, rank - int(rank)
    upper = min(size - 1, lower + 1)
    if lower < 0:
        return math.nan
    found = float(pool[first + lower] * (1 - weight) + pool[first + upper] * weight)
    if not of_deviations:
        return found
    if not math.isfinite(found):
        return math.nan
    nearer = _deviation(pool, first, size, lower, found)
    return float(nearer * (1 - weight) + _deviation(pool, first, size, upper, found) * weight)
