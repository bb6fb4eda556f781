"""Whether a computed signal can be NaN although all that it is computed from is finite."""

import math
import re
from collections.abc import Sequence

import promql_parser as ast

from poisonbound.families.rules.signals.recordings import RuleIndex, name_of
from poisonbound.families.rules.signals.syntax import bare, parts

EMPTY_SUMMARY = "a summary's quantile is NaN when nothing is observed"
_ALWAYS_DEFINED = re.compile(
    r"abs|absent|ceil|changes|clamp.*|deriv|floor|i?delta|i?rate|increase|label_.*|predict_linear"
    r"|resets|sgn|sort.*|time|vector|.*_over_time"
)


def nan_source(index: RuleIndex, trees: Sequence[ast.Expr]) -> str:
    """Why one of these expressions can be NaN, in words that follow "as", or nothing."""
    own = [part for tree in trees for part in parts(tree)]
    read = (x for part in own if isinstance(part, ast.VectorSelector) for x in index.writers(part))
    inner = [part for rule in index.needed(read) for part in parts(index.trees[rule])]
    return next(filter(None, (_of_part(index, part) for part in (*own, *inner))), "")


def _of_part(index: RuleIndex, part: ast.Expr) -> str:
    match part:
        case ast.BinaryExpr() if str(part.op) in ("/", "%"):
            divisor = bare(part.rhs)
            is_constant = isinstance(divisor, ast.NumberLiteral) and divisor.val
            return "" if is_constant else "it is a ratio, which is 0/0 when there is no traffic"
        case ast.BinaryExpr() if str(part.op) == "^":
            return "it takes a power"
        case ast.NumberLiteral() if not math.isfinite(part.val):
            return "it is computed from a number that is not finite"
        case ast.Call() if not _ALWAYS_DEFINED.fullmatch(part.func.name):
            return f"{part.func.name}() can give one"
        case ast.VectorSelector() if any(x.name == "quantile" for x in part.matchers.matchers):
            return EMPTY_SUMMARY
        case ast.VectorSelector() if ":" in name_of(part) and not index.writers(part):
            return f"{name_of(part)} comes from a recording rule that was not given"
    return ""
