"""The cheapest of every strategy at every share."""

from collections.abc import Callable, Sequence
from fractions import Fraction

from poisonbound.families.external.query_strategies import STRATEGIES, Aim
from poisonbound.families.external.retraining_loop import Environment, Run

SHARES = (Fraction(1), Fraction(1, 2), Fraction(1, 5))
TRIAL_ROUNDS, TRIAL_ARRIVALS = 12, 300
"""A smaller share takes more retrainings, so after this long it goes on only while it leads."""


def cheapest_run(
    environment: Environment,
    aim: Aim,
    shares: Sequence[Fraction] = SHARES,
    notify: Callable[[Run], None] = lambda _: None,
) -> Run:
    """The run that wins with the fewest hostile records, or else the one that got farthest.

    The run that will have sent least always moves next, so the first to win is the cheapest.
    """
    runs = [
        Run(environment, aim, strategy, share)
        for share in shares
        for strategy in STRATEGIES
        # Rejected repeats that never reach the detector would leave only a control run.
        if strategy != "repeat" or share == 1 or environment.detector.sees_alarms
    ]
    running = runs
    while running := [run for run in running if not (run.stopped or _lags(run, running))]:
        run = min(running, key=lambda run: run.sent(1))
        notify(run)
        run.advance()
        if run.succeeded:
            return run
    return min((run for run in runs if run.stopped), key=lambda run: run.least_distance)


def _lags(run: Run, running: list[Run]) -> bool:
    tried = run.arrivals >= max(TRIAL_ROUNDS * run.environment.interval, TRIAL_ARRIVALS)
    rivals = (other.least_distance for other in running if other is not run and not other.stopped)
    return run.share < 1 and tried and any(rival <= run.least_distance for rival in rivals)
