"""Follow every silent attacker at once, one sample at a time.

See docs/proofs/rule-intervals.md, and docs/proofs/rule-for.md for alerts with ``for``.
"""

from functools import reduce

from poisonbound.families.rules.bounds.band_forms import sharpen_bands
from poisonbound.families.rules.bounds.intervals.series import Pause, Series
from poisonbound.families.rules.bounds.intervals.values import Value, hull
from poisonbound.families.rules.bounds.intervals.world import World
from poisonbound.families.rules.bounds.margins import margin_of
from poisonbound.families.rules.bounds.narrowing import Narrower
from poisonbound.families.rules.graph import Alert


class Watch:
    """One alert. It fires once it is active at `needed` ticks in a row.

    Attributes
    ----------
    tick
        The first tick that the scan has not used.
    run
        At how many ticks just before that it was surely active.
    """

    def __init__(self, world: World, alert: Alert) -> None:
        clock = world.nodes[alert.node].clock
        assert clock
        self.node, self.interval = alert.node, clock.interval
        self.needed = -(-alert.rule.pending // clock.interval) + 1
        self.margin = margin_of(world, alert.node)
        self.tick = self.run = 0
        self.delay = world.box.delay(clock)[1]
        question = world.question
        self.reach = max(
            world.series[alert.node].reach, self.delay - question.hold * question.interval
        )
        self._chosen = world.signal.chosen
        self._narrowers: dict[tuple[int, bool], Narrower] = {}
        self._unit = min(max(abs(question.target) * 1e-3, 1e-30), 1e30)
        self.blocks: dict[int, list[tuple[int, int, Value]]] = {}

    def ticks_between(self, begin: int, end: int) -> range:
        """The unused ticks that may read a sample from `begin` on, and surely come before `end`."""
        first = max(self.tick, -((self.reach - begin) // self.interval))
        return range(first, -((self.delay - end) // self.interval))

    def last_used(self, now: int) -> int:
        """The latest time of an evaluation that a scan has used by `now`."""
        return (now - 1 - self.reach) // self.interval * self.interval + self.delay

    def quiet(self, series: Series, tick: int, at: int, *, in_hold: bool = False) -> Value:
        """Where a series lies at its tick `at`, if this alert is not active at `tick`."""
        key = id(series), in_hold
        if key not in self._narrowers:
            self._narrowers[key] = Narrower(series, self.margin, self._unit, series is self._chosen)
        return self._narrowers[key].quiet(tick, at)


class Scan:
    """The series hold the values of every silent attack whose lead is `sent` or more.

    Attributes
    ----------
    is_blocked
        Whether an alert has fired whatever those samples were.
    """

    def __init__(self, world: World) -> None:
        sharpen_bands(world)
        self.world, self.question = world, world.question
        self.watches = [Watch(world, alert) for alert in self.question.graph.alerts]
        self.sent = 0
        self.is_blocked = self.has_paused = False
        self._pins: dict[tuple[int, int], tuple[Series, Value]] = {}
        self._pauses: list[tuple[Series, Pause]] = []

    def skip(self, count: int) -> None:
        """Let the attacker open with `count` samples of any value in their range."""
        self.sent, now = count, count * self.question.interval
        for watch in self.watches:
            watch.tick = -(-now // watch.interval)
        self.world.trail.settle(now)

    def advance(self) -> None:
        """Let the attacker send one more sample, of any value that keeps the alerts silent."""
        trail, now = self.world.trail, (self.sent + 1) * self.question.interval
        for watch in self.watches:
            while watch.tick * watch.interval + watch.reach < now:
                trail.budget.spend(1)
                self._use(watch)
                watch.tick += 1
        for (_, tick), (series, value) in self._pins.items():
            series[tick] = _meet(value, series[tick])
        for series, pause in self._pauses:
            series.pauses.append(pause)
            self.has_paused = True
        self._pins, self._pauses = {}, []
        self.sent += 1
        trail.settle(now)

    def _use(self, watch: Watch) -> None:
        trail = self.world.trail
        watch.run = watch.run + 1 if watch.margin(watch.tick) > 0 else 0
        self.is_blocked |= watch.run >= watch.needed
        for series, at in trail.learned():
            block = watch.blocks.setdefault(id(series), [])
            if block and block[-1][0] != watch.tick - 1:
                block.clear()
            block.append((watch.tick, at, watch.quiet(series, watch.tick, at)))
            if len(block) == watch.needed:
                self._close(series, block)

    def _close(self, series: Series, block: list[tuple[int, int, Value]]) -> None:
        """The alert is not active at one of the ticks of this block."""
        first, last = block[0][1], block[-1][1]
        quiet = [(at, value) for _, at, value in block]
        if all(at == last for at, _ in quiet):
            value = _meet(reduce(hull, [value for _, value in quiet]), series[last])
            if value != series[last]:
                self.world.trail.assume(series, last, value)
                earlier = self._pins.get((id(series), last), (series, value))[1]
                self._pins[id(series), last] = series, _meet(value, earlier)
        elif self._is_pause(series, quiet):
            self._pauses.append((series, Pause(first, last, quiet)))
            block.clear()
        del block[:1]

    def _is_pause(self, series: Series, quiet: list[tuple[int, Value]]) -> bool:
        """Pauses may not overlap, so keep only those that cut on the side of the target."""
        ticks = [at for at, _ in quiet]
        taken = [pause for other, pause in self._pauses if other is series] or series.pauses
        if ticks != sorted(ticks) or (taken and taken[-1].last >= ticks[0]):
            return False
        side = 1 if self.world.signal.is_surge else 0
        return all(value[side] != series[at][side] for at, value in quiet)


def _meet(a: Value, b: Value) -> Value:
    """Both are known to hold, so if they share no number, either will do."""
    low, high = max(a[0], b[0]), min(a[1], b[1])
    return (low, high, a[2] & b[2]) if low <= high else a
