"""The search for the cheapest attack, over strategies and schedules."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from poisonbound.core.trace import Trace
from poisonbound.families.sphere.attacks.attack_plan import AttackPlan, Strategy
from poisonbound.families.sphere.attacks.goal import Goal
from poisonbound.families.sphere.attacks.schedules import Schedule
from poisonbound.families.sphere.attacks.strategies import strategies
from poisonbound.families.sphere.choices import Policy
from poisonbound.families.sphere.engine.protocol import AnySphere

OUT_OF_ROUNDS = "the rounds ran out"


class PlanRun(NamedTuple):
    """A run, with the plan that gives its records again."""

    plan: AttackPlan
    trace: Trace


def cheapest_attack(sphere: AnySphere, goal: Goal) -> PlanRun:
    """The shortest attack that succeeds; failing that, the one that got farthest."""
    attempts: list[PlanRun] = []
    longest = goal.longest(sphere)
    for strategy in strategies(sphere, goal):
        attempts.append(_best_run(sphere, goal, strategy, longest))
        if attempts[-1].trace.succeeded:
            longest = attempts[-1].trace.length - 1
            if longest < goal.least:
                break
    return min(attempts, key=_cost)


def _cost(attack: PlanRun) -> tuple[bool, float]:
    trace = attack.trace
    return (False, trace.length) if trace.succeeded else (True, -trace.shift)


def _best_run(sphere: AnySphere, goal: Goal, strategy: Strategy, longest: int) -> PlanRun:
    def run(schedule: Schedule) -> PlanRun:
        plan = AttackPlan(sphere, goal, strategy, schedule)
        return PlanRun(plan, plan.run())

    rounds = goal.rounds
    singly = run(Schedule(min(longest, rounds or longest), size=goal.batch))
    if rounds is None or singly.trace.succeeded or longest <= rounds:
        return singly
    most = min(longest, rounds * _largest_useful_round(sphere, longest))
    batched = _shortest(
        lambda length: run(_schedule(sphere, goal, length, rounds)),
        least=min(max(goal.least, rounds + 1), most),
        most=most,
        patience=8 * (goal.least + rounds + sphere.count),
    )
    best = min(singly, batched, key=_cost)
    if best.trace.succeeded or most == longest:
        return best
    return best._replace(trace=replace(best.trace, stopped=OUT_OF_ROUNDS))


def _largest_useful_round(sphere: AnySphere, longest: int) -> int:
    size = longest if sphere.retraining.policy is Policy.GROW else sphere.count
    return min(size, sphere.retraining.guards.rate_limit or size)


def _schedule(sphere: AnySphere, goal: Goal, length: int, rounds: int) -> Schedule:
    limit = sphere.retraining.guards.rate_limit or length
    choices = [Schedule.stretched(goal.schedule, length)] if goal.schedule else []
    if sphere.retraining.policy is Policy.GROW:
        choices.append(Schedule.geometric(length, rounds, sphere.count))
    allowed = (schedule for schedule in choices if schedule.largest_round <= limit)
    return next(allowed, Schedule.even(length, rounds))


def _shortest(run: Callable[[int], PlanRun], least: int, most: int, patience: int) -> PlanRun:
    """Gallop up from `least`, then bisect to within a sixteenth of the excess over it.

    Past `patience` records, give up when four times as many get no farther. If `least` is enough,
    one record fewer is tried too, so that a floor that is too high is exposed.
    """
    failed, length, shift = least - 1, least, -math.inf
    while not (best := run(length)).trace.succeeded:
        if length == most or (length > patience and best.trace.shift < shift + 1e-3):
            return best
        failed, shift = length, best.trace.shift
        length = min(least + max(4 * (length - least), 1), most)
    if length == least > 1 and (shorter := run(least - 1)).trace.succeeded:
        return shorter
    while length - failed > max((length - least) // 16, 1):
        middle = (failed + length) // 2
        if (attempt := run(middle)).trace.succeeded:
            best, length = attempt, middle
        else:
            failed = middle
    return best
