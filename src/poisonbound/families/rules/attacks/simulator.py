"""A question's rules, evaluated up to its start and ready to try attacks."""

import math
from dataclasses import dataclass

import numpy as np

from poisonbound.core.arrays import Counts, Vector
from poisonbound.families.rules.attacks import scene
from poisonbound.families.rules.attacks.margins import with_margins
from poisonbound.families.rules.engine.machine import Program
from poisonbound.families.rules.engine.riding import STRICT, Style, Track, ride
from poisonbound.families.rules.engine.stepping import advance
from poisonbound.families.rules.question import Question

LONGEST_LOOK = 256
"""The most samples by which a `Style` may look ahead, in each of its two ways."""

_CALL = 1000
"""The work of going from Python to compiled code and back."""
_INSIDE = 1e-7
"""How far a sample stays from the edge, as a share of the way from the baseline to the target."""


@dataclass(frozen=True, eq=False)
class Plan:
    """A move for each sample of the lead. The last `closing` of them leave no alert pending."""

    style: Style
    moves: Counts
    closing: int = 0

    def final_moves(self) -> Counts:
        if not self.closing:
            return self.moves
        ending = np.sign(self.moves[-self.closing :]) * STRICT
        return np.concatenate([self.moves[: -self.closing], ending])


@dataclass(frozen=True, eq=False)
class Win:
    """The attacker's choices for a lead after which the hold is silent, and how they were found."""

    choices: Vector
    plan: Plan
    is_solved: bool = False
    """Whether a linear program changed what the plan sent."""

    @property
    def lead(self) -> int:
        return len(self.choices)


class Simulator:
    """Tries leads of up to `longest` samples. Work is counted in evaluations of one node."""

    def __init__(self, question: Question, longest: int, distance: float) -> None:
        self.question, self.longest = question, longest
        count = longest + question.hold + 2 * LONGEST_LOOK
        graph, margins = with_margins(question.graph)
        samples = scene.samples_with(question, np.zeros(count))
        times = question.sample_times(count + 1)
        self.program = program = Program.of(graph, samples, scene.first_needed(question), times[-1])
        self.machine, self.first_alert = program.machine, len(graph.nodes)
        self._size = len(self.machine.instructions) + 4
        clocks = (program.moments, *program.ticks[self.first_alert :])
        self.track = Track(
            sent=np.zeros(count),
            danger=np.zeros(count),
            starts=np.array([np.searchsorted(ticks, times) for ticks in clocks]),
            alerts=self._alerts(margins),
            work=np.zeros(2, dtype=np.int64),
            cell=int(program.cells[question.signal + 1] - count),
            seconds=question.interval / 1000 if question.is_counter else 0.0,
            target=float(question.target),
            hold=int(question.hold),
            tolerance=_INSIDE * distance,
        )
        self._made: tuple[Style | None, Counts] = (None, np.zeros(0, dtype=np.int64))
        advance(self.machine, 0, int(self.track.starts[0, 0]))

    def _alerts(self, margins: list[int]) -> Counts:
        graph, cells, rows = self.question.graph, self.program.cells, []
        for at, (alert, margin) in enumerate(zip(graph.alerts, margins, strict=True)):
            clock = graph.nodes[alert.node].clock
            assert clock is not None
            pending = -(-alert.rule.pending // clock.interval)
            rows.append((cells[self.first_alert + at], cells[margin], pending))
        return np.array(rows, dtype=np.int64).reshape(-1, 3)

    def allow(self, work: int) -> None:
        """Permit this much more work."""
        self.track.work[1] = self.track.work[0] + work // self._size

    def charge(self, work: int) -> None:
        """Count work that was done elsewhere."""
        self.track.work[0] += work // self._size

    @property
    def is_spent(self) -> bool:
        return bool(self.track.work[0] > self.track.work[1])

    def explore(self, plan: Plan) -> tuple[int, Win | None]:
        """Follow a plan until the hold first succeeds. Also gives how far it got."""
        return self._follow(plan, 0, 0)

    def attempt(self, plan: Plan) -> tuple[float, Win | None]:
        """Follow a whole plan, and then hold. Also gives the danger in the hold."""
        lead, (style, made) = len(plan.moves), self._made
        shared = min(lead, len(made)) if style == plan.style else 0
        differs = (plan.final_moves()[:shared] != made[:shared]).nonzero()[0]
        reached, win = self._follow(plan, int(differs[0]) if len(differs) else shared, lead)
        if win or reached < lead:
            return -math.inf if win else math.inf, win
        return float(self.track.danger[lead : lead + self.track.hold].max()), None

    def _follow(self, plan: Plan, begin: int, first_hold: int) -> tuple[int, Win | None]:
        moves = plan.final_moves()
        reached, won = ride(self.machine, self.track, plan.style, moves, begin, first_hold)
        self._made = plan.style, moves[:reached]
        self.charge(_CALL)
        if not won:
            return reached, None
        return reached, Win(self.track.sent[:reached].copy(), Plan(plan.style, moves[:reached]))

    def replay(self, choices: Vector) -> tuple[bool, Vector]:
        """Whether this lead and its hold are silent, and the danger at each sample."""
        lead = len(choices)
        self.track.sent[:lead] = choices
        _, win = self._follow(Plan(Style(0.0, 0.0, 0.0), np.zeros(lead, dtype=np.int64)), 0, lead)
        return win is not None, self.track.danger[: lead + self.track.hold].copy()

    def samples(self, count: int) -> Vector:
        """The first samples of the last replay."""
        return self.machine.values[self.track.cell : self.track.cell + count].copy()

    def pending_share(self, count: int) -> float:
        """How much of the first samples of the last replay an alert spent pending, at most."""
        states = (
            self.program.present(at)[starts[0] : starts[count]]
            for at, starts in enumerate(self.track.starts[1:], self.first_alert)
        )
        return max((float(state.mean()) for state in states if len(state)), default=0.0)
