"""One series of a signal, with the alerts on it: all that is needed to audit it in any process."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from poisonbound.core.arrays import Counts, Vector
from poisonbound.core.errors import InputError
from poisonbound.families.rules.attacks.scene import before_start
from poisonbound.families.rules.audit.history_needed import Needed, history_needed
from poisonbound.families.rules.audit.metrics import series_text
from poisonbound.families.rules.audit.settings import MAX_LEAD, Settings, Target
from poisonbound.families.rules.graph import Alert, Graph, Labels, Op
from poisonbound.families.rules.promql.pruning import pruned
from poisonbound.families.rules.question import Question
from poisonbound.families.rules.signals.exports import Signal
from poisonbound.families.rules.signals.syntax import duration
from poisonbound.families.rules.timeline import Samples
from poisonbound.features.counters import is_counter

ANY, IN_RANGE = "any", "in-range"
MAX_EVALUATIONS = 10**7
"""The evaluations of one rule over the history."""
MAX_VALUES = 2 * 10**8
"""The same, summed over the subexpressions of one series' alerts."""
_WEEK = 7 * 86_400_000


@dataclass(frozen=True, eq=False)
class Series:
    """The data node `node` of `graph`, which holds the alerts that read it.

    With `has_rate`, an alert that `graph` leaves out takes its rate.
    """

    signal: Signal
    graph: Graph
    history: dict[int, Samples]
    node: int
    has_rate: bool = False

    @property
    def labels(self) -> Labels:
        """Its labels, with its name in the rewritten rules."""
        return self.graph.data[self.node]

    @property
    def title(self) -> str:
        """What the user knows it by."""
        text = series_text(self.labels)
        if not self.signal.is_expression:
            return text
        labels = text.removeprefix(self.signal.name)
        return self.signal.subject + (f" for {labels}" if labels else "")

    @property
    def samples(self) -> Samples:
        """Its history."""
        return self.history[self.node]

    @cached_property
    def interval(self) -> int:
        """The usual time between two samples."""
        steps = np.diff(self.samples.times)
        return int(np.quantile(steps, 0.5, method="lower")) if len(steps) else 1

    @property
    def end(self) -> int:
        """When the sample after the last is due."""
        return int(self.samples.times[-1]) + self.interval

    @property
    def evaluation_intervals(self) -> list[int]:
        """How often the groups that read it are evaluated."""
        clocks = (node.clock for node in self.graph.nodes if node.clock)
        return sorted({clock.interval for clock in clocks if clock.group is not None})

    @cached_property
    def is_counter(self) -> bool:
        """Whether the rules take its rate."""
        nodes, copies = self.graph.nodes, {self.node}
        for at, node in enumerate(nodes):
            if node.op is Op.LATEST and node.range and node.range.source in copies:
                copies.add(at)
        rates = (x.range for x in nodes if x.op in (Op.INCREASE, Op.IRATE) and x.range)
        return self.has_rate or any(read.source in copies for read in rates)

    @cached_property
    def levels(self) -> Vector:
        """Its samples in the unit of a target: for a counter, the rate up to each but the first."""
        return levels_of(self.samples, self.is_counter)

    @cached_property
    def needed(self) -> Needed:
        """How much history the alerts look back on."""
        return history_needed(self.graph, self.end - int(self.samples.times[0]))

    @property
    def age(self) -> int:
        """For how long the data holds it, and every other series that its alerts read."""
        return self.end - max(int(each.times[0]) for each in self.history.values())

    @property
    def age_in_words(self) -> str:
        """`age`, in whole seconds."""
        return duration(max(self.age, 0) // 1000 * 1000)

    @property
    def youngest(self) -> str:
        """The title of the series that sets `age`."""
        at = max(self.history, key=lambda at: (self.history[at].times[0], at == self.node))
        other = f"{series_text(self.graph.data[at])}, which is read with {self.title},"
        return self.title if at == self.node or len(self.samples.times) < 2 else other

    @property
    def is_too_young(self) -> bool:
        """Whether its history holds no evaluation at which the alerts' windows are full."""
        span = self.age - self.interval
        tested = min(span - span % each for each in self.evaluation_intervals)
        return tested < self.needed.usable or len(self.samples.times) < 2

    def only(self, is_kept: Callable[[Alert], bool]) -> "Series":
        """The same series with some of its alerts, of which there must be one at least."""
        graph, index = pruned(self.graph, filter(is_kept, self.graph.alerts), also=[self.node])
        history = {index[at]: samples for at, samples in self.history.items() if at in index}
        return Series(self.signal, graph, history, index[self.node], self.is_counter)

    def require_usable(self) -> None:
        """Refuse a history from which nothing true can be said."""
        times, values = self.samples
        if self.age < self.needed.usable or len(times) < 2:
            raise InputError(
                f"the history of {self.youngest} is too short: it covers "
                f"{self.age_in_words}, and its alerts look back "
                f"{duration(self.needed.whole)}. Export at least that much, or better twice as much"
            )
        if not np.isfinite(self.levels).any():
            raise InputError(f"the history of {self.title} holds no finite value")
        if self.is_counter and (np.diff(values) < 0).mean() > 0.1 and not is_counter(values):
            raise InputError(
                f"the rules take the rate of {self.title}, but its data often falls, as no counter "
                "does. Export the counter itself, or say which rate the data holds, as with "
                f"‹series='rate({self.signal.name}[5m])'›"
            )
        span = self.end - min(int(each.times[0]) for each in self.history.values())
        counts = [
            (span + self.needed.whole) // x.clock.interval for x in self.graph.nodes if x.clock
        ]
        if max(counts) > MAX_EVALUATIONS or sum(counts) > MAX_VALUES:
            raise InputError(
                f"the history of {self.title} covers {duration(span)}, which is past the limit of "
                f"{MAX_EVALUATIONS:,} evaluations, or {MAX_VALUES:,} of all subexpressions; use a "
                "shorter one, and check it for stray times"
            )

    @property
    def every_start(self) -> Counts:
        """The times of the samples with enough of this series before them, and the end of the data.

        Another series that begins later was absent until then, and hides no start.
        """
        times = np.append(self.samples.times[1:], self.end)
        return times[times >= int(self.samples.times[0]) + self.needed.usable]

    def starts(self, count: int) -> list[int]:
        """Some of those, evenly spread, from the end of the data backwards."""
        times = self.every_start[::-1]
        places = np.linspace(0, len(times) - 1, count).round().astype(int)
        return [int(time) for time in times[np.unique(places)]]

    def gated_lead(self, settings: Settings) -> int:
        """The samples that the gate asks for, or 0 if there is no gate."""
        return -(-(settings.min_lead or 0) // self.interval)

    def longest(self, settings: Settings) -> int:
        """The longest lead to look for, in samples. It always reaches the gate's threshold."""
        wanted = self.gated_lead(settings)
        if max(wanted, settings.hold // self.interval) > MAX_LEAD:
            raise InputError(f"‹min_lead› and ‹hold› are limited to {MAX_LEAD:,} samples each")
        horizon = settings.max_lead or max(_WEEK, 2 * self.needed.usable)
        return max(min(horizon // self.interval, MAX_LEAD), wanted, 1)

    def question(self, settings: Settings, target: Target, attacker: str) -> Question:
        """The question from the end of the data."""
        levels = self.levels[np.isfinite(self.levels)]
        value = target.value * (float(np.median(levels)) if target.is_relative else 1)
        low, high = settings.valid or (-np.inf, np.inf)
        low = max(low, 0) if self.is_counter else low
        if target.is_relative and not np.median(levels):
            raise InputError(f"the median of {self.title} is 0, so give ‹signal_target› as a value")
        if not low <= value <= high:
            raise InputError(
                f"the target {value:g} of {self.title} is outside the values that can be sent, "
                f"{low:g} to {high:g}; change ‹signal_target› or ‹valid›"
            )
        if attacker == IN_RANGE:
            low = max(low, min(float(levels.min()), value))
            high = min(high, max(float(levels.max()), value))
        hold = max(settings.hold // self.interval, 1)
        timing = self.end, self.interval
        return Question(
            self.graph, self.history, self.node, *timing, value, hold, low, high, self.is_counter
        )


def levels_of(samples: Samples, is_counter: bool) -> Vector:
    """A gauge's values, or a counter's rates per second between its samples."""
    times, values = samples
    if not is_counter:
        return values
    with np.errstate(invalid="ignore"):
        rises = np.diff(values)
    return np.where(rises < 0, values[1:], rises) / np.diff(times) * 1000


def sent_levels(question: Question, values: Vector) -> Vector:
    """The samples of an attack in the unit of its target."""
    if not question.is_counter:
        return values
    return np.diff(values, prepend=before_start(question).values[-1]) / question.interval * 1000
