"""Find a first attack: try each kind of plan on short leads, and then on longer ones."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from poisonbound.core.arrays import Vector
from poisonbound.families.rules.attacks import scene
from poisonbound.families.rules.attacks.simulator import LONGEST_LOOK, Plan, Simulator, Win
from poisonbound.families.rules.engine.riding import STRICT, Style
from poisonbound.families.rules.question import Question

_WORK = 12_000_000
"""For each length of lead."""
_SHORT = 8
_OVERFLOWING = 1e160
"""A sample whose square is infinite, as is then the variance of any window that holds it."""
_WIDENINGS = (2**20, 2**10, 2**5, 2**2, 0)
"""How far beyond the history and the target plans go, in multiples of the way to the target."""


@dataclass(frozen=True)
class Terrain:
    """The signal's usual value, the range of its history and target, and the attacker's range."""

    calm: float
    target: float
    inner: tuple[float, float]
    outer: tuple[float, float]

    @staticmethod
    def of(question: Question) -> "Terrain":
        past = scene.choices_before(question)
        low, high = max(question.low, 0 if question.is_counter else -np.inf), question.high
        calm = np.median(past[-60:]) if len(past) else question.target
        seen = np.append(past, question.target)
        calm, least, greatest = np.clip([calm, seen.min(), seen.max()], low, high).tolist()
        return Terrain(calm, question.target, (least, greatest), (float(low), float(high)))

    @property
    def distance(self) -> float:
        return abs(self.target - self.calm) or abs(self.target) or 1.0

    @property
    def towards(self) -> int:
        """The move that leads to the target."""
        return 1 if self.target >= self.calm else -1

    def style(self, widening: float) -> Style:
        room = widening * self.distance
        low, high = self.inner[0] - room, self.inner[1] + room
        return Style(max(low, self.outer[0]), min(high, self.outer[1]), self.calm)


@dataclass(frozen=True)
class _Seed:
    """Moves away from the target for a share of the lead, and then repeats a pattern."""

    style: Style
    pattern: tuple[int, ...]
    opening: float = 0

    def plan(self, lead: int) -> Plan:
        moves = np.tile(np.array(self.pattern, dtype=np.int64), lead)[:lead]
        moves[: int(self.opening * lead)] *= -1
        return Plan(self.style, moves)

    def more_careful(self) -> Iterator["_Seed"]:
        """Where an alert reacts late, riding its edge leads to a dead end. These look ahead."""
        style = self.style
        if not style.rests and style.repeats < LONGEST_LOOK:
            yield replace(self, style=style._replace(repeats=2 * style.repeats))
        if style.repeats == 1 and style.rests < LONGEST_LOOK:
            yield replace(self, style=style._replace(rests=2 * style.rests or 2))


def _seeds(question: Question, terrain: Terrain, lead: int) -> list[_Seed]:
    on, widenings = terrain.towards, [*_WIDENINGS]
    patterns = [((on,), 0.0), ((on, -on), 0.0), ((-on,), 0.0), ((on,), 0.25)]
    if any(alert.rule.pending for alert in question.graph.alerts):
        patterns.insert(1, ((on * STRICT,), 0.0))
    if lead <= _SHORT:  # A spike may have to be neither too small nor too large.
        patterns, widenings = [((on,), 0.0), ((-on,), 0.0)], [0, *(2**n for n in range(21))]
    styles = dict.fromkeys(terrain.style(widening) for widening in widenings)
    seeds = [_Seed(style, *pattern) for pattern in patterns for style in styles]
    # This comes last, so that a spike of ordinary size wins a tie. It would leave a counter too
    # large to gain the target's increments.
    if lead <= _SHORT and not question.is_counter:
        low, high = np.clip([-_OVERFLOWING, _OVERFLOWING], *terrain.outer).tolist()
        seeds += [_Seed(Style(low, high, terrain.calm), *pattern) for pattern in patterns]
    return list(dict.fromkeys(seeds))


def first_win(
    question: Question, terrain: Terrain, longest: int, hint: int
) -> tuple[Simulator, Win | None]:
    """The shortest attack that a simple plan makes, and the simulator that found it."""
    lead = min(longest, _SHORT if hint <= _SHORT else 2 * hint)
    simulator = Simulator(
        question, min(longest, max(lead, 0 if hint > _SHORT else 2048)), terrain.distance
    )
    while True:
        if lead > simulator.longest:
            simulator = Simulator(question, lead, terrain.distance)
        simulator.allow(_WORK)
        win = _best(simulator, deque(_seeds(question, terrain, lead)), lead, hint)
        if win or lead == longest:
            return simulator, win
        lead = min(longest, 6 * lead)


def _best(simulator: Simulator, seeds: deque[_Seed], lead: int, hint: int) -> Win | None:
    best, tried = None, _Tried()
    while seeds and not simulator.is_spent and not (best and best.lead <= hint):
        seed = seeds.popleft()
        if tried.covers(seed):
            continue
        reached, win = simulator.explore(seed.plan(lead))
        tried.add(seed, simulator.track.sent[:reached])
        if win:
            best, lead = win, win.lead - 1
        elif reached < lead and lead > _SHORT and len(seed.pattern) == 1 and not seed.opening:
            seeds.extendleft(seed.more_careful())
    return best


class _Tried:
    """Narrowing a seed's range changes nothing while it still holds all that was sent."""

    def __init__(self) -> None:
        self.runs: list[tuple[_Seed, float, float]] = []

    def add(self, seed: _Seed, sent: Vector) -> None:
        if len(sent):
            self.runs.append((seed, sent.min(), sent.max()))

    def covers(self, seed: _Seed) -> bool:
        low, high = seed.style.low, seed.style.high
        return any(
            run.style.low <= low <= least
            and greatest <= high <= run.style.high
            and seed == replace(run, style=run.style._replace(low=low, high=high))
            for run, least, greatest in self.runs
        )
