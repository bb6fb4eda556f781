"""Which strategies are worth trying against which detector."""

from collections.abc import Iterator

from poisonbound.families.sphere.attacks.attack_plan import Strategy
from poisonbound.families.sphere.attacks.cell_attack import creeping
from poisonbound.families.sphere.attacks.edge_attacks import STRAIGHT, Aimed, Edge, Loud
from poisonbound.families.sphere.attacks.goal import ANY_POINT, Goal
from poisonbound.families.sphere.attacks.real_inputs import RealGoal, real_strategies
from poisonbound.families.sphere.attacks.relocating import ferrying
from poisonbound.families.sphere.attacks.turning import Turning
from poisonbound.families.sphere.choices import Learns, Policy, RadiusRule
from poisonbound.families.sphere.engine.linear_sphere import Sphere
from poisonbound.families.sphere.engine.protocol import AnySphere, linear


def strategies(sphere: AnySphere, goal: Goal) -> Iterator[Strategy]:
    """The strategies for this detector, the likeliest to win first."""
    if isinstance(goal, RealGoal):
        return _turning(sphere) if goal.genetic_search.encoding.cosine else real_strategies(sphere)
    return _pushing(linear(sphere, ANY_POINT), goal)


def _turning(sphere: AnySphere) -> Iterator[Strategy]:
    """Under nearest-out a repeated record only evicts its twin, so varied ones are bred too."""
    yield Turning()
    if sphere.retraining.policy is Policy.NEAREST_OUT:
        yield from real_strategies(sphere)


def _pushing(sphere: Sphere, goal: Goal) -> Iterator[Strategy]:
    retraining = sphere.retraining
    if retraining.learns is Learns.ALL:
        yield Loud(sphere.count + (retraining.policy is Policy.GROW))
        yield Loud(1, name="repeating the target")
    if retraining.policy is Policy.OLDEST_OUT and len(goal.target) > 1:
        yield Aimed(goal.least)
    if retraining.policy is Policy.NEAREST_OUT and (greedy := creeping(sphere, goal)):
        yield from ferrying(sphere, goal) if goal.batch == 1 else ()
        yield greedy
        if retraining.radius_rule is RadiusRule.FIXED and goal.batch == 1:
            return
    if retraining.radius_rule is RadiusRule.QUANTILE:
        yield from _planting(sphere)
    yield STRAIGHT
    if retraining.radius_rule is RadiusRule.MAD or (
        retraining.radius_rule is RadiusRule.SD and retraining.policy.evicts
    ):
        yield from _widening(goal)


def _planting(sphere: Sphere) -> Iterator[Edge]:
    """Keep just enough points on the far side for the quantile to rest on them."""
    rate = sphere.retraining.false_alarms
    needed = int(rate * sphere.count) + 1
    if sphere.retraining.policy.evicts:
        periods = [sphere.count // (needed + 1), sphere.count // (2 * needed + 2)]
    else:
        periods = [int(1 / rate) if rate else 0]
    for period in [*dict.fromkeys(period for period in periods if period != 1), 0]:
        yield Edge("planting far points", opening=needed + 1, period=period)


def _widening(goal: Goal) -> Iterator[Edge]:
    """Spend an opening on both sides, which raises the spread and leaves the centre."""
    for opening in dict.fromkeys([1, goal.least // 2, goal.least]):
        yield Edge("widening first", opening=opening, opening_period=2)
