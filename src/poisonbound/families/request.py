"""What an audit is asked to do."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

from poisonbound.core.errors import InputError
from poisonbound.core.numbers import Number, proportion, whole
from poisonbound.core.threat import Threat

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
    """What to find out, about any kind of detector.

    Attributes
    ----------
    threat
        The rounds, horizon and risk that hold for every target. It has no target of its own.
    quick
        Leave out the traffic share and the advice.
    """

    threat: Threat = field(default_factory=lambda: Threat(None))
    thresholds: Thresholds = field(default_factory=Thresholds)
    quick: bool = False

    def __post_init__(self) -> None:
        if self.quick and (self.threat.horizon or self.thresholds.min_share):
            raise InputError("‹quick› leaves out the share, which ‹horizon› and ‹min_share› need")
