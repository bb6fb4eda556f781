"""PromQL for a signal, whether it is a metric, a counter or an expression.

It reads only what Prometheus stores already. A new recording rule would have no past when it is
loaded, and would learn whatever an intruder sent first.
"""

from dataclasses import dataclass

from poisonbound.families.rules.graph import LOOKBACK
from poisonbound.families.rules.signals.syntax import duration, offset_text

_MOST_SAMPLES = 6000
"""A longer range is thinned by a subquery, to keep it cheap and within promtool's limit."""
_SUBQUERY_STEPS = 288


@dataclass(frozen=True)
class Term:
    """An instant vector with a new value in each `interval`. A selector `is_stored`."""

    text: str
    interval: int
    is_stored: bool = False

    def range(self, length: int, offset: int = 0) -> str:
        """Its recent past.

        >>> Term("cpu", 60_000, True).range(300_000), Term("(a / b)", 60_000).range(86_400_000)
        ('cpu[5m]', '(a / b)[1d:5m]')
        """
        count = length // self.interval
        step = self.interval * max(count // _SUBQUERY_STEPS, 1)
        steps = "" if self.is_stored and count <= _MOST_SAMPLES else f":{duration(step)}"
        return f"{self.text}[{duration(length)}{steps}]{offset_text(offset)}"

    def over(self, function: str, length: int) -> "Term":
        """A function of its recent past."""
        return Term(f"{function}({self.range(length)})", self.interval)


@dataclass(frozen=True)
class Subject:
    """The samples of a signal, and how often the group that gets the new alerts is evaluated."""

    samples: Term
    is_counter: bool
    evaluation: int

    @property
    def gap(self) -> int:
        """Each sample is inside a range of this length at one evaluation at least."""
        return max(self.evaluation, self.samples.interval) + self.samples.interval

    @property
    def rate_length(self) -> int:
        """How long a new rate takes to show in full."""
        return (self.gap + 2 * self.samples.interval) * self.is_counter

    @property
    def level(self) -> Term:
        """The signal in the unit of a target."""
        return self.samples.over("rate", self.rate_length) if self.is_counter else self.samples

    def each_sample(self, side: int) -> Term:
        """The level, in a form that lets no sample slip between two evaluations."""
        level = self.level
        if self.is_counter or self.evaluation <= level.interval < LOOKBACK:
            return level
        return level.over("max_over_time" if side > 0 else "min_over_time", self.gap)

    def sustained(self, side: int, length: int) -> Term:
        """The level that the signal has kept to for so long."""
        return self.level.over("min_over_time" if side > 0 else "max_over_time", length)
