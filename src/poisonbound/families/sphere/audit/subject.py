"""One policy's detector, fitted on the traffic under audit."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import chain

import numpy as np

from poisonbound.core.arrays import Counts, Flags, Matrix, Vector
from poisonbound.core.errors import InputError
from poisonbound.core.lazy_rows import LazyRows, Rows
from poisonbound.core.limits import MAX_RANKED_HISTORY, QUICK_RANKED_HISTORY
from poisonbound.core.threat import Rounds, rounds_for, without_deadline
from poisonbound.families.protocol import UNPROVED
from poisonbound.families.sphere.audit.fresh_fits import FreshFits
from poisonbound.families.sphere.audit.kept import Kept
from poisonbound.families.sphere.audit.running_states import running_stretches
from poisonbound.families.sphere.audit.stretches import Spheres, Stretch
from poisonbound.families.sphere.audit.weakest import Weakest, weakest_of
from poisonbound.families.sphere.choices import Learns, Policy, RadiusRule
from poisonbound.families.sphere.detector import FittedSphere, start_sphere
from poisonbound.families.sphere.engine.protocol import AnySphere
from poisonbound.families.sphere.hardening import PASS_WORK
from poisonbound.families.sphere.options import SphereOptions
from poisonbound.families.sphere.space import AnySpace
from poisonbound.features.traffic import Traffic

NO_KERNEL_HISTORY = "with a kernel, not all of the earlier windows get a floor"
CUT_SHORT = "this detector is too slow to run over the whole file; use fewer rows"
SAMPLED_SEEDS = 5
"""A ``random-out`` detector is run with this many seeds, from the given one upward."""
KERNEL_FITS = 2000
KERNEL_FIT_CELLS = 4 * 10**7
"""A kernel is fitted on at most so many windows, with so many kernel values in all."""
CELLS_IN_A_STATE = 4
"""The numbers that a kept state takes beside its centre and its row."""


@dataclass(frozen=True, eq=False)
class AuditedSphere:
    """A detector under audit. Nothing that is asked of it changes it.

    Attributes
    ----------
    held
        The rows that the window holds at each normal row, where it was given as a duration.
    has_history
        Whether attacks may start from every state in the file, and not only from the last window.
    in_batches
        Whether the detector may retrain on batches, as it does under a limit on rounds.
    kept
        Only detectors with the same traffic, geometry and `held` may share one.
    """

    design: SphereOptions
    space: AnySpace
    traffic: Traffic
    held: Counts | None = None
    has_history: bool = False
    in_batches: bool = False
    kept: Kept = field(default_factory=Kept)

    @cached_property
    def fitted(self) -> FittedSphere:
        """The detector on the last window.

        A radius of 0 is refused, unless it comes from a rule that the user left unstated: the
        earlier states of such an alternative still count.
        """
        traffic, design = self.traffic, self.design
        is_alternative = (
            "radius_rule" in design.unstated
            and design.retraining.radius_rule is not RadiusRule.FIXED
        )
        fitted = FittedSphere.start(
            design, traffic.encoding, self.space, traffic.normal, may_be_flat=is_alternative
        )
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
        """Whether the rows have times, and yet fresh fits on some earlier windows are not known."""
        if self.traffic.times is None or not self.design.has_kernel:
            return False
        fitted = len(self._kernel_ends) if self.has_history else 1
        return fitted < int(np.count_nonzero(self._sizes))

    @property
    def is_cut_short(self) -> bool:
        """Whether the running detector was too slow to be offered every row."""
        return self._run_to < len(self.traffic.normal)

    @cached_property
    def anchor_distances(self) -> Vector:
        """Each target's least distance from a fresh fit, which is where a drift budget starts.

        For a target that some fit accepts, it is the distance from any such fit.
        """
        if not len(targets := self.traffic.targets):
            return self.distances
        if self.design.has_kernel:
            fits = (x for each in self._fresh() for x in each.replay(np.arange(len(each.ends))))
            found = (fit.distances(targets) for fit in chain([self._first], fits))
            return reduce(np.minimum, found, self.distances)
        nearest = (each.facing(targets).distances for each in self.spheres(fresh=True))
        key = "distances", self._fits, self.has_history
        [least] = self.kept.items(key, 0, lambda: [reduce(np.minimum, nearest, self.distances)])
        return least

    @cached_property
    def ever_accepted(self) -> Flags:
        """Which targets some state accepts."""
        accepted = self.anchor_distances <= 1
        for spheres in () if accepted.all() else self.spheres(fresh=False):
            accepted[~accepted] = spheres.facing(self.traffic.targets[~accepted], 1).distances <= 1
        return accepted

    def spheres(self, *, fresh: bool) -> Iterator[Spheres]:
        """The fresh fits, or the states of the running detector. A kernel has none."""
        if not self.design.has_kernel:
            stretches = self._fresh() if fresh else self._running()
            if fresh and not self.has_history:  # The running detector is anchored there anyway.
                stretches = chain(stretches, [Stretch.of(self._first, self.sphere.count - 1)])
            yield from (each.spheres for each in stretches if each.spheres)

    def started_on(self, window: Rows) -> AnySphere:
        """The same detector, fitted on other rows."""
        return start_sphere(self.design, self.space, window)

    def weakest(self, targets: Matrix, rounds: Rounds, *, silent: bool = False) -> Weakest:
        """The least floor over these targets and all states, for any number of rounds.

        With `silent` it is the floor of an attack that raises no alarm.
        """
        rounds = rounds_for(self.design.batch, rounds)
        if rounds is not None and not self.in_batches:
            return replace(self, in_batches=True).weakest(targets, rounds, silent=silent)
        learns = Learns.ACCEPTED if silent else self.design.retraining.learns
        stretches = (each for kind in (self._fresh, self._running) for each in kind())
        rows = len(self.traffic.normal)
        weakest = weakest_of(stretches, rows, targets, learns, without_deadline(rounds))
        if not self.is_cut_short or weakest.floor < 1:
            return weakest
        # Each row that a slow detector was not run over may have cost it one record, and so may
        # each row of a batch that the cut closed early.
        unseen = rows - self._run_to + self.in_batches * max(self.sphere.count, self.design.batch)
        floor = -np.inf if silent else weakest.floor - unseen
        return replace(weakest, floor=floor if floor >= 1 else UNPROVED)

    @cached_property
    def _first(self) -> AnySphere:
        normal, count = self.traffic.normal, self.sphere.count
        return self.sphere if count == len(normal) else self.started_on(normal[:count])

    @cached_property
    def _run_to(self) -> int:
        """How many of the normal rows the running detector sees within its step budget."""
        rows = len(self.traffic.normal)
        if not self.has_history or self.sphere.count == rows:
            return rows
        return min(self.sphere.count + self._first.affordable(PASS_WORK), rows)

    @property
    def _fits(self) -> Hashable:
        """What decides the centre and radius of each fresh fit."""
        rule, sphere = self.design.retraining, self.sphere
        return rule.radius_rule, rule.sigmas, rule.false_alarms, sphere.count, sphere.radius

    def _cells(self, vectors: int) -> int:
        """The size of one state for each row, with this many vectors in each."""
        rows, width = self.traffic.normal.shape
        return int(rows * (CELLS_IN_A_STATE + vectors * width * (not self.design.has_kernel)))

    @property
    def _seeds(self) -> int:
        return SAMPLED_SEEDS if self.policy is Policy.RANDOM_OUT else 1

    def _running(self) -> Iterable[Stretch]:
        if not self.has_history or self.sphere.count == len(self.traffic.normal):
            return ()
        design, budgeted = self.design, self.design.retraining.guards.drift_budget is not None
        cells = self._cells(1 + budgeted + (self.policy is Policy.OLDEST_OUT))
        key = design.retraining, self._fits, design.seed, design.batch, self.in_batches
        return self.kept.items(key, cells * self._seeds * (1 + 2 * self.in_batches), self._runs)

    def _runs(self) -> Iterator[Stretch]:
        """One run over the file for each seed and each size of batch."""
        normal, count = self.traffic.normal, self.sphere.count
        batches = sorted({1, max(count // 4, 1), count}) if self.in_batches else [1]
        stop = self._run_to
        if self.design.batch > 1:  # The last rows may not fill a batch.
            batches, stop = [self.design.batch], stop - (stop - count) % self.design.batch
        for later in range(self._seeds):
            design = replace(self.design, seed=(self.design.seed + later) % 2**63)
            first = start_sphere(design, self.space, normal[:count]) if later else self._first
            for batch in batches:
                yield from running_stretches(first, normal, stop, batch)

    @cached_property
    def _sizes(self) -> Counts:
        """The rows in the window that ends at each normal row, or 0 where none does."""
        if self.held is not None:
            return self.held
        size = self.sphere.count
        return np.where(np.arange(len(self.traffic.normal)) < size - 1, 0, size)

    @cached_property
    def _kernel_ends(self) -> Counts:
        """The last rows of the windows that a kernel can afford to fit, evenly spread."""
        ends = np.flatnonzero(self._sizes)
        most = min(KERNEL_FITS, max(KERNEL_FIT_CELLS // int(self._sizes.max()) ** 2, 2))
        return np.asarray(ends[np.linspace(0, len(ends) - 1, min(most, len(ends))).astype(int)])

    def _fresh(self) -> Iterator[Stretch]:
        normal, size, last = self.traffic.normal, self.sphere.count, len(self.traffic.normal) - 1
        if not self.has_history:
            yield Stretch.of(self.sphere, last)
            return
        # The findings and the running detector start from windows of the usual size.
        sizes, fits = self._sizes, FreshFits(self.sphere, normal, self.started_on)
        if self.design.has_kernel or sizes[last] != size:
            yield Stretch.of(self.sphere, last)
        if sizes[size - 1] != size:
            yield Stretch.of(self._first, size - 1)
        if not self.design.has_kernel:
            cells = self._cells(1 + (self.held is not None or isinstance(normal, LazyRows)))
            windows = self.kept.items(self._fits, cells, lambda: fits.windows(sizes))
            yield from map(fits.stretch_of, windows)
        elif len(ends := self._kernel_ends[: -1 if sizes[last] == size else None]):
            yield fits.one_by_one(ends, sizes[ends])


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
