"""Rules as their files state them. Durations are in milliseconds, as in Prometheus."""

from collections.abc import Mapping
from dataclasses import dataclass, field

DEFAULT_INTERVAL = 60_000


@dataclass(frozen=True, eq=False)
class Rule:
    """An alerting or a recording rule. `line` is that of its expression, from 1."""

    name: str
    expr: str
    is_alert: bool
    pending: int = 0
    """The rule's ``for``."""
    keep_firing: int = 0
    labels: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, str] = field(default_factory=dict)
    file: str = ""
    line: int = 0
    disabled: frozenset[str] = frozenset()
    """The checks that a comment switches off for this rule."""

    @property
    def place(self) -> str:
        """Where the rule stands, as messages give it."""
        return f"{self.file}:{self.line}" if self.line else self.file


@dataclass(frozen=True, eq=False)
class Group:
    """Rules that Prometheus evaluates in order, once in each `interval`."""

    name: str
    rules: tuple[Rule, ...]
    interval: int = DEFAULT_INTERVAL
    query_offset: int = 0
    limit: int = 0
    """Prometheus drops the results of a rule that gives more series than this. 0 is no limit."""
    default_step: int = DEFAULT_INTERVAL
    """The step of a subquery that states none: the server's ``evaluation_interval``."""
