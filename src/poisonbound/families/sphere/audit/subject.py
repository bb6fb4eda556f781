"""One policy's detector, fitted on the traffic under audit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from poisonbound.core.arrays import Counts, Matrix, Vector
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_RANKED_HISTORY, QUICK_RANKED_HISTORY
from poisonbound.core.threat import Rounds, without_deadline
from poisonbound.families.protocol import UNPROVED
from poisonbound.families.sphere.audit.stretches import (
    Spheres,
    Stretch,
    fresh_stretches,
    running_stretches,
)
from poisonbound.families.sphere.audit.weakest import Weakest, weakest_of
from poisonbound.families.sphere.choices import Learns, Policy
from poisonbound.families.sphere.detector import FittedSphere, start_sphere
from poisonbound.families.sphere.engine.linear_sphere import Sphere
from poisonbound.families.sphere.engine.protocol import AnySphere
from poisonbound.families.sphere.hardening import PASS_WORK
from poisonbound.families.sphere.options import SphereOptions
from poisonbound.families.sphere.space import AnySpace
from poisonbound.features.spans import rounded_sizes
from poisonbound.features.traffic import Traffic

NO_KERNEL_HISTORY = "floors from earlier windows are not worked out for a kernel"
KEPT_CELLS = 2**22
"""The states of a file up to this size are kept; a larger file's are made again when needed."""


@dataclass(frozen=True, eq=False)
class AuditedSphere:
    """A detector under audit. Nothing that is asked of it changes it.

    Attributes
    ----------
    held
        The rows that the window holds at each normal row, where it was given as a duration.
    has_history
        Whether attacks may start from every state in the file, and not only from the last window.
    """

    design: SphereOptions
    space: AnySpace
    traffic: Traffic
    held: Counts | None = None
    has_history: bool = False

    @cached_property
    def fitted(self) -> FittedSphere:
        """The detector on the last window."""
        traffic = self.traffic
        fitted = FittedSphere.start(self.design, traffic.encoding, self.space, traffic.normal)
        if not traffic.encoding.has_text:
            return fitted
        strings = traffic.target_records.to_dict(as_series=False)
        return fitted.with_stock(traffic.normal_records).knowing(traffic.targets, strings)

    @property
    def sphere(self) -> AnySphere:
        """That detector's sphere."""
        return self.fitted.sphere

    @property
    def policy(self) -> Policy:
        """How it retrains."""
        return self.design.retraining.policy

    @cached_property
    def distances(self) -> Vector:
        """Each target record's distance from the last window, in radii."""
        return self.sphere.distances(self.traffic.targets)

    @property
    def lacks_windows(self) -> bool:
        """Whether the rows have times, and yet fresh fits on earlier windows are not known."""
        return self.traffic.times is not None and self.design.has_kernel

    @cached_property
    def anchor_distances(self) -> Vector:
        """Each target's least distance from a fresh fit, which is where a drift budget starts."""
        return self._least_distances(self.distances, fresh=True)

    @cached_property
    def least_distances(self) -> Vector:
        """Each target's distance from the state that comes nearest to accepting it."""
        return self._least_distances(self.anchor_distances, fresh=False)

    def spheres(self, *, fresh: bool) -> Iterator[Spheres]:
        """The fresh fits, or the states of the running detector. A kernel has none."""
        if not self.design.has_kernel:
            stretches = self._fresh() if fresh else self._running()
            yield from (each.spheres for each in stretches if each.spheres)

    def started_on(self, window: Matrix) -> AnySphere:
        """The same detector, fitted on other rows."""
        return start_sphere(self.design, self.space, window)

    def weakest(self, targets: Matrix, rounds: Rounds, *, silent: bool = False) -> Weakest:
        """The least floor over these targets and all states, for any number of rounds.

        With `silent` it is the floor of an attack that raises no alarm.
        """
        learns = Learns.ACCEPTED if silent else self.design.retraining.learns
        stretches = (each for kind in (self._fresh, self._running) for each in kind())
        rows = len(self.traffic.normal)
        weakest = weakest_of(stretches, rows, targets, learns, without_deadline(rounds))
        if self._run_to == rows or weakest.floor < 1:
            return weakest
        # Each row that a slow detector was not run over may have cost it one record.
        floor = -np.inf if silent else weakest.floor - (rows - self._run_to)
        return replace(weakest, floor=floor if floor >= 1 else UNPROVED)

    def _least_distances(self, least: Vector, *, fresh: bool) -> Vector:
        for spheres in self.spheres(fresh=fresh) if len(least) else ():
            least = np.minimum(least, spheres.least_distances(self.traffic.targets))
        return least

    @cached_property
    def _first(self) -> AnySphere:
        return self.started_on(self.traffic.normal[: self.sphere.count])

    @cached_property
    def _run_to(self) -> int:
        """How many of the normal rows the running detector sees within its step budget."""
        rows = len(self.traffic.normal)
        if not self.has_history or self.sphere.count == rows:
            return rows
        return min(self.sphere.count + self._first.affordable(PASS_WORK), rows)

    @cached_property
    def _kept(self) -> dict[bool, list[Stretch]]:
        return {}

    def _keeping(self, fresh: bool, stretches: Iterator[Stretch]) -> Iterator[Stretch]:
        if self.has_history and self.traffic.normal.size > KEPT_CELLS:
            return stretches
        if fresh not in self._kept:
            self._kept[fresh] = list(stretches)
        return iter(self._kept[fresh])

    def _running(self) -> Iterator[Stretch]:
        if not self.has_history or self.sphere.count == len(self.traffic.normal):
            return iter(())
        return self._keeping(
            False, running_stretches(self._first, self.traffic.normal, self._run_to)
        )

    def _fresh(self) -> Iterator[Stretch]:
        return self._keeping(True, self._windows())

    def _windows(self) -> Iterator[Stretch]:
        sphere, normal, size = self.sphere, self.traffic.normal, self.sphere.count
        if not (self.has_history and isinstance(sphere, Sphere)):
            yield Stretch.of(sphere, end=len(normal) - 1)
            return
        sizes = np.where(np.arange(len(normal)) < size - 1, 0, size)
        if self.held is not None:
            # The findings and the running detector start from windows of the usual size.
            sizes = rounded_sizes(self.held, size)
            for end in {size - 1, len(normal) - 1}:
                if sizes[end] != size:
                    yield Stretch.of(self.started_on(normal[end + 1 - size : end + 1]), end)
        yield from fresh_stretches(sphere, normal, sizes, self.started_on)


def wants_history(design: SphereOptions, traffic: Traffic, *, needed: bool) -> bool:
    """Whether to audit every state. If that is slow, only a gate or a time column asks for it."""
    rule, rows = design.retraining.radius_rule, len(traffic.normal)
    timed = traffic.times is not None
    if design.has_kernel:
        return needed and design.window_for(rows) < rows
    size = design.window_for(rows)
    work = ranking_work(design, rows)
    if (needed or timed) and work > MAX_RANKED_HISTORY:
        raise InputError(
            f"the {rule} rule on {rows - size + 1:,} windows of {size:,} rows is past the limit of "
            f"{MAX_RANKED_HISTORY:,} windows × rows; use fewer rows or a shorter ‹window›"
        )
    return timed or (size < rows and (needed or work <= QUICK_RANKED_HISTORY))


def ranking_work(design: SphereOptions, rows: int) -> int:
    """Windows times their rows, where a quantile or a MAD is found afresh in each window."""
    size = design.window_for(rows)
    return (rows - size + 1) * size * design.retraining.radius_rule.needs_points
