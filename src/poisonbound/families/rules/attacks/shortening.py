"""Shorten an attack: drop a sample, and change the plan until the hold is silent again."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from poisonbound.families.rules.attacks.exploring import Terrain
from poisonbound.families.rules.attacks.simulator import Plan, Simulator, Win

_WORK = 5_000_000
_PIECES = 16
"""Stretches of the lead are turned round anywhere down to this share, then only at its turns."""


def shortened(simulator: Simulator, terrain: Terrain, win: Win, hint: int) -> Win:
    """Climb from the winning plan, by the danger in the hold of a lead one sample shorter."""
    simulator.allow(_WORK)
    climb = _Climb(simulator, win, hint)
    improved = True
    while improved and not climb.is_over:
        before = climb.plan
        for change in (_endings, _styles):
            for plan in change(climb, terrain):
                climb.offer(plan)
        for plan in _turned(climb):
            climb.offer(plan)
        improved = climb.plan is not before
    return climb.win


class _Climb:
    """The shortest attack so far, and the best plan for a lead one sample shorter."""

    def __init__(self, simulator: Simulator, win: Win, hint: int) -> None:
        self.simulator, self.win, self.hint = simulator, win, hint
        self.plan, self.danger = win.plan, math.inf
        self._shorten()

    @property
    def is_over(self) -> bool:
        return self.win.lead <= max(self.hint, 1) or self.simulator.is_spent

    def offer(self, plan: Plan) -> None:
        if self.is_over:
            return
        danger, win = self.simulator.attempt(plan)
        if win:
            self.plan, self.win = plan, win
            self._shorten()
        elif danger < self.danger and not math.isclose(danger, self.danger, rel_tol=1e-4):
            self.plan, self.danger = plan, danger

    def _shorten(self) -> None:
        while not self.is_over:
            self.plan = replace(self.plan, moves=self.plan.moves[: self.win.lead - 1])
            self.danger, win = self.simulator.attempt(self.plan)
            if not win:
                return
            self.win = win


def _endings(climb: _Climb, _: Terrain) -> Iterator[Plan]:
    """With `for`, a lead that ends quietly lets the start of the hold be pending."""
    if climb.simulator.track.alerts[:, 2].any():
        for closing in (1, 0, 2, 4, 8):
            yield replace(climb.plan, closing=closing)
        yield replace(climb.plan, moves=np.sign(climb.plan.moves))


def _styles(climb: _Climb, terrain: Terrain) -> Iterator[Plan]:
    for widening in (2**20, 2**5, 2**2, 1, 0):
        low, high, *_ = terrain.style(widening)
        if (low, high) != climb.plan.style[:2]:
            yield replace(climb.plan, style=climb.plan.style._replace(low=low, high=high))
    style = climb.plan.style
    if style.rests:
        retreat = style.low if terrain.towards > 0 else style.high
        yield replace(climb.plan, style=style._replace(calm=retreat))
    else:
        yield replace(climb.plan, style=style._replace(repeats=2 if style.repeats == 1 else 1))


def _turned(climb: _Climb) -> Iterator[Plan]:
    """The plan with one stretch sent the other way, from long stretches to single samples."""
    length = len(climb.plan.moves)
    while length > 1 and not climb.is_over:
        length, moves = (length + 1) // 2, climb.plan.moves
        turns = np.flatnonzero(np.diff(np.sign(moves), prepend=0, append=0))
        begins = {*(turns - length).tolist(), *turns.tolist()}
        if length * _PIECES >= len(moves):
            begins.update(range(0, len(moves), length))
        for begin in sorted(begins):
            if 0 <= begin < len(climb.plan.moves) and not climb.is_over:
                moves = climb.plan.moves.copy()
                stretch = moves[begin : begin + length]
                stretch[:] = np.abs(stretch) * (-1 if stretch[len(stretch) // 2] > 0 else 1)
                yield Plan(climb.plan.style, moves, climb.plan.closing)
