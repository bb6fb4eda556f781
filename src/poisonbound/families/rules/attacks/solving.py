"""Shorten a short attack by linear programming, which can shape every sample at once.

The danger at each sample is taken as linear in the samples, with slopes measured on the simulator.
For a linear rule, such as a short mean against a long one, that is exact.
"""

import numpy as np
from scipy.optimize import linprog

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.families.rules.attacks.simulator import Simulator, Win

_MOST_SAMPLES = 250
_ROUNDS = 3
_WORK = 4_000_000


def solved(simulator: Simulator, win: Win, distance: float, hint: int) -> Win:
    """The shortest attack found by cutting ever more samples, and fewer after a failure."""
    if win.lead + simulator.track.hold > _MOST_SAMPLES:
        return win
    simulator.allow(_WORK)
    fails, cut = 0, 1
    while win.lead > max(hint, fails + 1) and not simulator.is_spent:
        lead = max(win.lead - cut, (fails + win.lead) // 2)
        choices = _repaired(simulator, win, win.choices[:lead], distance)
        if choices is None:
            fails = lead
        else:
            win, cut = Win(choices, win.plan, is_solved=True), 2 * cut
    return win


def _repaired(simulator: Simulator, win: Win, choices: Vector, distance: float) -> Vector | None:
    """Choices near these that fire nothing. Each round adds limits to those of the last."""
    low, high = win.plan.style.low, win.plan.style.high
    rows, limits = np.zeros((0, len(choices))), np.zeros(0)
    for _ in range(_ROUNDS):
        slopes, danger = _linearised(simulator, choices, 1e-5 * distance)
        rows, limits = np.vstack([rows, slopes]), np.append(limits, slopes @ choices - danger)
        # The last variable is the greatest danger, in units of the samples.
        sizes = np.linalg.norm(rows, axis=1, keepdims=True)
        sizes[sizes == 0] = 1
        found = linprog(
            np.append(np.zeros(len(choices)), 1),
            A_ub=np.hstack([rows / sizes, -np.ones_like(sizes)]),
            b_ub=limits / sizes[:, 0],
            bounds=[(low, high)] * len(choices) + [(-distance, None)],
            options={"presolve": False},
        )
        if not found.success or found.fun > -simulator.track.tolerance:
            return None
        choices = np.clip(found.x[:-1], low, high)
        if not simulator.replay(choices)[0]:
            return choices
    return None


def _linearised(simulator: Simulator, choices: Vector, nudge: float) -> tuple[Matrix, Vector]:
    """The slopes and the size of each danger that is known and that the lead affects."""
    _, danger = simulator.replay(choices)
    slopes = np.zeros((len(danger), len(choices)))
    with np.errstate(invalid="ignore"):
        for at in range(len(choices)):
            nudged = choices.copy()
            nudged[at] += nudge
            slopes[:, at] = (simulator.replay(nudged)[1] - danger) / nudge
    useful = np.isfinite(slopes).all(axis=1) & (slopes.any(axis=1) | (danger > 0))
    return slopes[useful], danger[useful]
