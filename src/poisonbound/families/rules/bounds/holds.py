"""Whether an alert surely fires while the target is held. See docs/proofs/rule-intervals.md."""

from math import inf

from poisonbound.families.rules.bounds.scanning import Scan, Watch

_PATIENCE = 32


class Holds:
    """Tries a hold where a scan stands, and then takes it back."""

    def __init__(self, scan: Scan) -> None:
        self.scan, self.trail = scan, scan.world.trail
        self._watches = list(scan.watches)
        self._extra = self._wait = 0
        self._seen: dict[Watch, int] = {}
        self._slowest, self._can_narrow = 0, False

    def ruled_out(self) -> int:
        """How many leads, from the number of samples that the scan has sent on, are impossible.

        Neighbouring holds overlap, so one trial often serves several.
        """
        self._wait -= 1
        wider = min(self._extra + 1 + self._extra // 2, self.scan.question.hold - 1)
        extra = wider if self._wait < 0 else self._extra
        while extra:
            if self.fires(extra):
                self._extra = extra
                return extra + 1
            extra = self._extra = self._extra if extra > self._extra else extra // 2
            self._wait = _PATIENCE
        self._can_narrow = False
        return int(self.fires() or (self._can_narrow and self.fires(narrows=True)))

    def fires(self, extra: int = 0, *, narrows: bool = False) -> bool:
        """Whether an alert fires for each lead from the scan's to `extra` more."""
        scan, signal = self.scan, self.scan.world.signal
        signal.held_from = scan.sent + extra
        begin, end = (
            count * scan.question.interval
            for count in (scan.sent + extra, scan.sent + scan.question.hold)
        )
        if extra:  # This only saves time, so give up well after the alerts usually fire.
            end = min(end, begin + 2 * self._slowest + scan.question.interval)
        found = next((w for w in self._watches if self._fires(w, begin, end, narrows)), None)
        signal.held_from = inf
        self.trail.clear()
        if found and found is not self._watches[0]:
            self._watches.sort(key=lambda watch: watch is not found)
        return found is not None

    def was_inevitable(self) -> bool:
        """Whether the alert that fired last is active during that hold, whatever is sent.

        It serves a scan that narrows nothing, so each tick needs to be looked at only once.
        """
        scan, watch = self.scan, self._watches[0]
        span = (x * scan.question.interval for x in (scan.sent, scan.sent + scan.question.hold))
        ticks = watch.ticks_between(*span)
        unseen = range(max(ticks.start, self._seen.get(watch, 0)), ticks.stop)
        is_active = any(watch.margin(tick) > 0 for tick in unseen)
        self._seen[watch] = ticks.stop
        self.trail.clear()
        return is_active

    def _fires(self, watch: Watch, begin: int, end: int, narrows: bool) -> bool:
        trail, ticks = self.trail, watch.ticks_between(begin, end)
        run = watch.run if ticks.start == watch.tick else 0
        for tick in ticks:
            if run + ticks.stop - tick < watch.needed:
                break
            trail.budget.spend(1)
            known = len(trail.entries)
            run = run + 1 if watch.margin(tick) > 0 else 0
            if run >= watch.needed:
                self._slowest = max(self._slowest, tick * watch.interval + watch.delay - begin)
                return True
            for series, at in trail.learned(known) if watch.needed == 1 else ():
                self._can_narrow |= series[at][0] < series[at][1]
                if narrows:
                    trail.assume(series, at, watch.quiet(series, tick, at, in_hold=True))
        return False
