"""The cheapest of every strategy at every share."""

from collections.abc import Callable, Sequence
from fractions import Fraction

from poisonbound.attacks.probing.loop import Arena, Run
from poisonbound.attacks.probing.strategies import STRATEGIES, Aim

SHARES = (Fraction(1), Fraction(1, 2), Fraction(1, 5))


def cheapest_run(
    arena: Arena,
    aim: Aim,
    shares: Sequence[Fraction] = SHARES,
    notify: Callable[[Run], None] = lambda _: None,
) -> Run:
    """The run that wins with the fewest hostile records, or else the one that got farthest.

    The run that will have sent least always moves next, so the first to win is the cheapest.
    """
    runs = [
        Run(arena, aim, strategy, share)
        for share in shares
        for strategy in STRATEGIES
        # Rejected repeats that never reach the detector would leave only a control run.
        if strategy != "repeat" or share == 1 or arena.detector.sees_alarms
    ]
    while running := [run for run in runs if not run.stopped]:
        run = min(running, key=lambda run: run.sent(1))
        notify(run)
        run.advance()
        if run.succeeded:
            return run
    return min(runs, key=lambda run: run.least_distance)
