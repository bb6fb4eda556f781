"""Rule out further leads by a linear program. See docs/proofs/rule-linear.md.

The solver only proposes multipliers. A lead is ruled out by checking them here.
"""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.optimize import linprog

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.families.rules.bounds.forms import difference
from poisonbound.families.rules.bounds.inequalities import Inequality, comparisons, failing
from poisonbound.families.rules.bounds.intervals.series import OutOfWorkError
from poisonbound.families.rules.bounds.intervals.values import MODERATE, TINY, rounding
from poisonbound.families.rules.bounds.scanning import Scan

MOST_SAMPLES = 1200
"""The longest attack, hold included, that a program is built for."""

_MOST_GUESSES = 8
_NEAR = 200

Multipliers: TypeAlias = dict[tuple[int, int], float]
"""By the kind of inequality and its time from the start of the hold, so they suit other leads."""


class _Row(NamedTuple):
    """Known once the scan has used `sent` samples. It holds if its `alternative` cannot."""

    sent: int
    kind: int
    time: int
    alternative: Inequality | None


class Program:
    """Continues a scan, and collects the inequalities of its alerts that have no ``for``."""

    def __init__(self, scan: Scan) -> None:
        self.scan, self.world = scan, scan.world
        self.tests = [
            (watch, test, provided)
            for watch in scan.watches
            if watch.needed == 1
            for test, provided in comparisons(self.world, watch.node)
        ]
        self._forms = {test: difference(self.world, test) for _, test, _ in self.tests}
        self._rows: list[_Row] = []
        self._matrix, self._constants = np.zeros((0, MOST_SAMPLES)), np.zeros(0)
        self._next = [0] * len(self.tests)
        self._excess: dict[int, float] = {}

    def can_help(self) -> bool:
        """Whether a linear alert tests several samples at once. Intervals lose little otherwise."""
        scan, signal = self.scan, self.world.signal
        until = (scan.sent + max(scan.question.hold, 4)) * scan.question.interval
        if scan.sent + max(scan.question.hold, 4) >= MOST_SAMPLES:
            return False
        signal.held_from, found = scan.sent, False
        for watch, test, _ in self.tests:
            tick = max((until - 1 - watch.reach) // watch.interval, 0)
            for row, _ in self._failing(test, tick):
                towards = row.weights[row.weights != 0] * (1 if signal.is_surge else -1)
                found |= row.is_linear and np.sum(towards > 0) > 1 and towards[-1] > 0
        signal.held_from = np.inf
        self.world.trail.clear()
        return bool(found)

    def excluded(self, first: int, longest: int) -> Iterator[int]:
        """Each lead from `first` on, for as long as they are ruled out."""
        most = min(longest, MOST_SAMPLES - self.scan.question.hold)
        known = self._explored(first, most)
        for lead in range(first, most):
            if lead not in known:
                later = [known[at] for at in sorted(known) if at > lead][:2]
                if any(found and self._refutes(found, lead) for found in later):
                    yield lead
                    continue
            if not (known[lead] if lead in known else self._solved(lead)):
                return
            yield lead
        if most < longest:
            raise OutOfWorkError

    def _explored(self, first: int, most: int) -> dict[int, Multipliers | None]:
        """Solve a few leads. The multipliers of a long one mostly serve the shorter ones too."""
        known: dict[int, Multipliers | None] = {}
        # A near limit is mostly the floor of another start or phase, and so close to this one.
        below, above, lead = first - 1, most, most - 1 if most <= _NEAR else first
        while below < lead < above and self.world.trail.budget.left > 40 * lead * lead:
            known[lead] = self._solved(lead)
            below, above = (lead, above) if known[lead] else (below, lead)
            farthest = below + max(below, 8) if above == most else above
            guess = self._guess(below, farthest) if len(known) < _MOST_GUESSES else None
            lead = guess or (farthest if above == most else (below + above) // 2)
            lead = min(max(lead, below + 1), farthest, above - 1)
        return known

    def _guess(self, below: int, above: int) -> int | None:
        """Where the worst excess reaches 0, from the two solved leads at which it is nearest."""
        if len(self._excess) < 2:
            return None
        (a, at_a), (b, at_b) = sorted(self._excess.items(), key=lambda pair: abs(pair[1]))[:2]
        slope = (at_b - at_a) / (b - a)
        return int(np.clip(a - at_a / slope, below, above)) if slope < 0 else None

    def _failing(self, test: int, tick: int) -> Iterator[tuple[Inequality, Inequality | None]]:
        return failing(self.world, test, self._forms[test], tick, MOST_SAMPLES)

    def _collect(self, sent: int) -> None:
        while self.scan.sent < sent:
            self.scan.advance()
        rows: list[Inequality] = []
        for kind, (watch, test, provided) in enumerate(self.tests):
            for tick in range(self._next[kind], watch.tick):
                if all(margin(tick) > 0 for margin in provided):
                    time, interval = tick * watch.interval, self.scan.question.interval
                    known = max((time + watch.reach) // interval, 0) + 1
                    for row, other in self._failing(test, tick):
                        self._rows.append(_Row(known, 2 * kind + (row.side < 0), time, other))
                        rows.append(row)
            self._next[kind] = watch.tick
        if rows:
            self.world.trail.budget.spend(len(rows) * 100)
            self._matrix = np.vstack([self._matrix, *(row.weights for row in rows)])
            self._constants = np.append(self._constants, [r.constant - r.error for r in rows])

    def _system(self, lead: int) -> tuple[list[tuple[int, int]], Matrix, Vector, Matrix]:
        """The names, weights and constants of the inequalities, and each sample's two ends."""
        question, signal = self.scan.question, self.world.signal
        # Only evaluations that surely come before the end of the hold may have narrowed anything.
        sent, end = lead + question.hold, (lead + question.hold) * question.interval
        while sent and any(w.last_used(sent * question.interval) >= end for w in self.scan.watches):
            sent -= 1
        self._collect(sent)
        chosen = [signal.chosen[at] if at < lead else signal.held_at(at) for at in range(sent)]
        ends, begin = np.reshape(chosen, (-1, 3))[:, :2], lead * question.interval
        if not (len(ends) and np.abs(ends).max() <= MODERATE):
            return [], np.zeros((0, 0)), np.zeros(0), ends
        # A row without the chord of a clamp follows the one with it, and takes its place.
        kept = {
            (kind, time - begin): at
            for at, (known, kind, time, other) in enumerate(self._rows)
            if known <= sent and (other is None or _is_impossible(other, ends))
        }
        rows = list(kept.values())
        return list(kept), self._matrix[rows, :sent], self._constants[rows], ends

    def _solved(self, lead: int) -> Multipliers | None:
        """Multipliers that rule out this lead, from the dual of making the worst excess least."""
        names, matrix, constants, ends = self._system(lead)
        if not names:
            return None
        self.world.trail.budget.spend(2000 + 3 * int(np.count_nonzero(matrix)))
        origin = ends[-1].mean()
        unit = max(float(np.abs(ends - origin).clip(max=1e6 * abs(origin) or None).max()), TINY)
        scales = np.abs(matrix).max(axis=1)
        scales[scales == 0] = 1
        solution = linprog(
            np.eye(1, len(ends) + 1, len(ends))[0],
            np.column_stack([matrix / scales[:, None], -np.ones(len(names))]),
            np.clip(-(constants + matrix.sum(axis=1) * origin) / scales / unit, -1e18, 1e18),
            bounds=[*((ends - origin) / unit), (-1, None)],
            options={"presolve": False},
        )
        if not solution.success:
            return None
        self._excess[lead] = solution.fun * unit
        values = np.maximum(-solution.ineqlin.marginals, 0) / scales
        found = {name: float(value) for name, value in zip(names, values, strict=True) if value}
        return found if self._refutes(found, lead) else None

    def _refutes(self, multipliers: Multipliers, lead: int) -> bool:
        """Whether this mix of the inequalities fails for all samples between their ends."""
        names, matrix, constants, ends = self._system(lead)
        if not names:
            return False
        self.world.trail.budget.spend(len(names) + matrix.size // 100)
        mix = np.array([multipliers.get(name, 0.0) for name in names])
        return _is_positive(mix, matrix, constants, ends)


def _is_impossible(row: Inequality, ends: Matrix) -> bool:
    constants = np.array([row.constant - row.error])
    return _is_positive(np.ones(1), row.weights[None, : len(ends)], constants, ends)


def _is_positive(mix: Vector, matrix: Matrix, constants: Vector, ends: Matrix) -> bool:
    """Whether ``mix @ (matrix @ samples + constants)`` is, with room for our own rounding."""
    least = ((mix @ matrix)[:, None] * ends).min(axis=1).sum() + mix @ constants
    sizes = mix @ (np.abs(matrix) @ np.abs(ends).max(axis=1) + np.abs(constants))
    return bool(least > rounding(len(mix) + len(ends)) * sizes + TINY)
