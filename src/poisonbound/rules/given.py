"""The options that say which rules are meant, and how Prometheus runs them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from poisonbound.core.errors import InputError
from poisonbound.core.numbers import Number
from poisonbound.core.options import OptionGroup, option
from poisonbound.families.rules.audit.settings import length
from poisonbound.families.rules.groups import DEFAULT_INTERVAL, Group
from poisonbound.families.rules.reading.rule_text import RuleText
from poisonbound.families.rules.reading.sources import Sources, read_groups
from poisonbound.families.rules.signals.recordings import RuleIndex

__all__ = ["RULES", "RuleOptions", "RuleText"]

RULES = "A rule file, a PrometheusRule manifest, a folder or a `RuleText`, or a list of them."
DATA = "The history: a table with times, a saved reply of Prometheus or a data frame, or a list."


def _major_version(given: Number, name: str) -> int:
    if (major := str(given).partition(".")[0]) not in ("2", "3"):
        raise InputError(f"{name} must be 2 or 3, not {given!r}")
    return int(major)


@dataclass(frozen=True)
class RuleOptions(OptionGroup):
    """Durations are in milliseconds once they are read. A server may fill in what is None."""

    title = "The rules"

    expr: str | None = option("PROMQL", "One alert's expression, in place of rule files.")
    for_: str | None = option("DURATION", "How long that alert is pending before it fires.")
    evaluation_interval: int | None = option(
        "DURATION",
        "Prometheus's global setting, for groups and subqueries that state no interval. "
        "Default: 1m, unless a server tells.",
        length,
    )
    prometheus_version: int | None = option(
        "2|3",
        "The major version. A range includes its early end in 2, and not in 3. "
        "Default: 3, unless a server tells.",
        _major_version,
    )
    query_offset: int = 0
    """A server's ``rule_query_offset``, for the groups that state none."""

    @property
    def version(self) -> int:
        """The major version that the rules are run as."""
        return self.prometheus_version or 3

    @property
    def interval(self) -> int:
        """How often a group that states no interval is evaluated."""
        return self.evaluation_interval or DEFAULT_INTERVAL

    def read(self, rules: Sources | None) -> RuleIndex:
        """The rules, parsed."""
        return self.indexed(read_groups(rules or (), self.expr, self.for_, self.interval))

    def indexed(self, groups: Sequence[Group]) -> RuleIndex:
        """The same for groups that are read already."""
        return RuleIndex(
            [replace(each, query_offset=each.query_offset or self.query_offset) for each in groups]
        )
