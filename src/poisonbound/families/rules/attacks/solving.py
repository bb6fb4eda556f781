"""Shorten a short attack by linear programming, which can shape every sample at once.

The danger at each sample is taken as linear in the samples, with slopes measured on the simulator.
For a linear rule, such as a short mean against a long one, that is exact.
"""

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.families.rules.attacks.exploring import Terrain
from poisonbound.families.rules.attacks.simulator import Simulator, Win

_MOST_SAMPLES = {True: 300, False: 100}
"""In the lead and the hold, by whether the rule is convex. The others seldom gain much."""
_WORK = {True: 15_000_000, False: 5_000_000}
_SOLVING = 500_000
"""The work of one linear program, besides that for each of its numbers."""
_ROUNDS = 6
_INSIDE = 1e-6


def seems_convex(simulator: Simulator, terrain: Terrain, win: Win) -> bool:
    """Whether half of an attack is at most half as dangerous, as with one or two linear limits."""
    if not 1 < win.lead <= _MOST_SAMPLES[True]:
        return False
    whole, half, none = (
        simulator.replay(terrain.calm + share * (win.choices - terrain.calm))[1]
        for share in (1, 0.5, 0)
    )
    if not np.isfinite([whole, half, none]).all():
        return False
    return bool((2 * half <= whole + none + 1e-9 * np.abs(none).max()).all())


def solved(simulator: Simulator, terrain: Terrain, win: Win, hint: int, is_convex: bool) -> Win:
    """The shortest attack found, first within the range of the plan and then in a wider one."""
    if win.lead + simulator.track.hold > _MOST_SAMPLES[is_convex]:
        return win
    simulator.allow(_WORK[is_convex])
    own, wide = win.plan.style, terrain.style(2**2)
    for bounds in dict.fromkeys([own[:2], (min(own.low, wide.low), max(own.high, wide.high))]):
        fails, cut = 0, 1
        while win.lead > max(hint, fails + 1) and not simulator.is_spent:
            # The floor of a convex rule is often exact, so it is tried first.
            lead = max(win.lead - cut, (fails + win.lead) // 2)
            lead = hint if is_convex and fails < hint else lead
            choices = _repaired(simulator, win.choices[:lead], bounds, terrain.distance)
            if choices is None:
                fails = lead
            else:
                win, cut = Win(choices, win.plan, is_solved=True), 2 * cut
    return win


def _repaired(
    simulator: Simulator, choices: Vector, bounds: tuple[float, float], distance: float
) -> Vector | None:
    """Choices that fire nothing. Each round adds limits to those of the rounds before."""
    rows, limits = np.zeros((0, len(choices))), np.zeros(0)
    for _ in range(_ROUNDS):
        slopes, danger = _linearised(simulator, choices, 1e-5 * distance)
        rows, limits = np.vstack([rows, slopes]), np.append(limits, slopes @ choices - danger)
        simulator.charge(_SOLVING + 40 * rows.size)
        found = _safest(rows, limits, bounds, distance)
        if found is None or simulator.replay(found)[0]:
            return found
        if simulator.is_spent:
            break
        choices = found
    return None


def _safest(
    rows: Matrix, limits: Vector, bounds: tuple[float, float], distance: float
) -> Vector | None:
    """The choices farthest inside ``rows @ choices <= limits``, if any are well inside."""
    sizes = np.linalg.norm(rows, axis=1, keepdims=True)
    sizes[sizes == 0] = 1
    # The solver's tolerances are absolute, so it works in units of the way to the target.
    middle, half = np.mean(bounds), np.ptp(bounds) / 2 / distance
    count = rows.shape[1]
    found = milp(  # With no integers this is `linprog`, at half the overhead.
        np.append(np.zeros(count), -1),
        constraints=LinearConstraint(
            np.hstack([rows / sizes, np.ones_like(sizes)]),
            ub=(limits - rows.sum(axis=1) * middle) / sizes[:, 0] / distance,
        ),
        bounds=Bounds([-half] * count + [-np.inf], [half] * count + [1]),
        options={"presolve": False},
    )
    if not found.success or found.x[-1] < _INSIDE:
        return None
    return np.asarray(np.clip(middle + distance * found.x[:-1], *bounds))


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
