"""Walking and printing PromQL. The parser's own printer loses escapes and subquery steps."""

import json
import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import promql_parser as ast

from poisonbound.families.rules.promql.parsing import milliseconds

SET_OPERATORS = ("and", "or", "unless")
COMPARISONS = (">", ">=", "<", "<=", "==", "!=")

_UNITS = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
_MATCH = {"Equal": "=", "NotEqual": "!=", "Re": "=~", "NotRe": "!~"}
_SIDES = {"ManyToOne": "group_left", "OneToMany": "group_right"}


def children(expr: ast.Expr) -> list[ast.Expr]:
    """The subexpressions, from left to right."""
    match expr:
        case ast.BinaryExpr():
            return [expr.lhs, expr.rhs]
        case ast.AggregateExpr():
            return [expr.expr] if expr.param is None else [expr.param, expr.expr]
        case ast.ParenExpr() | ast.UnaryExpr() | ast.SubqueryExpr():
            return [expr.expr]
        case ast.MatrixSelector():
            return [expr.vector_selector]
        case ast.Call():
            return list(expr.args)
    return []


def parts(expr: ast.Expr) -> list[ast.Expr]:
    """The expression and all that it contains, outermost first."""
    found = [expr]
    for part in found:
        found += children(part)
    return found


def bare(expr: ast.Expr) -> ast.Expr:
    """Without its outer parentheses."""
    while isinstance(expr, ast.ParenExpr):
        expr = expr.expr
    return expr


def common_offset(expr: ast.Expr) -> int:
    """The largest offset that can be moved from all the selectors to the whole expression."""
    offsets, waiting = [], [expr]
    while waiting:
        part = waiting.pop()
        if isinstance(part, ast.VectorSelector | ast.SubqueryExpr):
            offsets.append(0 if part.at else milliseconds(part.offset))
        elif isinstance(part, ast.Call) and (not part.args or part.func.name == "timestamp"):
            return 0
        else:
            waiting += children(part)
    return min(offsets, default=0)


def timeless(expr: ast.Expr) -> str:
    """The text of an expression without its common offset, which identifies what it measures.

    >>> timeless(ast.parse("(sum by (job) (rate(hits{code='200'}[300s] offset 1w)))"))
    'sum by (job) (rate(hits{code="200"}[5m]))'
    """
    return Printer().text(bare(expr), common_offset(expr))


def duration(length: int) -> str:
    """Milliseconds as PromQL writes them.

    >>> duration(5_400_000), duration(0)
    ('1h30m', '0s')
    """
    text, rest = "-" * (length < 0), abs(length)
    for unit, size in _UNITS.items():
        count, rest = divmod(rest, size)
        text += f"{count}{unit}" if count else ""
    return text or "0s"


def offset_text(offset: int) -> str:
    """The modifier that looks this far back, if any is needed."""
    return f" offset {duration(offset)}" if offset else ""


def string(text: str) -> str:
    """A PromQL string, whose escapes include those of JSON."""
    return json.dumps(text, ensure_ascii=False)


def label(name: str) -> str:
    """A label's name, in quotes if PromQL needs them."""
    return name if re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_]*", name) else string(name)


@dataclass(frozen=True)
class Printer:
    """`replace` may give other text for a subexpression."""

    replace: Callable[[ast.Expr], str | None] = lambda _: None

    def text(self, expr: ast.Expr, shift: int = 0) -> str:
        """The expression, with `shift` taken off the offsets that are outside any subquery."""
        if (replaced := self.replace(expr)) is not None:
            return replaced
        if isinstance(expr, ast.MatrixSelector):
            inner, length = expr.vector_selector, duration(milliseconds(expr.range))
            return f"{selector_text(inner)}[{length}]{_modifiers(inner, shift)}"
        if isinstance(expr, ast.SubqueryExpr):
            step = milliseconds(expr.step)
            window = f"{duration(milliseconds(expr.range))}:{duration(step) if step else ''}"
            # What replaces the inner expression may end in an offset.
            text = self.text(expr.expr)
            text = f"({text})" if re.search(r" offset \S+$", text) else text
            return f"{text}[{window}]{_modifiers(expr, shift)}"
        return _joined(expr, [self.text(child, shift) for child in children(expr)], shift)


def _joined(expr: ast.Expr, inner: list[str], shift: int) -> str:
    match expr:
        case ast.VectorSelector():
            return selector_text(expr) + _modifiers(expr, shift)
        case ast.NumberLiteral():
            return "NaN" if math.isnan(expr.val) else repr(expr.val).removesuffix(".0")
        case ast.StringLiteral():
            return string(expr.val)
        case ast.UnaryExpr():
            return f"-{inner[0]}"
        case ast.BinaryExpr():
            return f"{inner[0]} {expr.op}{_matching(expr.modifier)} {inner[1]}"
        case ast.Call():
            return f"{expr.func.name}({', '.join(inner)})"
        case ast.AggregateExpr() if expr.modifier:
            word = "by" if expr.modifier.type == ast.AggModifierType.By else "without"
            return f"{expr.op} {word} {_names(sorted(expr.modifier.labels))} ({', '.join(inner)})"
        case ast.AggregateExpr():
            return f"{expr.op}({', '.join(inner)})"
    return f"({inner[0]})"


def selector_text(expr: ast.VectorSelector) -> str:
    """The name and the matchers, without ``offset`` and ``@``."""
    matchers = sorted(
        f"{label(each.name)}{_MATCH[_member(each.op)]}{string(each.value)}"
        for each in expr.matchers.matchers
    )
    return (expr.name or "") + (f"{{{', '.join(matchers)}}}" if matchers else "")


def _modifiers(expr: ast.VectorSelector | ast.SubqueryExpr, shift: int) -> str:
    at = ""
    if expr.at is not None:
        at = (
            f" @ {expr.at.at.timestamp()}"
            if expr.at.at
            else f" @ {_member(expr.at.type).lower()}()"
        )
    return at + offset_text(milliseconds(expr.offset) - shift)


def _matching(modifier: ast.BinModifier | None) -> str:
    if modifier is None:
        return ""
    text = " bool" * modifier.return_bool
    if modifier.matching:
        word = "on" if modifier.matching.type == ast.LabelModifierType.Include else "ignoring"
        text += f" {word} {_names(modifier.matching.labels)}"
    if side := _SIDES.get(_member(modifier.card)):
        text += f" {side} {_names(modifier.group_labels or ())}"
    return text


def _names(names: Iterable[str]) -> str:
    return f"({', '.join(map(label, names))})"


def _member(value: object) -> str:
    """The name of a member of one of the parser's enumerations, which cannot be hashed."""
    return str(value).rpartition(".")[2]
