"""The cheapest of every strategy at every share."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import product

from poisonbound.families.external.query_strategies import Aim
from poisonbound.families.external.retraining_loop import SHORT_ROUND, Environment, Run

SHARES = (Fraction(1), Fraction(1, 2), Fraction(1, 5))
TRIAL_ROUNDS, TRIAL_ARRIVALS = 12, 300
"""A smaller share takes more retrainings, so after this long it goes on only while it leads."""
REFINEMENTS = (0.8, 0.63, 1.25, 1.6)
MOST_MISSES = 2


def cheapest_run(
    environment: Environment,
    aim: Aim,
    shares: Sequence[Fraction] = SHARES,
    notify: Callable[[Run], None] = lambda _: None,
) -> Run:
    """The run that wins with the fewest hostile records, or else the one that got farthest.

    In long rounds, smaller shares are tried too, unless the attacker is to own all the traffic.
    """
    best = _race(environment, aim, shares, notify)
    count = math.ceil(min(shares) * environment.interval)
    is_done = min(shares) == 1 or environment.interval <= SHORT_ROUND
    return best if is_done else _with_fewer(best, count, notify)


def _with_fewer(best: Run, count: int, notify: Callable[[Run], None]) -> Run:
    """Halve the hostile records in a round, and then try counts around the best one.

    Once some attack has won, a strategy is dropped when it runs out of rounds twice in a row.
    """
    sees_alarms = best.environment.detector.sees_alarms
    misses = {x: 0 for x in best.aim.strategies if x != "repeat" or sees_alarms}
    while count := min(count, best.sent()) // 2 if best.succeeded else count // 3:
        for strategy in [name for name, missed in misses.items() if missed < MOST_MISSES]:
            run = _played(best, strategy, count, notify)
            misses[strategy] = misses[strategy] + 1 if run.stopped and best.succeeded else 0
            best = min(best, run, key=_merit)
    return _refined(best, notify) if best.succeeded else best


def _refined(best: Run, notify: Callable[[Run], None]) -> Run:
    """The cost jumps at certain counts, such as the number of neighbours, which halving skips."""
    interval = best.environment.interval
    found = best.share * interval
    counts = dict.fromkeys(round(factor * found) for factor in REFINEMENTS)
    for strategy, count in product(dict.fromkeys([best.strategy, "line"]), counts):
        if count != found and 0 < count < min(SHARES) * interval:
            best = min(best, _played(best, strategy, count, notify), key=_merit)
    return best


def _played(best: Run, strategy: str, count: int, notify: Callable[[Run], None]) -> Run:
    """A run with so many hostile records a round, for as long as it could beat the best."""
    run = Run(best.environment, best.aim, strategy, Fraction(count, best.environment.interval))
    while not (run.succeeded or run.stopped or (best.succeeded and run.sent(1) >= best.sent())):
        notify(run)
        run.advance()
    return run


def _merit(run: Run) -> tuple[bool, float]:
    return not run.succeeded, run.sent() if run.succeeded else run.least_distance


def _race(
    environment: Environment, aim: Aim, shares: Sequence[Fraction], notify: Callable[[Run], None]
) -> Run:
    """The run that will have sent least always moves next, so the first to win is the cheapest."""
    runs = [
        Run(environment, aim, strategy, share)
        for share in shares
        for strategy in aim.strategies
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
