"""Recognise a comparison of a series with its own mean and standard deviation, however written."""

from dataclasses import dataclass
from typing import NamedTuple

import promql_parser as ast

from poisonbound.families.rules.groups import Rule
from poisonbound.families.rules.promql.parsing import milliseconds
from poisonbound.families.rules.signals.learning import subject_of
from poisonbound.families.rules.signals.recordings import RuleIndex
from poisonbound.families.rules.signals.syntax import COMPARISONS, bare, common_offset, timeless

_STATISTICS = {"avg_over_time": "mean", "stddev_over_time": "sd"}
_MOST_STEPS = 500


class Window(NamedTuple):
    """The past of `subject` that a statistic is taken over."""

    subject: str
    length: int
    offset: int
    is_subquery: bool


class Form(NamedTuple):
    """A sum of multiples of "one", "x", "mean", "sd" and "distance", divided by one of them.

    The distance is ``abs(x - mean)``.
    """

    terms: dict[str, float]
    divisor: str = "one"

    @property
    def constant(self) -> float | None:
        """Its value, if that never changes."""
        return self.terms.get("one", 0) if {*self.terms, self.divisor} == {"one"} else None

    def times(self, factor: float) -> "Form":
        """A multiple of it."""
        return Form({name: factor * each for name, each in self.terms.items()}, self.divisor)


@dataclass(frozen=True)
class Band:
    """A comparison that holds only where the sum of its `terms` is above 0.

    Attributes
    ----------
    rules
        The rules that compute its parts.
    admits_edge, admits_flat
        Whether it also holds where that sum is 0, and where all samples in the window are equal.
    """

    window: Window
    terms: dict[str, float]
    rules: frozenset[Rule]
    admits_edge: bool
    admits_flat: bool

    @property
    def sigmas(self) -> float | None:
        """The least z-score at which it holds, if it tests one."""
        x, mean, distance, sd, one = self._factors
        slope = distance + abs(x)
        return -sd / slope if x == -mean and sd < 0 < slope and one <= 0 else None

    @property
    def is_rising_ceiling(self) -> bool:
        """Whether it holds only above a threshold that rises with the mean or the deviation."""
        x, mean, distance, sd, _ = self._factors
        return x > 0 and distance == 0 and max(mean, sd) <= 0 and min(mean, sd) < 0

    @property
    def _factors(self) -> list[float]:
        return [self.terms.get(name, 0) for name in ("x", "mean", "distance", "sd", "one")]


class _OtherShapeError(Exception):
    """The expression is no band around this window."""


def window_of(expr: ast.Expr) -> Window | None:
    """The window of a call that takes a mean or a standard deviation."""
    if not isinstance(expr, ast.Call) or expr.func.name not in (*_STATISTICS, "stdvar_over_time"):
        return None
    matrix = bare(expr.args[0])
    if isinstance(matrix, ast.MatrixSelector):
        inner, length = matrix.vector_selector, milliseconds(matrix.range)
        return Window(subject_of(inner), length, milliseconds(inner.offset), False)
    assert isinstance(matrix, ast.SubqueryExpr)
    offset = milliseconds(matrix.offset) + common_offset(matrix.expr)
    return Window(_subject(bare(matrix.expr)), milliseconds(matrix.range), offset, True)


def band_of(index: RuleIndex, rule: Rule, test: ast.BinaryExpr, window: Window) -> Band | None:
    """The comparison `test` in `rule` as a band around this window, if it is one."""
    reader, operator = _Reader(index, window, {rule}), str(test.op)
    try:
        left, right = reader.sides(test)
        excess = _sum(left, right.times(-1)).times(1 if operator[0] == ">" else -1)
    except (_OtherShapeError, RecursionError):
        return None
    admits_edge = operator.endswith("=")
    admits_flat = admits_edge and excess.divisor != "sd"
    return Band(window, excess.terms, frozenset(reader.rules), admits_edge, admits_flat)


