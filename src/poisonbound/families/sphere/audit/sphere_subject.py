"""One policy's detector, as the audit asks for it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from poisonbound.core.arrays import Flags, Matrix
from poisonbound.core.errors import InputError
from poisonbound.core.findings import Start, Target
from poisonbound.core.lazy_rows import LazyRows
from poisonbound.core.results import FalseAlarms
from poisonbound.core.threat import Rounds
from poisonbound.families.detectors import Verdicts
from poisonbound.families.protocol import Subject, Unstated, WeakestState
from poisonbound.families.sphere.audit.false_alarms import false_alarms
from poisonbound.families.sphere.audit.generic_targets import generic_vectors
from poisonbound.families.sphere.audit.state import SphereState
from poisonbound.families.sphere.audit.subject import (
    NO_KERNEL_HISTORY,
    AuditedSphere,
    ranking_work,
    wants_history,
)
from poisonbound.families.sphere.audit.unstated import is_needless, unstated_in
from poisonbound.families.sphere.choices import RadiusRule
from poisonbound.families.sphere.options import SphereOptions
from poisonbound.families.targets import chosen_targets, made_up_targets

SHOWN_RANKED_HISTORY = 10**6
"""Past this, the table of alternatives takes a quantile or MAD rule from the last window alone."""
SHOWN_CELLS = 2**22
"""Past this size of table it takes every alternative from the last window. A gate never does."""
EXPANDED_CELLS = 2**24
"""An alternative may expand this many cells of a table that is otherwise kept packed."""


@dataclass(frozen=True, eq=False)
class SphereSubject(AuditedSphere, Subject):
    """An `AuditedSphere` behind the protocol that all families share.

    `refitted` fits a design that refits its scales, and so belongs to another family.
    """

    refitted: Callable[[SphereOptions], Subject] | None = None
    share_is_gated: bool = False
    no_floor = "no theorem gives a floor for this detector; a tighter ‹drift_budget› can give one"

    @property
    def name(self) -> str:
        return self.policy

    @property
    def meaning(self) -> str:
        return self.policy.description

    @property
    def window(self) -> int:
        return self.sphere.count

    @property
    def current(self) -> SphereState:
        return SphereState(self.fitted, self.design.batch)

    def targets(self) -> list[Target]:
        if not len(self.traffic.targets):
            return made_up_targets(self.traffic, generic_vectors(self))
        return chosen_targets(self.traffic, Verdicts(self.distances, self.distances <= 1))

    def accepted(self, *, running: bool) -> Flags:
        return self.ever_accepted if running else self.anchor_distances <= 1

    def weakest_state(
        self, targets: Matrix, rounds: Rounds, *, silent: bool = False
    ) -> WeakestState:
        found = self.weakest(targets, rounds, silent=silent)
        rows, stretch = self.traffic.normal_rows, found.stretch
        start = Start.fitted(rows, found.end, stretch.count)
        if not stretch.fresh:
            start = Start.running(rows, found.end, self.window, stretch.batch, stretch.seed)
        return WeakestState(
            floor=found.floor,
            end=found.end,
            window=found.stretch.count,
            start=start,
            by_row=found.by_row,
            detector=lambda: self.current.holding(found.detector()),
        )

    def false_alarms(self) -> FalseAlarms:
        return false_alarms(self)

    def unstated(self) -> Mapping[str, Unstated]:
        return unstated_in(self.design, len(self.traffic.normal))

    def changed(self, changes: Mapping[str, str]) -> Subject | None:
        numeric = self.traffic.encoding.numeric
        try:
            design, space = self.design.changed(changes), self.space
            if is_needless(design, changes, numeric, self.share_is_gated):
                return None
            if design.refits_scales(numeric):
                assert self.refitted, "an audit that leaves the scales unstated must supply this"
                return self.refitted(design)
            if design.retraining.radius_rule is not RadiusRule.FIXED:
                space = replace(space, radius=None)
            is_quick = "radius_rule" not in changes or (
                ranking_work(design, len(self.traffic.normal)) <= SHOWN_RANKED_HISTORY
            )
            is_quick &= self.traffic.normal.size <= SHOWN_CELLS
            history = self.has_history and is_quick and "retrain_every" not in changes
            changed = replace(self, design=design, space=space, has_history=history)
            return changed if changed.is_too_large or changed.fitted else None
        except InputError:
            return None

    @property
    def is_too_large(self) -> bool:
        normal = self.traffic.normal
        cells = self.design.window_for(len(normal)) * normal.shape[1]
        expands = self.design.retraining.stores_points and isinstance(normal, LazyRows)
        return expands and cells > EXPANDED_CELLS

    def thorough(self) -> Self:
        if self.is_too_large:
            raise InputError("its window is too large to store")
        needed = wants_history(self.design, self.traffic, needed=True)
        return self if self.has_history == needed else replace(self, has_history=needed)

    def blind_spots(self) -> Sequence[str]:
        advice = "without ‹time›, the gate judges the running detector"
        return [f"{NO_KERNEL_HISTORY}; {advice}"] * self.lacks_windows
