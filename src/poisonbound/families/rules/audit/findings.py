"""Audit one series: the backtest, a floor from every start, and a replayed attack."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np

from poisonbound.core.errors import InputError, require_floor_holds
from poisonbound.families.request import Progress
from poisonbound.families.rules import reference
from poisonbound.families.rules.attacks.scene import samples_with
from poisonbound.families.rules.attacks.search import RuleAttack, shortest_attack
from poisonbound.families.rules.audit.doubts import doubts_of
from poisonbound.families.rules.audit.faults import faults_of
from poisonbound.families.rules.audit.results import Finding, Firings, Lead, Outcome, Shortcut
from poisonbound.families.rules.audit.series import ANY, IN_RANGE, Series, sent_levels
from poisonbound.families.rules.audit.settings import Settings
from poisonbound.families.rules.audit.weakest_start import StartSearch, lead_of
from poisonbound.families.rules.backtest import AlertHistory, backtest
from poisonbound.families.rules.bounds.lead_floor import lead_floor
from poisonbound.families.rules.question import Fault, Question

_FIRST_TRIES = 24
"""The starts among which one must be found that is not in the middle of an incident."""
_SPOT_CHECK = 100
"""Where the floor rules out every lead looked for, attacks of up to this length still test it."""


def audit_series(settings: Settings, progress: Progress | None, series: Series) -> Outcome | str:
    """The outcome, or why there is none."""
    try:
        series.require_usable()
        series.longest(settings)
        pairs = [
            [series.question(settings, target, attacker) for attacker in (ANY, IN_RANGE)]
            for target in settings.targets
        ]
    except InputError as error:
        return error.message
    findings = list[Finding]()
    for wide, narrow in pairs:
        free = _finding(ANY, wide, series, settings, progress)
        if (wide.low, wide.high) == (narrow.low, narrow.high):
            bounded = replace(free, attacker=IN_RANGE)
        else:
            # A floor for any attacker holds within the range, so no other start can be weaker.
            tried = replace(settings, starts=1) if free.lead.is_beyond_search else settings
            free, bounded = _reconciled(free, _finding(IN_RANGE, narrow, series, tried, progress))
        if free.lead.floor is None or free.lead.floor >= series.gated_lead(settings):
            free = replace(free, shortcut=_shortcut(series, settings, wide))
        findings += [free, bounded]
    first = min(int(samples.times[0]) for samples in series.history.values())
    past = backtest(series.graph, series.history, first, int(series.samples.times[-1])).alerts
    counts = _firings(past, first + series.needed.usable)
    starts = series.starts(settings.starts) if settings.starts else series.every_start
    return Outcome(counts, tuple(findings), len(starts), doubts_of(series, findings, past))


def proved_lead(series: Series, part: Series, settings: Settings) -> float:
    """The least floor of attacker ``any`` in milliseconds, faults included, from only `part`."""
    longest, faults = series.longest(settings), faults_of(series, settings)
    questions = (replace(part.question(settings, x, ANY), faults=faults) for x in settings.targets)
    searches = (StartSearch(question, longest) for question in questions)
    found = (_searched(series, settings, x, series.gated_lead(settings)) for x in searches)
    return min(lead_of(each.weakest[1]) for each in found) * series.interval


def _firings(past: Sequence[AlertHistory], warm: int) -> dict[str, Firings]:
    """An alert with several instances on the series counts each."""
    counts: dict[str, Firings] = {}
    for each in past:
        name, early = each.alert.rule.name, each.ticks < warm
        own = each.firing.sum(), each.episodes, each.firing[early].sum(), len(each.ticks)
        counts[name] = Firings(*np.add(own, counts.get(name, 0)).tolist())
    return counts


def _searched(
    series: Series, settings: Settings, search: StartSearch, needed: int, *, sharpens: bool = False
) -> StartSearch:
    """Cover the starts that the settings ask for, and try to prove a lead of `needed`."""
    starts = series.starts(settings.starts or _FIRST_TRIES)
    search.try_each(starts, until_one_counts=not settings.starts)
    if not settings.starts:
        search.cover(series.every_start, needed, sharpens=sharpens)
    return search


def _shortcut(series: Series, settings: Settings, asked: Question) -> Shortcut | None:
    """The faults that keep the gate's lead from being proved, if any do."""
    faults, needed = faults_of(series, settings), series.gated_lead(settings)
    if not (faults and needed):
        return None
    search = StartSearch(replace(asked, faults=faults), needed)
    weakest, proved = _searched(series, settings, search, needed).weakest
    if proved.floor is None or proved.floor >= needed:
        return None
    alone = {x: lead_floor(replace(weakest, faults=frozenset([x])), longest=needed) for x in faults}
    causes = [x for x in alone if lead_of(alone[x]) < needed and not alone[x].blocked]
    return Shortcut(tuple(x for x in Fault if x in (causes or faults)), proved.floor)


