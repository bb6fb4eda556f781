"""What an audit is asked to do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from poisonbound.core.arrays import Vector
from poisonbound.core.errors import InputError
from poisonbound.core.numbers import Number, proportion, whole
from poisonbound.core.threat import Threat
from poisonbound.families.external.probe import Probe
from poisonbound.families.sphere.choices import Policy
from poisonbound.families.sphere.options import SphereOptions
from poisonbound.features.durations import is_duration, parse_duration
from poisonbound.features.spans import rows_held, usual_rows

Progress: TypeAlias = Callable[[str], None]
"""It is told of each stage of an audit, in words."""


@dataclass(frozen=True)
class Thresholds:
    """What the gate demands. None demands nothing."""

    min_points: int | None = None
    min_share: float | None = None
    max_false_alarms: float | None = None

    @staticmethod
    def checked(
        min_points: Number | None, min_share: Number | None, max_false_alarms: Number | None
    ) -> "Thresholds":
        """Read and validate the three options."""
        return Thresholds(
            None if min_points is None else whole(min_points, "‹min_points›"),
            None if min_share is None else proportion(min_share, "‹min_share›"),
            None
            if max_false_alarms is None
            else proportion(max_false_alarms, "‹max_false_alarms›", or_zero=True),
        )

    @property
    def on_floors(self) -> bool:
        """Whether it demands something that must be proved."""
        return bool(self.min_points or self.min_share)

    def __bool__(self) -> bool:
        return self != Thresholds()


@dataclass(frozen=True, eq=False)
class Request:
    """The detectors to audit, and against what.

    Attributes
    ----------
    designs
        One for each policy; they differ in nothing else.
    span
        The window in seconds, where it was given as a duration.
    threat
        The rounds, horizon and risk that hold for every target. It has no target of its own.
    quick
        Leave out the traffic share and the advice.
    probe
        Someone else's detector. The one design is then the hardened detector beside it.
    """

    designs: tuple[SphereOptions, ...]
    span: float | None = None
    threat: Threat = field(default_factory=lambda: Threat(None))
    thresholds: Thresholds = field(default_factory=Thresholds)
    quick: bool = False
    probe: Probe | None = None

    @staticmethod
    def checked(
        design_for: Callable[[str, Number | None], SphereOptions],
        policies: Sequence[str],
        window: Number | None,
        threat: Threat,
        thresholds: Thresholds,
        quick: bool,
    ) -> "Request":
        """Build the designs from a policy and a window; by default, all that the options allow."""
        span = parse_duration(str(window)) if is_duration(window) else None
        if quick and (threat.horizon or thresholds.min_share):
            raise InputError("‹quick› leaves out the share, which ‹horizon› and ‹min_share› need")
        designs, refusals = [], []
        for policy in dict.fromkeys(policies or Policy):
            try:
                designs.append(design_for(policy, None if span else window))
            except InputError as refusal:
                refusals.append(refusal)
        if refusals and (policies or not designs):
            raise refusals[0]
        return Request(tuple(designs), span, threat, thresholds, quick)

    def designs_at(self, times: Vector | None) -> tuple[SphereOptions, ...]:
        """The designs, with a duration turned into the rows that it usually holds at `times`."""
        if self.span is None:
            return self.designs
        count = usual_rows(rows_held(times, self.span))
        return tuple(replace(design, window=count) for design in self.designs)
