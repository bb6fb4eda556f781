"""Audit each series that a plan covers, and gather the outcomes."""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from poisonbound.auditing.workers import Workers
from poisonbound.core.errors import InputError
from poisonbound.families.request import Progress
from poisonbound.families.rules.audit.coverage import coverage_of
from poisonbound.families.rules.audit.findings import audit_series, proved_lead
from poisonbound.families.rules.audit.metrics import Metrics
from poisonbound.families.rules.audit.results import Outcome, Skipped
from poisonbound.families.rules.audit.series import Series
from poisonbound.families.rules.audit.settings import Settings
from poisonbound.families.rules.audit.young_series import excused, way_through
from poisonbound.families.rules.signals.plan import Plan
from poisonbound.families.rules.signals.syntax import duration
from poisonbound.rules.results import RulesAudit, SignalAudit

_PARTIAL = "The data is a partial reply, so samples may be missing. Run the query again."
_COVERED = " The gate does not rest on that term: other alerts meet it by themselves."
_LOST = "its worker process kept dying, perhaps for lack of memory"


def audit_plan(
    plan: Plan,
    metrics: Metrics,
    settings: Settings,
    version: int,
    absent: Sequence[str],
    workers: Workers,
    progress: Progress | None,
    precheck: Callable[[Series], None] | None = None,
) -> RulesAudit:
    """Audit rules that are read already, on series that are bound to them."""
    coverage = coverage_of(plan, metrics, version, absent)
    if precheck:
        for series in coverage.series:
            precheck(series)
    allowed = excused(coverage.series, settings.allow_young)
    audited = [x for x in coverage.series if not (x in allowed and x.is_too_young)]
    outcomes = dict(_outcomes(audited, settings, workers, progress))
    hints = way_through(coverage.series)
    signals, skipped, own_doubts = list[SignalAudit](), list(coverage.skipped), list[str]()
    for series in coverage.series:
        if isinstance(outcome := outcomes.get(series), Outcome):
            signals.append(SignalAudit(series, outcome.backtest, outcome.findings, outcome.starts))
            hint = hints.get(series, "") * series.is_too_young
            own_doubts += (f"{said.removesuffix('.')}{hint}." for said in outcome.doubts)
        else:
            names = dict.fromkeys(each.rule.name for each in series.graph.alerts)
            reason = outcome + hints.get(series, "") if outcome else _too_young(series)
            skipped += [Skipped(name, reason, bool(outcome), series.title) for name in names]
    if not signals:
        raise InputError(_nothing_audited(skipped))
    signals.sort(key=lambda signal: signal.rank(signal.weakest))
    young = [x.series for x in signals if x.series.needed.whole > x.series.needed.usable]
    young = [series for series in young if series not in allowed]
    covered = [series for series in young if _is_covered(series, settings)]
    uncovered = set(young).difference(covered)
    doubts = [*[_PARTIAL] * metrics.partial, *coverage.doubts]
    doubts += _short_histories((series for series in young if series in uncovered), hints)
    doubts += [*own_doubts, *metrics.doubts]
    notes = [*metrics.notes, *coverage.notes]
    notes += (said + _COVERED for said in _short_histories(covered, {}))
    notes += _short_histories((x.series for x in signals if x.series in allowed), {})
    found = tuple(signals), tuple(skipped), tuple(doubts), tuple(notes)
    return RulesAudit(*found, settings, version, plan.groups, tuple(allowed))


def _outcomes(
    many: Sequence[Series], settings: Settings, workers: Workers, progress: Progress | None
) -> Iterator[tuple[Series, Outcome | str]]:
    if len(many) <= 1:
        yield from ((series, audit_series(settings, progress, series)) for series in many)
        return
    work = partial(audit_series, settings, None)
    for done, (series, outcome) in enumerate(workers.map(work, many), 1):
        if progress:
            progress(f"Audited {done:,} of {len(many):,} series")
        yield series, outcome or f"for {series.title}, {_LOST}"


def _is_covered(series: Series, settings: Settings) -> bool:
    """Whether the alerts that have all the history they need meet the gate by themselves."""
    parts = {x: series.only(partial(operator.is_, x)) for x in series.graph.alerts}
    whole = {x for x, part in parts.items() if part.needed.whole <= series.needed.usable}
    if not whole or settings.min_lead is None:
        return False
    asked = replace(settings, max_lead=settings.min_lead)
    return proved_lead(series, series.only(whole.__contains__), asked) >= settings.min_lead


def _too_young(series: Series) -> str:
    return (
        f"{series.youngest} has only {series.age_in_words} of history, "
        "so nothing is proved about it, as ‹allow_young› permits"
    )


def _short_histories(young: Iterable[Series], hints: Mapping[Series, str]) -> Iterator[str]:
    kinds = {(x.signal.alerts, x.needed): hints.get(x, "") for x in young}
    for (alerts, needed), hint in kinds.items():
        yield (
            f"A term of {' or '.join(alerts)} looks back {duration(needed.whole)}, further than "
            "the data goes, so the floors hold only for a series this young. Export at least that "
            f"much history{hint}."
        )


def _nothing_audited(skipped: Sequence[Skipped]) -> str:
    if own := [each.reason for each in skipped if each.series]:
        return own[0]
    reasons = [f"{each.alert}: {each.reason}" for each in skipped]
    more = f"; and {len(reasons) - 3:,} more" * (len(reasons) > 3)
    return f"no alert could be audited. {'; '.join(reasons[:3])}{more}"