def _finding(
    attacker: str, asked: Question, series: Series, settings: Settings, progress: Progress | None
) -> Finding:
    def show(stage: str) -> None:
        if progress:
            progress(f"Target {asked.target:g}, attacker {attacker}: {stage}")

    longest, needed = series.longest(settings), series.gated_lead(settings) * (attacker == ANY)
    search = _searched(series, settings, StartSearch(asked, longest, show), needed, sharpens=True)
    floors, weakest, proved = search.floors, search.start, search.weakest[1]
    lead = Lead(**asdict(proved), attack=None, longest=longest, single=floors[weakest].floor)
    found = Finding(attacker, asked.target, asked.hold, weakest, asked.low, asked.high, lead)
    longest = min(longest, _SPOT_CHECK) if lead.is_beyond_search or lead.blocked else longest
    for start in dict.fromkeys([weakest, next(iter(floors))]):
        if start != weakest and lead_of(floors[start]) > longest:
            break
        show("searching for an attack")
        question, own = replace(asked, start=start), floors[start]
        if attack := shortest_attack(question, longest=longest, hint=own.floor):
            _replay(question, attack)
            for claim in (own, proved):
                require_floor_holds(claim.floor, attack.lead, unreachable=claim.unreachable)
            found = replace(found, start=start, values=attack.values, strategy=attack.strategy)
            found, longest = replace(found, lead=replace(lead, attack=attack.lead)), attack.lead - 1
    return found


def _reconciled(free: Finding, bounded: Finding) -> tuple[Finding, Finding]:
    """An attack within the range is open to any attacker, and a floor for any holds within it."""
    wide, narrow = free.lead, bounded.lead
    if narrow.attack is not None:
        require_floor_holds(wide.floor, narrow.attack, unreachable=wide.unreachable)
        if wide.attack is None or narrow.attack <= wide.attack:
            free = replace(free, start=bounded.start, values=bounded.values)
            free = replace(
                free, strategy=bounded.strategy, lead=replace(wide, attack=narrow.attack)
            )
    if narrow.floor is not None and (wide.floor is None or wide.floor > narrow.floor):
        bounded = replace(bounded, lead=replace(wide, attack=narrow.attack))
    return free, bounded


def _replay(question: Question, attack: RuleAttack) -> None:
    """Stop unless the attack keeps to the question, and the plain evaluator finds it silent."""
    sent = sent_levels(question, attack.values)
    # A counter's increments are differences of large totals.
    slack = question.is_counter * 4000 * np.spacing(abs(attack.values).max()) / question.interval
    keeps_to_it = (
        len(sent) == attack.lead + question.hold
        and ((question.low - slack <= sent) & (sent <= question.high + slack)).all()
        and (abs(sent[attack.lead :] - question.target) <= slack).all()
    )
    samples = samples_with(question, attack.values)
    span = question.first_evaluation, question.end(attack.lead)
    firing = reference.evaluate(question.graph, samples, *span, since=question.start).firing
    if not keeps_to_it or any(flags.any() for flags in firing):
        raise RuntimeError("an attack failed when it was replayed, so no answer is given")
