"""The attack on ``nearest-out``: each record is the best in the cell of the point it replaces."""

from dataclasses import dataclass

import numpy as np

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.trace import EXHAUSTED
from poisonbound.families.sphere.attacks.attack_plan import STALLED, TOO_SLOW, HopelessError, Sender
from poisonbound.families.sphere.attacks.goal import Goal
from poisonbound.families.sphere.attacks.schedules import Schedule
from poisonbound.families.sphere.attacks.valid_subspaces import Flats
from poisonbound.families.sphere.choices import RadiusRule
from poisonbound.families.sphere.engine.cells.cell_loop import creep_on
from poisonbound.families.sphere.engine.linear_sphere import Sphere

WORK = 4 * 10**9
"""The step budget, in coordinates touched."""
ON_COURSE = 0.995
"""The search starts afresh once the cosine between its heading and the target's is below this."""
LEAST_GAIN = 1e-3
"""A search that gains fewer radii than this between two checks of its pace has stalled."""


@dataclass(frozen=True)
class Creeping:
    """Replace stored points by the greedy rule, leaning towards those about to be left behind.

    Attributes
    ----------
    foresight
        A gain counts e to this power times more for each radius that its point lags.
    patience
        How many more cells a step may open once it has found a record.
    slack
        The share of a cell's worth that may be given up to finish with it sooner.
    """

    foresight: float
    patience: int
    slack: float
    name: str = "greedy"

    def sender(self, sphere: Sphere, goal: Goal, schedule: Schedule, margin: float) -> Sender:
        """Begin the attack."""
        return _Run(self, Flats.of(sphere, goal.domain, margin), goal).send


def creeping(sphere: Sphere, goal: Goal) -> Creeping | None:
    """The settings that suit this detector; None if no coordinate is free to search over.

    The more coordinates are free, the less it costs to rescue a lagging point, and the more often
    the first cell opened is nearly the best. With few points a coordinate, cells are roomy and the
    rescue is nearly free, unless lagging points prop up the radius. Crowded cells in many
    coordinates are slow to finish, so they get slack, and less foresight.
    """
    width = Flats.of(sphere, goal.domain, 0.0).width if sphere.radius else 0
    if not width:
        return None
    patience, is_roomy = min(2 + 500 // width**2, 32), sphere.count <= 8 * width
    if width >= 16 and not is_roomy:
        return Creeping(foresight=0.5, patience=patience, slack=0.03)
    is_steady = sphere.retraining.radius_rule is RadiusRule.FIXED
    return Creeping(min(0.15 * width, 3.0 if is_roomy and is_steady else 1.0), patience, slack=0.0)


class _Run:
    """One run in progress."""

    def __init__(self, attack: Creeping, flats: Flats, goal: Goal) -> None:
        self.attack, self.flats, self.goal, self.sphere = attack, flats, goal, flats.sphere
        self.target = self.sphere.mapping.apply(goal.target)
        window, width = self.sphere.count, flats.width
        self.budget = max(WORK // ((window + width**2) * (width + 8)), 3 * window)
        self.milestone = 0, self._shortfall()
        self._aim(*self._bearing())

    def send(self, sent: int, closes: Flags) -> Matrix:
        records = np.empty((len(closes), len(self.target)))
        if not self.sphere.radius:
            return records[:0]
        self._check_pace(sent)
        if not self._is_on_course(*(bearing := self._bearing())):
            self._aim(*bearing)
        detector = self.sphere.state, self.sphere.mapping, self.goal.domain
        return records[: creep_on(*detector, self.creep, closes, self.goal.target, records)]

    def _bearing(self) -> tuple[Vector, Vector]:
        """The unit vector towards the target, and a record on the flat to search."""
        heading = self.target - self.sphere.state.memory.centre
        heading /= np.linalg.norm(heading)
        return heading, self.flats.record_ahead(heading)

    def _aim(self, heading: Vector, record: Vector) -> None:
        self.heading, self.record, self.radius = heading, record, self.sphere.radius
        self.start = self.sphere.state.memory.centre.copy()
        attack = self.attack
        self.creep = self.flats.creep(
            record, heading, attack.foresight, attack.patience, attack.slack
        )

    def _is_on_course(self, heading: Vector, record: Vector) -> bool:
        moved = np.linalg.norm(self.sphere.state.memory.centre - self.start)
        return bool(
            heading @ self.heading >= ON_COURSE
            and moved + 4 * abs(self.sphere.radius - self.radius) <= 3 * self.radius
            and (record == self.record)[self.flats.held].all()
        )

    def _shortfall(self) -> float:
        return self.sphere.length_to(self.goal.target) - self.sphere.radius

    def _check_pace(self, sent: int) -> None:
        """Give up if even twice the recent pace would spend the budget short of the target."""
        since, before = self.milestone
        if sent - since < 2 * self.sphere.count + 100:
            return
        self.milestone = sent, (shortfall := self._shortfall())
        is_steady = self.sphere.retraining.radius_rule is RadiusRule.FIXED
        reach = 2 * (before - shortfall) / (sent - since) * (self.budget - sent)
        if sent >= self.budget:
            raise HopelessError(EXHAUSTED)
        if is_steady and reach < shortfall:
            is_gaining = before - shortfall > LEAST_GAIN * self.sphere.radius
            raise HopelessError(TOO_SLOW if is_gaining else STALLED)