def sole_writer(index: RuleIndex, expr: ast.Expr) -> Rule | None:
    """The recording rule whose expression a selector stands for, with its labels unchanged."""
    if not isinstance(expr, ast.VectorSelector) or not expr.name or expr.offset or expr.at:
        return None
    writers = index.writers(expr)
    return writers[0] if len(writers) == 1 and not writers[0].labels else None


def is_filter(expr: ast.Expr) -> bool:
    """Whether it is a comparison that drops what fails it."""
    if not isinstance(expr, ast.BinaryExpr) or str(expr.op) not in COMPARISONS:
        return False
    return not (expr.modifier and expr.modifier.return_bool)


@dataclass
class _Reader:
    index: RuleIndex
    window: Window
    rules: set[Rule]
    steps: int = 0

    def sides(self, expr: ast.BinaryExpr) -> tuple[Form, Form]:
        left, right = self.form(expr.lhs), self.form(expr.rhs)
        both_vary = left.constant is None and right.constant is None
        if both_vary and expr.modifier and expr.modifier.matching:
            raise _OtherShapeError  # The two sides may then come from different series.
        return left, right

    def form(self, expr: ast.Expr) -> Form:
        expr, self.steps = bare(expr), self.steps + 1
        if self.steps > _MOST_STEPS or getattr(expr, "at", None):
            raise _OtherShapeError
        if _subject(expr) == self.window.subject and not common_offset(expr):
            return Form({"x": 1})
        if writer := sole_writer(self.index, expr):
            self.rules.add(writer)
            return self.form(self.index.trees[writer])
        match expr:
            case ast.NumberLiteral():
                return Form({"one": expr.val})
            case ast.UnaryExpr():
                return self.form(expr.expr).times(-1)
            case ast.BinaryExpr() if is_filter(expr) and isinstance(expr.rhs, ast.NumberLiteral):
                return self.form(expr.lhs)
            case ast.BinaryExpr():
                return _arithmetic(str(expr.op), *self.sides(expr))
            case ast.Call() if expr.args:
                return self._call(expr, bare(expr.args[0]))
        raise _OtherShapeError

    def _call(self, expr: ast.Call, first: ast.Expr) -> Form:
        name = expr.func.name
        if name in _STATISTICS and window_of(expr) == self.window:
            return Form({_STATISTICS[name]: 1})
        is_variance = isinstance(first, ast.Call) and first.func.name == "stdvar_over_time"
        if name == "sqrt" and is_variance and window_of(first) == self.window:
            return Form({"sd": 1})
        if name in ("scalar", "vector") and (inner := self.form(first)).constant is not None:
            return inner
        if name == "abs":
            terms, divisor = self.form(first)
            if terms.keys() == {"x", "mean"} and terms["x"] == -terms["mean"]:
                return Form({"distance": abs(terms["x"])}, divisor)
        raise _OtherShapeError


def _subject(expr: ast.Expr) -> str:
    return subject_of(expr) if isinstance(expr, ast.VectorSelector) else timeless(expr)


def _arithmetic(operator: str, left: Form, right: Form) -> Form:
    if operator in ("+", "-"):
        return _sum(left, right.times(1 if operator == "+" else -1))
    if operator == "*" and left.constant is not None:
        return right.times(left.constant)
    if operator in ("*", "/") and right.constant:
        return left.times(right.constant if operator == "*" else 1 / right.constant)
    if operator == "/" and left.divisor == right.divisor == "one" and len(right.terms) == 1:
        [(name, factor)] = right.terms.items()
        if name in ("sd", "mean") and factor:
            return Form(left.times(1 / factor).terms, name)
    raise _OtherShapeError


def _sum(left: Form, right: Form) -> Form:
    if left.constant is not None:
        left = Form({right.divisor: left.constant}, right.divisor)
    elif right.constant is not None:
        right = Form({left.divisor: right.constant}, left.divisor)
    if left.divisor != right.divisor:
        raise _OtherShapeError
    terms = {x: left.terms.get(x, 0) + right.terms.get(x, 0) for x in left.terms | right.terms}
    return Form({name: each for name, each in terms.items() if each}, left.divisor)
