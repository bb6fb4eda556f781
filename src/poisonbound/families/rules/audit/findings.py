"""Audit one series: the backtest, a floor from every start, and a replayed attack."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from itertools import chain

import numpy as np

from poisonbound.core.errors import InputError, require_floor_holds
from poisonbound.families.rules import reference
from poisonbound.families.rules.attacks.scene import samples_with
from poisonbound.families.rules.attacks.search import RuleAttack, shortest_attack
from poisonbound.families.rules.audit.doubts import doubts_of
from poisonbound.families.rules.audit.results import Finding, Firings, Lead, Outcome
from poisonbound.families.rules.audit.series import ANY, IN_RANGE, Series, sent_levels
from poisonbound.families.rules.audit.settings import Settings
from poisonbound.families.rules.backtest import AlertHistory, backtest
from poisonbound.families.rules.bounds.lead_floor import LeadFloor, lead_floor
from poisonbound.families.rules.question import Question

Progress = Callable[[str], None]

_SPOT_CHECK = 100
"""Where the floor rules out every lead looked for, attacks of up to this length still test it."""


def audit_series(settings: Settings, progress: Progress | None, series: Series) -> Outcome | str:
    """The outcome, or why there is none."""
    try:
        series.require_usable()
        longest, starts = series.longest(settings), series.starts(settings.starts)
        pairs = [
            [series.question(settings, target, attacker) for attacker in (ANY, IN_RANGE)]
            for target in settings.targets
        ]
    except InputError as error:
        return error.message
    findings = list[Finding]()
    for wide, narrow in pairs:
        free = _finding(ANY, wide, starts, longest, progress)
        if (wide.low, wide.high) == (narrow.low, narrow.high):
            findings += [free, replace(free, attacker=IN_RANGE)]
        else:
            # A floor for any attacker holds within the range, so no other start can be weaker.
            tried = starts[:1] if free.lead.is_beyond_search else starts
            findings += _reconciled(free, _finding(IN_RANGE, narrow, tried, longest, progress))
    first = min(int(samples.times[0]) for samples in series.history.values())
    past = backtest(series.graph, series.history, first, int(series.samples.times[-1])).alerts
    counts = _firings(past, first + series.needed.usable)
    return Outcome(counts, tuple(findings), len(starts), doubts_of(series, findings, past))


def proved_lead(series: Series, part: Series, settings: Settings) -> float:
    """The least floor of attacker ``any`` in milliseconds, from only the alerts in `part`."""
    longest, starts = series.longest(settings), series.starts(settings.starts)
    questions = (part.question(settings, target, ANY) for target in settings.targets)
    floors = (_floors(each, starts, longest, lambda _: None).values() for each in questions)
    return min(map(_lead, chain.from_iterable(floors))) * series.interval


def _firings(past: Sequence[AlertHistory], warm: int) -> dict[str, Firings]:
    """An alert with several instances on the series counts each."""
    counts: dict[str, Firings] = {}
    for each in past:
        name, early = each.alert.rule.name, each.ticks < warm
        own = each.firing.sum(), each.episodes, each.firing[early].sum(), len(each.ticks)
        counts[name] = Firings(*np.add(own, counts.get(name, 0)).tolist())
    return counts


def _finding(
    attacker: str, asked: Question, starts: Sequence[int], longest: int, progress: Progress | None
) -> Finding:
    def show(stage: str) -> None:
        if progress:
            progress(f"Target {asked.target:g}, attacker {attacker}: {stage}")

    floors = _floors(asked, starts, longest, show)
    weakest = min(floors, key=lambda start: _lead(floors[start]))
    proved = floors[weakest]
    lead = Lead(**asdict(proved), attack=None, longest=longest)
    found = Finding(attacker, asked.target, asked.hold, weakest, asked.low, asked.high, lead)
    longest = min(longest, _SPOT_CHECK) if lead.is_beyond_search or lead.blocked else longest
    for start in dict.fromkeys([weakest, next(iter(floors))]):
        if start != weakest and _lead(floors[start]) > longest:
            break
        show("searching for an attack")
        question, own = replace(asked, start=start), floors[start]
        if attack := shortest_attack(question, longest=longest, hint=own.floor):
            _replay(question, attack)
            require_floor_holds(own.floor, attack.lead, unreachable=own.unreachable)
            found = replace(found, start=start, values=attack.values, strategy=attack.strategy)
            found, longest = replace(found, lead=replace(lead, attack=attack.lead)), attack.lead - 1
    return found


def _floors(
    asked: Question, starts: Sequence[int], longest: int, show: Progress
) -> dict[int, LeadFloor]:
    """The floor from each start, proved only as far as the lowest so far. None is lower than 0.

    A start from which an alert fires whatever is sent is left out, unless all are like that.
    """
    floors: dict[int, LeadFloor] = {}
    for count, start in enumerate(starts, 1):
        show(f"proving the floor from start {count} of {len(starts)}")
        if not (proved := lead_floor(replace(asked, start=start), longest=longest)).blocked:
            floors[start] = proved
            if not (longest := int(min(longest, _lead(proved)))):
                break
    return floors or {starts[0]: proved}


def _lead(proved: LeadFloor) -> float:
    return math.inf if proved.floor is None else proved.floor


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
