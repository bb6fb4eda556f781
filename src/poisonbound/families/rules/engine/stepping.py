"""Evaluate a machine, moment by moment."""

from poisonbound.core.compiling import compiled, ordered
from poisonbound.families.rules.engine import operations, quantiles, summaries
from poisonbound.families.rules.engine.machine import ALERT, SORTED, Instruction, Machine
from poisonbound.families.rules.graph import Op


@compiled
def advance(machine: Machine, begin: int, end: int) -> None:
    """Evaluate the moments from `begin` to `end`. Every earlier moment must be up to date."""
    for moment in range(begin, end):
        for at in range(len(machine.instructions)):
            node = machine.instructions[at]
            tick = machine.ticks[moment, node["clock"]]
            if tick >= 0:
                if node["op"] < Op.FIRST:
                    present, value = _of_few(machine, node, tick)
                else:
                    present, value = _of_many(machine, node, tick)
                machine.present[node["cell"] + tick] = present
                machine.values[node["cell"] + tick] = value


@ordered
def _of_few(machine: Machine, node: Instruction, tick: int) -> tuple[bool, float]:
    op = node["op"]
    left = machine.inputs[node["first_input"]] + tick
    right = machine.inputs[node["end_input"] - 1] + tick
    a, b = machine.values[left], machine.values[right]
    has_a, has_b = machine.present[left], machine.present[right]
    if op == ALERT:
        return operations.alert_state(machine, node, tick, has_a)
    if op < Op.WHERE:
        return has_a & has_b, operations.of_two(op, a, b)
    if op > Op.UNLESS:
        return has_a, operations.of_one(op, a)
    return has_a & (has_b != (op == Op.UNLESS)) & ((op != Op.WHERE) | (b == 1)), a


@ordered
def _of_many(machine: Machine, node: Instruction, tick: int) -> tuple[bool, float]:
    op, kind, summary = node["op"], node["kind"], summaries.EMPTY
    if op < Op.LATEST:
        node["size"] = node["nans"] = 0
        for at in range(node["first_input"], node["end_input"]):
            cell = machine.inputs[at] + tick
            if machine.present[cell] and kind == SORTED:
                quantiles.change(machine.pool, node, machine.values[cell], 1)
            elif machine.present[cell]:
                one = summaries.single(kind, machine.values[cell], cell, 0.0)
                summary = summaries.merged(kind, summary, one, machine.values)
    else:
        span = node["span"] + tick
        begin, end = machine.spans[0, span], machine.spans[1, span]
        if op == Op.LATEST:
            cell = node["source"] + end - 1
            return (machine.present[cell], machine.values[cell]) if begin < end else (False, 0.0)
        if op == Op.SMOOTHED:
            return operations.smoothed(machine, node, begin, end)
        seen = max(begin, machine.spans[1, span - 1]) if tick > 0 else begin
        if kind == SORTED:
            quantiles.slide(machine, node, begin, seen, end)
        else:
            summary = summaries.window_summary(machine, node, tick, begin, seen, end)
    if kind != SORTED:
        return operations.of_summary(machine, node, tick, summary)
    is_mad = op == Op.MAD_OVER_TIME
    if node["size"] + node["nans"] == 0:
        return False, 0.0
    return True, quantiles.quantile(machine.pool, node, 0.5 if is_mad else node["a"], is_mad)
