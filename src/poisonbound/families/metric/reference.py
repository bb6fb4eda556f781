"""The metric detector in plain Python, written from its definition, for replaying attacks."""

import math
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from poisonbound.families.metric import settings as s
from poisonbound.files.model_arrays import Parts

Ends = tuple[float, float]
SLOTS = (s.BAND_DAYS + 1) * s.HALF_HOURS
"""Half hours that lie a multiple of this apart share a place, and the last to arrive has it."""


class Said(NamedTuple):
    """The answer to one record."""

    score: float
    notice: bool


class Fence:
    """One side's rungs, outwards from the middle. The lower side is held with its sign turned."""

    def __init__(self, sign: int, rungs: Iterable[float], level: float, needed: float) -> None:
        self.sign, self.rungs = sign, [sign * each for each in rungs]
        self.level, self.needed = int(level), needed

    def is_passed(self, value: float, rung: int) -> bool:
        return self.sign * value > self.rungs[rung]

    def clip(self, value: float) -> float:
        return self.sign * min(self.sign * value, self.rungs[min(self.level + 1, s.LIMIT_RUNG)])

    def see(self, value: float, now: int, memory: int) -> None:
        if self.is_passed(value, self.level):
            self.level, self.needed = self.level + 1, now
        elif self.level and self.is_passed(value, self.level - 1):
            self.needed = now
        elif self.level and now - self.needed >= memory:
            self.level, self.needed = self.level - 1, now


