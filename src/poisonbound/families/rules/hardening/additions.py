"""A remedy as alerting rules, with their names, their labels and what they say of themselves."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import promql_parser as ast

from poisonbound.families.rules.audit.faults import faults_of
from poisonbound.families.rules.audit.settings import Settings
from poisonbound.families.rules.audit.shortfalls import named
from poisonbound.families.rules.groups import Rule
from poisonbound.families.rules.hardening.goals import DROP, RISE, Goal
from poisonbound.families.rules.hardening.remedies import MINUTE, Remedy, number
from poisonbound.families.rules.question import Fault
from poisonbound.families.rules.signals.recordings import RuleIndex, name_of
from poisonbound.families.rules.signals.syntax import duration

_SUFFIX = re.compile(r"(Ceiling|Floor|Missing)\d*")


@dataclass(frozen=True, eq=False)
class Addition:
    """A new alert, to stand after the user's alert `anchor`. Its texts are not yet escaped."""

    anchor: Rule
    name: str
    expr: str
    labels: Mapping[str, str]
    summary: str
    guarantee: str

    @property
    def annotations(self) -> dict[str, str]:
        """Prometheus expands these as Go templates, which the user's names must not open."""
        texts = {"summary": self.summary, "guarantee": self.guarantee}
        return {key: text.replace("{{", '{{ "{{" }}') for key, text in texts.items()}


def with_earlier_additions(names: Sequence[str], index: RuleIndex) -> list[str]:
    """The named alerts, and those that were added to guard them."""
    return [*names] + [
        alert.name
        for alert in index.alerts
        for name in names
        if alert.name.startswith(name) and _SUFFIX.fullmatch(alert.name, len(name))
    ]


def additions_for(
    goal: Goal, remedy: Remedy, settings: Settings, index: RuleIndex, taken: Collection[str] = ()
) -> tuple[Addition, ...]:
    """The limit, and for a drop an alert on missing data, which no limit can see."""
    taken = {*taken, *(alert.name for alert in index.alerts)}
    labels = {**dict(_exclusions(index)), **goal.anchor.labels}

    def added(suffix: str, expr: str, summary: str, guarantee: str) -> Addition:
        names = (goal.anchor.name + suffix + str(at) * (at > 1) for at in count(1))
        name = next(each for each in names if each not in taken)
        return Addition(goal.anchor, name, expr, labels, summary, guarantee)

    suffix = "Ceiling" if goal.side == RISE else "Floor"
    limit = added(suffix, remedy.expr, _summary(goal, remedy), _guarantee(goal, remedy, settings))
    return (limit, added("Missing", *_missing(goal))) if goal.side == DROP else (limit,)


def _exclusions(index: RuleIndex) -> Iterator[tuple[str, str]]:
    """Labels that keep the new alerts' series in ALERTS out of selectors that name no metric."""
    for selector in (x for rule in index.trees for x in index.selectors(rule) if not name_of(x)):
        unset = (x for x in selector.matchers.matchers if x.op == ast.MatchOp.Equal and not x.value)
        yield from [(each.name, "1") for each in unset][:1]


def _summary(goal: Goal, remedy: Remedy) -> str:
    way = "above" if goal.side == RISE else "below"
    subject = f"The rate of {goal.title}" if goal.subject.is_counter else goal.title
    verb = f"has for {duration(remedy.sustain)} been" if remedy.sustain else "is"
    text = f"{subject} {verb} {way} {number(remedy.limit)}"
    if growth := remedy.growth:
        change = "growth by" if goal.side == RISE else "a decline by"
        text += (
            f", which {change} a factor of {number(growth.factor)} from its usual level of "
            f"{duration(growth.lag)} ago does not explain"
        )
    return f"{text}."


def _guarantee(goal: Goal, remedy: Remedy, settings: Settings) -> str:
    """It is read far from the audit's output, so it carries the audit's assumptions itself."""
    assert settings.min_lead is not None
    starts = "each start that it tried" if settings.starts else "every start"
    text = (
        f"Moving {goal.title} to {goal.target_text} and holding it there for "
        f"{duration(settings.hold)}, with no alert firing, takes at least "
        f"{duration(settings.min_lead)}. poisonbound proved this for exactly that level, on the "
        f"series in the history and from {starts} there. "
        f"It assumes {_assumed(goal, settings)}. "
    )
    if remedy.growth:
        return text + "The limit follows honest change, so audit again as the usual level moves."
    if any(each.target.is_relative for each in goal.guarded):
        return (
            text + "The limit is fixed by the medians in the history, so audit again if they move."
        )
    return text + "The limit learns nothing, so no traffic can move it."


def _assumed(goal: Goal, settings: Settings) -> str:
    steps = " or ".join(map(duration, sorted({each.interval for each in goal.watched})))
    said = [f"a sample every {steps}", f"an evaluation every {duration(goal.subject.evaluation)}"]
    if settings.valid:
        said.append("values from {} to {}".format(*map(number, settings.valid)))
    covered = frozenset.intersection(*(faults_of(each, settings) for each in goal.watched))
    possible = {Fault.NAN, Fault.GAP, *[Fault.RESET] * goal.subject.is_counter}
    if possible - covered:
        said.append(f"no {named(possible - covered)}")
    despite = f". It holds despite {named(covered, 'and')} on the way to that level" * bool(covered)
    return f"{', '.join(said[:-1])} and {said[-1]}{despite}"


def _missing(goal: Goal) -> tuple[str, str, str]:
    """It ends by itself once the samples stop, as a series that was retired never comes back.

    A maximum is NaN only if every sample is, and NaN alone fails the comparison.
    """
    grace, samples = max(10 * MINUTE, 2 * goal.subject.gap), goal.subject.samples
    seen, recent = samples.over("count_over_time", 6 * grace), samples.over("max_over_time", grace)
    return (
        f"{seen.text} unless {recent.text} >= -Inf",
        f"{goal.title} has had no sample, or only NaN, for {duration(grace)}.",
        f"This fires when a series of {goal.title} has had no sample, or only NaN, for "
        f"{duration(grace)}. If its samples stop, it ends {duration(6 * grace)} after the last "
        "one, even if the series is still missing.",
    )
