"""Options inside messages, spelled for Python or for the command line.

A message writes an option as ‹drift_budget›, or with a value as ‹learns=accepted›.
"""

import re
from collections.abc import Mapping
from typing import Any

_OPTION = re.compile(r"‹([a-z_]+)(?:=([^‹›]*))?›")
_LIKE_A_FLAG = re.compile("'?-[^0-9]")
_FLAGS = {
    "value_range": "range",
    "normal_label": "normal",
    "for_": "for",
    "signal_target": "target",
}
_KEYWORDS = {
    "range": "value_range",
    "target": "targets",
    "signal_target": "target",
    "details": ".details()",
    "report": ".to_html()",
    "json": ".to_dict()",
}


def as_flags(message: str) -> str:
    """The message as the command line and the JSON document give it.

    >>> as_flags("give ‹drift_budget› or ‹learns=accepted›")
    'give --drift-budget or --learns accepted'
    """

    def flag(match: re.Match[str]) -> str:
        name = _FLAGS.get(match[1], match[1]).replace("_", "-")
        if match[2] is None:
            return f"--{name}"
        return f"--{name}{'=' if _LIKE_A_FLAG.match(match[2]) else ' '}{match[2]}"

    return _OPTION.sub(flag, message)


def with_flags(value: Any) -> Any:
    """A document as plain JSON values, with `as_flags` applied to all its text."""
    if isinstance(value, Mapping):
        return {key: with_flags(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [with_flags(each) for each in value]
    return as_flags(value) if isinstance(value, str) else value


def as_keywords(message: str) -> str:
    """The message as Python gives it.

    >>> print(as_keywords("give ‹drift_budget›, ‹window=60› or ‹learns=accepted›"))
    give `drift_budget`, `window=60` or `learns='accepted'`
    """

    def keyword(match: re.Match[str]) -> str:
        name, value = _KEYWORDS.get(match[1], match[1]), match[2]
        if value is None:
            return f"`{name}`"
        is_literal = re.fullmatch(r"-?[\d.,]+(e[-+]?\d+)?|'.*'", value) and value not in ".,"
        return f"`{name}={value if is_literal else repr(value)}`"

    return _OPTION.sub(keyword, message)
