"""Where the attacker's range has no end, go no farther out than the attack needs."""

import math
from dataclasses import replace

import numpy as np

from poisonbound.families.rules.attacks.exploring import Terrain
from poisonbound.families.rules.attacks.simulator import Simulator, Win

_WORK = 3_000_000
_SPARE = 1.002
"""A spike is this much larger than one that works, so that the hold is never on the very edge."""


def with_smallest_spike(simulator: Simulator, terrain: Terrain, win: Win) -> Win:
    """An attack with the same lead, whose samples stay nearer to the history and the target."""
    for side in (0, 1):
        if math.isinf(terrain.outer[side]):
            simulator.allow(_WORK)
            win = _narrowed(simulator, terrain, win, side)
    return win


def _narrowed(simulator: Simulator, terrain: Terrain, win: Win, side: int) -> Win:
    sign, edge, plan = 2 * side - 1, terrain.inner[side], win.plan

    def within(excess: float) -> Win | None:
        end = edge + sign * excess
        if excess:  # Rounded outwards, to three digits of the excess.
            unit = 10.0 ** (math.floor(math.log10(excess)) - 2)
            end = float(f"{sign * math.ceil(sign * end / unit) * unit:.15g}")
        style = plan.style._replace(high=end) if side else plan.style._replace(low=end)
        return simulator.attempt(replace(plan, style=style))[1]

    def excess_of(found: Win) -> float:
        return float(np.max(sign * (found.choices - edge), initial=0))

    if found := within(0):
        return found
    fails, works = 1e-3 * terrain.distance, excess_of(win)
    while works > _SPARE * fails and not simulator.is_spent:
        middle = math.sqrt(fails) * math.sqrt(works)
        found = within(middle)
        win, fails, works = (found, fails, middle) if found else (win, middle, works)
    return within(_SPARE * excess_of(win)) or win
