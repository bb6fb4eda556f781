"""What each operation computes. A pair is whether the result is present, and its value."""

import math

import numpy as np

from poisonbound.core.compiling import ordered
from poisonbound.families.rules.engine.machine import Instruction, Machine
from poisonbound.families.rules.engine.summaries import Summary, mean, tick_row
from poisonbound.families.rules.graph import Op


@ordered
def of_two(op: int, a: float, b: float) -> float:
    if op == Op.ADD:
        return a + b
    if op == Op.SUBTRACT:
        return a - b
    if op == Op.MULTIPLY:
        return a * b
    if op == Op.DIVIDE:
        return a / b
    if op == Op.MODULO:
        return float(np.fmod(a, b))
    if op == Op.POWER:
        return math.pow(a, b)
    if op == Op.LARGER or op == Op.SMALLER:
        return b if math.isnan(b) or (b > a if op == Op.LARGER else b < a) else a
    if op == Op.GREATER or op == Op.GREATER_OR_EQUAL:
        return 1.0 if a > b or (a == b and op == Op.GREATER_OR_EQUAL) else 0.0
    return 1.0 if (a == b) == (op == Op.EQUAL) else 0.0


@ordered
def of_one(op: int, a: float) -> float:
    if op == Op.ABS:
        return math.fabs(a)
    if op == Op.SQRT:
        return math.sqrt(a)
    if op == Op.EXP:
        return math.exp(a)
    if op == Op.LN:
        return math.log(a)
    if op == Op.LOG2:
        return math.log2(a)
    if op == Op.LOG10:
        return math.log10(a)
    return float(np.floor(a) if op == Op.FLOOR else np.ceil(a))


@ordered
def of_summary(
    machine: Machine, node: Instruction, tick: int, summary: Summary
) -> tuple[bool, float]:
    op = node["op"]
    count, a, b, c, d = summary
    if count == 0:
        return False, 0.0
    if op >= Op.DERIV:
        ahead = (machine.times[node["time"] + tick] - machine.times[node["time"]]) / 1000 - b
        return count > 1, d / c if op == Op.DERIV else a + d / c * (ahead + node["a"])
    if op >= Op.INCREASE:
        return count > 1, _change(machine, node, tick, summary) if count > 1 else 0.0
    if op == Op.FIRST or op == Op.LAST_OVER_TIME:
        return True, machine.values[int(a if op == Op.FIRST else b)]
    if op == Op.SUM or op == Op.SUM_OVER_TIME:
        return True, a + b if math.isfinite(a) else a
    if op == Op.AVG or op == Op.AVG_OVER_TIME:
        return True, mean(summary)
    if op == Op.STDVAR or op == Op.STDVAR_OVER_TIME:
        return True, c / count
    return True, count if op == Op.COUNT or op == Op.COUNT_OVER_TIME else a


@ordered
def _change(machine: Machine, node: Instruction, tick: int, summary: Summary) -> float:
    op, first, last = node["op"], int(summary[1]), int(summary[2])
    if op >= Op.IRATE:
        first = last - 1
        while not machine.present[first]:
            first -= 1
    earlier, later = float(machine.values[first]), float(machine.values[last])
    to_time = node["source_time"] - node["source"]
    began, ended = machine.times[first + to_time], machine.times[last + to_time]
    covered = float((ended - began) / 1000)
    if op >= Op.IRATE:
        change = later - earlier
        return change if op == Op.IDELTA else (later if later < earlier else change) / covered
    change = later - earlier + (summary[3] if op == Op.INCREASE else 0.0)
    counts_up = op == Op.INCREASE and change > 0 and earlier >= 0
    to_zero = covered * (earlier / change) if counts_up else math.inf
    end, spacing = machine.times[node["time"] + tick] - node["offset"], covered / (summary[0] - 1)
    before, after = float((began - end + node["length"]) / 1000), float((end - ended) / 1000)
    # Prometheus 2 stops at a counter's zero before it decides whether the series began late.
    before = to_zero if node["version"] == 2 and to_zero < before else before
    before = before if before < 1.1 * spacing else spacing / 2
    before = to_zero if node["version"] > 2 and to_zero < before else before
    after = after if after < 1.1 * spacing else spacing / 2
    return change * ((covered + before + after) / covered)


@ordered
def smoothed(machine: Machine, node: Instruction, begin: int, end: int) -> tuple[bool, float]:
    count, previous, level, trend = 0, 0.0, 0.0, 0.0
    for cell in range(node["source"] + begin, node["source"] + end):
        if not machine.present[cell]:
            continue
        value, count = machine.values[cell], count + 1
        if count == 1:
            level = value
            continue
        if count == 2:
            trend = value - level
        else:
            trend = node["b"] * (level - previous) + (1 - node["b"]) * trend
        previous, level = level, node["a"] * value + (1 - node["a"]) * (level + trend)
    return count > 1, level


@ordered
def alert_state(machine: Machine, node: Instruction, tick: int, active: bool) -> tuple[bool, float]:
    """Whether the alert is pending or firing, and 1 if it is firing."""
    memory, row, cell = machine.memory, tick_row(node, tick), node["cell"] + tick
    now = float(machine.times[node["time"] + tick])
    began, ceased, firing = now, now, False
    if tick > 0 and machine.present[cell - 1]:
        before = tick_row(node, tick - 1)
        began, ceased = memory[before, 0], min(now, memory[before, 1])
        firing = machine.values[cell - 1] == 1
    memory[row, 0], memory[row, 1] = began, math.inf if active else ceased
    firing = now - began >= node["a"] if active else firing and now - ceased < node["b"]
    return active or firing, 1.0 if firing else 0.0
