"""``rules.audit``: from rules and a history to floors, attacks and a gate."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from poisonbound.auditing.workers import Workers
from poisonbound.core.options import as_given, callback, option, options_of, with_options
from poisonbound.families.rules.audit.layout import Layout
from poisonbound.families.rules.audit.settings import Settings
from poisonbound.families.rules.reading.sources import Sources
from poisonbound.families.rules.server.options import ServerOptions
from poisonbound.files.reading import Reading
from poisonbound.rules.given import DATA, RULES, RuleOptions

if TYPE_CHECKING:
    from poisonbound.rules.results import RulesAudit


@with_options
def audit(
    rules: Sources | None = option(None, RULES, as_given),
    *,
    data: Any = option(None, DATA, as_given),
    given: RuleOptions = options_of(RuleOptions),
    settings: Settings = options_of(Settings),
    alert: Sequence[str] = option("NAME", "Consider only this alert.", repeatable=True),
    layout: Layout = options_of(Layout),
    server: ServerOptions = options_of(ServerOptions),
    workers: Workers = options_of(Workers),
    reading: Reading = options_of(Reading),
    progress: Callable[[str], None] | None = callback("Called with each stage of the work."),
    precheck: Callable[[Any], None] | None = callback(
        "Called with each series before any is audited. It may raise to stop the audit."
    ),
) -> "RulesAudit":
    """Tell how long an intruder needs to move a metric to a target with no alert firing.

    >>> import polars as pl
    >>> cpu = pl.DataFrame({"time": range(0, 7200, 60), "cpu": 20.0})
    >>> found = audit(expr="cpu > 2 * cpu offset 1h", data=cpu, target=60, starts=1)
    >>> lead = found.signals[0].weakest.lead
    >>> lead.floor, lead.attack
    (60, 60)
    """
    from poisonbound.rules.inputs import read_inputs
    from poisonbound.rules.running import audit_plan

    read = read_inputs(rules, data, given, server, alert, layout, reading, progress)
    version = read.given.version
    found = audit_plan(
        read.plan, read.metrics, settings, version, layout.absent, workers, progress, precheck
    )
    return replace(found, read_from=read.read_from)
