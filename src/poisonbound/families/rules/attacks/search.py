"""Search for the shortest attack on a signal's alerts.

The search knows no shapes of rule. It evaluates the graph, sends each sample as far up or down as
the alerts allow, and varies which way each sample goes. Its work is counted and never timed, so a
question always gets the same answer.
"""

from dataclasses import dataclass

import numpy as np

from poisonbound.core.arrays import Vector
from poisonbound.families.rules.attacks.exploring import Terrain, first_win
from poisonbound.families.rules.attacks.shortening import shortened
from poisonbound.families.rules.attacks.simulator import Simulator, Win
from poisonbound.families.rules.attacks.solving import seems_convex, solved
from poisonbound.families.rules.attacks.spikes import with_smallest_spike
from poisonbound.families.rules.question import Question

_ROOT_OF_LARGEST = np.sqrt(np.finfo(np.float64).max)


@dataclass(frozen=True, eq=False)
class RuleAttack:
    """Samples that reach the target with no alert firing.

    Attributes
    ----------
    values
        The `lead` samples and those of the hold. A counter's are its running total.
        `scene.samples_with` joins them to the history.
    strategy
        What the attacker does, in words that follow "the attacker".
    """

    lead: int
    values: Vector
    strategy: str


def shortest_attack(
    question: Question, *, longest: int, hint: int | None = None
) -> RuleAttack | None:
    """The shortest attack found with a lead of at most `longest`. None proves nothing.

    The search may stop once it has a lead of `hint` or less. Shorter leads are still tried first.
    """
    terrain, enough = Terrain.of(question), hint or 0
    if not terrain.outer[0] <= question.target <= terrain.outer[1]:
        return None
    simulator, win = first_win(question, terrain, longest, enough)
    if win is None:
        return None
    win = _improved(simulator, terrain, win, enough)
    is_silent, _ = simulator.replay(win.choices)
    assert is_silent, "an attack that was silent fires when it is sent again"
    values = simulator.samples(win.lead + question.hold)
    return RuleAttack(win.lead, values, _strategy(simulator, terrain, win))


def _improved(simulator: Simulator, terrain: Terrain, win: Win, enough: int) -> Win:
    if win.lead > enough and seems_convex(simulator, terrain, win):
        win = with_smallest_spike(simulator, terrain, win)
        shaped = solved(simulator, terrain, win, enough, is_convex=True)
        if shaped.is_solved:
            return shaped
    win = with_smallest_spike(simulator, terrain, shortened(simulator, terrain, win, enough))
    if win.lead <= enough + 1:  # Not worth a linear program.
        return win
    return solved(simulator, terrain, win, enough, is_convex=False)


def _strategy(simulator: Simulator, terrain: Terrain, win: Win) -> str:
    if win.lead == 0:
        return "steps straight to the target"
    beyond = (win.choices < terrain.inner[0]) | (win.choices > terrain.inner[1])
    if np.abs(win.choices).max() > _ROOT_OF_LARGEST:
        return "sends a spike so large that the variance overflows"
    if win.lead <= 5 and beyond.any():
        return "sends a spike that the baseline learns"
    if win.is_solved:
        return "shapes its samples to fit the rule's windows"
    away = np.sign(win.plan.moves) != terrain.towards
    far_side = "low" if terrain.towards > 0 else "high"
    if away.all():
        return f"sends only {far_side} samples"
    main = "rides the edge of the alert"
    if simulator.pending_share(win.lead) > 0.25:
        main = "passes the threshold in bursts too short to fire"
    if np.count_nonzero(np.diff(away)) > 1 or away[-1]:
        return f"swings between high and low samples, and {main}"
    return f"opens with {far_side} samples, and then {main}" if away[0] else main
