"""What to guard: each selector of a signal, in each direction, at a target less a margin."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import promql_parser as ast

from poisonbound.core.errors import InputError
from poisonbound.families.rules.audit.binding import matching
from poisonbound.families.rules.audit.series import Series
from poisonbound.families.rules.audit.settings import Target
from poisonbound.families.rules.groups import Rule
from poisonbound.families.rules.hardening.subjects import Subject, Term
from poisonbound.families.rules.promql.catalog import Catalog
from poisonbound.families.rules.signals.plan import Plan
from poisonbound.families.rules.signals.recordings import RuleIndex
from poisonbound.families.rules.signals.syntax import timeless

RISE, DROP = 1, -1


class Guarded(NamedTuple):
    """A series with its `median`, and the nearest `target` on one side, whose value is `level`."""

    series: Series
    median: float
    target: Target
    level: float


@dataclass(frozen=True, eq=False)
class Goal:
    """The series that one added alert must guard against a rise or a drop.

    Attributes
    ----------
    anchor
        The user's alert that the new ones follow in the file, and whose labels they take.
    watched
        All the series that the new alerts will test. Those in `guarded` have a target on this side.
    """

    subject: Subject
    side: int
    anchor: Rule
    watched: tuple[Series, ...]
    guarded: tuple[Guarded, ...]

    @property
    def title(self) -> str:
        """The signal, as the user's rules write it."""
        signal = self.watched[0].signal
        return signal.subject if signal.is_expression else self.subject.samples.text

    @property
    def nearest(self) -> Guarded:
        """The series whose level is the first that a rise or a drop would meet."""
        return min(self.guarded, key=lambda each: self.side * each.level)

    @property
    def target_text(self) -> str:
        """What is guarded, in words."""
        unit = " a second" * self.subject.is_counter
        targets = dict.fromkeys(each.target for each in self.guarded)
        return " or ".join(
            f"{x.value:.12g}" + (" times its median" if x.is_relative else unit) for x in targets
        )


def median_of(series: Series) -> float:
    """Its usual level, as a relative target measures it."""
    return float(np.median(series.levels[np.isfinite(series.levels)]))


def roundest(one: float, other: float) -> float:
    """A number between these two with as few digits as there can be.

    >>> roundest(50.4, 51.7), roundest(0.0123, 0.0119)
    (51.0, 0.012)
    """
    low, high = sorted((one, other))
    coarsest = -math.ceil(math.log10(max(abs(low), abs(high), 1e-300))) - 1
    rounded = (round(low / 2 + high / 2, places) for places in range(coarsest, coarsest + 18))
    return next((each for each in rounded if low <= each <= high), one)


def with_margins(targets: Sequence[Target], many: Sequence[Series], margin: float) -> list[Target]:
    """Each target, moved this share of the way to the nearest median on either side of it."""
    medians = [median_of(series) for series in many if np.isfinite(series.levels).any()]
    found = list[Target]()
    for target in targets:
        usual = [1.0] if target.is_relative else medians
        if target.value in usual:
            raise InputError(
                f"the target {target.value:g}{'x' * target.is_relative} is the median of the "
                "history, so no alert can tell it from normal; change ‹signal_target›"
            )
        for side in (RISE, DROP):
            if near := [x for x in usual if side * (target.value - x) > 0]:
                way = min(near, key=lambda x: abs(x - target.value)) - target.value
                ends = (target.value + way * share for share in (margin, margin**0.98))
                found.append(Target(roundest(*ends), target.is_relative))
    return [each for each in dict.fromkeys(found) if each not in targets]


def goals_of(
    index: RuleIndex, plan: Plan, many: Sequence[Series], targets: Sequence[Target]
) -> Iterator[Goal]:
    """A goal for each selector that finds some of these series, and each side with a target."""
    for signal in plan.signals:
        own = [series for series in many if series.signal == signal]
        catalog = Catalog([series.labels for series in own], version=3)
        for selector in signal.selectors:
            watched = tuple(own[at] for at in sorted(matching(catalog, ast.parse(selector))))
            if not watched:
                continue
            anchor = _anchor(index, plan, selector, signal.alerts)
            text = f"({signal.subject})" if signal.is_expression else selector
            samples = Term(text, max(x.interval for x in watched), not signal.is_expression)
            subject = Subject(samples, watched[0].is_counter, index.group_of[anchor].interval)
            for side in (RISE, DROP):
                if guarded := tuple(x for y in watched for x in _guarded(y, targets, side)):
                    yield Goal(subject, side, anchor, watched, guarded)


def _guarded(series: Series, targets: Sequence[Target], side: int) -> list[Guarded]:
    median = median_of(series)
    every = (
        Guarded(series, median, x, x.value * (median if x.is_relative else 1)) for x in targets
    )
    beyond = (each for each in every if side * (each.level - median) > 0)
    return sorted(beyond, key=lambda each: side * each.level)[:1]


def _anchor(index: RuleIndex, plan: Plan, selector: str, names: Sequence[str]) -> Rule:
    """The first alert that reads the selector, as it was before the plan rewrote it."""
    return next(
        written
        for group, planned in zip(index.groups, plan.groups, strict=True)
        for rule in planned.rules
        if rule in plan.reads and rule.name in names
        if selector in map(timeless, plan.reads[rule].selectors.values())
        for written in group.rules
        if (written.name, written.line) == (rule.name, rule.line)
    )