class Memory:
    """The ranges of the three measures in each recent block of records, oldest first."""

    def __init__(self, size: float, blocks: list[list[list[float]]], count: int) -> None:
        self.size = int(size)
        self.blocks = deque([x if x[0] <= x[1] else [] for x in block] for block in blocks)
        self.blocks.rotate(-(count // self.size + 1))

    def keep(self, measures: Iterable[float | None], count: int) -> int:
        """Take in a record's measures, and return the count at which they are forgotten."""
        for ends, new in zip(self.blocks[-1], measures, strict=True):
            if new is not None:
                ends[:] = min([new, *ends]), max([new, *ends])
        return count - count % self.size + len(self.blocks) * self.size

    def age(self, count: int) -> None:
        if count % self.size == 0:
            self.blocks.popleft()
            self.blocks.append([[], [], []])


class PlainMetric:
    """It starts from a saved state, and keeps in lists and dicts what the engine keeps in rings."""

    def __init__(self, parts: Parts) -> None:
        saved, rows = parts.header, {name: x.tolist() for name, x in parts.arrays.items()}
        self.origin, self.scale, self.step = rows["trusted"][0], saved["scale"], saved["step"]
        self.count = int(saved["count"])
        self.since_alarm, self.since_beyond = saved["since_alarm"], saved["since_beyond"]
        self.quiet = min(s.QUIET, s.QUIET_SECONDS / self.step)
        sides = zip((-1, 1), rows["rungs"], rows["levels"], rows["needed"], strict=True)
        self.fences = [Fence(*side) for side in sides]
        memories = zip(rows["block"], rows["blocks"], strict=True)
        self.usual, self.alarmed = (Memory(*each, self.count) for each in memories)
        self.width, self.cells = saved["cell_width"], dict(map(tuple, rows["cells"]))
        self.phases = dict(enumerate(map(tuple, rows["phases"])))
        self.latest = rows["latest"][: min(self.count, s.SMOOTHING - 1)]
        self.half_hours = {x: (at, *ends) for x, (*ends, at) in enumerate(rows["half_hours"])}

    def judge(self, value: float, time: float) -> Said:
        """Test one record."""
        seen = self._clipped(value)
        score = max(0, self._novelty(seen), *self._daily_scores(seen, time))
        if self._is_beyond(value):
            return Said(max(score, s.CROSSED), self.since_beyond >= self.quiet)
        if any(fence.is_passed(value, fence.level) for fence in self.fences):
            return Said(max(score, s.CROSSED), True)
        return Said(score, score > 1 and self.since_alarm >= self.quiet)

    def offer(self, value: float, time: float) -> Said:
        """Test one record, and learn it."""
        said, is_beyond = self.judge(value, time), self._is_beyond(value)
        self.since_alarm = 0 if said.score > 1 else self.since_alarm + 1
        self.since_beyond = 0 if is_beyond else self.since_beyond + 1
        if not is_beyond:
            seen = self._clipped(value)
            for fence in self.fences:
                fence.see(value, self.count, s.BLOCKS * self.usual.size)
            self._learn(seen, time, self.alarmed if said.score > 1 else self.usual)
        return said

    def _learn(self, seen: float, time: float, memory: Memory) -> None:
        before, until = self._recent(0), memory.keep(self._measures(seen, time), self.count)
        self._learn_daily(seen, time)
        self.count += 1
        self.usual.age(self.count)
        self.alarmed.age(self.count)
        self._regrid(before)
        self.cells[self._cell(seen)] = max(until, self.cells.get(self._cell(seen), 0))

    def _is_beyond(self, value: float) -> bool:
        return any(fence.is_passed(value, s.LIMIT_RUNG) for fence in self.fences)

    def _clipped(self, value: float) -> float:
        return self.fences[0].clip(self.fences[1].clip(value))

    def _recent(self, what: int) -> Ends:
        ends = [end for block in self.usual.blocks + self.alarmed.blocks for end in block[what]]
        return min(ends, default=math.inf), max(ends, default=-math.inf)

    def _spread(self) -> float:
        low, high = self._recent(0)
        return float(high - low + s.ROUNDING * max(self.scale, abs(low), abs(high)))

    def _cell(self, value: float) -> int:
        return math.floor(float((value - self.origin) / self.width))

    def _novelty(self, value: float) -> float:
        low, high = self._recent(0)
        distance = max(low - value, value - high)
        if distance <= 0:
            own, first, last = map(self._cell, (value, low, high))
            seen = [x for x, end in self.cells.items() if end > self.count and first <= x <= last]
            edges = [self.origin + (cell + (cell < own)) * self.width for cell in seen]
            distance = 0 if own in seen else min(abs(value - edge) for edge in edges)
        return distance / (s.NEW_VALUE * self._spread())

    def _regrid(self, before: Ends) -> None:
        was, first, last = self.width, *map(self._cell, before)
        while self.width > self._spread() / s.CELLS:
            self.width /= 2
        while 2 * self.width <= self._spread() / s.CELLS:
            self.width *= 2
        if self.width != was:
            old = [(x, until) for x, until in self.cells.items() if first <= x <= last]
            (low, high), ratio = map(self._cell, self._recent(0)), was / self.width
            self.cells = {
                cell: max(untils)
                for cell in range(low, high + 1)
                if (
                    untils := [
                        at for x, at in old if x * ratio < cell + 1 and cell < (x + 1) * ratio
                    ]
                )
            }

    def _phase(self, time: float) -> int:
        return min(int(time % s.DAY / max(self.step, s.USUAL_STEP)), s.PHASES - 1)

    def _mean(self, value: float) -> float:
        total = value
        for each in self.latest:
            total += each
        return total / (len(self.latest) + 1)

    def _outside_band(self, value: float, time: float) -> float | None:
        now, mean = math.floor(time / s.HALF_HOUR), self._mean(value)
        days = range(1, s.BAND_DAYS + 1)
        wanted = [now - day * s.HALF_HOURS + near for day in days for near in (-1, 0, 1)]
        kept = [(at, self.half_hours[at % SLOTS]) for at in wanted]
        ends = [end for at, found in kept if found[0] == at for end in found[1:]]
        return max(min(ends) - mean, mean - max(ends)) if ends else None

    def _measures(self, value: float, time: float) -> tuple[float, float | None, float | None]:
        """The value, its residual and its excess over the band, where there is any history."""
        (visits, usual), outside = self.phases[self._phase(time)], self._outside_band(value, time)
        return (
            value,
            value - usual if visits else None,
            None if outside is None else max(outside, 0),
        )

    def _daily_scores(self, value: float, time: float) -> Iterable[float]:
        _, residual, excess = self._measures(value, time)
        least, (low, high), most = (
            s.LEAST_SPREAD * self._spread(),
            self._recent(1),
            self._recent(2)[1],
        )
        if residual is not None and low <= high:
            yield max(low - residual, residual - high) / (s.RESIDUAL_MARGIN * (high - low + least))
        if excess is not None and most >= 0:
            yield (excess - most) / (s.BAND_MARGIN * (most + least))

    def _learn_daily(self, value: float, time: float) -> None:
        phase, mean, now = self._phase(time), self._mean(value), math.floor(time / s.HALF_HOUR)
        visits, usual = self.phases[phase]
        weight = max(s.PHASE_WEIGHT * min(self.step / s.USUAL_STEP, 1), 1 / (visits + 1))
        self.phases[phase] = visits + 1, usual + (value - usual) * weight
        at, *ends = self.half_hours[now % SLOTS]
        ends = [mean, *ends] if at == now else [mean]
        self.half_hours[now % SLOTS] = now, min(ends), max(ends)
        self.latest = [value, *self.latest][: s.SMOOTHING - 1]
