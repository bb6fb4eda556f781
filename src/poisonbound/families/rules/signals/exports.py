"""Each signal, and the queries that export its history."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import promql_parser as ast

from poisonbound.families.rules.groups import Rule
from poisonbound.families.rules.signals.learning import Reads, subject_of
from poisonbound.families.rules.signals.nan_sources import nan_source
from poisonbound.families.rules.signals.recordings import RuleIndex, name_of
from poisonbound.families.rules.signals.syntax import duration, string, timeless

_DAY = 86_400_000


@dataclass(frozen=True)
class Signal:
    """What some alerts learn from.

    Attributes
    ----------
    name
        The metric's name in the rewritten rules. It is empty for a selector that has none.
    subject
        What the user knows it by: a metric, a recording rule, a selector or an expression.
    selectors
        The selectors that find its series in the rewritten rules.
    others
        The selectors of the other series that its alerts read.
    reach
        How far back the alerts look at it.
    is_aggregated
        Whether the rules still aggregate series, which the data must then hold in full.
    interval
        How often the rules compute it, or None if it is scraped.
    nan_source
        Why the way in which it is computed can make it NaN, if it can.
    """

    name: str
    subject: str
    alerts: tuple[str, ...]
    selectors: tuple[str, ...]
    others: tuple[str, ...]
    reach: int
    is_aggregated: bool
    interval: int | None = None
    nan_source: str = ""

    @property
    def is_expression(self) -> bool:
        """Whether Prometheus stores no series for it."""
        return bool(self.name) and self.name != self.subject

    def queries(self, length: int | None = None) -> list[str]:
        """Instant queries whose replies hold the last `length` of all that its alerts read."""
        span = duration(length or usual_history(self.reach))
        own = [f"{selector}[{span}]" for selector in self.selectors]
        if self.is_expression:
            named = f'label_replace({self.subject}, "__name__", {string(self.name)}, "", "")'
            own = [f"{named}[{span}:{duration(self.interval or 0)}]"]
        return own + [f"{selector}[{span}]" for selector in self.others]


def usual_history(reach: int) -> int:
    """A week, or twice what the rules look back, in whole days."""
    return max(7, -(-2 * reach // _DAY)) * _DAY


def signals_of(
    index: RuleIndex, reads: Mapping[Rule, Reads], names: Mapping[str, str]
) -> tuple[Signal, ...]:
    """The signals of these alerts. For one that learns nothing, they are all that it reads.

    `names` gives the metric that stands for each recording rule or expression of `index`.
    """
    alerts: dict[str, dict[Rule, Reads]] = {}
    for alert, read in reads.items():
        own = (x for x in read.selectors.values() if not read.learned or _learns(read, x))
        for selector in widest(own):
            alerts.setdefault(subject_of(selector), {})[alert] = read
    subjects = {name: subject for subject, name in names.items()}
    return tuple(_signal(index, key, subjects.get(key), each) for key, each in alerts.items())


def _signal(index: RuleIndex, key: str, cut: str | None, reads: Mapping[Rule, Reads]) -> Signal:
    read = [(each, selector) for each in reads.values() for selector in each.selectors.values()]
    own = widest(selector for _, selector in read if subject_of(selector) == key)
    others = widest(x for each, x in read if each.learned and not _learns(each, x))
    alerts = tuple(dict.fromkeys(alert.name for alert in reads))
    rules = index.recorded.get(key) or [x for x in index.alerts if x.name in alerts]
    return Signal(
        name_of(own[0]),
        cut or key,
        alerts,
        tuple(map(timeless, own)),
        tuple(map(timeless, others)),
        max((view.reach for each in reads.values() for view in each.views.get(key, ())), default=0),
        any(each.aggregates for each in reads.values()),
        min(index.group_of[rule].interval for rule in rules) if cut else None,
        nan_source(index, [ast.parse(cut)] if cut and cut != key else own),
    )


def _learns(reads: Reads, selector: ast.VectorSelector) -> bool:
    return subject_of(selector) in reads.learned


def widest(selectors: Iterable[ast.VectorSelector]) -> list[ast.VectorSelector]:
    """Without those that only add matchers to another."""
    tests = {
        frozenset([each.name or "", *map(str, each.matchers.matchers)]): each for each in selectors
    }
    return [each for own, each in tests.items() if not any(other < own for other in tests)]
