"""The checks. Each reports only what follows from the rule; docs/rule-checks.md has the reasons."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import promql_parser as ast

from poisonbound.families.rules.checks.bands import (
    Band,
    Window,
    band_of,
    is_filter,
    sole_writer,
    window_of,
)
from poisonbound.families.rules.groups import Rule
from poisonbound.families.rules.promql.parsing import milliseconds
from poisonbound.families.rules.signals.recordings import RuleIndex
from poisonbound.families.rules.signals.syntax import bare, children, duration, parts

_MOST_WINDOWS = 20
_MOST_RECORDINGS = 5


@dataclass(frozen=True)
class Problem:
    """One fault of one alert. `line` is that of its expression."""

    check: str
    alert: str
    file: str
    line: int
    message: str


@dataclass(frozen=True)
class _Test:
    """A band, with the timing of the alert that tests it.

    Attributes
    ----------
    spacing
        The time between two samples of the subject.
    wait
        The time from the first evaluation at which the alert is active to its firing.
    smoothing
        How long one raw sample stays in the subject, as it does in a rate.
    """

    band: Band
    samples: int
    spacing: int
    wait: int
    smoothing: int
    holds_own_sample: bool

    @property
    def window(self) -> str:
        length, spacing = duration(self.band.window.length), duration(self.spacing)
        return f"[{length}] holds at most {self.samples:,} samples at one every {spacing}"


def problems_in(index: RuleIndex, scrape_interval: int | None, version: int) -> Iterator[Problem]:
    """The problems of each alert. Without `scrape_interval`, samples come as often as it runs."""
    for alert in index.alerts:
        checker = _Checker(index, alert, scrape_interval, version)
        found = {name: checker.fault(check, alert) for name, check in _CHECKS.items()}
        for name, message in found.items():
            if message and name not in alert.disabled:
                yield Problem(name, alert.name, alert.file, alert.line, message)
            if message and name == "cannot-fire":
                break


def _cannot_fire(test: _Test) -> str | None:
    sigmas = test.band.sigmas
    if not sigmas or not test.holds_own_sample or test.band.admits_flat:
        return None
    if test.samples - 1 > sigmas**2 or (test.samples - 1 == sigmas**2 and test.band.admits_edge):
        return None
    return (
        f"It can never fire. {test.window}, the tested one among them, so the z-score is at most "
        f"{math.sqrt(test.samples - 1):.3g} and never above {sigmas:g}. Use a longer window, or "
        "keep the tested sample out of it with an offset."
    )


def _step_hidden(test: _Test) -> str | None:
    sigmas = test.band.sigmas
    if not sigmas or not test.holds_own_sample or not test.wait:
        return None
    absorbed, seen = test.samples / (1 + sigmas**2), 1 + test.wait // test.spacing
    if seen < absorbed or (seen == absorbed and test.band.admits_edge):
        return None
    if test.band.admits_flat and seen >= test.samples:
        return None
    return (
        f"A lasting step of any size never fires it. {test.window}, so by sample "
        f"{math.ceil(absorbed):,} of the step the z-score is back within {sigmas:g}, before the "
        f"{duration(test.wait)} of `for` are over. Move the baseline back with an offset longer "
        "than `for`, or use a longer window."
    )


def _spike_blinds(test: _Test) -> str | None:
    band, window = test.band, test.band.window
    widens = (band.sigmas or 0) >= 1 and test.samples > 2
    is_short = max(test.spacing, test.smoothing) <= test.wait < window.length
    if not is_short or not (widens or band.is_rising_ceiling):
        return None
    lag = f", starting {duration(window.offset)} later" if window.offset else ""
    return (
        f"One large spike blinds it for up to {duration(window.length)}{lag}. The spike is over "
        f"within the {duration(test.wait)} of `for`, so nothing fires, and the baseline learns it. "
        "Replace `for` with a short average, or cap the values that the baseline learns."
    )


_CHECKS = {"cannot-fire": _cannot_fire, "step-hidden": _step_hidden, "spike-blinds": _spike_blinds}


class _Checker:
    def __init__(self, index: RuleIndex, alert: Rule, scrape: int | None, version: int) -> None:
        self.index, self.alert, self.version = index, alert, version
        self.group = index.group_of[alert]
        self.scrape = scrape or self.group.interval
        self.followed: dict[tuple[object, Rule], str | None] = {}
        calls = (part for rule in index.needed([alert]) for part in parts(index.trees[rule]))
        found = {window: call for call in calls if (window := window_of(call))}
        self.windows = dict(list(found.items())[:_MOST_WINDOWS])

    def fault(self, check: Callable[[_Test], str | None], *chain: Rule) -> str | None:
        """What keeps the last rule of `chain` from giving a result. Each reads the next."""
        if len(chain) <= _MOST_RECORDINGS and (check, chain[-1]) not in self.followed:
            self.followed[check, chain[-1]] = self._in(self.index.trees[chain[-1]], check, chain)
        return self.followed.get((check, chain[-1]))

    def _in(
        self, expr: ast.Expr, check: Callable[[_Test], str | None], chain: tuple[Rule, ...]
    ) -> str | None:
        if writer := sole_writer(self.index, expr := bare(expr)):
            return self.fault(check, *chain, writer)
        if not isinstance(expr, ast.BinaryExpr):
            return None
        operator = str(expr.op)
        if operator in ("and", "or", "unless"):
            left = self._in(expr.lhs, check, chain)
            right = None if operator == "unless" else self._in(expr.rhs, check, chain)
            return (right and left) if operator == "or" else (left or right)
        if not is_filter(expr) or operator[0] not in "<>":
            return None
        bands = (band_of(self.index, chain[-1], expr, window) for window in self.windows)
        faults = (check(self._test(band, chain)) for band in bands if band)
        return next(filter(None, faults), None)

    def _test(self, band: Band, chain: tuple[Rule, ...]) -> _Test:
        window, interval = band.window, self.group.interval
        writers = self.index.recorded.get(window.subject, [])
        spacing = min((self.index.group_of[x].interval for x in writers), default=self.scrape)
        samples = window.length // spacing + (self.version == 2 or window.length % spacing > 0)
        rules = {*band.rules, *chain}
        slowest = max(self.index.group_of[rule].interval for rule in (*rules, *writers))
        smoothing = self._smoothing(window) + (slowest if slowest > interval else 0)
        is_current = not window.offset and not window.is_subquery and self._in_order(rules)
        wait = -(-self.alert.pending // interval) * interval
        return _Test(band, samples, spacing, wait, smoothing, is_current and samples > 0)

    def _smoothing(self, window: Window) -> int:
        """The ranges inside the subject. Added up, they err on the long side."""
        inner = parts(bare(children(self.windows[window])[0]))[1:]
        selectors = (part for part in inner if isinstance(part, ast.VectorSelector))
        read = self.index.needed(x for part in selectors for x in self.index.writers(part))
        trees = [inner, *(parts(self.index.trees[rule]) for rule in read)]
        return sum(_longest_range(tree) for tree in trees)

    def _in_order(self, rules: set[Rule]) -> bool:
        """Whether the alert reads these rules, and they their inputs, as of this evaluation."""
        place = {rule: at for at, rule in enumerate(self.group.rules)}
        return rules <= place.keys() and all(
            place.get(writer, -1) < place[rule]
            for rule in rules
            for selector in self.index.selectors(rule)
            for writer in self.index.writers(selector)
        )


def _longest_range(inner: list[ast.Expr]) -> int:
    subqueries = [milliseconds(x.range) for x in inner if isinstance(x, ast.SubqueryExpr)]
    ranges = [milliseconds(x.range) for x in inner if isinstance(x, ast.MatrixSelector)]
    return sum(subqueries) + max(ranges, default=0)
