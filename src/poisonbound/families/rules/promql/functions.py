"""Functions of instant vectors and scalars, in terms of the graph's operations."""

import math
from functools import partial
from typing import Any

from promql_parser import Expr, MatrixSelector, ParenExpr, VectorSelector

from poisonbound.families.rules.graph import Clock, Labels, Op
from poisonbound.families.rules.promql.catalog import matchers_of
from poisonbound.families.rules.promql.labels import expanded, pattern, updated, without
from poisonbound.families.rules.promql.nodes import Nodes, UnsupportedError
from poisonbound.families.rules.promql.operators import Series, mapped, merged

_PLAIN = {op.name.lower(): op for op in Op if Op.ABS <= op <= Op.CEIL}
CALENDAR = {"minute": (60, 0, 60), "hour": (3600, 0, 24), "day_of_week": (86_400, 4, 7)}
"""The seconds in each unit, its value at the start of 1970, and its period."""


def call(nodes: Nodes, clock: Clock, name: str, args: list[Any], version: int) -> Series | int:
    """`args` holds a `Series` for each vector, a node for each scalar, and the text of strings."""
    words: list[Any] = [name, *args]
    match words:
        case _, vector if name in _PLAIN:
            return mapped(nodes, vector, partial(nodes.apply, _PLAIN[name]))
        case "clamp_min" | "clamp_max", vector, limit:
            op = Op.LARGER if name == "clamp_min" else Op.SMALLER
            return mapped(nodes, vector, lambda node: nodes.apply(op, node, limit))
        case "clamp", vector, low, high:
            return mapped(nodes, vector, partial(_clamped, nodes, low, high))
        case "round", vector, *unit:
            one = nodes.number(clock, 1)
            inverse = nodes.apply(Op.DIVIDE, one, unit[0]) if unit else one
            return mapped(nodes, vector, partial(_rounded, nodes, inverse))
        case "sgn", vector:
            return mapped(nodes, vector, partial(_sign, nodes, clock))
        case "scalar", vector:
            return _scalar(nodes, clock, [*vector.values()])
        case "vector", scalar:
            return {(): scalar}
        case ("pi",):
            return nodes.number(clock, math.pi)
        case "sort" | "sort_desc", vector:
            return dict(vector)
        case "label_replace" | "label_join", vector, *texts:
            change = partial(_replaced, version) if name == "label_replace" else _joined
            return merged(nodes, ((change(k, *texts), node) for k, node in vector.items()))
    raise UnsupportedError(f"it uses {name}(), which is not supported")


def calendar(nodes: Nodes, name: str, time: int) -> Series:
    seconds, first, period = CALENDAR[name]
    count = nodes.apply(Op.FLOOR, nodes.with_number(Op.DIVIDE, time, seconds))
    return {(): nodes.with_number(Op.MODULO, nodes.with_number(Op.ADD, count, first), period)}


def absent(nodes: Nodes, clock: Clock, vector: Series, argument: Expr) -> Series:
    """1 where the vector is empty, with the labels that its selector sets."""
    argument = unwrapped(argument)
    selector = argument.vector_selector if isinstance(argument, MatrixSelector) else argument
    matchers = matchers_of(selector) if isinstance(selector, VectorSelector) else ()
    labels = {m.name: m.value for m in matchers if not (m.is_pattern or m.is_negated)}
    if sum(m.name in labels for m in matchers) > len(labels):
        raise UnsupportedError("its absent() matches a label twice, on which versions differ")
    one = nodes.number(clock, 1)
    node = nodes.apply(Op.UNLESS, one, nodes.first(vector.values())) if vector else one
    return {without(updated((), labels)): node}


def unwrapped(expr: Expr) -> Expr:
    while isinstance(expr, ParenExpr):
        expr = expr.expr
    return expr


def _clamped(nodes: Nodes, low: int, high: int, node: int) -> int:
    clamped = nodes.apply(Op.LARGER, nodes.apply(Op.SMALLER, node, high), low)
    is_ordered = nodes.with_number(Op.EQUAL, nodes.apply(Op.GREATER, low, high), 0)
    return nodes.apply(Op.WHERE, clamped, is_ordered)


def _rounded(nodes: Nodes, inverse: int, node: int) -> int:
    scaled = nodes.with_number(Op.ADD, nodes.apply(Op.MULTIPLY, node, inverse), 0.5)
    return nodes.apply(Op.DIVIDE, nodes.apply(Op.FLOOR, scaled), inverse)


def _sign(nodes: Nodes, clock: Clock, node: int) -> int:
    zero = nodes.number(clock, 0)
    up = nodes.apply(Op.WHERE, nodes.number(clock, 1), nodes.apply(Op.GREATER, node, zero))
    down = nodes.apply(Op.WHERE, nodes.number(clock, -1), nodes.apply(Op.GREATER, zero, node))
    return nodes.first([up, down, node])


def _scalar(nodes: Nodes, clock: Clock, members: list[int]) -> int:
    if len(members) > 1:
        is_alone = nodes.with_number(Op.EQUAL, nodes.apply(Op.COUNT, *members), 1)
        members = [nodes.apply(Op.WHERE, nodes.first(members), is_alone)]
    return nodes.first([*members, nodes.number(clock, math.nan)])


def _replaced(
    version: int, labels: Labels, target: str, template: str, source: str, regex: str
) -> Labels:
    match = pattern(regex, version).fullmatch(dict(labels).get(source, ""))
    return updated(labels, {target: expanded(template, match)}) if match else labels


def _joined(labels: Labels, target: str, separator: str, *sources: str) -> Labels:
    return updated(labels, {target: separator.join(dict(labels).get(s, "") for s in sources)})
