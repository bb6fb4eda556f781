"""Audit the rules, try remedies where they fall short, and audit the text with the best added."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from poisonbound.auditing.workers import Workers
from poisonbound.core.errors import InputError
from poisonbound.families.rules.audit.coverage import coverage_of
from poisonbound.families.rules.audit.series import ANY
from poisonbound.families.rules.audit.settings import Settings
from poisonbound.families.rules.hardening.additions import (
    Addition,
    additions_for,
    with_earlier_additions,
)
from poisonbound.families.rules.hardening.editing import RuleFile
from poisonbound.families.rules.hardening.files import UNNAMED, files_in, typed_file
from poisonbound.families.rules.hardening.goals import Goal, goals_of, median_of, with_margins
from poisonbound.families.rules.hardening.remedies import Remedy, remedies_for
from poisonbound.families.rules.hardening.trials import Choice, Measured, Trial, measure, trial_of
from poisonbound.families.rules.reading.rule_text import RuleText
from poisonbound.families.rules.signals.plan import Plan, plan_of
from poisonbound.families.rules.signals.recordings import RuleIndex
from poisonbound.rules.hardened import HardenedRules
from poisonbound.rules.inputs import Inputs
from poisonbound.rules.results import RulesAudit
from poisonbound.rules.running import audit_plan


@dataclass(frozen=True, eq=False)
class Draft:
    """Rule files as they stand or would be written, and the plan of their audit."""

    files: tuple[RuleFile, ...]
    index: RuleIndex
    plan: Plan


@dataclass(frozen=True, eq=False)
class Workshop:
    """The inputs, and the options that every draft is audited with."""

    read: Inputs
    named: Sequence[str]
    absent: Sequence[str]
    workers: Workers
    progress: Callable[[str], None]

    def harden(self, settings: Settings, margin: float, *, is_fetched: bool) -> HardenedRules:
        """`is_fetched` says that the rules are a server's, and not the text of the user's files."""
        given, rules = self.read.given, self.read.rules
        if is_fetched and isinstance(rules, RuleText):
            rules = replace(rules, name=UNNAMED)
        rules = rules or typed_file(given.expr or "", given.for_)
        first = self._draft(files_in(rules, given.interval))
        series = coverage_of(first.plan, self.read.metrics, given.version, self.absent).series
        nearer = with_margins(settings.targets, series, margin)
        # The gate is all that is asked, and a proof beyond it takes many times as long.
        longest = settings.max_lead or settings.min_lead
        settings = replace(settings, target=(*settings.targets, *nearer), max_lead=longest)
        before = self._audit(first, settings, "Auditing the rules as they are")
        choices = tuple(self._choices(first, before))
        found = HardenedRules(before, choices, first.files, is_fetched, self.read.read_from)
        if not found.added or not all(choice.chosen for choice in choices):
            return found
        last = self._draft([file.with_alerts(found.added) for file in first.files])
        after = self._audit(last, settings, "Auditing the hardened rules")
        return replace(found, after=after, new_files=last.files)

    def _draft(self, files: Sequence[RuleFile]) -> Draft:
        index = self.read.given.indexed([group for file in files for group in file.groups])
        named = with_earlier_additions(self.named, index)
        return Draft(tuple(files), index, plan_of(index, named, self.read.plan.given))

    def _audit(self, draft: Draft, settings: Settings, stage: str) -> RulesAudit:
        def show(detail: str) -> None:
            self.progress(f"{stage}. {detail}")

        asked = self.read.metrics, settings, self.read.given.version, self.absent, self.workers
        return replace(audit_plan(draft.plan, *asked, show), read_from=self.read.read_from)

    def _choices(self, draft: Draft, before: RulesAudit) -> Iterator[Choice]:
        settings, taken = before.settings, list[str]()
        assert settings.min_lead is not None
        many = [signal.series for signal in before.signals]
        for goal in goals_of(draft.index, draft.plan, many, settings.targets):
            if (lead := _lead(before, goal)) >= settings.min_lead:
                continue
            trials = []
            for remedy in remedies_for(goal, settings.min_lead, settings.hold):
                self.progress(f"Trying a {remedy.kind} on {goal.title}")
                alerts = additions_for(goal, remedy, settings, draft.index, taken)
                trials.append(self._trial(draft, goal, remedy, alerts, settings))
            taken += [alert.name for alert in trials[0].alerts]
            yield Choice(goal, lead, tuple(trials), settings.min_lead)

    def _trial(
        self, old: Draft, goal: Goal, remedy: Remedy, alerts: tuple[Addition, ...], asked: Settings
    ) -> Trial:
        metrics, names = self.read.metrics, {alert.name for alert in alerts}
        plan = self._draft([file.with_alerts(alerts) for file in old.files]).plan
        coverage = coverage_of(plan, metrics, self.read.given.version, self.absent)
        for each in (each for each in coverage.skipped if each.alert in names):
            raise InputError(f"an alert on {goal.title} could not be audited: {each.reason}")
        series = {each.labels: each for each in coverage.series}
        targets = {each.series: each.target for each in goal.guarded}
        tasks = [(series[each.labels], targets.get(each)) for each in goal.watched]
        times = [each.samples.times for each in goal.watched]
        span = int(min(x[0] for x in times)), int(max(x[-1] for x in times))
        asked = replace(asked, max_lead=max(asked.max_lead or 0, 2 * (asked.min_lead or 0)))
        work = partial(measure, remedy, names, asked, span)
        parts = [part or Measured(0, 0, 0) for _, part in self.workers.map(work, tasks)]
        return trial_of(remedy, alerts, parts)


def _lead(audit: RulesAudit, goal: Goal) -> float:
    """The least proved lead of the goal's series to any target on its side."""
    watched = set(goal.watched)
    leads = (
        signal.gated_time(each)
        for signal in audit.signals
        if signal.series in watched
        for each in signal.findings
        if each.attacker == ANY and goal.side * (each.target - median_of(signal.series)) > 0
    )
    return min(leads, default=math.inf)
