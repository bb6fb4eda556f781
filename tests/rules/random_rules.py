"""Seeded random rules, and series for them with gaps, flat stretches, counter resets and NaN."""

from dataclasses import dataclass, field

import numpy as np

from poisonbound.families.rules.groups import Group, Rule
from poisonbound.families.rules.timeline import Samples

MINUTE = 60_000
_OVER_TIME = ["avg", "sum", "min", "max", "stddev", "stdvar", "count", "last", "present", "absent"]
_AGGREGATIONS = ["sum", "avg", "min", "max", "count", "group", "stddev", "stdvar", "quantile"]


def random_samples(rng, minutes, is_counter=False, nan=True):
    """Values are multiples of 1/64, so that sums are exact and ties do not hang on rounding."""
    interval = rng.choice([20_000, MINUTE, MINUTE, MINUTE])
    times = np.arange(rng.choice([0, 0, 7000]), minutes * MINUTE + 1, interval)
    values = np.round(rng.normal(20, 4, len(times)) * 64) / 64
    values[rng.random(len(times)) < 0.04] *= rng.choice([-1, 0, 5])
    kept = rng.random(len(times)) > 0.05
    for _ in range(2):
        flat, gap, reset = rng.integers(len(times), size=3)
        values[flat : flat + rng.integers(20)] = 0 if is_counter else values[flat]
        kept &= (times < times[gap]) | (times >= times[gap] + rng.integers(9) * MINUTE)
    if is_counter:
        values = np.abs(values).cumsum()
        values[reset:] -= values[reset] - rng.choice([0, 3, 12])
    if nan and rng.random() < 0.4:
        values[rng.integers(len(times))] = np.nan
    return Samples(times[kept], values[kept])


def random_series(rng, minutes, nan=True):
    """The gauges `x` and `y` and the counter `n`, each on three hosts in two jobs."""
    return {
        (("__name__", name), ("host", host), ("job", job)): random_samples(
            rng, minutes, name == "n", nan
        )
        for name in "xyn"
        for host, job in [("a", "api"), ("b", "api"), ("c", "db")]
    }


