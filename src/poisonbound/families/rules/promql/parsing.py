"""Parse a rule's expression, and refuse one that is too large to parse safely."""

import re
from datetime import timedelta
from itertools import accumulate

import promql_parser
from promql_parser import Expr, Function, ValueType

from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_PROMQL_LENGTH, MAX_PROMQL_NESTING, MAX_PROMQL_OPERATORS
from poisonbound.families.rules.groups import Rule

_TEXT = re.compile(r""""(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|`[^`]*`?|#[^\r\n]*""", re.DOTALL)
_MATCHERS = re.compile(r"\{[^{}]*\}")
_OPERATOR = re.compile(r"[-+*/%^\[@]|[<>=!]=?|(?<![a-z_])(?:and|or|unless|atan2)(?![a-z_])", re.I)

# The parser knows this function only by its name in Prometheus 3.
promql_parser.register_extra_functions(
    [
        Function(
            "holt_winters", [ValueType.Matrix, ValueType.Scalar, ValueType.Scalar], ValueType.Vector
        )
    ]
)


def parse(rule: Rule) -> Expr:
    """The syntax tree of the rule's expression.

    >>> parse(Rule("Odd", "cpu >", True, file="cpu.yml", line=7))  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    poisonbound.core.errors.InputError: cpu.yml:7: cannot parse the expression of 'Odd': ...
    """
    try:
        _check_size(rule.expr)
        return promql_parser.parse(_TEXT.sub(_without_backticks, rule.expr))
    except (ValueError, OverflowError) as error:
        place = f"{rule.place}: " if rule.place else ""
        message = f"{place}cannot parse the expression of {rule.name!r}: {error}"
        raise InputError(message) from error


def milliseconds(duration: timedelta | None) -> int:
    """A duration of the syntax tree, where None stands for 0."""
    return duration // timedelta(milliseconds=1) if duration else 0


def with_subquery_steps(expr: str, step: str) -> str:
    """The expression with this step in each subquery that states none."""
    code = re.compile(rf"{_TEXT.pattern}|(?P<step>:\s*\])", re.DOTALL)
    return code.sub(lambda found: f":{step}]" if found["step"] else found[0], expr)


def _check_size(expr: str) -> None:
    """Together these limits bound the depth of the tree, on which the parser recurses."""
    if len(expr) > MAX_PROMQL_LENGTH:
        excess = f"is longer than {MAX_PROMQL_LENGTH:,} characters"
    else:
        code = _MATCHERS.sub(" ", _TEXT.sub(" ", expr))
        depth = max(accumulate((c == "(") - (c == ")") for c in code), default=0)
        if depth > MAX_PROMQL_NESTING:
            excess = f"nests parentheses more than {MAX_PROMQL_NESTING} deep"
        elif len(_OPERATOR.findall(code)) > MAX_PROMQL_OPERATORS:
            excess = f"has more than {MAX_PROMQL_OPERATORS} operators and ranges"
        else:
            return
    raise ValueError(f"it {excess}; split it into recording rules")


def _without_backticks(text: re.Match[str]) -> str:
    """Backticks quote raw text in Prometheus, but the parser looks for escapes between them."""
    if len(text[0]) < 2 or not text[0][0] == text[0][-1] == "`":
        return text[0]
    raw = text[0][1:-1]
    return '"' + raw.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
