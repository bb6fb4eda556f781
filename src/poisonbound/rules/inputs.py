"""The rules and their history, from files or from a running Prometheus."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from poisonbound.families.rules.audit.binding import bound, subjects_in
from poisonbound.families.rules.audit.layout import Layout
from poisonbound.families.rules.audit.metrics import Metrics, read_metrics
from poisonbound.families.rules.reading.sources import Sources, rule_files
from poisonbound.families.rules.server.options import ServerOptions
from poisonbound.families.rules.signals.plan import Plan, plan_of
from poisonbound.files.reading import Reading
from poisonbound.files.source import paths_in
from poisonbound.rules.given import RuleOptions


@dataclass(frozen=True, eq=False)
class Inputs:
    """What an audit runs on.

    Attributes
    ----------
    rules
        The user's rules, or those of the server as the text of a rule file.
    given
        The user's options, with the server's settings for those that were left out.
    metrics
        The series, under the names by which the `plan` reads them.
    read_from
        The input files, which no output may replace.
    """

    rules: Sources | None
    given: RuleOptions
    plan: Plan
    metrics: Metrics
    read_from: tuple[Path, ...]


def read_inputs(
    rules: Sources | None,
    data: Any,
    given: RuleOptions,
    server: ServerOptions,
    alerts: Sequence[str],
    layout: Layout,
    reading: Reading,
    progress: Callable[[str], None] | None,
) -> Inputs:
    """Read the rules, and the history that the named `alerts`, or all, need."""
    files = (*rule_files(rules or ()), *paths_in(data), *server.files)
    if server.prometheus is not None:
        from poisonbound.rules.fetching import fetch, refuse_tables

        refuse_tables(data, layout)
        return Inputs(*fetch(rules, given, server, alerts, progress or (lambda _: None)), files)
    index, metrics = given.read(rules), read_metrics(data, layout, reading)
    plan = plan_of(index, alerts, set(subjects_in(metrics).values()))
    return Inputs(rules, given, plan, bound(metrics, plan, index), files)
