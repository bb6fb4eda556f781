"""Binary operators and aggregations: which series meet, and the labels of the result."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from promql_parser import (
    AggModifierType,
    AggregateExpr,
    BinModifier,
    LabelModifierType,
    VectorMatchCardinality,
)

from poisonbound.families.rules.graph import Labels, Op
from poisonbound.families.rules.promql.labels import NAME, only, updated, without, written
from poisonbound.families.rules.promql.nodes import Nodes, UnsupportedError

Series: TypeAlias = dict[Labels, int]
"""An instant vector: the node of each series that it may hold. A scalar is a bare node."""

_ARITHMETIC = {
    "+": Op.ADD,
    "-": Op.SUBTRACT,
    "*": Op.MULTIPLY,
    "/": Op.DIVIDE,
    "%": Op.MODULO,
    "^": Op.POWER,
}
_COMPARISONS = {
    ">": Op.GREATER,
    "<": Op.GREATER,
    ">=": Op.GREATER_OR_EQUAL,
    "<=": Op.GREATER_OR_EQUAL,
    "==": Op.EQUAL,
    "!=": Op.NOT_EQUAL,
}
_AGGREGATIONS = {
    "sum": Op.SUM,
    "avg": Op.AVG,
    "min": Op.MIN,
    "max": Op.MAX,
    "count": Op.COUNT,
    "group": Op.COUNT,
    "stdvar": Op.STDVAR,
    "stddev": Op.STDVAR,
    "quantile": Op.QUANTILE,
}
_PLAIN = BinModifier(VectorMatchCardinality.OneToOne, False)


def merged(nodes: Nodes, series: Iterable[tuple[Labels, int]]) -> Series:
    """A vector of these series. Those with equal labels must never be present together."""
    alike = defaultdict(list)
    for labels, node in series:
        alike[labels].append(node)
    for labels, members in alike.items():
        if len(members) > 1 and not nodes.are_exclusive(members):
            raise UnsupportedError(
                f"it can give two series the labels {written(labels)}, an error in Prometheus"
            )
    return {labels: nodes.first(m) if len(m) > 1 else m[0] for labels, m in alike.items()}


def mapped(nodes: Nodes, vector: Series, change: Callable[[int], int]) -> Series:
    """Change each value, which drops the metric's name."""
    return merged(nodes, ((without(labels), change(node)) for labels, node in vector.items()))


def aggregate(
    nodes: Nodes, expr: AggregateExpr, vector: Series, numbers: tuple[float, ...], version: int
) -> Series:
    name, by = str(expr.op), expr.modifier
    if name not in _AGGREGATIONS:
        raise UnsupportedError(f"it uses {name}, which is not supported")
    keeps = by is None or by.type == AggModifierType.By
    result = {}
    for labels, members in _grouped(vector, _signature(by.labels if by else [], keeps)).items():
        node = nodes.apply(_AGGREGATIONS[name], *members.values(), numbers=numbers)
        if version == 2 and _AGGREGATIONS[name] is Op.STDVAR:
            # There, the variance of a single series is 0 even if it is NaN or infinite.
            others = nodes.with_number(Op.SUBTRACT, nodes.apply(Op.COUNT, *members.values()), 1)
            alone = nodes.apply(Op.WHERE, others, nodes.with_number(Op.EQUAL, others, 0))
            node = nodes.first([alone, node])
        elif name == "group":
            node = nodes.with_number(Op.GREATER, node, 0)
        result[labels] = nodes.apply(Op.SQRT, node) if name == "stddev" else node
    return result


