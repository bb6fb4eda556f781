"""One policy's refitted detector, fitted on the traffic under audit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np

from poisonbound.core.arrays import Counts, Flags, Matrix, Vector
from poisonbound.core.errors import InputError
from poisonbound.core.findings import Start, Target
from poisonbound.core.lazy_rows import part_of
from poisonbound.core.results import FalseAlarms
from poisonbound.core.threat import Rounds, rounds_for
from poisonbound.families.alarms import summed_up, training_rows
from poisonbound.families.protocol import Subject, Unstated, WeakestState
from poisonbound.families.refitted.audit.state import RefittedState, beyond_budget
from poisonbound.families.refitted.audit.states import Block, fresh_blocks, running_blocks
from poisonbound.families.refitted.audit.weakest import least_floors, weakest_place
from poisonbound.families.refitted.design import Design
from poisonbound.families.refitted.detector import Refitted
from poisonbound.families.refitted.singular import spectrum
from poisonbound.families.targets import chosen_targets, made_up_targets
from poisonbound.features.traffic import Traffic
from poisonbound.geometry.clouds import widest_axes

GENERIC_GAPS = np.array([0.5, 1.0, 2.0])
SAMPLED_SEEDS = 5
ALARM_WORK, QUICK_WORK, MOST_WORK = 5e8, 3e9, 2e11
"""For measuring false alarms, for the states that any audit covers, and for those of a gate."""
MOST_CELLS = 10**8
"""The numbers that are kept about all the states."""


@dataclass(frozen=True, eq=False)
class RefittedSubject(Subject):
    """A refitted detector under audit.

    Attributes
    ----------
    count, held
        The rows in its window and, where that is a duration, those that it holds at each row.
    in_batches
        Whether it may retrain on batches of any size, as it does under a limit on rounds.
    left_out, variant
        The options that the user left unstated, and the detector with other values of them.
    brief
        Whether it is only shown as an alternative, so that any attack that wins will do.
    """

    design: Design
    traffic: Traffic
    count: int
    policy_meaning: str
    held: Counts | None
    in_batches: bool
    left_out: Mapping[str, Unstated]
    variant: Callable[[Mapping[str, str]], Subject | None]
    has_history: bool = False
    brief: bool = True
    no_floor = "no theorem gives a floor for this detector; a tighter ‹drift_budget› can give one"

    @property
    def name(self) -> str:
        return self.design.policy

    @property
    def meaning(self) -> str:
        return self.policy_meaning

    @property
    def window(self) -> int:
        return self.count

    @cached_property
    def current(self) -> RefittedState:
        last = Refitted.start(self.design, part_of(self.traffic.normal, slice(-self.count, None)))
        return RefittedState(last, self.traffic.encoding, self.brief)

    def targets(self) -> list[Target]:
        if len(self.traffic.targets):
            return chosen_targets(self.traffic, self.current.judge(self.traffic.targets))
        detector = self.current.detector
        offsets = self.traffic.normal[-min(self.count, 20_000) :] - detector.centre
        sizes = np.where(self.design.numeric, offsets.std(axis=0), 1) + 1e-100
        axis = widest_axes(offsets / sizes, 1)[0]
        axis *= sizes * np.sign(axis[np.argmax(np.abs(axis))])
        edge = axis * detector.radius / detector.lengths(axis[None])
        return made_up_targets(self.traffic, detector.centre + np.outer(1 + GENERIC_GAPS, edge))

    def accepted(self, *, running: bool) -> Flags:
        return self._ever_accepted if running else self._accepted_when_fitted

    def weakest_state(
        self, targets: Matrix, rounds: Rounds, *, silent: bool = False
    ) -> WeakestState:
        design = replace(self.design, learns="accepted") if silent else self.design
        batches = rounds_for(design.batch, rounds) is not None
        reachable = self._reachable(targets)
        blocks = self._fresh + (self._running if reachable.any() else [])
        found = least_floors(design, blocks, targets, reachable, batches)
        by_row = np.full(len(self.traffic.normal), np.nan)
        for each in found:
            by_row[each.block.ends] = np.fmin(by_row[each.block.ends], each.floor)
        block, place = weakest_place(design, found, batches)
        rows, end = self.traffic.normal_rows, int(block.ends[place])
        window = self.count if block.running else int(block.fits.counts[place])
        start = Start.fitted(rows, end, window)
        if block.running:
            start = Start.running(rows, end, window, block.batch, block.fits.design.seed)
        return WeakestState(
            floor=min(each.floor for each in found),
            end=end,
            window=window,
            start=start,
            by_row=by_row,
            detector=lambda: replace(self.current, detector=block.detector(place)),
        )

    def false_alarms(self) -> FalseAlarms:
        normal, batch = self.traffic.normal, self.design.batch
        start = training_rows(self.count, len(normal))
        detector = Refitted.start(self.design, part_of(normal, slice(start)))
        stop = start + self.tested_rows
        alarms = [
            ~detector.offer(normal[at : at + batch], batch=True).accepted
            for at in range(start, min(stop, len(normal)), batch)
        ]
        return summed_up(
            np.concatenate([np.zeros(0, bool), *alarms]), self.traffic.normal_rows[start:]
        )

    @property
    def tested_rows(self) -> int:
        """The most rows on which false alarms are measured."""
        return max(int(ALARM_WORK / self._row_work(self.design.batch)), 1000)

    def ignored_columns(self) -> list[str]:
        """The columns that take part in a direction which the last window's covariance ignores."""
        if not self.design.covariance:
            return []
        _, axes, ignored = spectrum(self.current.detector.variance)
        shares, encoding = (axes[:, ignored] ** 2).sum(axis=1), self.traffic.encoding
        return [name for name in encoding.names if shares[encoding.block(name)].sum() > 1e-4]

    def unstated(self) -> Mapping[str, Unstated]:
        return self.left_out

    def changed(self, changes: Mapping[str, str]) -> Subject | None:
        return self.variant(changes)

    def thorough(self) -> Self:
        return self.with_history(needed=True)

    def with_history(self, *, needed: bool) -> Self:
        """The same detector in every state, if that is quick or `needed`."""
        rows, width = self.traffic.normal.shape
        later, runs = rows - self.count, self._runs
        work = later * (sum(self._row_work(x) for _, x in runs) + self._row_work(1) / 4)
        states = later * (1 + sum(1 / batch for _, batch in runs))
        is_too_long = (
            work > MOST_WORK or states * width ** (1 + self.design.covariance) > MOST_CELLS
        )
        if needed and is_too_long:
            raise InputError(
                f"{rows:,} rows of {width:,} features are too many to run a detector with refitted "
                "scales over; use fewer rows or columns"
            )
        wanted = (later > 0 or self.held is not None) and (needed or work <= QUICK_WORK)
        return replace(self, has_history=wanted and not is_too_long, brief=False)

    def anchor_distances(self, targets: Matrix) -> Vector:
        """At most each target's distance, in radii, from any fit that a drift budget starts at."""
        distances = (block.fits.nearest(targets)[1] for block in self._fresh)
        return reduce(np.minimum, distances, self._first.judge(targets).scores)

    def _reachable(self, targets: Matrix) -> Flags:
        """The targets that the running detector's drift budget, if it has one, lets through."""
        first = self._first.first or self._first
        return ~beyond_budget(self.design, first.judge(targets).scores)

    @cached_property
    def _accepted_when_fitted(self) -> Flags:
        return self._accepted_by(self._fresh, np.ones(len(self.traffic.targets), bool))

    @cached_property
    def _ever_accepted(self) -> Flags:
        doubtful = ~self._accepted_when_fitted & self._reachable(self.traffic.targets)
        running = self._running if doubtful.any() else []
        return self._accepted_when_fitted | self._accepted_by(running, doubtful)

    def _accepted_by(self, blocks: list[Block], asked: Flags) -> Flags:
        rejected = asked.copy()
        for block in blocks:
            rejected[rejected] = block.fits.nearest(self.traffic.targets[rejected])[1] > 1
        return asked & ~rejected

    @cached_property
    def _first(self) -> Refitted:
        if self.count == len(self.traffic.normal):
            return self.current.detector
        return Refitted.start(self.design, part_of(self.traffic.normal, slice(self.count)))

    @cached_property
    def _fresh(self) -> list[Block]:
        normal, last = self.traffic.normal, len(self.traffic.normal) - 1
        own = [Block.alone(self.current.detector, last)]
        if not self.has_history:
            return own
        usual = np.where(np.arange(len(normal)) < self.count - 1, 0, self.count)
        windows = fresh_blocks(self.design, normal, usual if self.held is None else self.held)
        return [*own, Block.alone(self._first, self.count - 1), *windows]

    @cached_property
    def _running(self) -> list[Block]:
        return [
            block
            for seed, batch in (self._runs if self.has_history else ())
            for block in running_blocks(
                replace(self._first, design=replace(self.design, seed=seed)),
                self.traffic.normal,
                batch,
            )
        ]

    @property
    def _runs(self) -> list[tuple[int, int]]:
        """The seed and the size of batch of each run over the file."""
        design, count = self.design, self.count
        seeds = range(SAMPLED_SEEDS if design.policy == "random-out" else 1)
        sizes = sorted({1, max(count // 4, 1), count}) if self.in_batches else [design.batch]
        return [(design.seed + later, size) for later in seeds for size in sizes]

    def _row_work(self, batch: int) -> float:
        held = len(self.traffic.normal) if self.design.policy == "grow" else self.count
        shared = 1 if self.design.policy == "nearest-out" else batch
        return self.design.round_work(held) / shared + 1e3
