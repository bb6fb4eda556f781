"""The rules, settings and history of a running Prometheus."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from poisonbound.core.errors import InputError
from poisonbound.families.rules.audit.binding import bound
from poisonbound.families.rules.audit.layout import Layout
from poisonbound.families.rules.audit.metrics import Metrics
from poisonbound.families.rules.graph import LOOKBACK
from poisonbound.families.rules.groups import Rule
from poisonbound.families.rules.reading.sources import Sources
from poisonbound.families.rules.server.client import connected
from poisonbound.families.rules.server.history import History
from poisonbound.families.rules.server.options import ServerOptions
from poisonbound.families.rules.server.pages import Pager
from poisonbound.families.rules.server.status import Timing, rules_of, timing_of, version_of
from poisonbound.families.rules.signals.plan import Plan, plan_of
from poisonbound.families.rules.signals.syntax import duration
from poisonbound.rules.given import RuleOptions


def refuse_tables(data: Any, layout: Layout) -> None:
    """A server names its own series and times."""
    if data is not None and not (isinstance(data, list | tuple) and not data):
        raise InputError("give ‹data› or ‹prometheus›, not both")
    for name, value in vars(layout).items():
        if value and name != "absent":
            raise InputError(f"‹{name}› goes with ‹data›, and not with ‹prometheus›")


def fetch(
    rules: Sources | None,
    given: RuleOptions,
    server: ServerOptions,
    alerts: Sequence[str],
    progress: Callable[[str], None],
) -> tuple[Sources | None, RuleOptions, Plan, Metrics]:
    """The rules, the options as the server fills them in, the plan, and its series."""
    now, errors = int(time.time()) * 1000, dict[str, str]()
    with connected(server, progress) as client:
        progress("Asking the server for its settings")
        version, timing = given.prometheus_version or version_of(client), timing_of(client)
        given = replace(
            given,
            prometheus_version=version,
            evaluation_interval=given.evaluation_interval or timing.evaluation_interval,
            query_offset=timing.query_offset or 0,
        )
        if not rules and given.expr is None:
            rules, errors = rules_of(client)
        plan = plan_of(index := given.read(rules), alerts)
        # An expression has values for some minutes past its last sample, which would be made up.
        pager = Pager(client, min(server.end or now, now))
        history = History(pager, plan, index, server.scrape_interval or timing.scrape_interval)
        metrics, used = history.fetch(server.history)
    notes, doubts = (*metrics.notes, *_guesses(given)), tuple(_doubts(timing, errors, used))
    return rules, given, plan, bound(replace(metrics, notes=notes, doubts=doubts), plan, index)


def _guesses(given: RuleOptions) -> Iterator[str]:
    if given.prometheus_version is None:
        yield (
            f"The server names no version of Prometheus, so {given.version} is assumed. Give "
            "‹prometheus_version› if its rules run as in another."
        )
    if given.evaluation_interval is None:
        yield (
            "The server does not tell its evaluation interval, so 1m is assumed where the rules "
            "state none. Give ‹evaluation_interval› if it is another."
        )


def _doubts(timing: Timing, errors: Mapping[str, str], used: Sequence[Rule]) -> Iterator[str]:
    if timing.lookback not in (None, LOOKBACK):
        yield (
            f"The server keeps a sample current for {duration(timing.lookback or 0)} (its "
            f"query.lookback-delta), and the floors are proved for {duration(LOOKBACK)}."
        )
    for name in dict.fromkeys(rule.name for rule in used if rule.name in errors):
        yield f"The server fails to evaluate {name}, so that rule protects nothing: {errors[name]}"