@dataclass
class Expressions:
    """Random PromQL over the `metrics`, each of which has the labels of `random_series`."""

    rng: np.random.Generator
    version: int
    metrics: list = field(default_factory=lambda: ["x", "y", "n"])

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def number(self):
        return self.pick("0.37", "1.13", "2.9", "(-1.7)", "19.3", "21.1")

    def offset(self):
        return self.pick("", "", "", " offset 1m", " offset 90s", " offset 7m")

    def selector(self):
        name = self.pick(*self.metrics)
        matcher = self.pick("", "", "", 'job="api"', 'host!="a"', 'host=~"a|c"', 'job!~"d."')
        return self.pick(f"{name}{{{matcher}}}", f'{{__name__=~"{name}|none", {matcher}}}')

    def matrix(self, depth):
        length = self.pick("1m", "2m", "150s", "5m", "12m")
        if depth and self.rng.random() < 0.4:
            step = self.pick("", "1m", "30s", "2m", "45s")
            return f"({self.vector(depth - 1)})[{length}:{step}]{self.offset()}"
        return f"{self.selector()}[{length}]{self.offset()}"

    def over_range(self, depth):
        matrix = self.matrix(depth)
        smooth = "holt_winters" if self.version == 2 else "double_exponential_smoothing"
        return self.pick(
            *(f"{name}_over_time({matrix})" for name in _OVER_TIME),
            *(f"{name}({matrix})" for name in ["rate", "increase", "delta", "irate", "idelta"]),
            *([f"mad_over_time({matrix})"] if self.version >= 3 else []),
            f"quantile_over_time({self.pick(0, 0.25, 0.5, 0.75, 1, 2)}, {matrix})",
            f"deriv({matrix})",
            f"predict_linear({matrix}, 100)",
            f"{smooth}({matrix}, 0.5, 0.25)",
        )

    def function(self, depth):
        inner = self.vector(depth)
        return self.pick(
            *(f"{name}({inner})" for name in ["abs", "sqrt", "ln", "log2", "log10", "absent"]),
            *(f"{name}({inner} + 0.0137)" for name in ["floor", "ceil", "round", "sgn"]),
            f"-({inner})",
            f"exp({inner} / 1000)",
            f"({inner}) ^ 2",
            f"({inner}) % 7.31",
            f"clamp_min({inner}, {self.number()})",
            f"clamp_max({inner}, scalar({self.selector()}))",
            f"clamp({inner}, {self.number()}, {self.number()})",
            f"({inner}) * scalar(max({self.selector()}))",
            f'label_replace({inner}, "zone", "z-$1", "job", "(a.)i")',
            f'label_join({inner}, "both", "-", "job", "host")',
            f"({inner}) + time() / 60",
            f"({inner}) and on () minute() % 4 > 0",
            f"({inner}) or vector({self.number()})",
        )

    def aggregation(self, depth, grouping=None):
        name = self.pick(*_AGGREGATIONS)
        grouping = grouping or self.pick("", "by (job)", "without (host)", "by (host, job)")
        return f"{name} {grouping} ({'0.75, ' if name == 'quantile' else ''}{self.vector(depth)})"

    def binary(self, depth):
        left, right = f"({self.vector(depth)})", f"({self.vector(depth)})"
        compare = self.pick(">", "<", ">=", "<=", "!=") + self.pick("", "", " bool")
        symbol, joint = self.pick("+", "-", "*", "/", compare), self.pick("and", "or", "unless")
        per_job = self.aggregation(depth, "by (job)")
        return self.pick(
            f"{left} {symbol} {right}",
            f"{left} {symbol} {self.number()}",
            f"{self.number()} {symbol} {right}",
            f"{left} {symbol} {self.pick('on (host)', 'ignoring (job)')} {right}",
            f"{left} {symbol} on (job) group_left () {per_job}",
            f"{per_job} {symbol} on (job) group_right () {right}",
            f"{left} {joint} {right}",
            f"{left} {joint} {self.pick('on (job)', 'ignoring (host)', 'on ()')} {right}",
        )

    def vector(self, depth):
        if not depth:
            return self.pick(self.selector() + self.offset(), self.over_range(0))
        kind = self.pick(self.over_range, self.function, self.aggregation, self.binary, self.binary)
        return kind(depth if kind == self.over_range else depth - 1)

    def condition(self):
        """Mostly the shapes in which rules compare a metric with its own past."""
        x, past = self.pick(*self.metrics), f"[{self.pick('5m', '12m', '20m')}]{self.offset()}"
        mean, sd = f"avg_over_time({x}{past})", f"stddev_over_time({x}{past})"
        return self.pick(
            f"abs({x} - {mean}) / {sd} > 1.13",
            f"{x} > {mean} + 0.37 * {sd}",
            f"{x} > 1.13 * quantile_over_time(0.5, {x}{past})",
            *(
                f"({self.vector(depth)}) {self.pick('>', '<')} {self.number()}"
                for depth in (0, 1, 2)
            ),
        )


def random_groups(rng, version, alerts=6, keep_firing=True):
    """Alerts, and recording rules before and after them that may read their own past.

    Some draws cannot be modelled, and `resolve` skips them.
    """
    draw = Expressions(rng, version, ["x", "y", "n", "before", "after"])

    def record(name):
        past = f"{draw.pick('avg', 'max', 'last')}_over_time({name}[{draw.pick('2m', '6m')}])"
        exprs = [draw.vector(1), f"(x + {past}) / 2 or x", f"x < 1.13 * {name} or {name} or x"]
        return Rule(name, draw.pick(*exprs), is_alert=False)

    def alert(at):
        pending, keep = draw.pick(0, 0, MINUTE, 150_000), draw.pick(0, 0, MINUTE, 150_000)
        labels = draw.pick({}, {"severity": "page"}, {"on": "{{ $labels.host }}"})
        return Rule(f"Alert{at}", draw.condition(), True, pending, keep * keep_firing, labels)

    rules = [record("before"), *map(alert, range(alerts)), record("after")]
    cut = rng.integers(1, len(rules))
    return [Group("one", tuple(rules[:cut])), Group("two", tuple(rules[cut:]))]
