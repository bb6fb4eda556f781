"""One policy's nearest-neighbour detector, as the audit asks for it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from poisonbound.core.arrays import Flags, Matrix
from poisonbound.core.errors import InputError
from poisonbound.core.findings import Target
from poisonbound.core.limits import MAX_NEIGHBOUR_PAIRS, QUICK_NEIGHBOUR_PAIRS
from poisonbound.core.results import FalseAlarms
from poisonbound.core.threat import Rounds
from poisonbound.families.alarms import summed_up, training_rows
from poisonbound.families.neighbours.audit.course import run_over
from poisonbound.families.neighbours.audit.fitted import Fitted
from poisonbound.families.neighbours.bounds import missing_theorem
from poisonbound.families.neighbours.design import DEFAULT_WINDOW, POLICIES
from poisonbound.families.protocol import Subject, Unstated, WeakestState
from poisonbound.families.targets import chosen_targets, made_up_targets
from poisonbound.geometry.clouds import lengths, thinned, widest_axes

GENERIC_GAPS = np.array([0.5, 1.0, 2.0])
PASS_PAIRS, PASS_WORK = 1e8, 3e9
"""False alarms are measured over so many pairs of rows or, with refitting, so many coordinates."""
REFITTING_PAIRS = 30_000
"""What a retraining that refits the radius costs beside its distances, in pairs of rows."""


@dataclass(frozen=True, eq=False)
class NeighboursSubject(Fitted, Subject):
    """A `Fitted` design behind the protocol that all families share."""

    no_floor = (
        "no theorem gives a floor for nearest neighbours that retrain in this way; one does for a "
        "fixed radius with frozen scales"
    )

    @property
    def name(self) -> str:
        return self.design.policy

    @property
    def meaning(self) -> str:
        return POLICIES[self.name]

    def targets(self) -> list[Target]:
        if not len(self.traffic.targets):
            return made_up_targets(self.traffic, self.generic_vectors())
        return chosen_targets(self.traffic, self.current.judge(self.traffic.targets))

    def generic_vectors(self) -> Matrix:
        """Records beyond the last one on the widest axis or, by cosine, opposite to the mean."""
        detector = self.current.detector
        middle = detector.points.mean(axis=0)
        if detector.space.cosine:
            return detector.space.undo(-(middle if lengths(middle) else detector.points[0])[None])
        axis = widest_axes(thinned(detector.points, 2000) - middle, 1)[0]
        axis *= np.sign(axis[np.argmax(np.abs(axis))])
        last = detector.points[np.argmax(detector.points @ axis)]
        return detector.space.undo(last + np.outer((1 + GENERIC_GAPS) * detector.radius, axis))

    def accepted(self, *, running: bool) -> Flags:
        return self.accepted_somewhere[running]

    def weakest_state(
        self, targets: Matrix, rounds: Rounds, *, silent: bool = False
    ) -> WeakestState:
        return self.weakest(targets, silent=silent)

    def false_alarms(self) -> FalseAlarms:
        design = self.design
        start = max(training_rows(self.window, len(self.normal)), design.neighbours + 1)
        first = self.started_on(self.normal[:start])
        if design.refits_radius or design.refits_scales:
            most = min(PASS_WORK / first.round_work * design.retrain_every, PASS_PAIRS / start)
        else:
            most = PASS_PAIRS / (start if design.slides else max(start, PASS_PAIRS**0.5))
        tested = self.normal[start : start + int(most) + 1]
        accepted = run_over(first, tested, design.retrain_every)[0]
        return summed_up(~accepted, self.traffic.normal_rows[start:])

    def unstated(self) -> Mapping[str, Unstated]:
        batch = max(min(self.window, DEFAULT_WINDOW) // 4, 2)
        every = {
            "learns": Unstated("accepted", {"all": "learns alarming records too"}),
            "radius_rule": Unstated("fixed", {"quantile": "refits its limit as a quantile"}),
            "scales": Unstated("frozen", {"refitted": "refits its scales as it learns"}),
            "retrain_every": Unstated("1", {str(batch): "retrains on batches"}),
        }
        return {name: every[name] for name in self.design.unstated}

    def changed(self, changes: Mapping[str, str]) -> Self | None:
        design = self.design.changed(changes)
        # Floors hold for any batches, so these matter only where they lead to other states.
        has_others = (design.slides and not design.learns_all) or design.refits_radius
        if "retrain_every" in changes and not (has_others and self.window < len(self.normal)):
            return None
        changed = replace(self, design=design).with_history(needed=False)
        return changed if self.has_history else replace(changed, has_history=False)

    def thorough(self) -> Self:
        return self if self.has_history else self.with_history(needed=True)

    def with_history(self, *, needed: bool) -> Self:
        """Audit every state, if there is a floor. Where that is slow it must be `needed`."""
        design, rows, window = self.design, len(self.normal), self.window
        if missing_theorem(design) or window == rows:
            return replace(self, has_history=False)
        held = window if design.slides else (window + rows) // 2
        pairs = (rows - window) * (10 * held + REFITTING_PAIRS if design.refits_radius else held)
        if needed and pairs > MAX_NEIGHBOUR_PAIRS:
            raise InputError(
                f"following ‹neighbours› over {rows:,} rows from a window of {window:,} is past "
                f"the limit of {MAX_NEIGHBOUR_PAIRS:,} distances; use fewer rows"
            )
        return replace(self, has_history=needed or pairs <= QUICK_NEIGHBOUR_PAIRS)