def binary(
    nodes: Nodes, symbol: str, left: Series | int, right: Series | int, how: BinModifier | None
) -> Series | int:
    how = how or _PLAIN
    if how.fill_values.lhs is not None or how.fill_values.rhs is not None:
        raise UnsupportedError("it uses fill, which is not supported")
    if symbol not in {*_ARITHMETIC, *_COMPARISONS, "and", "or", "unless"}:
        raise UnsupportedError(f"it uses {symbol}, which is not supported")
    filters = symbol in _COMPARISONS and not how.return_bool

    def combine(a: int, b: int, kept: int) -> int:
        op = _ARITHMETIC.get(symbol) or _COMPARISONS[symbol]
        node = nodes.apply(op, b, a) if symbol.startswith("<") else nodes.apply(op, a, b)
        return nodes.apply(Op.WHERE, kept, node) if filters else node

    if isinstance(left, int):
        if isinstance(right, int):
            return combine(left, right, left)
        series = [(labels, combine(left, b, b)) for labels, b in right.items()]
    elif isinstance(right, int):
        series = [(labels, combine(a, right, a)) for labels, a in left.items()]
    elif symbol.isalpha():
        return merged(nodes, _set_operation(nodes, symbol, left, right, how))
    else:
        pairs = _pairs(nodes, left, right, how, keeps_name=filters)
        return merged(nodes, ((labels, combine(a, b, a)) for labels, a, b in pairs))
    return dict(series) if filters else merged(nodes, ((without(k), node) for k, node in series))


def _set_operation(
    nodes: Nodes, symbol: str, left: Series, right: Series, how: BinModifier
) -> Iterator[tuple[Labels, int]]:
    signature = _matched_on(how)
    if symbol == "or":
        yield from left.items()
        left, right = right, left
    others = {key: nodes.first(m.values()) for key, m in _grouped(right, signature).items()}
    for labels, node in left.items():
        other = others.get(signature(labels))
        if other is None:
            if symbol != "and":
                yield labels, node
        elif symbol == "and":
            yield labels, nodes.apply(Op.AND, node, other)
        elif other != node:
            yield labels, nodes.apply(Op.UNLESS, node, other)


def _pairs(
    nodes: Nodes, left: Series, right: Series, how: BinModifier, keeps_name: bool
) -> Iterator[tuple[Labels, int, int]]:
    """The labels, the left node and the right node of each match."""
    is_swapped = how.card == VectorMatchCardinality.OneToMany
    is_one_to_one = how.card == VectorMatchCardinality.OneToOne
    signature, copied = _matched_on(how), how.group_labels or []
    many, one = (_grouped(side, signature) for side in (left, right)[:: -1 if is_swapped else 1])
    unique = [*one.items()] if many else []
    unique += [(key, many[key]) for key in many if is_one_to_one and key in one]
    for key, members in unique:
        if len(members) > 1 and not nodes.are_exclusive([*members.values()]):
            raise UnsupportedError(
                f"it matches several series on {written(key)}, an error in Prometheus"
            )
    matched = _matched_on(how, ignores_name=False)
    for key, members in many.items():
        for labels, a in members.items():
            kept = labels if keeps_name else without(labels)
            kept = matched(kept) if is_one_to_one else kept
            for other, b in one.get(key, {}).items():
                changes = {name: dict(other).get(name, "") for name in copied}
                result = updated(kept, changes) if changes else kept
                yield (result, b, a) if is_swapped else (result, a, b)


def _matched_on(how: BinModifier, ignores_name: bool = True) -> Callable[[Labels], Labels]:
    on = how.matching
    keeps = on is not None and on.type == LabelModifierType.Include
    return _signature(on.labels if on else [], keeps, ignores_name)


def _signature(
    names: list[str], keeps: bool, ignores_name: bool = True
) -> Callable[[Labels], Labels]:
    chosen = {*names, NAME} if ignores_name and not keeps else set(names)
    return lambda labels: only(labels, chosen) if keeps else without(labels, chosen)


def _grouped(vector: Series, signature: Callable[[Labels], Labels]) -> dict[Labels, Series]:
    groups: dict[Labels, Series] = {}
    for labels, node in vector.items():
        groups.setdefault(signature(labels), {})[labels] = node
    return groups
