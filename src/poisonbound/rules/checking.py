"""``rules.check``: what can be told from the rules alone."""

from dataclasses import dataclass, replace
from pathlib import Path

from poisonbound.core.options import as_given, option, options_of, with_options
from poisonbound.families.rules.audit.settings import length
from poisonbound.families.rules.checks.problems import Problem, problems_in
from poisonbound.families.rules.reading.sources import Sources, rule_files
from poisonbound.families.rules.signals.exports import Signal
from poisonbound.families.rules.signals.plan import plan_of
from poisonbound.rules.given import RULES, RuleOptions
from poisonbound.rules.reviewable import Reviewable


@dataclass(frozen=True, repr=False)
class RulesCheck(Reviewable):
    """The `problems` in so many `alerts`, and the `signals` of those that are `learning`."""

    view = "rules.check:CheckView"
    marks = "marks:check_marks"

    problems: tuple[Problem, ...]
    signals: tuple[Signal, ...]
    alerts: int
    learning: int
    read_from: tuple[Path, ...] = ()


@with_options
def check(
    rules: Sources | None = option(None, RULES, as_given),
    *,
    scrape_interval: int | None = option(
        "DURATION",
        "The time between two samples of a metric. Default: that between two evaluations.",
        length,
    ),
    given: RuleOptions = options_of(RuleOptions),
) -> RulesCheck:
    """Find alerts that cannot fire or are easily blinded, and the queries that an audit needs.

    >>> z_score = "abs(cpu - avg_over_time(cpu[10m])) / stddev_over_time(cpu[10m])"
    >>> [problem.check for problem in check(expr=f"{z_score} > 3").problems]
    ['cannot-fire']
    """
    index = given.read(rules)
    problems = tuple(problems_in(index, scrape_interval, given.version))
    plan = plan_of(index)
    learning = sum(bool(reads.learned) for reads in plan.reads.values())
    signals = tuple(_as_scraped(x, scrape_interval) for x in plan.signals) if learning else ()
    return RulesCheck(problems, signals, len(index.alerts), learning, (*rule_files(rules or ()),))


def _as_scraped(signal: Signal, scrape_interval: int | None) -> Signal:
    """An expression can change with every scrape, so that is the pace at which to export it."""
    if signal.is_expression and signal.interval and scrape_interval:
        return replace(signal, interval=min(signal.interval, scrape_interval))
    return signal
