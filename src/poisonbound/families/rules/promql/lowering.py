"""Turn the syntax tree of one rule into nodes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import promql_parser as ast

from poisonbound.families.rules.graph import LOOKBACK, Clock, Labels, Node, Op, Range
from poisonbound.families.rules.promql import functions, operators
from poisonbound.families.rules.promql.catalog import Selector, matchers_of
from poisonbound.families.rules.promql.labels import without, written
from poisonbound.families.rules.promql.nodes import Nodes, UnsupportedError
from poisonbound.families.rules.promql.operators import Series
from poisonbound.families.rules.promql.parsing import milliseconds

_Matrix = ast.MatrixSelector | ast.SubqueryExpr
_SMOOTHING = {"holt_winters": 2, "double_exponential_smoothing": 3}
"""The version of Prometheus that knows each name."""
_OVER_RANGE = {
    **{op.name.lower(): op for op in Op if Op.LAST_OVER_TIME <= op <= Op.PREDICT_LINEAR},
    **dict.fromkeys(_SMOOTHING, Op.SMOOTHED),
    "rate": Op.INCREASE,
    "stddev_over_time": Op.STDVAR_OVER_TIME,
    "present_over_time": Op.COUNT_OVER_TIME,
    "absent_over_time": Op.COUNT_OVER_TIME,
}


class Source(NamedTuple):
    """A stored series, whose timestamps are `delay` before the ticks of its `node`.

    The node is negative, a placeholder, while the rule that writes it has yet to run.
    """

    labels: Labels
    node: int
    delay: int


@dataclass(frozen=True)
class Lowering:
    """Lowers expressions that are evaluated on `clock`, as of `delay` before each tick."""

    nodes: Nodes
    select: Callable[[Selector], list[Source]]
    version: int
    clock: Clock
    delay: int
    default_step: int

    def lower(self, expr: ast.Expr) -> Any:
        """A `Series` for a vector, a node for a scalar, and the text of a string."""
        match expr := functions.unwrapped(expr):
            case ast.NumberLiteral():
                return self.nodes.number(self.clock, expr.val)
            case ast.StringLiteral():
                return expr.val
            case ast.UnaryExpr():
                return self._negated(self.lower(expr.expr))
            case ast.BinaryExpr():
                left, right = self.lower(expr.lhs), self.lower(expr.rhs)
                return operators.binary(self.nodes, str(expr.op), left, right, expr.modifier)
            case ast.AggregateExpr():
                name, vector = str(expr.op), self.lower(expr.expr)
                numbers = self._constants(name, [expr.param] if name == "quantile" else [])
                return operators.aggregate(self.nodes, expr, vector, numbers, self.version)
            case ast.VectorSelector():
                ranges = self._stored(expr, LOOKBACK, Op.LATEST)
                return {labels: self._latest(read) for labels, read in ranges.items()}
            case ast.Call() if expr.func.name in _OVER_RANGE:
                return self._over_range(expr.func.name, expr.args)
            case ast.Call():
                return self._call(expr.func.name, expr.args)
        raise UnsupportedError("it has a range vector where an instant vector is needed")

    def _negated(self, value: Series | int) -> Series | int:
        # In a subquery, Prometheus compares these labels across all steps.
        has_twins = isinstance(value, dict) and len({*map(without, value)}) < len(value)
        if has_twins and self.clock.group is None:
            raise UnsupportedError("it negates series that differ only in name, in a subquery")
        return operators.binary(self.nodes, "*", value, self.nodes.number(self.clock, -1), None)

    def _call(self, name: str, args: list[ast.Expr]) -> Series | int:
        if name == "time" or (name in functions.CALENDAR and not args):
            time = self.nodes.add(Node(Op.TIME, self.clock))
            if self.delay:
                time = self.nodes.with_number(Op.SUBTRACT, time, self.delay / 1000)
            return time if name == "time" else functions.calendar(self.nodes, name, time)
        if any(isinstance(functions.unwrapped(arg), _Matrix) for arg in args):
            raise UnsupportedError(f"it uses {name}(), which is not supported")
        values = [self.lower(arg) for arg in args]
        if name == "absent":
            return functions.absent(self.nodes, self.clock, values[0], args[0])
        return functions.call(self.nodes, self.clock, name, values, self.version)

    def _over_range(self, name: str, args: list[ast.Expr]) -> Series:
        op, nodes = _OVER_RANGE[name], self.nodes
        matrix = functions.unwrapped(args[1 if op is Op.QUANTILE_OVER_TIME else 0])
        numbers = self._parameters(name, args[:1] if op is Op.QUANTILE_OVER_TIME else args[1:])
        vector = {}
        for labels, read in self._ranges(matrix, op).items():
            node = nodes.add(Node(op, self.clock, numbers=numbers, range=read))
            if name == "rate":
                node = nodes.with_number(Op.DIVIDE, node, read.length / 1000)
            elif name == "stddev_over_time":
                node = nodes.apply(Op.SQRT, node)
            elif name == "present_over_time":
                node = nodes.with_number(Op.GREATER, node, 0)
            vector[labels] = node
        if op is Op.LAST_OVER_TIME:
            return vector
        vector = operators.mapped(nodes, vector, lambda node: node)
        is_absent = name == "absent_over_time"
        return functions.absent(nodes, self.clock, vector, matrix) if is_absent else vector

    def _parameters(self, name: str, args: list[ast.Expr]) -> tuple[float, ...]:
        numbers = self._constants(name, args)
        if name == "predict_linear":
            return (numbers[0] - self.delay / 1000,)
        if _SMOOTHING.get(name, self.version) != self.version:
            raise UnsupportedError(
                f"Prometheus {self.version} has no {name}(); "
                f"use ‹prometheus_version={_SMOOTHING[name]}›"
            )
        if name in _SMOOTHING and not all(0 < factor < 1 for factor in numbers):
            raise UnsupportedError(f"the factors of its {name}() are not between 0 and 1")
        return numbers

    def _constants(self, name: str, args: list[Any]) -> tuple[float, ...]:
        values = [self.nodes.constant(self.lower(arg)) for arg in args]
        if None in values:
            raise UnsupportedError(f"a parameter of its {name}() is not a constant")
        return tuple(value for value in values if value is not None)

    def _ranges(self, matrix: ast.Expr, op: Op) -> dict[Labels, Range]:
        if isinstance(matrix, ast.MatrixSelector):
            return self._stored(matrix.vector_selector, milliseconds(matrix.range), op)
        assert isinstance(matrix, ast.SubqueryExpr)
        clock = Clock(milliseconds(matrix.step) or self.default_step, None)
        length, offset = milliseconds(matrix.range), _offset(matrix) + self.delay
        vector = replace(self, clock=clock, delay=0).lower(matrix.expr)
        return {labels: Range(node, length, offset) for labels, node in vector.items()}

    def _stored(self, selector: ast.VectorSelector, length: int, op: Op) -> dict[Labels, Range]:
        ranges, back = {}, _offset(selector) + self.delay
        in_subquery = self.clock.group is None
        for labels, node, delay in self.select(matchers_of(selector)):
            offset = back - delay
            if in_subquery and node < 0 and offset == 0:
                raise UnsupportedError(
                    f"its subquery reads {written(labels)} before that rule has run; "
                    "move the recording rule up, or read it with an offset"
                )
            if offset < 0 and (in_subquery or op in (Op.INCREASE, Op.DELTA, Op.PREDICT_LINEAR)):
                raise UnsupportedError(f"it reads {written(labels)} ahead of its query_offset")
            # The end of a range that reaches past the newest timestamp holds nothing yet.
            if length + min(offset, 0) >= 0:
                ranges[labels] = Range(node, length + min(offset, 0), max(offset, 0))
        return ranges

    def _latest(self, read: Range) -> int:
        is_fresh = read.source >= 0 and read.offset == 0 and read.length > 0
        if is_fresh and self.nodes.all[read.source].clock == self.clock:
            return read.source
        return self.nodes.add(Node(Op.LATEST, self.clock, range=read))


def _offset(expr: ast.VectorSelector | ast.SubqueryExpr) -> int:
    if expr.at is not None:
        raise UnsupportedError("it uses the @ modifier, which is not supported")
    if (offset := milliseconds(expr.offset)) < 0:
        raise UnsupportedError("it has a negative offset, which is not supported")
    return offset
