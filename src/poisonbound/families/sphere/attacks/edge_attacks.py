"""Strategies that place each record on a line through the centre."""

from dataclasses import dataclass

import numpy as np

from poisonbound.core.arrays import Flags, Matrix
from poisonbound.families.sphere.attacks.attack_plan import LEG_CELLS, Sender
from poisonbound.families.sphere.attacks.goal import Goal
from poisonbound.families.sphere.attacks.schedules import Schedule
from poisonbound.families.sphere.engine.edge_loop import Push, walk
from poisonbound.families.sphere.engine.linear_sphere import Sphere


@dataclass(frozen=True)
class Edge:
    """Send the accepted point nearest to the target, and now and then the opposite one.

    Far-side records widen a re-estimated radius. Among the first `opening` records every
    `opening_period`-th goes there, and afterwards every `period`-th; 0 is never.
    """

    name: str = "edge"
    opening: int = 0
    opening_period: int = 1
    period: int = 0

    def sender(self, sphere: Sphere, goal: Goal, schedule: Schedule, margin: float) -> Sender:
        """Begin the attack."""
        return _sender(sphere, goal, toward(sphere, goal, margin), margin, self)

    def backward(self, sent: int, count: int) -> Flags:
        """Which of the next `count` records go to the far side."""
        numbers = np.arange(sent, sent + count)
        later = (numbers - self.opening + 1) % self.period == 0 if self.period else False
        return np.where(numbers < self.opening, numbers % self.opening_period == 0, later)


@dataclass(frozen=True)
class Aimed:
    """Push in one fixed direction that allows for where evictions will carry the centre.

    A sliding window is linear, so after `length` records the reachable centres form a ball about
    the centre that records with no push would give. This aims from there.
    """

    length: int
    name: str = "aimed"

    def sender(self, sphere: Sphere, goal: Goal, schedule: Schedule, margin: float) -> Sender:
        """Begin the attack."""
        push, idle = toward(sphere, goal, margin), sphere.copy()
        drift = _sender(idle, goal, push._replace(reach=0.0), margin)
        length = self.length if schedule.ends is None else schedule.length
        leg = max(LEG_CELLS // len(goal.target), 1)
        for sent in range(0, length, leg):
            drift(sent, schedule.closes(sent, min(leg, length - sent)))
        heading = push.target - idle.state.memory.centre
        return _sender(sphere, goal, push._replace(heading=heading), margin)


@dataclass(frozen=True)
class Loud:
    """Raise alarms: send records `overshoot` times as far from the centre as the target is."""

    overshoot: float
    name: str = "loud"

    def sender(self, sphere: Sphere, goal: Goal, schedule: Schedule, margin: float) -> Sender:
        """Begin the attack."""
        push = toward(sphere, goal, margin)._replace(overshoot=float(self.overshoot))
        return _sender(sphere, goal, push, margin)


STRAIGHT = Edge()


def toward(sphere: Sphere, goal: Goal, margin: float) -> Push:
    """The push that places each record just inside the edge, facing the target."""
    target, scratch = sphere.mapping.apply(goal.target), np.empty((3, len(goal.target)))
    return Push(target, np.empty(0), 1 - margin, 0.0, goal.domain.restricted, scratch)


def _sender(sphere: Sphere, goal: Goal, push: Push, margin: float, edge: Edge = STRAIGHT) -> Sender:
    def send(sent: int, closes: Flags) -> Matrix:
        records, backward = (
            np.empty((len(closes), len(goal.target))),
            edge.backward(sent, len(closes)),
        )
        count = walk(
            sphere.state,
            sphere.mapping,
            goal.domain,
            push,
            backward,
            closes,
            goal.target,
            1 - margin,
            records,
        )
        return records[:count]

    return send
