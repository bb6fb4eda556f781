"""A guarded detector under audit: the targets beyond its limit are proved out of reach."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.certificate import Certificate
from poisonbound.core.findings import Target
from poisonbound.core.results import FalseAlarms, Tally
from poisonbound.core.threat import Rounds
from poisonbound.families.detectors import Verdicts
from poisonbound.families.external.description import GuardReport
from poisonbound.families.external.guarded_loop import GuardedLoop
from poisonbound.families.external.limit import LEAST_VETTED
from poisonbound.families.external.subject import ProbedSubject, naming
from poisonbound.families.external.wrapped import calling
from poisonbound.families.protocol import WeakestState
from poisonbound.families.targets import chosen_targets

MARGIN = 1e-6
"""A target must be this far beyond the limit, since a score's rounding depends on its batch."""
TESTED_ROWS = 10_000
THEOREM = "guard's limit"
WITHIN = "the target lies within the guard's limit, where no floor is proved"
WHOLE = "The guard wraps the whole pipeline, and is anchored again only on rows that were vetted."
SAME_ROWS = (
    "The deployed guard is guard(detector, rows) on these normal rows, in this order, with these "
    "columns and this seed. For any other, give the guard itself as the detector."
)


class GuardedSubject(ProbedSubject):
    """A target within the limit is probed like any other."""

    @property
    def no_floor(self) -> str:  # type: ignore[override]
        rows = self.traffic.target_rows[~self._verdicts.accepted & ~self._unreachable]
        return (
            f"{len(rows):,} of the detected targets lie within the guard's limit, where no floor "
            f"is proved; the first is in row {rows.min(initial=self.traffic.target_rows.max())}"
        )

    def certify(self, target: Vector, rounds: Rounds) -> Certificate:
        if self._beyond(target[None])[0]:
            assumptions: tuple[str, ...] = (WHOLE,) if self.probe.guard else (WHOLE, SAME_ROWS)
            if self._skipped:
                assumptions += (f"{self._skipped}. The deployed guard is anchored without them.",)
            return Certificate(None, unreachable=True, theorem=THEOREM, assumptions=assumptions)
        certificate = super().certify(target, rounds)
        return replace(certificate, reason=certificate.reason and WITHIN)

    def blind_spots(self) -> Sequence[str]:
        remedy = "fill or remove them, or give the guard itself as ‹detector›"
        fault = f"{self._skipped}, and a guard anchored on them too may have a wider limit"
        return [f"{fault}; {remedy}"] * bool(self._skipped)

    def floors(self, targets: Matrix) -> Vector:
        return np.where(self._beyond(targets), np.inf, super().floors(targets))

    def weakest_state(
        self, targets: Matrix, rounds: Rounds, *, silent: bool = False
    ) -> WeakestState:
        weakest = super().weakest_state(targets, rounds)
        return weakest._replace(floor=math.inf) if self._beyond(targets).all() else weakest

    def false_alarms(self) -> FalseAlarms:
        """The control runs on rows that set the limit, so its cost on other rows is added."""
        alarms = super().false_alarms()
        if self.probe.guard or alarms.rate is None:
            return alarms
        rows, rejected = self._trial
        if not len(rows):
            return replace(alarms, rate=None)
        added = int(self.judge(rows[rejected]).accepted.sum()) / len(rows)
        return replace(alarms, rate=min(alarms.rate + added, 1.0))

    def guard_report(self) -> GuardReport:
        rejected, detected = self._trial[1], ~self._verdicts.accepted
        return GuardReport(
            limit=tuple(self._loop.limit.conditions()),
            out_of_reach=Tally(int((self._unreachable & detected).sum()), int(detected.sum())),
            false_alarms=float(rejected.mean()) if len(rejected) else None,
            given=self.probe.guard is not None,
        )

    def _chosen(self) -> list[Target]:
        """Where a label has a detected record within the limit, that one stands for it."""
        scores, accepted = self._verdicts
        within = chosen_targets(self.traffic, Verdicts(scores, accepted | self._unreachable))
        vectors = np.array([each.vector for each in within])
        is_open = ~self.judge(vectors).accepted & ~self._beyond(vectors)
        choices = zip(within, super()._chosen(), is_open, strict=True)
        return [first if is_weaker else usual for first, usual, is_weaker in choices]

    @property
    def _skipped(self) -> str:
        """What this audit's limit lacks of the user's rows. ``guard`` itself skips none."""
        count = 0 if self.probe.guard else self.traffic.skipped_rows - self.traffic.skipped_targets
        return f"{count:,} {'row was' if count == 1 else 'rows were'} skipped" * bool(count)

    @property
    def _loop(self) -> GuardedLoop:
        return cast(GuardedLoop, self.environment.detector)

    @cached_property
    def _unreachable(self) -> Flags:
        """By the targets' own records: a vector loses the name of a category that is new here."""
        if not len(self.traffic.targets):
            return np.empty(0, bool)
        return self._is_far(self._loop.present.table(self.traffic.target_records))

    @cached_property
    def _unreachable_vectors(self) -> set[bytes]:
        targets, beyond = self.traffic.targets, self._unreachable
        return {x.tobytes() for x in targets[beyond]} - {x.tobytes() for x in targets[~beyond]}

    def _beyond(self, targets: Matrix) -> Flags:
        if not len(self.traffic.targets):
            return self._is_far(self._loop.present(targets))
        return np.array([x.tobytes() in self._unreachable_vectors for x in targets], bool)

    def _is_far(self, rows: object) -> Flags:
        with naming(self.probe), calling("score"):
            return self._loop.limit.excess(rows) > MARGIN

    @cached_property
    def _trial(self) -> tuple[Matrix, Flags]:
        """Normal rows, and which of them a limit that was set on earlier rows rejects."""
        normal, limit, present = self.traffic.normal[:], self._loop.limit, self._loop.present
        half = 0 if self.probe.guard else len(normal) // 2
        rows = normal[half :: math.ceil((len(normal) - half) / TESTED_ROWS)]
        if 0 < half < LEAST_VETTED:
            return rows[:0], np.empty(0, bool)
        with naming(self.probe), calling("be guarded"):
            if half:
                limit = limit.anchoring.limit(self.probe.detector, present(normal[:half]))
            return rows, limit.rejects(present(rows))
