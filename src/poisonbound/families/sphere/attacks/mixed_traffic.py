"""The attacker who owns only a share of the traffic, and may take a detour."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.lazy_rows import Rows, picked
from poisonbound.families.sphere.attacks.attack_plan import Sender
from poisonbound.families.sphere.attacks.edge_attacks import toward
from poisonbound.families.sphere.attacks.goal import Goal
from poisonbound.families.sphere.attacks.schedules import Schedule
from poisonbound.families.sphere.choices import Learns, Policy
from poisonbound.families.sphere.engine.linear_sphere import Sphere
from poisonbound.families.sphere.engine.mixed_loop import Arrivals, draw, mix
from poisonbound.geometry.clouds import thinned, widest_axes

DETOUR_AXES = 3
DETOUR_RADII = 2.5
"""How far out a detour's waypoints lie. No normal record is accepted there, so none pulls."""
NEAR_WAYPOINT = 0.5
SLACK = 0.006
"""Finding a valid record is slow, so one is sent again until it has sunk this many radii."""
_AXIS_CELLS = 200_000
_LEG_CELLS = 2**16


@dataclass(frozen=True, eq=False)
class Mixed:
    """Push on the edge whenever an arrival is hostile, by way of the `waypoints`.

    Attributes
    ----------
    normal
        The rows from which the other arrivals are drawn, in the data's units.
    seed
        Fixes which arrivals are hostile, and which rows are drawn.
    waypoints
        In the geometry's space.
    """

    normal: Rows
    share: float
    seed: tuple[int, ...]
    waypoints: tuple[Vector, ...] = ()

    @property
    def name(self) -> str:
        """What reports call it."""
        return "detour in mixed traffic" if self.waypoints else "edge in mixed traffic"

    def hostile(self, arrivals: int) -> Flags:
        """Which of the first arrivals are the attacker's."""
        return np.random.default_rng(self.seed).random(arrivals) < self.share

    def sender(self, sphere: Sphere, goal: Goal, schedule: Schedule, margin: float) -> Sender:
        """Begin the attack. The sender returns every arrival, the normal ones too."""
        run = _Run(self, sphere, goal, margin)
        return lambda _, closes: run.advance(closes)

    def wins(self, sphere: Sphere, goal: Goal, schedule: Schedule, margin: float) -> bool:
        """Run against a copy of the detector, keeping nothing."""
        run = _Run(self, sphere.copy(), goal, margin)
        leg = max(_LEG_CELLS // len(goal.target), 64)
        for sent in range(0, schedule.length, leg):
            count = min(leg, schedule.length - sent)
            run.sphere.reserve(count)
            run.advance(schedule.closes(sent, count))
            if not run.stretches:
                return True
        return False


class _Run:
    """One run in progress. `stretches` holds what is left of the route."""

    def __init__(self, attack: Mixed, sphere: Sphere, goal: Goal, margin: float) -> None:
        self.attack, self.sphere, self.domain = attack, sphere, goal.domain
        self.random = np.random.default_rng(attack.seed)
        loud = sphere.retraining.learns is Learns.ALL
        slack = SLACK if goal.domain.restricted and not loud else 0.0
        push = toward(sphere, goal, max(margin, slack / 2))
        self.stretches = [
            *(Arrivals(push._replace(target=at), NEAR_WAYPOINT, slack) for at in attack.waypoints),
            # The doubled margin leaves no doubt that the detector's own test accepts the target.
            Arrivals(push, 1 - 2 * margin, slack),
        ]

    def advance(self, closes: Flags) -> Matrix:
        """Send an arrival for each of `closes`, or fewer on winning, and return them."""
        normal, share, sphere = self.attack.normal, self.attack.share, self.sphere
        draws = self.random.random(len(closes))
        records = picked(partial(_drawn, share, draws), normal)
        sent = 0
        while self.stretches:
            rest = draws[sent:] < share, closes[sent:], records[sent:]
            count = mix(sphere.state, sphere.mapping, self.domain, self.stretches[0], *rest)
            if count < 0:
                return records
            sent += count
            del self.stretches[0]
        return records[:sent]


def _drawn(share: float, draws: Vector, normal: Matrix) -> Matrix:
    records = np.empty((len(draws), normal.shape[1]))
    draw(normal, share, draws, records)
    return records


def routes(sphere: Sphere, goal: Goal, straight: Mixed) -> list[Mixed]:
    """The straight attack, and then detours along each end of the normal rows' leading axes.

    Normal traffic holds least along its widest axes, and not at all once it is rejected. That is
    no help where alarms are learned, and under ``grow`` the longer way costs too much.
    """
    retraining, centre = sphere.retraining, sphere.state.memory.centre
    if retraining.learns is not Learns.ACCEPTED or retraining.policy is Policy.GROW:
        return [straight]
    heading, reach = _unit(sphere.mapping.apply(goal.target) - centre), DETOUR_RADII * sphere.radius
    axes = _leading_axes(sphere, straight.normal)
    exits = sorted([*axes, *-axes], key=lambda axis: -axis @ heading)
    return [straight] + [
        replace(straight, waypoints=(centre + reach * axis, centre + reach * _unit(axis + heading)))
        for axis in exits
        if abs(axis @ heading) < 0.999
    ]


def _leading_axes(sphere: Sphere, normal: Rows) -> Matrix:
    """The widest axes of the rows that are near enough to be learned."""
    rows = thinned(normal, max(_AXIS_CELLS // normal.shape[1], 500))
    points = sphere.mapping.apply(rows) - sphere.state.memory.centre
    near = points[np.linalg.norm(points, axis=1) <= 1.3 * sphere.radius]
    return widest_axes(near, DETOUR_AXES)


def _unit(vector: Vector) -> Vector:
    return vector / np.linalg.norm(vector)
