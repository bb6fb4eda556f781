"""Label sets, and the RE2 patterns that match and rewrite them."""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any

import re2

from poisonbound.core.limits import MAX_LABEL_LENGTH
from poisonbound.families.rules.graph import Labels
from poisonbound.families.rules.promql.nodes import UnsupportedError

NAME = "__name__"
_REFERENCE = re.compile(r"\$(?:\$|(\w+)|\{(\w+)\})")


def only(labels: Labels, names: Collection[str]) -> Labels:
    return tuple([pair for pair in labels if pair[0] in names])


def without(labels: Labels, names: Collection[str] = (NAME,)) -> Labels:
    return tuple([pair for pair in labels if pair[0] not in names])


def updated(labels: Labels, changes: Mapping[str, str]) -> Labels:
    """An empty value removes its label."""
    if any(len(value) > MAX_LABEL_LENGTH for value in changes.values()):
        raise UnsupportedError(f"it makes a label of more than {MAX_LABEL_LENGTH:,} characters")
    return tuple(sorted([pair for pair in {**dict(labels), **changes}.items() if pair[1]]))


def written(labels: Labels) -> str:
    """The series as PromQL writes it, for messages."""
    pairs = ", ".join(f"{name}={value!r}" for name, value in without(labels))
    return dict(labels).get(NAME, "") + (f"{{{pairs}}}" if pairs or not labels else "")


@lru_cache(maxsize=1024)
def pattern(text: str, version: int) -> Any:
    """Use it with ``fullmatch``. A dot matches a newline from Prometheus 3 on."""
    options = re2.Options()
    options.dot_nl, options.log_errors = version >= 3, False
    try:
        return re2.compile(text, options)
    except re2.error as error:
        raise UnsupportedError(f"{text!r} is not a valid RE2 pattern") from error


def expanded(template: str, match: Any) -> str:
    """Fill in ``$1``, ``${name}`` and ``$$`` as Go does, where an unknown group is empty."""
    groups = {str(at): text for at, text in enumerate((match.group(0), *match.groups()))}
    groups |= match.groupdict()
    return _REFERENCE.sub(
        lambda found: "$" if found[0] == "$$" else groups.get(found[1] or found[2]) or "", template
    )
